"""The agencies' XML: NewsML-G2, NewsML 1.2 and NITF."""

import re
from collections import defaultdict
from collections.abc import Iterator

from streamdedup.inputs.values import is_side_role, plain_name
from streamdedup.inputs.xml import LANGUAGE, Element, children, content_of, name_of
from streamdedup.model.article import OPEN_EMBARGO, code_in, is_kill
from streamdedup.similarity.text.dates import as_iso, compare_dates

Record = dict[str, object]

# Only so many elements of the same name are read, as each may hold all the others.
_MOST_TRIED = 10
# NewsML 1.2 leaves the names of roles to each agency. These name the text, or what is never it.
_ROLE_OF_THE_TEXT = re.compile("body|main|text|story|article|content").match
_ROLE_OF_NO_TEXT = re.compile("head|title|style|contact|logo|slug").search
# A NITF document that kills another is only an advisory, unless it has this many words of its own.
_WORDS_OF_A_REPLACEMENT = 100


class _Parts:
    """The elements inside an item, by name, whatever their depth and namespace."""

    def __init__(self, item: Element) -> None:
        self._by_name: dict[str, list[Element]] = defaultdict(list)
        for element in item.iter():
            self._by_name[name_of(element)].append(element)

    def named(self, *names: str) -> Iterator[Element]:
        return (element for name in names for element in self._by_name[name][:_MOST_TRIED])

    def text(self, *names: str) -> str:
        return _first(map(_words, self.named(*names)))

    def lines(self, *names: str) -> str:
        """Give the words or the name of each such element, on a line of its own."""
        found = (_words(e) or e.get("literal") or e.get("FormalName") for e in self.named(*names))
        return "\n".join(dict.fromkeys(filter(None, found)))

    def markup(self, *names: str) -> str:
        texts = (each for each in self.named(*names) if not is_side_role(each.get("role", "")))
        return _first(content_of(element) for element in texts if _words(element))

    def code(self, name: str) -> str:
        """Give a NewsML-G2 code, which is written as a `qcode` or as a `uri`."""
        return self.attribute("qcode", name) or self.attribute("uri", name)

    def attribute(self, attribute: str, *names: str) -> str:
        return _first(element.get(attribute, "") for element in self.named(*names))


def newsml_g2_records(root: Element) -> Iterator[Record]:
    """Give a message's texts or, only if it has none, its pictures and packages."""
    kinds = ("newsitem", "packageitem")
    has_texts = any(_is_text(_Parts(item)) for item in _outermost(root, *kinds))
    for item in _outermost(root, *kinds):
        parts = _Parts(item)
        if has_texts and not _is_text(parts):
            continue
        parties = parts.named("copyrightholder", "provider")
        # A kill often leaves out the rights, and its provider need not be its dispatch's source.
        # As a guid is unique everywhere, it finds its dispatch without a source.
        if is_kill(status := parts.code("pubstatus")) and not list(parts.named("copyrightholder")):
            parties = iter(())
        headlines = sorted(
            parts.named("headline"), key=lambda h: "sub" in h.get("role", "").lower()
        )
        yield filled(
            id=item.get("guid"),
            title=_first(map(_words, headlines)) or parts.text("hl1", "title"),
            text=parts.markup(
                "body.content", "main", "body", "inlinexml", "inlinedata", "description"
            ),
            source=_first(map(_name_of_party, parties)),
            published=parts.text("versioncreated", "firstcreated", "contentcreated"),
            lang=parts.attribute("tag", "language") or item.get(LANGUAGE),
            status=status,
            version=item.get("version"),
            embargoed=_first(_words(each) or OPEN_EMBARGO for each in parts.named("embargoed")),
            byline=parts.lines("by", "creditline", "creator", "dateline"),
        )


def newsml_1_records(root: Element) -> Iterator[Record]:
    for item in _outermost(root, "newsitem"):
        parts = _Parts(item)
        # Without the revision, so that a correction or a kill has the id of what it concerns.
        identifier = [parts.text(name) for name in ("providerid", "dateid", "newsitemid")]
        parties = (party for provider in parts.named("provider") for party in provider)
        yield filled(
            id=":".join(["urn:newsml", *identifier]) if identifier[-1] else None,
            title=parts.text("headline", "hl1")
            or _first(_words(content) for role, content in _contents(item) if role == "headline"),
            text=_main_text(item),
            source=_first(party.get("FormalName", "") for party in parties) or identifier[0],
            published=parts.text("thisrevisioncreated", "firstcreated"),
            lang=parts.attribute("FormalName", "language") or item.get(LANGUAGE),
            status=parts.attribute("FormalName", "status"),
            version=parts.text("revisionid"),
            embargoed=_first(map(_time_when_usable, parts.named("statuswillchange"))),
            byline=parts.lines("byline", "bylinetitle", "creditline", "dateline"),
        )


def nitf_records(root: Element) -> Iterator[Record]:
    """Give the document or, if it is an advisory that kills another, a kill with the other's id."""
    parts = _Parts(root)
    status = parts.attribute("management-status", "docdata")
    issued, released = (parts.attribute("norm", f"date.{name}") for name in ("issue", "release"))
    # Some agencies give every document a release time, which is then the time of issue.
    is_released_later = compare_dates(as_iso(issued), as_iso(released)) == "before"
    own = filled(
        id=parts.attribute("id-string", "doc-id"),
        title=parts.text("hl1", "title"),
        text=parts.markup("body.content", "abstract"),
        source=parts.attribute("holder", "doc.copyright") or parts.text("distributor"),
        published=parts.attribute("norm", "date.issue", "date.release", "story.date")
        or parts.attribute("date.publication", "pubdata"),
        lang=root.get(LANGUAGE),
        status=status,
        version=parts.attribute("version", "du-key"),
        embargoed=released if is_released_later or code_in(status) == "embargoed" else None,
        byline=parts.lines("byline", "distributor", "dateline"),
    )
    target = parts.attribute("management-doc-idref", "docdata").strip()
    status_of_target = parts.attribute("management-idref-status", "docdata") or status
    if not (target and is_kill(status_of_target)):
        yield own
        return
    yield own | {"id": target, "status": status_of_target}
    words = len(parts.text("body.content").split())
    if code_in(status) == "usable" and words >= _WORDS_OF_A_REPLACEMENT and own.get("id") != target:
        yield own


def _name_of_party(party: Element) -> str:
    name = party.get("literal") or _first(map(_words, children(party, "name")))
    return name or party.get("qcode", "").rpartition(":")[2]


def _main_text(item: Element) -> str:
    """Give the text of a NewsML 1.2 item: the part whose role says so, or else the longest."""
    texts = [
        (role, text)
        for role, content in _contents(item)
        if not (_ROLE_OF_NO_TEXT(role) or is_side_role(role))
        and (text := _Parts(content).markup("body.content", "body", "datacontent"))
    ]
    return (
        _first(text for role, text in texts if _ROLE_OF_THE_TEXT(role))
        or _first(text for role, text in texts if not role)
        or max((text for _, text in texts), key=len, default="")
    )


def _contents(element: Element, role: str = "") -> Iterator[tuple[str, Element]]:
    """Give each piece of a NewsML 1.2 item's content, after the role that is nearest above it."""
    if name_of(element) in ("datacontent", "body"):
        yield role, element
        return
    own_role = _first(each.get("FormalName", "") for each in children(element, "role"))
    for child in element:
        yield from _contents(child, plain_name(own_role) or role)


def _time_when_usable(change: Element) -> str:
    parts = _Parts(change)
    is_release = code_in(parts.attribute("FormalName", "futurestatus")) == "usable"
    return parts.text("dateandtime") if is_release else ""


def _is_text(parts: _Parts) -> bool:
    return code_in(parts.code("itemclass")) in ("text", "")


def _outermost(element: Element, *names: str) -> Iterator[Element]:
    if name_of(element) in names:
        yield element
        return
    for child in element:
        yield from _outermost(child, *names)


def _words(element: Element) -> str:
    return " ".join("".join(element.itertext()).split())


def _first(texts: Iterator[str]) -> str:
    return next(filter(None, texts), "")


def filled(**fields: str | None) -> Record:
    return {name: value for name, value in fields.items() if value}
