"""The records that a reader or an update has in hand."""

from collections.abc import Iterable, Iterator
from typing import Any

from streamdedup.core.index.schema import (
    NEAR_PARTS,
    ChangedStory,
    StoredArticle,
    Story,
    decode,
    encode,
)
from streamdedup.store.base import Changes, Store
from streamdedup.store.clock import Times
from streamdedup.store.names import (
    ARTICLES,
    KEPT_RECORDS,
    RENEWALS,
    STORIES,
    Name,
    RecordId,
    horizon_at,
    kind_of,
    name_of_thread,
    spelled_out,
)

# A far part leads to its story in two steps, or in three after a correction or a migration.
MOST_STEPS_TO_A_STORY = 3


class Records:
    """Reads each record once, and gives the same object whenever it is asked for again.

    Callers change those objects in place and `save` them. Nothing reaches the store until an update
    takes the changes, so a reader may use all of this freely. Without `times`, it is the present.
    """

    def __init__(self, store: Store, times: Times | None = None) -> None:
        if times is None:
            now = store.now()
            times = Times(now, now, now)
        self.store, self.times = store, times
        self.horizon = horizon_at(times.now, store.header)  # All before this has expired.
        self.trusted_horizon = horizon_at(times.trusted, store.header)  # All before this may go.
        self._known: dict[Name, Any] = {}  # None stands for a record that does not exist.
        self._changed: set[Name] = set()
        self._kept_alive: dict[RecordId, Story] = {}
        self._renewed: set[Name] = set()
        self.changed_stories: dict[RecordId, ChangedStory] = {}  # Users could see these changes.
        self._to_read_along: set[Name] = set()

    def load(
        self, record_ids: Iterable[RecordId], story_keys: Iterable[RecordId] = ()
    ) -> list[StoredArticle]:
        """Read articles and stories, each with what it refers to, and give the articles that exist.

        A record id may be that of a renewal. This takes two round trips for ordinary articles, and
        one or two more after a renewal, a correction or a change of lead.
        """
        wanted = list(record_ids)
        asked = set(wanted)
        names = asked.union(*map(_places_of_story, story_keys))
        while names := names.difference(self._known):
            self._read(names)
            renewals = [RENEWALS + name for name in names & asked if self._known[name] is None]
            names = {each for name in names for each in _referred_to(self._known[name])}
            names.update(renewals)
        return self.articles(wanted)

    def load_stories(self, keys: Iterable[RecordId]) -> list[Story]:
        """Read the stories under these keys, or those that they were merged into, each once."""
        self.load([], keys := list(keys))
        return list({s.key: s for s in map(self.after_merges, self.stories(keys))}.values())

    def get(self, name: Name) -> Any:
        """Give a single record of any kind, or None. It is read if it is not in hand."""
        return self._known[name] if name in self._known else self.get_all([name])[0]

    def get_all(self, names: list[Name]) -> list[Any]:
        """Give what `get` would give for each name, in a single round trip."""
        if missing := set(names).difference(self._known):
            self._read(missing)
        return [self._known[name] for name in names]

    def read_along(self, name: Name) -> None:
        """Have the next round trip read this record too, which spares it a trip of its own."""
        self._to_read_along.add(name)

    def articles(self, record_ids: Iterable[RecordId]) -> list[StoredArticle]:
        """Give those of the articles that are in hand. A posting can outlive its article."""
        get = self._known.get
        found = [get(each) or get(get(RENEWALS + each, b"")) for each in record_ids]
        return [article for article in found if article]

    def stories(self, keys: Iterable[RecordId]) -> list[Story]:
        """Give those of the stories that are in hand, merged or not."""
        known = self._known
        return [story for key in keys if (story := known.get(STORIES + key) or self._implied(key))]

    def story_joined_by(self, article: StoredArticle) -> Story:
        """Give the story that the article joined, even if that was since merged into another."""
        story: Story | None = self._known.get(STORIES + article.story)
        if story is None:  # If its record is damaged or deleted, it starts again from here.
            founder = [a for a in self.articles([article.story]) if a.story == article.story]
            story = self.begin_story(founder[0] if founder else article)
        return story

    def begin_story(self, first: StoredArticle) -> Story:
        """Have in hand a story with only this article. It gets no record unless it is saved.

        Most stories stay like that, and their articles say all that there is to know of them.
        """
        self._known[STORIES + first.story] = story = first.story_alone
        return story

    def story_of(self, article: StoredArticle) -> Story:
        """Give the story that the article is in now."""
        return self.after_merges(self.story_joined_by(article))

    def stories_of(self, articles: Iterable[StoredArticle]) -> list[Story]:
        """Give the stories that these articles are in now, each of them once."""
        return list({story.key: story for story in map(self.story_of, articles)}.values())

    def after_merges(self, story: Story) -> Story:
        """Give the story that this was merged into, or else this story itself."""
        for _ in range(MOST_STEPS_TO_A_STORY):
            if not story.merged_into:
                break
            story = self._known.get(STORIES + story.merged_into) or story
        return story

    def parts_of(self, story: Story) -> list[Story]:
        """Give the story, and then those that were merged into it. This reads the far ones."""
        self.load([], story.merged[NEAR_PARTS:])
        return [story, *self.stories(story.merged)]

    def near_parts_of(self, story: Story) -> list[Story]:
        return [story, *self.stories(story.merged[:NEAR_PARTS])]

    def first_articles(self, story: Story) -> list[StoredArticle]:
        """Give the first article of each of the story's near parts. Its `original` leads."""
        return self.articles([part.first for part in self.near_parts_of(story) if part.first])

    def original_of(self, article: StoredArticle) -> StoredArticle:
        """Give the first article of the story that this one is in now, or else this one."""
        story = self.story_of(article)
        firsts = self.first_articles(story) or self.articles(
            part.first for part in self.parts_of(story) if part.first
        )
        return firsts[0] if firsts else article

    def first_beside(self, article: StoredArticle) -> StoredArticle:
        """Give the first article of the story that this one joined."""
        first: StoredArticle | None = self._known.get(self.story_joined_by(article).first or b"")
        return first or article

    def is_live(self, article: StoredArticle) -> bool:
        """Tell whether the article was seen within the window."""
        return article.last_seen >= self.horizon

    def put(self, name: Name, record: object) -> None:
        """Note a new or changed record of any kind. None deletes it."""
        self._known[name] = record
        self._changed.add(name)

    def save(self, record: StoredArticle | Story) -> None:
        """Note a new or changed article or story. Later changes to it are saved too."""
        self.put(STORIES + record.key if isinstance(record, Story) else record.record_id, record)

    def keep_alive(self, story: Story) -> None:
        """Let the story's records, first articles, lead and thread live for another window."""
        self._kept_alive[story.key] = story

    def keep_input_alive(self, record_id: RecordId) -> None:
        if self.store.header.keeps_records:
            self._renewed.add(KEPT_RECORDS + record_id)

    def changed_articles(self) -> list[RecordId]:
        return sorted(name for name in self._changed if kind_of(name) == ARTICLES)

    def add_to(self, changes: Changes) -> None:
        """Encode all that was saved, and name all that is to live for another window."""
        for story in self._kept_alive.values():
            for part in self.near_parts_of(story):
                self._renewed.add(STORIES + part.key)
                if part.thread:
                    self._renewed.add(name_of_thread(part.thread))
                for record_id in filter(None, (part.first, part.lead)):
                    self._renewed.add(record_id)
                    self.keep_input_alive(record_id)
        for name in self._changed:
            record = self._known[name]
            changes.records[name] = b"" if record is None else encode(record)
        changes.renewed |= self._renewed - self._changed

    def _implied(self, key: RecordId) -> Story | None:
        """Give the story that an article in hand began, if it was found to have no record."""
        name, first = STORIES + key, self._known.get(key)
        has_no_record = name in self._known and name not in self._changed
        return self.begin_story(first) if has_no_record and first and first.story == key else None

    def _read(self, names: set[Name]) -> None:
        known = self._known
        names = names | self._to_read_along.difference(known)
        known |= dict.fromkeys(names)
        known.update(read_decoded(self.store, names))


def _places_of_story(key: RecordId) -> tuple[Name, Name]:
    """Give a story's name, and that of the article which is nearly always its first."""
    return STORIES + key, key


def _referred_to(record: object) -> Iterable[Name]:
    """Give the names of the records that must be in hand with this one."""
    if isinstance(record, StoredArticle):
        return [*_places_of_story(record.story), *filter(None, [record.outdated_by])]
    if isinstance(record, Story):
        related = [record.merged_into] if record.merged_into else record.merged[:NEAR_PARTS]
        places = [name for key in related for name in _places_of_story(key)]
        return [*filter(None, (record.first, record.lead)), *places]
    return [record] if isinstance(record, bytes) else []


def read_decoded(store: Store, wanted: Iterable[Name]) -> Iterator[tuple[Name, Any]]:
    """Read and decode the records that exist. A damaged one is reported, and given as None."""
    for name, data in store.records(list(wanted)).items():
        if (record := decode(name, data)) is None:
            store.troubles.report(
                "damaged-record",
                f"the stored record {spelled_out(name).decode()} is damaged, and passed over;"
                " `forget --damaged` removes it",
            )
        yield name, record
