"""Two articles laid side by side: the evidence that signals and vetoes are read from."""

from collections import Counter
from collections.abc import Sequence
from datetime import UTC, datetime
from functools import cached_property

from streamdedup.fingerprint.codes import FIGURES
from streamdedup.fingerprint.fingerprint import Fingerprint
from streamdedup.fingerprint.sketch import Sketch
from streamdedup.match.alignment import Overlap, align
from streamdedup.match.boilerplate import boilerplate_in
from streamdedup.match.terms import Headline

_SECONDS_PER_DAY = 86_400


class Unpacked:
    """One article, unpacked once however often it is compared."""

    def __init__(self, article: Fingerprint) -> None:
        self.article = article
        self.sketch = Sketch(article.body)

    @cached_property
    def headline(self) -> Headline:
        return Headline(self.article.headline)

    @cached_property
    def published(self) -> datetime | None:
        try:
            moment = datetime.fromisoformat(self.article.published or "")
        except ValueError:
            return None
        return moment if moment.tzinfo else moment.replace(tzinfo=UTC)


class Pair:
    """Both articles have a body. `other_stories` show which passages are boilerplate."""

    def __init__(
        self, new: Unpacked, old: Unpacked, overlap: Overlap, other_stories: Sequence[Sketch] = ()
    ) -> None:
        self.new, self.old = new, old
        self.alignment = align(overlap)
        shared_new, shared_old, substitutions = self.alignment
        self.shorter, self.longer = overlap.shorter, overlap.longer
        if self.shorter is new.sketch:
            self.shared_shorter, self.shared_longer = shared_new, shared_old
        else:
            self.shared_shorter, self.shared_longer = shared_old, shared_new
        self.boilerplate = boilerplate_in(self.shorter, other_stories)
        self.changes = Counter(substitution.kind for substitution in substitutions)
        self.conflicting_figures = sum(substitution.figures for substitution in substitutions)
        figures = set(self.shorter.codes[self.shorter.codes < FIGURES.stop].tolist())
        self.figures_in_shorter = len(figures)
        self.figures_in_both = sum(chr(figure) in self.longer.body for figure in figures)
        self.has_headlines = bool(new.headline.terms and old.headline.terms)
        # For each side: the headline's terms that the other article lacks altogether.
        self.unmatched = [
            (side, side.headline.missing_from(other.headline.text, other.sketch.body))
            for side, other in ((new, old), (old, new))
            if self.has_headlines
        ]


def days_apart(a: Unpacked, b: Unpacked) -> float | None:
    if a.published is None or b.published is None:
        return None
    return abs(a.published.timestamp() - b.published.timestamp()) / _SECONDS_PER_DAY
