"""One article in the forms that comparing needs, each made once however often it is compared."""

from datetime import datetime
from functools import cached_property

from streamdedup.fingerprint.fingerprint import Fingerprint
from streamdedup.fingerprint.sketch import Sketch
from streamdedup.match.terms import Headline
from streamdedup.text.addresses import address_of
from streamdedup.text.dates import moment_of

# An outlet's name, or "read more", may stand beside a repeat of the headline.
_WORDS_BESIDE_A_REPEAT = 6


class Unpacked:
    def __init__(self, article: Fingerprint) -> None:
        self.article = article
        self.other_forms: list[Unpacked] = []  # the same article under the store's earlier recipes

    def comparable_to(self, other: "Unpacked") -> "Unpacked":
        """Its form under the other's recipe. Failing that, most codes are the same anyway."""
        recipe = other.article.recipe
        return next((form for form in self.other_forms if form.article.recipe == recipe), self)

    @cached_property
    def sketch(self) -> Sketch:
        """Of the body; empty if that only repeats the headline."""
        body = Sketch(self.article.body)
        if len(self.article.body) > 3 * len(self.article.headline):
            return body
        core, beside = self.headline.text, body.tokens_in(_WORDS_BESIDE_A_REPEAT)
        is_repeat = core in body.body and len(body) <= len(self.article.headline) // 2 + beside
        return Sketch(b"") if is_repeat else body

    @cached_property
    def headline(self) -> Headline:
        """Without its dressing."""
        codes, core = self.article.headline, self.article.core
        return Headline(codes[2 * core.start : 2 * core.end] if core else codes)

    @cached_property
    def labelled_headline(self) -> Headline | None:
        """With what stood before its colon, if anything did."""
        core = self.article.core
        if core is None or core.label_start == core.start:
            return None
        return Headline(self.article.headline[2 * core.label_start : 2 * core.end])

    @property
    def core_hash(self) -> bytes:
        return self.article.core.hash if self.article.core else self.article.headline_hash

    @cached_property
    def whole_headline(self) -> str:
        return Headline(self.article.headline).text if self.article.core else self.headline.text

    @cached_property
    def published(self) -> datetime | None:
        return moment_of(self.article.published)

    def is_from_outlet_of(self, other: "Unpacked") -> bool | None:
        """None if that is not known. The site stands in for a missing source."""
        ours, theirs = self.article, other.article
        if ours.source and theirs.source:
            return ours.source == theirs.source
        sites = address_of(ours.url).site, address_of(theirs.url).site
        return sites[0] == sites[1] if all(sites) else None

    def hours_from(self, other: "Unpacked") -> float | None:
        if self.published is None or other.published is None:
            return None
        return abs(self.published.timestamp() - other.published.timestamp()) / 3600
