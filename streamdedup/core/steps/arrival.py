"""What every step is given."""

from collections.abc import Iterable
from typing import NamedTuple

from streamdedup.core.index.filing import hidden_key, post_extra_keys
from streamdedup.core.index.leads import chosen_lead, current_of
from streamdedup.core.index.members import Members, by_arrival, name_hash
from streamdedup.core.index.postings import Hits
from streamdedup.core.index.schema import StoredArticle, Story
from streamdedup.core.index.search import with_namesakes
from streamdedup.core.index.update import Update
from streamdedup.core.matcher import Matcher
from streamdedup.similarity.fingerprint.fingerprint import Prepared
from streamdedup.similarity.match.choice import Match
from streamdedup.store.names import RecordId


class Arrival(NamedTuple):
    """An article that is being judged, with the means to look into the store and to change it."""

    article: Prepared
    record: StoredArticle  # For a redelivery, this is the record of the first delivery.
    hits: Hits
    update: Update
    matcher: Matcher
    passed_over: set[RecordId]  # A step may add the keys of stories that it must not join.

    def named(self) -> list[StoredArticle]:
        """Give stored articles with the same id, address or number: the newest of each story."""
        return self.update.records.articles(self.hits.named)

    def with_the_same_id(self, found: list[StoredArticle]) -> list[StoredArticle]:
        """Give those of the articles, and of their stories' members, that have the arrival's id."""
        new = self.record.fingerprint
        namesakes = with_namesakes(self.update.records, found, [new.id])
        return [old for old in namesakes if new.has_same_id_as(old.fingerprint)]

    def found(self) -> list[StoredArticle]:
        """Give every stored article that any of its keys has led to."""
        return self.update.records.articles(dict.fromkeys(self.hits.record_ids()))

    def current_version(self, story: Story | None = None) -> StoredArticle | None:
        """Give the version of the article that counted until now, if it has any.

        Only this story's versions count or, without a story, those beside the newest version.
        """
        records, new = self.update.records, self.record
        if not (story or self.hits.same_identity):
            return None
        # The lead and the first article stay stored when their keys have expired.
        lasting = [chosen_lead(records, story), *records.first_articles(story)] if story else []
        if not (versions := self._versions_among([*self.named(), *lasting])):
            return None
        story = story or records.story_of(max(versions, key=by_arrival))
        versions = [old for old in versions if records.story_of(old) is story]
        versions += records.articles([old.outdated_by for old in versions if old.outdated_by])
        # A key leads to the version that was last seen, which may be a redelivered old one.
        is_outdated = versions and not any(old.is_current for old in versions)
        if is_outdated and not new.receipt.is_later_version:  # It has not just replaced them.
            namesakes = Members(records, story).named({name_hash(new.fingerprint.id)})
            versions += self._versions_among(namesakes)
        versions = [old for old in versions if old.is_current] or versions
        return current_of(versions) if versions else None

    def match_with(self, old: StoredArticle) -> Match | None:
        """Give the article's match with this stored one alone, or None if it is no duplicate."""
        return self.matcher.match_with(self.article, old, self.hits, self.update.records)

    def is_duplicate_of(self, old: StoredArticle) -> bool:
        """Tell whether the article is a duplicate of this stored one, whatever else is stored."""
        return self.match_with(old) is not None

    def find_hidden(self) -> None:
        """If dates rule out a story that the look-up found, add to the hits what that may hide.

        The simhash tables keep only the newest article with each simhash, and other keys only a few
        stories. So under `published_within`, reprints from an archive would hide the live story.
        """
        if keys := sorted({hidden_key(old).key for old in self._ruled_out_by_dates()}):
            self.update.postings.read(keys)
            self.update.records.load(hidden := self.update.postings.under(keys))
            for found in (self.hits.near, self.hits.same_wording):
                found[:0] = hidden

    def note_hidden(self) -> None:
        """File the articles whose place this one is about to take under their whole simhash."""
        for old in self._ruled_out_by_dates():
            if old.fingerprint.simhash == self.record.fingerprint.simhash and not old.is_hidden:
                old.is_hidden = True
                self.update.records.save(old)
                post_extra_keys(self.update, old, [hidden_key(old)])

    def _versions_among(self, found: Iterable[StoredArticle | None]) -> list[StoredArticle]:
        new = self.record
        members = (old for old in found if old and old is not new and old.is_member)
        return [old for old in members if new.fingerprint.is_version_of(old.fingerprint)]

    def _ruled_out_by_dates(self) -> list[StoredArticle]:
        new, records, limit = self.record.fingerprint, self.update.records, self.matcher.date_limit
        near = records.articles(self.hits.near) if self.hits.near else ()
        return [old for old in near if not limit.lets_join(new, old, records)]
