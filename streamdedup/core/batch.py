"""Judges a batch of articles in order, and files each in a story.

What the batch needs is read first, in three or four round trips. Each article then sees the
store and the articles before it, so the size of a batch never changes an event.
"""

from collections.abc import Sequence
from copy import copy
from functools import reduce
from itertools import chain
from typing import NamedTuple

from msgspec.structs import replace

from streamdedup.core.features.base import Arrival, Feature
from streamdedup.core.filing import file_everywhere
from streamdedup.core.index.articles import Link, StoredArticle
from streamdedup.core.index.browsing import story_with_id
from streamdedup.core.index.lookup import Hits, load_hits, look_up
from streamdedup.core.index.story_changes import join_story, renew, set_text, start_story
from streamdedup.core.index.update import Update
from streamdedup.core.matcher import Matcher
from streamdedup.core.outcome import Outcome, event_for
from streamdedup.model.events import Event
from streamdedup.similarity.fingerprint.fingerprint import Fingerprint, Prepared, hash_of
from streamdedup.similarity.fingerprint.keys import DELIVERY, Keys, keys_of
from streamdedup.similarity.fingerprint.simhash import hamming
from streamdedup.similarity.match.choice import Match, relation_of
from streamdedup.store.names import record_id_at

# A redelivery keeps its article alive. To spare writes, it does so only this often in a window.
_RENEWALS_PER_WINDOW = 16


class Entry(NamedTuple):
    """What is known of an article without the store. It is kept if a batch is decided again."""

    article: Prepared
    draft: StoredArticle  # This is how the article is to be stored, but it is in no story yet.
    filed_under: Keys
    sought_under: Keys  # These include its keys under the store's earlier recipes.
    keys_to_read: list[int]
    refusal: Event | None  # If a feature has refused the article, this is its event.


def entries_for(articles: list[Prepared], features: Sequence[Feature]) -> list[Entry]:
    """Work out each article's keys, and let each feature refuse it or add to its record."""
    refusals = {at: e for each in reversed(features) for at, e in each.refusals(articles).items()}
    entries = []
    for position, article in enumerate(articles):
        keys = [f.keys or keys_of(f.fingerprint, f.anchors) for f in article.under_each_recipe()]
        sought, draft = reduce(Keys.joined_with, keys), StoredArticle(article.fingerprint)
        keys_to_read = sought.every()
        for feature in features:
            feature.annotate(draft, article)
            for extra in feature.extra_keys(draft):
                keys_to_read.append(extra.key)
            keys_to_read += feature.keys_to_read(draft)
        entries.append(Entry(article, draft, keys[0], sought, keys_to_read, refusals.get(position)))
    return entries


class Batch:
    """Puts what it decides into an update, which the caller may write or throw away."""

    def __init__(self, update: Update, matcher: Matcher, features: Sequence[Feature]) -> None:
        self._update, self._records, self._postings = update, update.records, update.postings
        self._matcher, self._features = matcher, features
        renewal_ticks = update.header.window_ticks // _RENEWALS_PER_WINDOW
        self._renew_before = record_id_at(update.records.times.now - renewal_ticks)

    def judge(self, entries: list[Entry]) -> list[Outcome]:
        """Give an outcome for each entry, in order."""
        self._postings.read(chain.from_iterable(entry.keys_to_read for entry in entries))
        stored_hits = [look_up(self._postings, entry.sought_under) for entry in entries]
        load_hits(self._records, stored_hits)
        return list(map(self._judge, entries, stored_hits))

    def _judge(self, entry: Entry, hits: Hits) -> Outcome:
        """Judge an article. `hits` are what its keys led to before the batch began."""
        if entry.refusal:
            return Outcome(entry.refusal, b"")
        if not self._postings.changed.keys().isdisjoint(entry.keys_to_read):
            hits = look_up(self._postings, entry.sought_under)
        known = self._delivered_before(entry.article.fingerprint, hits)
        record = known or copy(entry.draft)
        arrival = Arrival(entry.article, record, hits, self._update, self._matcher, set())
        outcome = self._redeliver(arrival, entry) if known else self._add(arrival, entry)
        for feature in self._features:
            outcome = feature.conclude(arrival, outcome)
        if known:
            outcome.event.__dict__["_redelivered"] = True
        return outcome

    def _delivered_before(self, new: Fingerprint, hits: Hits) -> StoredArticle | None:
        """Find this very article in the store, even if it is kept only as its story's first."""
        firsts = [story.first for story in self._records.stories(hits.own_stories) if story.first]
        found = self._records.articles(hits.by_kind[DELIVERY] + firsts + hits.named)
        return next((each for each in found if each.fingerprint.event_id == new.event_id), None)

    def _add(self, arrival: Arrival, entry: Entry) -> Outcome:
        """Store an article that the store has not seen."""
        article, record = arrival.article, arrival.record
        # An article that `what-if` judges again keeps the record id that it has in its own store.
        record.record_id = record.record_id or self._update.new_record_id()
        match = self._place(arrival)
        for feature in self._features:
            feature.settle(arrival)
        caps = ("length",) * article.truncated + tuple(self._file(record, entry))
        event = event_for(record, self._records, article.title)
        return Outcome(event, record.record_id, match=match, caps=caps)

    def _place(self, arrival: Arrival) -> Match | None:
        """Put an article in a story, and give its closest match if it had to be compared."""
        article, record, hits = arrival.article, arrival.record, arrival.hits
        if followed := list(filter(None, [each.to_follow(arrival) for each in self._features])):
            match = arrival.match_with(followed[0])
            self._join(record, followed[0], round(match.verdict.score, 3) if match else 1.0)
            return match
        found = self._matcher.closest(article, hits, self._records, arrival.passed_over)
        if found and (text := found.match.story_text) is not None:
            self._join(record, found.article, round(found.match.verdict.score, 3))
            set_text(self._records, self._records.story_joined_by(record), text)
        else:
            start_story(self._records, record, record.record_id, self._new_story_id(arrival))
        return found.match if found else None

    def _join(self, record: StoredArticle, earlier: StoredArticle, score: float) -> None:
        """Add an article to an earlier article's story, as a duplicate of that article."""
        new, old = record.fingerprint, earlier.fingerprint
        relation = relation_of(new, old) if record.is_member else "revision"
        distance = hamming(new.simhash, old.simhash)
        record.link = Link(old.id, relation, score, distance, earlier.record_id)
        join_story(self._records, record, self._records.story_joined_by(earlier))

    def _new_story_id(self, arrival: Arrival) -> bytes:
        """Give the article's event id, unless a story that it was once taken out of has that id."""
        event_id = arrival.record.fingerprint.event_id
        is_taken = story_with_id(self._records, event_id, arrival.hits.own_stories)
        return hash_of(event_id, arrival.record.record_id) if is_taken else event_id

    def _redeliver(self, arrival: Arrival, entry: Entry) -> Outcome:
        """Give an article the event that it had before, and keep it alive."""
        record = arrival.record
        if record.last_seen < self._renew_before:
            self._move_to_current_recipe(record, entry.article.fingerprint)
            renew(self._records, record, self._update.new_record_id())
            self._file(record, entry)
        event = event_for(record, self._records, arrival.article.title)
        return Outcome(event, record.record_id, redelivery=True)

    def _move_to_current_recipe(self, record: StoredArticle, new: Fingerprint) -> None:
        """Take the new fingerprint of an article that outlives its recipe, but keep its event."""
        old = record.fingerprint
        if old.recipe == new.recipe:
            return
        in_event = ("lang", "simhash", "too_short", "url", "published")
        record.fingerprint = replace(new, **{name: getattr(old, name) for name in in_event})
        story = self._records.story_joined_by(record)
        if story.first == record.record_id and story.text and not story.text.reference:
            story.text = None  # It counted the tokens that this article had under the old recipe.
            self._records.save(story)

    def _file(self, record: StoredArticle, entry: Entry) -> set[str]:
        """File the article under all of its keys, and give the caps that had an effect."""
        return file_everywhere(self._update, record, entry.filed_under, self._features)
