"""Decodes an article's fingerprint into the forms that are needed to compare it with others."""

from datetime import datetime
from functools import cached_property

from streamdedup.fingerprint.fingerprint import Fingerprint
from streamdedup.fingerprint.sketch import Sketch
from streamdedup.match.terms import Headline
from streamdedup.text.addresses import address_of
from streamdedup.text.dates import is_bare_date, moment_of

# A body that only repeats the headline may add a few words, such as the outlet or "read more".
_WORDS_BESIDE_A_REPEAT = 6
# A longer text that also stands as the headline is a flash, which other articles may reprint.
_LONGEST_REPEAT_WORDS = 20


class Unpacked:
    """A fingerprint whose body, headline and date are decoded on first use, and then kept.

    An article is often compared with several others, so this saves decoding it each time.

    Attributes:
        article: The fingerprint.
        other_forms: The same article under the store's earlier recipes, the rules by which text
            becomes a fingerprint. The caller sets these, to compare it with older articles.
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
        """The time of publication, or None if it is missing or cannot be read."""
        return moment_of(self.article.published)

    def is_from_outlet_of(self, other: "Unpacked") -> bool | None:
        """Return whether both articles come from the same outlet, or None if that is not known.

        Their sources are compared if both have one, and otherwise the sites in their URLs.
        """
        ours, theirs = self.article, other.article
        if ours.source and theirs.source:
            return ours.source == theirs.source
        sites = address_of(ours.url).site, address_of(theirs.url).site
        return sites[0] == sites[1] if all(sites) else None

    def hours_from(self, other: "Unpacked") -> float | None:
        """Return how many hours apart the two were published, or None if either has no date.

        If either date has no time of day, only the days are compared.
        """
        if self.published is None or other.published is None:
            return None
        if is_bare_date(self.article.published) or is_bare_date(other.article.published):
            return 24 * abs((self.published.date() - other.published.date()).days)
        return abs(self.published.timestamp() - other.published.timestamp()) / 3600
