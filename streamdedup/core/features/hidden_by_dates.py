"""Finds a story again after copies with distant dates have taken its place in the index.

The simhash tables keep only the newest article with each simhash, and other keys only a few
stories. So under `published_within`, reprints from an archive would hide the live story.
"""

from collections.abc import Sequence

from streamdedup.core.features.base import Arrival, ExtraKey, Feature, post_extra_keys
from streamdedup.core.index.articles import StoredArticle
from streamdedup.similarity.fingerprint.fingerprint import key_of
from streamdedup.similarity.fingerprint.keys import WORDING

_STORIES_PER_SIMHASH = 100


class HiddenByDates(Feature):
    """Files such an article under its whole simhash, and looks there if dates rule a story out."""

    def to_follow(self, arrival: Arrival) -> None:
        if keys := sorted(set(map(_key_for, _ruled_out(arrival)))):
            records, postings = arrival.update.records, arrival.update.postings
            postings.read(keys)
            records.load(hidden := postings.under(keys))
            for found in (arrival.hits.near, arrival.hits.by_kind[WORDING]):
                found[:0] = hidden

    def settle(self, arrival: Arrival) -> None:
        for old in _ruled_out(arrival):
            if old.fingerprint.simhash == arrival.record.fingerprint.simhash and not old.is_hidden:
                old.is_hidden = True
                arrival.update.records.save(old)
                post_extra_keys(arrival.update, old, self.extra_keys(old))

    def extra_keys(self, record: StoredArticle) -> Sequence[ExtraKey]:
        if not record.is_hidden:
            return ()
        return [ExtraKey(_key_for(record), record.story, _STORIES_PER_SIMHASH)]


def _ruled_out(arrival: Arrival) -> list[StoredArticle]:
    """Give the articles with a near simhash whose stories dates keep the new one out of."""
    records, limit = arrival.update.records, arrival.matcher.date_limit
    near = records.articles(arrival.hits.near) if arrival.hits.near else ()
    return [old for old in near if not limit.lets_join(arrival.record.fingerprint, old, records)]


def _key_for(article: StoredArticle) -> int:
    return key_of(f"simhash {article.fingerprint.simhash}")
