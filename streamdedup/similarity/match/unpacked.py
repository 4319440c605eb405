"""Decodes an article's fingerprint into the forms that are needed to compare it with others.

No real text is handled here. Each token is a single character that holds its code, a short hash, so
a term, the unit that carries meaning, can be looked for by an ordinary substring search.
"""

import re
import struct
from datetime import datetime
from functools import cached_property

from streamdedup.model.sources import plain_source
from streamdedup.similarity.fingerprint.fingerprint import Fingerprint
from streamdedup.similarity.fingerprint.parameters import (
    CAPITAL,
    IDEOGRAPHS,
    STOP_WORDS,
    UNSPACED_LETTERS,
    WORDS,
)
from streamdedup.similarity.fingerprint.sketch import Sketch
from streamdedup.similarity.text.addresses import address_of
from streamdedup.similarity.text.dates import is_bare_date, moment_of

# A script without spaces does not show where the first word ends, so this many terms stand for it.
_SUBJECT_TERMS_UNSPACED = 3

# Roughly how many words a term is worth, by its length in tokens, so that limits given in words
# apply to every script.
_WORDS_PER_TERM = {1: 1.0, 2: 0.5, 4: 0.2}
_HAS_UNSPACED = re.compile(f"[{chr(IDEOGRAPHS.start)}-{chr(UNSPACED_LETTERS[-1])}]").search
_STOP_WORDS = frozenset(map(chr, STOP_WORDS))

# A body that only repeats the headline may add a few words, such as the outlet or "read more".
_WORDS_BESIDE_A_REPEAT = 6
# A longer text that also stands as the headline is a flash, which other articles may reprint.
_LONGEST_REPEAT_WORDS = 20
# A summary or a rewrite takes at least this share of its terms from the other text.
_SHARE_OF_RELATED_TERMS = 0.5


def terms_of(codes: str) -> list[str]:
    """Return the terms in a string of token codes, in reading order and with any repeats.

    Each figure is a term, and so is each word that is not a stop word. Scripts without spaces give
    overlapping runs instead: of two characters for ideographs, and of four for letters such as
    Thai.
    """
    if not _HAS_UNSPACED(codes):
        return [code for code in codes if code not in _STOP_WORDS]
    terms = []
    for at, character in enumerate(codes):
        code = ord(character)
        if code >= IDEOGRAPHS.start:
            size = 4 if code in UNSPACED_LETTERS else 2
            term = codes[at : at + size]
            if len(term) == size and ord(term[-1]) >= IDEOGRAPHS.start:
                terms.append(term)
        elif code not in STOP_WORDS:
            terms.append(character)
    return terms


def share_found(terms: set[str], text: str) -> float:
    return sum(map(text.__contains__, terms)) / max(1, len(terms))


class Headline:
    """A headline prepared for comparison, from its token codes packed as two bytes each.

    `text` has a character for each token, without case, and `terms` are its distinct terms.
    """

    def __init__(self, packed: bytes) -> None:
        self._cased = struct.unpack(f"<{len(packed) // 2}H", packed)
        self.text = "".join([chr(code % CAPITAL) for code in self._cased])
        self._in_order = terms_of(self.text)
        self.terms = set(self._in_order)
        self.words_per_term = _WORDS_PER_TERM[max(map(len, self.terms), default=1)]

    @property
    def words(self) -> float:
        """The approximate number of distinct content words in the headline."""
        return len(self.terms) * self.words_per_term

    def missing_from(self, *texts: str) -> set[str]:
        whole = "".join(texts)
        return {term for term in self.terms if term not in whole}

    def subject(self) -> set[str]:
        """Return the first terms, which probably name the subject. There must be at least one."""
        return set(self._in_order[: _SUBJECT_TERMS_UNSPACED if len(self._in_order[0]) > 1 else 1])

    def capitalised(self) -> set[str]:
        """Return the content words that start with a capital, and so may be names.

        The set is empty if all of them do, because the capitals then show nothing.
        """
        has_lower_case = any(code in WORDS for code in self._cased)
        capitals = [code - CAPITAL for code in self._cased] if has_lower_case else []
        return {chr(code) for code in capitals if code in WORDS}


class Unpacked:
    """A fingerprint whose body, headline and date are decoded on first use, and then kept.

    To compare it with older articles, the caller sets `other_forms` to the same article under the
    store's earlier recipes.
    """

    def __init__(self, article: Fingerprint) -> None:
        self.article = article
        self.other_forms: list[Unpacked] = []

    def comparable_to(self, other: "Unpacked") -> "Unpacked":
        """Return the form of this article that was fingerprinted under the same recipe as `other`.

        If `other_forms` has none, return the article itself. That still compares well, because most
        tokens have the same code under every recipe.
        """
        recipe = other.article.recipe
        return next((form for form in self.other_forms if form.article.recipe == recipe), self)

    @cached_property
    def sketch(self) -> Sketch:
        """The body's token codes. They are empty if it is missing or repeats a short headline."""
        body = Sketch(self.article.body)
        if len(self.article.body) > 3 * len(self.article.headline):
            return body
        core, beside = self.headline.text, body.tokens_in(_WORDS_BESIDE_A_REPEAT)
        is_repeat = core in body.body and len(body) <= len(self.article.headline) // 2 + beside
        is_flash = len(core) > body.tokens_in(_LONGEST_REPEAT_WORDS)
        return Sketch(b"") if is_repeat and not is_flash else body

    @cached_property
    def headline(self) -> Headline:
        """The headline without its dressing, such as a section, a label or the outlet's name."""
        codes, core = self.article.headline, self.article.core
        return Headline(codes[2 * core.start : 2 * core.end] if core else codes)

    @cached_property
    def labelled_headline(self) -> Headline | None:
        """The headline with its label, as in "Ferries: Fares rise", or None if it has no label."""
        core = self.article.core
        if core is None or core.label_start == core.start:
            return None
        return Headline(self.article.headline[2 * core.label_start : 2 * core.end])

    @property
    def core_hash(self) -> bytes:
        """A hash of the headline without its dressing, which collides far less than its codes."""
        return self.article.core.hash if self.article.core else self.article.headline_hash

    @cached_property
    def whole_headline(self) -> str:
        """The entire headline, with any section, label or outlet's name, as a string of codes."""
        return Headline(self.article.headline).text if self.article.core else self.headline.text

    @cached_property
    def dressing(self) -> tuple[str, str]:
        """The codes that stand before the headline's label or core, and those after the core."""
        core, whole = self.article.core, self.whole_headline
        return (whole[: core.label_start], whole[core.end :]) if core else ("", "")

    @cached_property
    def published(self) -> datetime | None:
        return moment_of(self.article.published)

    def is_from_outlet_of(self, other: "Unpacked") -> bool | None:
        """Compare the sources, or else the sites of the URLs. Give None if neither can tell."""
        ours, theirs = self.article, other.article
        if ours.source and theirs.source:
            return plain_source(ours.source) == plain_source(theirs.source)
        sites = address_of(ours.url).site, address_of(theirs.url).site
        return sites[0] == sites[1] if all(sites) else None

    def has_the_words_of(self, other: "Unpacked") -> bool:
        """Return whether the shorter text is mostly made of the other's words, in any order."""
        short, full = sorted((self, other), key=lambda each: each.article.words)
        terms = set(terms_of(short.sketch.body or short.headline.text))
        return share_found(terms, full.headline.text + full.sketch.body) >= _SHARE_OF_RELATED_TERMS

    def hours_from(self, other: "Unpacked") -> float | None:
        """If either has no time of day, only the days are compared."""
        if self.published is None or other.published is None:
            return None
        if is_bare_date(self.article.published) or is_bare_date(other.article.published):
            return 24 * abs((self.published.date() - other.published.date()).days)
        return abs(self.published.timestamp() - other.published.timestamp()) / 3600
