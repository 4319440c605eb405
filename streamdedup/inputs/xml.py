"""XML as feeds really are: often not well-formed, and in any namespace."""

import html
import re
from collections.abc import Iterable, Iterator
from contextlib import suppress
from itertools import islice

from lxml import etree

from streamdedup.inputs.decoding import decode_text
from streamdedup.inputs.mending import has_a_cut_section, mended
from streamdedup.model import limits
from streamdedup.model.errors import InvalidArticleError

Element = etree._Element
LANGUAGE = "{http://www.w3.org/XML/1998/namespace}lang"

_ENCODING = re.compile(rb"""<\?xml[^<>]*?encoding\s*=\s*["']([\w.:-]+)""")
# libxml2 lets entities make a document five times as long, which only a small one can afford.
_ENTITY_OF_MANY_CHARACTERS = re.compile(rb"""<!ENTITY\s++\S++\s++["'](?!(?:&#\w++;|.{,3})["'])""")
_TOO_DEEP = f"boolean({'/*' * (limits.XML_DEPTH + 1)})"
_ITEMS = ("item", "entry", "newsitem")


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
        if not has_a_cut_section(data):
            whole = etree.fromstring(data, _parser())
            if not whole.xpath(_TOO_DEEP):
                return whole, None
    except etree.XMLSyntaxError as error:
        complaint = error.msg
    if "amplification" in complaint or "loop" in complaint:
        raise too_much
    data, loss = mended(data)
    root, parser = None, _parser(recover=True)  # That lets it accept an undeclared prefix.
    with suppress(etree.XMLSyntaxError):
        root = etree.fromstring(data, parser)
    if root is None:
        raise InvalidArticleError("syntax", f"not XML: {complaint}")
    lost = (each.message for each in parser.error_log.filter_from_fatals() if _is_a_loss(each))
    return root, f"{loss} ({complaint})" if loss else next(lost, None)


def _is_a_loss(error: etree._LogEntry) -> bool:
    """An entity that names a file is left out on purpose, and the parser goes on after it."""
    return "ENTITY" not in error.type_name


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
