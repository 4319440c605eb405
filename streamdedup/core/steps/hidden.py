"""Finds a story again after copies with distant dates have taken its place in the index.

The simhash tables keep only the newest article with each simhash, and other keys only a few
stories. So under `published_within`, reprints from an archive would hide the live story.
"""

from streamdedup.core.index.filing import hidden_key, post_extra_keys
from streamdedup.core.index.schema import StoredArticle
from streamdedup.core.steps.arrival import Arrival


def find_hidden(arrival: Arrival) -> None:
    """If dates rule out a story that the look-up found, add to its hits what that may hide."""
    if keys := sorted({hidden_key(old).key for old in _ruled_out(arrival)}):
        records, postings = arrival.update.records, arrival.update.postings
        postings.read(keys)
        records.load(hidden := postings.under(keys))
        for found in (arrival.hits.near, arrival.hits.same_wording):
            found[:0] = hidden


def note_hidden(arrival: Arrival) -> None:
    """File the articles whose place the new one is about to take under their whole simhash."""
    update = arrival.update
    for old in _ruled_out(arrival):
        if old.fingerprint.simhash == arrival.record.fingerprint.simhash and not old.is_hidden:
            old.is_hidden = True
            update.records.save(old)
            post_extra_keys(update, old, [hidden_key(old)])


def _ruled_out(arrival: Arrival) -> list[StoredArticle]:
    """Give the articles with a near simhash whose stories dates keep the new one out of."""
    records, limit = arrival.update.records, arrival.matcher.date_limit
    near = records.articles(arrival.hits.near) if arrival.hits.near else ()
    return [old for old in near if not limit.lets_join(arrival.record.fingerprint, old, records)]
