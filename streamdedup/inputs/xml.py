"""XML as feeds really are: often not well-formed, and in any namespace.

Damaged XML is mended here, in UTF-8, so that the damage in one item cannot reach the next.
libxml2's own recovery will not do: for each stray end tag it closes an element, and after the root
it stops without a word.
"""

import html
import re
from collections.abc import Iterable, Iterator
from contextlib import suppress
from html.entities import html5
from itertools import islice

from lxml import etree

from streamdedup.inputs.decoding import decode_text
from streamdedup.model import limits
from streamdedup.model.errors import InvalidArticleError

Element = etree._Element
LANGUAGE = "{http://www.w3.org/XML/1998/namespace}lang"

_ENCODING = re.compile(rb"""<\?xml[^<>]*?encoding\s*=\s*["']([\w.:-]+)""")
# libxml2 lets entities make a document five times as long, which only a small one can afford.
_ENTITY_OF_MANY_CHARACTERS = re.compile(rb"""<!ENTITY\s++\S++\s++["'](?!(?:&#\w++;|.{,3})["'])""")
_TOO_DEEP = f"boolean({'/*' * (limits.XML_DEPTH + 1)})"
_ITEMS = ("item", "entry", "newsitem")

_NAME = rb"[A-Za-z_][\w.-]*+(?::[A-Za-z_][\w.-]*+)?+"
_ITEM = rb"(?:\w++:)?(?:item|entry|newsItem)"
_IS_ITEM = re.compile(_ITEM, re.I).fullmatch
# None of these holds another, so the start of one ends another that was left open.
_FIELDS = {
    *(b"title", b"link", b"guid", b"id", b"pubdate", b"published", b"updated", b"category"),
    *(b"description", b"summary", b"content", b"content:encoded", b"dc:creator", b"dc:date"),
}
_VOID = {b"br", b"hr", b"img"}
_NEXT_ITEM = rb"</%s>\s*+<(?:%s[\s>]|!--)" % (_ITEM, _ITEM)


def _section(start: bytes, end: bytes) -> tuple[bytes, bytes]:
    """Give the patterns of a whole section and of a cut one, from after the `<` of `<start…end>`.

    A section is cut if it runs from inside an item into the next, even if an end comes later. One
    that quotes items meets a start tag first. Neither pattern looks past the next section's start,
    which keeps a search linear.
    """

    def up_to(*stops: bytes) -> bytes:
        return rb"(?:[^<>]++|(?<!%s)>|(?!%s)<)*+" % (end, b"|".join([b"<" + start, *stops]))

    cut = start + up_to(rb"<%s[\s>]" % _ITEM, _NEXT_ITEM) + _NEXT_ITEM
    return b"(?!%s)" % cut + start + up_to() + b">", cut


_CDATA, _CUT_CDATA = _section(rb"!\[CDATA\[", rb"\]\]")
_COMMENT, _CUT_COMMENT = _section(b"!--", b"--")
_has_a_cut_section = re.compile(b"<(?:%s|%s)" % (_CUT_CDATA, _CUT_COMMENT), re.S).search
# Of a cut section only the start is dropped, so what it had swallowed is read as markup.
_DROPPED = rb"%s|!\[CDATA\[|!--|\?[^<>]*+>|!(?i:doctype)[^<>]*+>" % _COMMENT
_AFTER_NAME = rb"""[\s/](?:=\s*+(?:"[^<"]*+"|'[^<']*+')|[^<>])*+"""
_TAG = rb"(?P<end>/)?(?P<name>%s)(?P<rest>%s)?>" % (_NAME, _AFTER_NAME)
_MARKUP = re.compile(rb"<(?:%s|(?P<cdata>%s)|%s)" % (_TAG, _CDATA, _DROPPED), re.S)
_DOCTYPE = re.compile(rb"<!DOCTYPE[^\[<>]*+\[.*?\]\s*+>", re.S)
_ATTRIBUTE = re.compile(rb"""(?<!\S)(%s)\s*+=\s*+(?:"([^"]*+)"?|'([^']*+)'?|(\S++))""" % _NAME)
_OWN_ENTITY = re.compile(rb"<!ENTITY\s+(\w+)")
_AMPERSAND = re.compile(rb"&(?!(?:amp|lt|gt|quot);)(#\d{1,8};|#[xX][\da-fA-F]{1,8};|\w{1,40};)?")
_CONTROL = bytes(set(range(32)) - set(b"\t\r\n"))
_NO_CHARACTER = re.compile(rb"\xef\xbf[\xbe\xbf]")


def parse_xml(data: bytes) -> tuple[Element, str | None]:
    """Give the root, with all that can be read. If something is lost, the second value says why."""
    declared = _ENCODING.search(data[:1024])
    if not (data.isascii() and b"\0" not in data and b"\x1b" not in data):
        data = decode_text(data, declared=declared[1].decode() if declared else None).encode()
    too_much = InvalidArticleError("too-large", "the XML's own entities expand to too much text")
    if len(data) > limits.MEGABYTE and _ENTITY_OF_MANY_CHARACTERS.search(data):
        raise too_much
    complaint = "a comment, a CDATA section or a tag is left open"
    try:
        if not _has_a_cut_section(data):
            whole = etree.fromstring(data, _parser())
            if not whole.xpath(_TOO_DEEP):
                return whole, None
    except etree.XMLSyntaxError as error:
        complaint = error.msg
    if "amplification" in complaint or "loop" in complaint:
        raise too_much
    data, loss = _mended(data)
    root, parser = None, _parser(recover=True)  # That lets it accept an undeclared prefix.
    with suppress(etree.XMLSyntaxError):
        root = etree.fromstring(data, parser)
    if root is None:
        raise InvalidArticleError("syntax", f"not XML: {complaint}")
    # An entity that names a file is left out on purpose, and the parser goes on after it.
    lost = (e.message for e in parser.error_log.filter_from_fatals() if "ENTITY" not in e.type_name)
    return root, f"{loss} ({complaint})" if loss else next(lost, None)


def too_long(element: Element) -> Iterator[Element]:
    """Give the items, and the parts beside them, that have more text than an article may have."""
    if element.xpath(f"string-length() > {limits.ARTICLE_BYTES}"):
        inner = (name_of(each) in _ITEMS for each in element.iterdescendants())
        if name_of(element) in _ITEMS or not any(inner):
            yield element
        else:
            for child in element:
                yield from too_long(child)


def name_of(element: Element) -> str:
    """Give an element's name in lower case, without its namespace or an undeclared prefix."""
    return str(element.tag).rpartition("}")[2].rpartition(":")[2].lower()


def children(element: Iterable[Element], *names: str) -> Iterator[Element]:
    return (child for child in element if name_of(child) in names)


def content_of(element: Element) -> str:
    """Give an element's text or, if it has elements inside, its markup."""
    if len(element) == 0:
        return (element.text or "").strip()
    parts = [html.escape(element.text or "", quote=False)]
    # Markup with this many tags is refused later, so the rest need not be written out.
    for event, inner in islice(etree.iterwalk(element, ("start", "end")), 2 * limits.HTML_TAGS):
        if inner is not element and event == "start":
            parts += [f"<{name_of(inner)}>", html.escape(inner.text or "", quote=False)]
        elif inner is not element:
            parts += [f"</{name_of(inner)}>", html.escape(inner.tail or "", quote=False)]
    return "".join(parts).replace("<br></br>", "<br>").strip()


def _parser(recover: bool = False) -> etree.XMLParser:
    """Give a parser that opens nothing which a document names, and bounds its entities."""
    return etree.XMLParser(
        recover=recover,
        encoding="utf-8",
        huge_tree=True,  # Otherwise a long text in one item would end the whole document.
        resolve_entities="internal",
        remove_comments=True,
        remove_pis=True,
    )


def _mended(data: bytes) -> tuple[bytes, str | None]:
    """Give the well-formed document and, if a part of it is lost, why."""
    data = _NO_CHARACTER.sub(b"", data.translate(None, _CONTROL))
    doctype = _DOCTYPE.match(data, max(0, data.find(b"<!DOCTYPE", 0, 4096)))
    document, at = _Document(doctype[0] if doctype else b""), doctype.end() if doctype else 0
    for markup in _MARKUP.finditer(data, at):
        document.add_text(data[at : markup.start()], markup[0] if markup["cdata"] else b"")
        at = markup.end()
        if markup["end"]:
            document.end(markup["name"])
        elif markup["name"]:
            document.start(markup["name"], markup["rest"] or b"")
    document.add_text(data[at:])
    return document.finished(), document.loss if document.has_ended else "it has no end"


class _Document:
    """Writes tags and text so that they nest, whatever order they come in."""

    def __init__(self, doctype: bytes) -> None:
        self.loss: str | None = None
        self.has_ended = False
        self._own_entities = {name + b";" for name in _OWN_ENTITY.findall(doctype)}
        self._written = bytearray(doctype)
        self._open: dict[bytes, list[int]] = {}  # These are the depths, by name in lower case.
        self._stack: list[tuple[bytes, int]] = []  # Each open element has its name and its place.
        self._item_name, self._item_ended_at = b"", 0

    def add_text(self, text: bytes, cdata: bytes = b"") -> None:
        if self._stack:
            self._written += self._escaped(text.replace(b"]]>", b"")) + cdata

    def start(self, name: bytes, rest: bytes) -> None:
        key = name.lower()
        if _IS_ITEM(name):
            self._close(key)
            self._item_name, self._item_ended_at, self.has_ended = name, 0, False
        elif key in _FIELDS and self._stack and (top := self._stack[-1][0].lower()) in _FIELDS:
            self._close(top)
        self._push(name, len(self._written))
        self._written += b"<%s%s>" % (name, self._attributes(rest.rstrip(b"/")))
        if rest.endswith(b"/") or key in _VOID or len(self._stack) >= limits.XML_DEPTH:
            self._close(key)

    def end(self, name: bytes) -> None:
        key = name.lower()
        depths, items = self._open.get(key), self._open.get(self._item_name.lower())
        if depths == [0]:  # The root stays open, in case more items follow.
            self.has_ended = True
        elif not depths and key in (self._item_name.lower(), b"item", b"entry"):
            self._add_missing_start()
            self._close(key)
        elif depths and not (items and items[-1] > depths[-1]):  # Only its own tag ends an item.
            self._close(key)

    def finished(self) -> bytes:
        self._close_down_to(0)
        return bytes(self._written)

    def _add_missing_start(self) -> None:
        """Make an item of all that has come since the last one."""
        if not (at := self._item_ended_at):
            self.loss = "its first item has no start tag"
        elif self._written[at:].strip():
            self._close_down_to(sum(place < at for _, place in self._stack))
            self._written[at:at] = b"<%s>" % self._item_name
            self._push(self._item_name, at)
        else:
            self._item_ended_at = len(self._written)

    def _push(self, name: bytes, place: int) -> None:
        self._open.setdefault(name.lower(), []).append(len(self._stack))
        self._stack.append((name, place))

    def _close(self, key: bytes) -> None:
        if depths := self._open.get(key):
            self._close_down_to(max(1, depths[-1]))

    def _close_down_to(self, depth: int) -> None:
        while len(self._stack) > depth:
            name, place = self._stack.pop()
            self._open[name.lower()].pop()
            self._written += b"</%s>" % name
            if name == self._item_name or place < self._item_ended_at:  # An item, or its holder.
                self._item_ended_at = len(self._written)

    def _attributes(self, written: bytes) -> bytes:
        values = {found[0]: b"".join(found[1:]) for found in _ATTRIBUTE.findall(written)}
        return b"".join(
            b' %s="%s"' % (name, self._escaped(value).replace(b'"', b"&quot;"))
            for name, value in values.items()
        )

    def _escaped(self, text: bytes) -> bytes:
        """Mend what the parser would drop: HTML's entities, and a bare & or <."""
        return _AMPERSAND.sub(self._for_ampersand, text).replace(b"<", b"&lt;")

    def _for_ampersand(self, found: re.Match[bytes]) -> bytes:
        if found[1] in self._own_entities:
            return found[0]
        written = found[0].decode()
        meant = html.unescape(written) if "#" in written else html5.get(written[1:], written)
        return html.escape(meant).encode().translate(None, _CONTROL)
