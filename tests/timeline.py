"""An engine whose clock the test moves, and ways to look into its store."""

from streamdedup.core.corrections import forget
from streamdedup.core.index import change_log
from streamdedup.core.index.records import Records
from streamdedup.core.index.states import read_story
from streamdedup.core.index.walk import statistics
from streamdedup.store.names import kind_of
from streamdedup.wire.engine import WireEngine

DAY = 86_400


def stored(store, kind=None):
    """The bytes of every record, or of those of one kind, by name."""
    names = [name for some in store.all_names() for name in some]
    return store.records([name for name in names if kind in (None, kind_of(name))])


def waiting_notices(store):
    records = Records(store)
    names = change_log.notices_in(change_log.read(records, change_log.START).entries)
    return list(filter(None, records.get_all(names)))


class Timeline:
    def __init__(self, settings):
        self.day = 0
        self.engine = WireEngine(settings, clock=lambda: 1_800_000_000 + self.day * DAY)
        self.store = self.engine.store

    def outcomes(self, *articles):
        return self.engine.process(self.engine.fingerprinter.prepare_all(articles))

    def events(self, *articles):
        return [outcome.event for outcome in self.outcomes(*articles)]

    def event(self, article, day=None):
        self.day = self.day if day is None else day
        return self.events(article)[0]

    def stats(self):
        return statistics(self.store)

    def forget(self, article_id, source=None, block=False):
        return forget(self.store, [article_id], source, block)[0][article_id]

    def story(self, story_id, after=b"", limit=100):
        return read_story(self.store, story_id, after, limit)

    def members(self, story_id):
        """The ids of the story's original and its copies."""
        page = self.story(story_id, limit=1000)
        return [article.name.id for article in (page.original, *page.copies)]
