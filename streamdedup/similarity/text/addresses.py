"""Reduces a URL to an article's address, which stays the same however links to it vary."""

import re
from functools import lru_cache
from typing import NamedTuple
from urllib.parse import unquote

_URL = re.compile(
    r"\s*(?:https?:)?//(?:[^/?#]*\.cdn\.ampproject\.org/\w/(?:s/)?|www\.google\.\w+/amp/(?:s/)?)?"
    r"(?P<host>[^/?#:]+)(?P<port>:\d+)?(?P<path>[^?#]*)(?:\?(?P<query>[^#]*))?(?:#(?P<route>[!/].*))?",
    re.I,
)
_HOST_FORM = re.compile(r"^(?:(?:www\d?|m|mobile|amp|wap)\.)+(?=.*\.)")
_DOMAIN = re.compile(r"(?<![^.])([^.]+)(?:\.(?:com?|org?|ne|net|gov|ac)\.[a-z]{2}|\.[^.\d][^.]*)$")
_PATH_FORM = re.compile(r"/(?:amp|m|mobile)(?=/|$)|[._-]amp(?=\.\w+$|/?$)|/index\.\w+$|/$")
_TRACKING = re.compile(
    r"(?:(?:utm|at|ns|mc|pk|mtm|wt|itm|ga)[_.].*|\w*clid|\w*cmp(?:id)?|amp|outputtype|ref(?:err?er)?"
    r"|ref_\w+|source|src|from|via|feed\w*|rss|xtor|ocid|oc|ito|icid|ncid|smid|mod|partner|share"
    r"|campaign\w*|igshid|spm|_ga|guccounter|traffic_source|maca|taid)(?:=|$)"
).match
_NUMBER = re.compile(r"(?<![a-z\d])\d{5,}(?![a-z\d])")
_SLUG_OR_CODE = re.compile(r"[-_][^-_/]+[-_][^-_/]+[-_]|\d{4}|[=/](?=[a-z]*\d)\w{8}", re.I)
_PIECE = re.compile(r"[^/?&]+")
_IS_SLUG = re.compile(r"[^\W\d_]{2}[-_+ ][^\W\d_]{2}").search
_NUMBER_OF_A_GROUP = re.compile(
    r"(?<![a-z])(?:author|user|account|profile|people|issue|edition|cat|category|section|channel"
    r"|tag|topic|column|series|podcast|forum)s?(?:_?id)?[/=_-]\d{5,}",
    re.I,
)
_DIGITS = re.compile(r"\d+")
_IS_DATE = re.compile(r"(?:19|20)\d\d(?:0\d|1[012])(?:[0-3]\d)?").fullmatch
_IS_FRONT_PAGE = re.compile(r"(?:/[a-z]{2}(?:-[a-z]{2})?|/home|/news)?").fullmatch


class Address(NamedTuple):
    """A URL without its scheme, its tracking parameters and the signs of a mobile or AMP page."""

    site: str = ""  # The host, without a prefix such as `www.`.
    page: str = ""  # The site, the path and the query. It is empty for a home page.
    number: str = ""  # The site and the article number, if the URL has such a number.

    @property
    def domain(self) -> str:
        """The site without its subdomains, as far as that shows without a list of suffixes."""
        found = _DOMAIN.search(self.site)
        return found[0] if found else self.site

    @property
    def owner(self) -> str:
        """The name in the domain, which `post.com` and `post.co.uk` share."""
        found = _DOMAIN.search(self.site)
        return found[1] if found else self.site

    @property
    def is_specific(self) -> bool:
        """Whether it has a number or a slug, as articles do and section pages do not."""
        return bool(self.number or _SLUG_OR_CODE.search(self.page, len(self.site)))

    def is_of(self, url: str | None) -> bool:
        """Tell whether a URL leads to this page, or to another with the same article number.

        A number is no article number if the address says that it names a group of articles, as in
        `/author/80214/`, or if both addresses pick an item within it, as `/80214/1` and `/80214/2`
        do.
        """
        other = address_of(url)
        if self.page == other.page:
            return bool(self.page)
        if not self.number or self.number != other.number:
            return False
        if not _NUMBER.search(_NUMBER_OF_A_GROUP.sub("", self.page), len(self.site)):
            return False
        ours, theirs = self._selectors(), other._selectors()
        return ours <= theirs or theirs <= ours

    def _selectors(self) -> set[str]:
        """Give what may pick an item: parameters, and short numbers or codes outside a slug."""
        found = set()
        for piece in _PIECE.findall(self.page, len(self.site)):
            if _IS_SLUG(piece):
                continue
            if _NUMBER.search(piece):
                found.update(_DIGITS.findall(_NUMBER.sub("", piece)))
            elif "=" in piece or _DIGITS.search(piece):
                found.add(piece)
        return found


@lru_cache(maxsize=4096)
def address_of(url: str | None) -> Address:
    """Give the address of a URL. All of its fields are empty for anything that is no URL."""
    if not (found := _URL.match(url or "")):
        return Address()
    site = _HOST_FORM.sub("", found["host"].lower())
    path = _PATH_FORM.sub("", unquote(found["path"])) + (found["route"] or "")
    if query := found["query"]:
        parts = query.replace("&amp;", "&").split("&")
        kept = sorted(part for part in parts if part and not _TRACKING(part.lower()))
        query = "?" + "&".join(kept) if kept else ""
    if not query and _IS_FRONT_PAGE(path):
        return Address(site)
    page = path + (query or "")
    numbers = _NUMBER.findall(page)
    if all(map(_IS_DATE, numbers)):
        return Address(site, site + page)
    # A date stays part of the number, as some sites count from one again each day.
    return Address(site, site + page, " ".join([site, *numbers]))


def whole_address_of(url: str | None) -> str:
    """Give the `page` with all else that may tell it from another: its port and its fragment."""
    if not ((page := address_of(url).page) and (found := _URL.match(url or ""))):
        return ""
    port = "" if found["port"] in (None, ":80", ":443") else found["port"]
    return f"{page}{port}#{fragment_of(url)}" if names_a_part(url) else f"{page}{port}"


def names_a_part(url: str | None) -> bool:
    """Tell whether a URL's fragment picks an item. One such as `#by=mail` only tracks readers."""
    return bool(fragment := fragment_of(url)) and "=" not in fragment


def fragment_of(url: str | None) -> str:
    """Give the part of a URL after its #, if that may name an item, as `#post-12` does.

    It is empty for a single word such as `#comments`, and for a fragment that tracks readers.
    """
    found = _URL.match(url or "")
    fragment = (url or "").partition("#")[2].strip() if found and not found["route"] else ""
    return "" if fragment.isalpha() or _TRACKING(fragment.lower()) else fragment
