"""The agencies' XML: NewsML-G2, NewsML 1.2 and NITF."""

from collections import defaultdict
from collections.abc import Iterator

from streamdedup.inputs.xml import LANGUAGE, Element, children, content_of, name_of

Record = dict[str, object]

# Of the elements with one name. Each may hold all the others, and be read whole.
_MOST_TRIED = 10


class _Parts:
    """The elements inside an item, by name, whatever their depth and namespace."""

    def __init__(self, item: Element) -> None:
        self._by_name: dict[str, list[Element]] = defaultdict(list)
        for element in item.iter():
            self._by_name[name_of(element)].append(element)

    def named(self, *names: str) -> Iterator[Element]:
        return (element for name in names for element in self._by_name[name][:_MOST_TRIED])

    def text(self, *names: str) -> str:
        """Of the first that has any, trying the names in order."""
        return _first(map(_words, self.named(*names)))

    def markup(self, *names: str) -> str:
        return _first(content_of(element) for element in self.named(*names) if _words(element))

    def attribute(self, attribute: str, *names: str) -> str:
        return _first(element.get(attribute, "") for element in self.named(*names))


def newsml_g2_records(root: Element) -> Iterator[Record]:
    """Its texts. Only where it has none do its pictures or packages stand for the news."""
    kinds = ("newsitem", "packageitem")
    has_texts = any(_is_text(_Parts(item)) for item in _outermost(root, *kinds))
    for item in _outermost(root, *kinds):
        parts = _Parts(item)
        if has_texts and not _is_text(parts):
            continue
        parties = parts.named("copyrightholder", "provider")
        headlines = sorted(
            parts.named("headline"), key=lambda h: "sub" in h.get("role", "").lower()
        )
        yield _filled(
            id=item.get("guid"),
            title=_first(map(_words, headlines)) or parts.text("hl1", "title"),
            text=parts.markup(
                "body.content", "main", "body", "inlinexml", "inlinedata", "description"
            ),
            source=_first(
                p.get("literal")
                or _first(map(_words, children(p, "name")))
                or p.get("qcode", "").rpartition(":")[2]
                for p in parties
            ),
            published=parts.text("versioncreated", "firstcreated", "contentcreated"),
            lang=parts.attribute("tag", "language") or item.get(LANGUAGE),
            status=parts.attribute("qcode", "pubstatus"),
        )


def newsml_1_records(root: Element) -> Iterator[Record]:
    for item in _outermost(root, "newsitem"):
        parts = _Parts(item)
        # Without the revision, so that a correction or a kill has the id of what it concerns.
        identifier = [parts.text(name) for name in ("providerid", "dateid", "newsitemid")]
        parties = (party for provider in parts.named("provider") for party in provider)
        yield _filled(
            id=":".join(["urn:newsml", *identifier]) if identifier[-1] else None,
            title=parts.text("headline", "hl1"),
            text=parts.markup("body.content", "body", "datacontent"),
            source=_first(party.get("FormalName", "") for party in parties) or identifier[0],
            published=parts.text("thisrevisioncreated", "firstcreated"),
            lang=parts.attribute("FormalName", "language") or item.get(LANGUAGE),
            status=parts.attribute("FormalName", "status"),
        )


def nitf_records(root: Element) -> Iterator[Record]:
    parts = _Parts(root)
    yield _filled(
        id=parts.attribute("id-string", "doc-id"),
        title=parts.text("hl1", "title"),
        text=parts.markup("body.content", "abstract"),
        source=parts.attribute("holder", "doc.copyright") or parts.text("distributor"),
        published=parts.attribute("norm", "date.issue", "date.release", "story.date")
        or parts.attribute("date.publication", "pubdata"),
        lang=root.get(LANGUAGE),
        status=parts.attribute("management-status", "docdata"),
    )


def _is_text(parts: _Parts) -> bool:
    return parts.attribute("qcode", "itemclass").rpartition(":")[2] in ("text", "")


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


def _filled(**fields: str | None) -> Record:
    return {name: value for name, value in fields.items() if value}
