"""XML as feeds really are: often not well-formed, and in any namespace."""

import html
import re
from collections.abc import Iterable, Iterator
from html.entities import html5
from itertools import islice

from lxml import etree

from streamdedup.inputs.decoding import decode_text
from streamdedup.model import limits
from streamdedup.model.errors import InvalidArticleError

Element = etree._Element
LANGUAGE = "{http://www.w3.org/XML/1998/namespace}lang"

_AMPERSAND = re.compile(r"<!\[CDATA\[.*?(?:\]\]>|\Z)|&(?!#\w+;|(?:amp|lt|gt);)(\w{1,40};)?", re.S)
_OWN_ENTITY = re.compile(r"<!ENTITY\s+(\w+)")
_CONTROL = re.compile("[\0-\x08\x0b\x0c\x0e-\x1f]")
_MOST_REPAIRS = 500_000


def parse_xml(data: bytes) -> tuple[Element, str | None]:
    """Give the root and, if the document is cut short, what the parser said."""
    # Files are often saved again as UTF-8 under their old declaration.
    for encoding in ("utf-8", None):
        try:
            return etree.fromstring(data, _parser(encoding=encoding)), None
        except etree.XMLSyntaxError as error:
            complaint = error.msg
    if "amplification" in complaint or "loop" in complaint:
        raise InvalidArticleError("too-large", "the XML's own entities expand to too much text")
    text = _repaired(decode_text(data))
    try:
        root = etree.fromstring(text.encode(), _parser(recover=True, encoding="utf-8"))
    except etree.XMLSyntaxError:
        root = None
    if root is None:
        raise InvalidArticleError("syntax", f"not XML: {complaint}")
    is_whole = re.search(rf"</(?:[\w.-]+:)?{re.escape(name_of(root))}\s*>", text[-10_000:], re.I)
    return root, None if is_whole else complaint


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


def _parser(recover: bool = False, encoding: str | None = None) -> etree.XMLParser:
    """Give a parser that opens nothing which a document names, and bounds its entities."""
    return etree.XMLParser(
        recover=recover,
        encoding=encoding,
        resolve_entities="internal",
        remove_comments=True,
        remove_pis=True,
    )


def _repaired(text: str) -> str:
    """Mend what the parser would otherwise drop: HTML's entities, and a bare ampersand."""
    own = {f"{name};" for name in _OWN_ENTITY.findall(text)}

    def mended(found: re.Match[str]) -> str:
        name = found[1] or ""
        if found[0].startswith("<") or name in own:
            return found[0]
        return html.escape(html5[name]) if name in html5 else f"&amp;{name}"

    text = _CONTROL.sub("", text[max(0, text.find("<")) :])
    return _AMPERSAND.sub(mended, text, _MOST_REPAIRS)
