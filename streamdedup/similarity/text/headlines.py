"""Finds a headline's dressing, which is what an outlet puts around its core."""

import re
from typing import NamedTuple

_MAY_BE_DRESSED = re.compile(r"[-|–—•·»_｜:：\[(（【]").search
_SEPARATOR = re.compile(r"\s[-|–—•·»]+\s|\s::\s|[|｜]|[_-](?=[\u3040-\u9fff])")
_COUNT = re.compile(
    r"[\[(（]\s*\d+\s+(?:comm|komm|комм|coment|repl|point|vote)\w*\s*[\])）]$", re.I
)
_SECTION = re.compile(r"\[[^\]\d]{1,24}\]|【[^】\d]{1,12}】|[^|｜\d]{1,24}[|｜]")
_LABEL = re.compile(r"[^:：\d]{1,24}(?::\s|：)")
_LONGEST_OUTLET = 45
_SHORTEST_CORE = 20
_NOT_A_LETTER = re.compile(r"[\W_]+")


class Dressing(NamedTuple):
    """The parts around a headline's core. Each is empty if the headline lacks it.

    `Opinion | Ferries: Why the harbour needs one - Averly Post (12 comments)` has the section
    "Opinion", the label "Ferries", and an ending from the dash on.
    """

    section: str
    label: str  # It may be a section too, but may also be what the item is about.
    ending: str


def dressing_of(title: str, source: str | None) -> Dressing | None:
    if not _MAY_BE_DRESSED(title):
        return None
    end = count.start() if (count := _COUNT.search(title)) else len(title)
    for separator in reversed(list(_SEPARATOR.finditer(title, 0, end))[-3:]):
        if not _is_outlet(title[separator.end() : end], title[: separator.start()], source or ""):
            break
        end = separator.start()
    core = title[:end]
    section = _prefix(_SECTION, core)
    dressing = Dressing(section, _prefix(_LABEL, core[len(section) :]), title[end:])
    return dressing if any(dressing) else None


def _is_outlet(ending: str, rest: str, source: str) -> bool:
    """Tell whether the end of a headline seems to name an outlet. `rest` stands before it.

    An ending with a figure is a date or an episode, unless it is part of the source's name.
    """
    name = _NOT_A_LETTER.sub("", ending).casefold()
    if len(name) > 2 and name in _NOT_A_LETTER.sub("", source).casefold():
        return bool(rest.strip())
    has_figure = any(map(str.isdigit, name))
    is_short = _width(ending) <= min(_LONGEST_OUTLET, _width(rest))
    return is_short and _width(rest) >= _SHORTEST_CORE and not has_figure


def _prefix(pattern: re.Pattern[str], core: str) -> str:
    """Give the start that the pattern matches, or nothing if too short a core would be left."""
    found = pattern.match(core)
    return found[0] if found and _width(core[found.end() :]) >= _SHORTEST_CORE else ""


def _width(text: str) -> int:
    """Give a text's width in columns, in which an ideograph counts twice, as it says more."""
    return len(text) if text.isascii() else len(text) + sum(c >= "\u2e80" for c in text)
