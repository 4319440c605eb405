"""The part of a migration that has to read the whole store, done a little before each batch.

It mends three things that older formats lack, and that only a pass over the articles can find:

- Format 2 dropped a copy from its story's list a window after it arrived, even if redeliveries had
  kept the copy alive.
- It filed an article under its id alone, where the articles of other sources could crowd it out.
- An older list of copies can only be read whole, which is slow for a large story.
"""

from collections import Counter
from collections.abc import Iterator
from functools import partial
from itertools import islice

from msgspec.structs import replace

from streamdedup.core.index.articles import StoredArticle
from streamdedup.core.index.encoding import read_decoded
from streamdedup.core.index.members import COPIES_PER_PAGE, Members
from streamdedup.core.index.older_formats import OlderRecord
from streamdedup.core.index.postings import CROWDED_BYTES
from streamdedup.core.index.story_changes import recount
from streamdedup.core.index.update import Update, migrate, write
from streamdedup.similarity.fingerprint.keys import IDENTITY, name_key
from streamdedup.store.base import Store
from streamdedup.store.names import Name, RecordId

# This many lists of names take a few tenths of a second.
_LISTS_PER_STEP = 10


class Relisting:
    """Makes that pass in steps. If it is interrupted, it starts again, which does no harm."""

    def __init__(self, store: Store) -> None:
        self._store = store
        self._lists: Iterator[list[Name]] | None = None
        self._copies_met: Counter[RecordId] = Counter()

    def step(self) -> None:
        """Do the next part of the work, if the store's header says that any is left."""
        if (since := self._store.header.relisting_since) is None:
            self._copies_met.clear()
            return
        # If this step fails, the next must not go on after names that were never dealt with.
        lists, self._lists = self._lists or self._store.all_names(), None
        is_needed = self._store.header.is_still_needed(since, self._store.now())
        taken = list(islice(lists, _LISTS_PER_STEP * is_needed))
        for names in taken:
            if record_ids := self._to_mend(self._articles_among(names)):
                write(self._store, partial(_mend, record_ids))
        if len(taken) < _LISTS_PER_STEP:
            write(self._store, _finish)
        self._lists = lists

    def _articles_among(self, names: list[Name]) -> list[StoredArticle]:
        """Read the members of stories among these records, whichever format they have by now."""
        found = (
            record.stands_for.get(name) if isinstance(record, OlderRecord) else record
            for name, record in read_decoded(self._store, names)
        )
        return [each for each in found if isinstance(each, StoredArticle) and each.is_member]

    def _to_mend(self, articles: list[StoredArticle]) -> list[RecordId]:
        """Pick those that were kept alive, have a crowded id, or show that their story is large."""
        keys = [name_key(article.fingerprint.id) for article in articles]
        postings, picked = self._store.postings(keys), []
        for article, key in zip(articles, keys, strict=True):
            if article.link:
                self._copies_met[article.story] += 1
            shows_large_story = self._copies_met[article.story] == COPIES_PER_PAGE
            if article.renewed or shows_large_story or len(postings.get(key, b"")) >= CROWDED_BYTES:
                picked.append(article.record_id)
        return picked


def finish_migration(store: Store) -> None:
    """Migrate a store and make the whole pass, as a correction needs its story's whole list."""
    migrate(store)
    relisting = Relisting(store)
    while store.header.relisting_since is not None:
        relisting.step()


def _mend(record_ids: list[RecordId], update: Update) -> None:
    """List these articles in their stories. File each by source and id, unless a later one is."""
    records, postings = update.records, update.postings
    articles = records.load(record_ids)
    live = sorted(filter(records.is_live, articles), key=lambda article: article.last_seen)
    postings.read(key for article in live for key in IDENTITY.keys_of(article.fingerprint))
    members = {story.key: Members(records, story) for story in records.stories_of(articles)}
    for article in live:
        members[records.story_of(article).key].note(article)
        for key in IDENTITY.keys_of(article.fingerprint):
            if max(postings.under([key]), default=b"") < article.last_seen:
                postings.post(key, article.last_seen + article.story)
    for story in records.stories_of(articles):
        recount(records, story)


def _finish(update: Update) -> None:
    if update.header.relisting_since is not None:
        update.header = replace(update.header, relisting_since=None)
