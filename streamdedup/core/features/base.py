"""The points at which a feature can step in while an article is judged."""

from collections.abc import Sequence
from typing import NamedTuple

from msgspec.structs import replace

from streamdedup.core.index.articles import StoredArticle
from streamdedup.core.index.leads import lead_of
from streamdedup.core.index.lookup import Hits
from streamdedup.core.index.members import by_arrival
from streamdedup.core.index.postings import STORIES_PER_KEY
from streamdedup.core.index.stories import Story
from streamdedup.core.index.update import Update
from streamdedup.core.index.versions import current_of
from streamdedup.core.matcher import Matcher
from streamdedup.core.outcome import Outcome
from streamdedup.model.events import Event, Original
from streamdedup.similarity.fingerprint.fingerprint import Prepared
from streamdedup.similarity.fingerprint.keys import IDENTITY
from streamdedup.similarity.match.choice import Match
from streamdedup.store.names import RecordId


class Arrival(NamedTuple):
    """An article that is being judged, with the means to look into the store and to change it."""

    article: Prepared
    record: StoredArticle  # For a redelivery, this is the record of the first delivery.
    hits: Hits
    update: Update
    matcher: Matcher
    passed_over: set[RecordId]  # A feature may add the keys of stories that it must not join.

    def named(self) -> list[StoredArticle]:
        """Give stored articles with the same id, address or number: the newest of each story."""
        return self.update.records.articles(self.hits.named)

    def found(self) -> list[StoredArticle]:
        """Give every stored article that any of its keys has led to."""
        return self.update.records.articles(dict.fromkeys(self.hits.record_ids()))

    def current_version(self, story: Story | None = None) -> StoredArticle | None:
        """Give the version of the article that counted until now, if it has any.

        Only this story's versions count or, without a story, those beside the newest version.
        """
        records, new = self.update.records, self.record
        if not (story or self.hits.by_kind[IDENTITY]):
            return None
        # The lead and the first article stay stored when their keys have expired.
        lasting = [lead_of(records, story), records.first_beside(new)] if story else []
        versions = [
            old
            for old in filter(None, (*self.named(), *lasting))
            if old is not new and old.is_member and new.fingerprint.is_version_of(old.fingerprint)
        ]
        if versions and not story:
            story = records.story_of(max(versions, key=by_arrival))
        versions = [old for old in versions if records.story_of(old) is story]
        versions += records.articles([old.outdated_by for old in versions if old.outdated_by])
        return current_of(versions) if versions else None

    def match_with(self, old: StoredArticle) -> Match | None:
        """Give the article's match with this stored one alone, or None if it is no duplicate."""
        return self.matcher.match_with(self.article, old, self.hits, self.update.records)

    def is_duplicate_of(self, old: StoredArticle) -> bool:
        """Tell whether the article is a duplicate of this stored one, whatever else is stored."""
        return self.match_with(old) is not None


class ExtraKey(NamedTuple):
    """A key that a feature files an article under. Duplicates are not sought there."""

    key: int
    mark: bytes  # The posting replaces an older one with the same mark.
    most: int = STORIES_PER_KEY


class Feature:
    """The batch calls these methods in the order that they stand in. By default they do nothing.

    A batch may be decided more than once, so a feature must change nothing outside the update.
    """

    def refusals(self, articles: list[Prepared]) -> dict[int, Event]:
        """Give an event for each article that must be neither judged nor stored, by position."""
        return {}

    def annotate(self, record: StoredArticle, article: Prepared) -> None:
        """Set the feature's own fields on a record that is about to be judged."""

    def keys_to_read(self, record: StoredArticle) -> Sequence[int]:
        """Give further keys that the feature will look up, so that the batch reads all at once."""
        return ()

    def to_follow(self, arrival: Arrival) -> StoredArticle | None:
        """Give a stored article whose story the new one must join, whatever its text."""
        return None

    def settle(self, arrival: Arrival) -> None:
        """Act on a new article that is in its story now, but is not filed and has no event yet."""

    def extra_keys(self, record: StoredArticle) -> Sequence[ExtraKey]:
        """Give further keys to file the record under. Corrections and `copy` ask for them too."""
        return ()

    def conclude(self, arrival: Arrival, outcome: Outcome) -> Outcome:
        """Give the outcome with the feature's additions. It is called for redeliveries too."""
        return outcome


def post_extra_keys(update: Update, record: StoredArticle, keys: Sequence[ExtraKey]) -> None:
    """File a record under a feature's keys, reading those that are not in hand."""
    update.postings.read(extra.key for extra in keys)
    for key, mark, most in keys:
        update.postings.post(key, record.last_seen + mark, most)


def as_no_news(event: Event) -> Event:
    """Make an event a revision of itself, so that even a careless consumer shows no new story."""
    return replace(
        event,
        type="duplicate-of",
        duplicate_of=event.id,
        original=Original(event.id),
        relation="revision",
        similarity=1.0,
        hamming=0,
    )
