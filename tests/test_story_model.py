"""Random histories on each kind of store, against the plain model in story_model.py.

`STORY_MODEL_SEEDS=100 pytest tests/test_story_model.py` tries more of them.
"""

import os
import random
from contextlib import closing
from dataclasses import replace
from itertools import count

import pytest

from streamdedup import Article, Settings
from streamdedup.core import corrections
from streamdedup.core.index import members
from streamdedup.core.index.records import Records
from streamdedup.core.index.search import find_versions
from streamdedup.core.store_settings import upgrade_store
from tests.story_model import Model, Version
from tests.texts import made_up_words
from tests.timeline import Timeline, stored

SEEDS = range(int(os.environ.get("STORY_MODEL_SEEDS", 1)))
STEPS = 300
SOURCES = [f"site{number}" for number in range(12)]
TOPICS = 14
LIVE_BLOG, SECTION = "https://blog.example/live/the-big-storm-2027", "https://paper.example/world"


class History:
    """Takes a step in the product and in the model, and checks that they agree."""

    def __init__(self, settings, seed):
        self.chance, self.model, self.timeline = random.Random(seed), Model(), Timeline(settings)
        self.store = self.timeline.store
        self.numbers = count()
        self.articles = {}  # as each version or kill was sent
        self.last_read = {}

    def post(self):
        """All sources use the same few ids, and the same id under a source is always one topic."""
        self.send_version(self.chance.choice(SOURCES), str(self.chance.randrange(1, 7)))

    def revise(self):
        if version := self.any_of(self.model.live()):
            self.send_version(*version.name)

    def send_version(self, source, article_id):
        own = random.Random(source + article_id)
        topic, page = own.randrange(TOPICS), own.choice([LIVE_BLOG, SECTION, None, None])
        url = {
            LIVE_BLOG: f"{LIVE_BLOG}#post-{source}-{article_id}",
            SECTION: SECTION,
            None: f"https://{source}.example/news/a-report-on-{article_id}-things",
        }[page]
        text = " ".join(made_up_words(topic, 200) + made_up_words(f"+{next(self.numbers)}", 1))
        # Days apart, an outlet's texts would be taken for the issues of a recurring notice.
        published = f"2027-01-10T08:{own.randrange(10, 15)}:00Z"
        article = Article(id=article_id, source=source, url=url, text=text, published=published)
        self.send(Version(source, article_id, topic, page, self.model.day), article)

    def send(self, new, article):
        model, [outcome] = self.model, self.timeline.outcomes(article)
        self.articles[new], new.event = article, (event := outcome.event)
        assert not outcome.redelivery
        assert (event.reason == "blocked") == model.is_blocked(new)
        if event.reason == "blocked":
            return
        assert (event.reason == "withdrawn") == model.is_killed(new.name)
        known = model.story_with(event.story_id)
        if event.type == "new-story":
            assert not (known and any(map(model.is_live, known.articles))), "the id is taken"
            model.stories = [story for story in model.stories if story is not known]
            known = None
        assert (known and event.story_id) in model.allowed_stories(new)
        story = model.add(new, event.story_id, self.matched_by(outcome))
        assert event.copies == story.size
        if event.type == "duplicate-of":
            assert (event.original.source, event.original.id) == model.original(story).name
        new.record_id = outcome.record_id

    def matched_by(self, outcome):
        [record] = Records(self.store).load([outcome.record_id])
        stored_as = {version.record_id: version for version in self.articles}
        return record.link and stored_as[record.link.match]

    def redeliver(self):
        """A feed lists some of its items again."""
        model = self.model
        for version in self.chance.sample(model.live(), min(4, len(model.live()))):
            [outcome] = self.timeline.outcomes(self.articles[version])
            if model.is_blocked(version):
                assert outcome.event.reason == "blocked"
                continue
            assert outcome.redelivery
            assert model.story_with(outcome.event.story_id) is model.story_of(version)
            if not version.is_split:
                assert outcome.event.story_id == version.event.story_id
                assert outcome.event.copies == version.event.copies
            version.seen = model.day

    def send_a_forgotten_article_again(self):
        in_a_story = {v.event.event_id for story in self.model.stories for v in story.articles}
        gone = [v for v in self.articles if v.topic is not None]
        if old := self.any_of([v for v in gone if v.event.event_id not in in_a_story]):
            article = self.articles[old]
            if old.name in self.model.blocked_names and old.was_blocked_while_live:
                assert self.timeline.event(replace(article, id="x", url=None)).reason == "blocked"
            self.send(Version(*old.name, old.topic, old.page, self.model.day), article)

    def kill(self):
        name = self.chance.choice(SOURCES), str(self.chance.randrange(1, 7))
        if self.chance.random() < 0.7 and (version := self.any_of(self.model.live())):
            name = version.name
        if name not in self.model.blocked_names:
            self.send_kill(*name, meant=name[0])

    def kill_without_a_source(self):
        """It withdraws the only article with its id, and nothing if unrelated ones have that id."""
        if not (version := self.any_of(self.model.live())):
            return
        namesakes = [each for each in self.model.live() if each.id == version.id]
        sources = {each.source for each in self.articles if each.id == version.id} - {None}
        if len(sources) == 1:
            self.send_kill(None, version.id, meant=version.source)
        elif len({each.source for each in namesakes}) > 1 < len(self.stories_of(namesakes)):
            self.send_kill(None, version.id, meant="nobody")

    def send_kill(self, source, article_id, meant):
        model, name = self.model, (meant, article_id)
        article = Article(id=article_id, source=source, status="kill", text=str(next(self.numbers)))
        [outcome] = self.timeline.outcomes(article)
        kill = Version(source, article_id, None, None, model.day, outcome.event)
        matched = self.matched_by(outcome)
        kill.joined = matched.joined if matched else outcome.event.story_id
        kill.record_id, self.articles[kill] = outcome.record_id, article

        def copies_in(stories):
            found = (member for story in stories for member in model.members(story))
            return {each.name for each in found if each.topic is not None} - {name}

        listed = {(copy.source, copy.id) for copy in outcome.notices[0].copies}
        with_any_version = [s for s in model.stories if name in {v.name for v in s.articles}]
        assert copies_in(self.stories_of(model.live(name))) <= listed <= copies_in(with_any_version)
        model.kill(kill, meant)

    def split(self):
        if version := self.any_of(self.model.live()):
            old_id = self.model.story_of(version).id
            versions = self.model.versions_to_split(version)
            was_killed = version.name in {(source, kill.id) for kill, source in self.model.kills}
            if was_killed and not all(map(self.model.is_live, versions or ())):
                return  # Nothing is promised of a kill and a version that had expired.
            notices = corrections.split(self.store, version.event.event_id)
            assert {notice.story_id for notice in notices} == ({old_id} if versions else set())
            if versions:
                copies = {(each.article.source, each.article.id) for each in notices[1:]}
                self.model.split(versions, copies, notices[0].new_story_id)

    def merge(self):
        if len(stories := self.stories_of(self.model.live())) > 1:
            both = self.chance.sample(stories, 2)
            ids = [self.chance.choice(list(story.firsts)) for story in both]
            [notice] = corrections.merge(self.store, ids)
            older, newer = self.model.merge(*both)
            assert (notice.story_id, notice.new_story_id) == (newer.id, older.id)

    def forget(self, block=False):
        if not (version := self.any_of(self.model.live())):
            return
        live = self.model.live(version.name)
        assert self.timeline.forget(version.id, version.source, block) >= len(live)
        for each in live:
            each.was_blocked_while_live = block
        self.model.forget(version.name, block)
        url = self.articles[version].url
        assert url == SECTION or url.encode() not in b"".join(stored(self.store).values())

    def block(self):
        self.forget(block=True)

    def let_days_pass(self):
        self.model.day = self.timeline.day = self.model.day + self.chance.choice([2, 2, 4])

    def upgrade(self):
        """The new rules replace a word in some topics, which gives their texts other hashes."""
        words = [made_up_words(topic)[9] for topic in self.chance.sample(range(TOPICS), 5)]
        settings = Settings(
            rules={"en": {"aliases": dict.fromkeys(words, "thing")}},
            capacity=self.chance.randrange(1000, 9000),
        )
        assert upgrade_store(self.store, settings, ["rules"])

    def check(self):
        model, live = self.model, self.model.live()
        stats, stories = self.timeline.stats(), self.stories_of(live)
        assert (stats["articles"], stats["stories"]) == (len(live), len(stories))
        for story in stories:
            self.check_story(story)
        if version := self.any_of(live):
            found = find_versions(records := Records(self.store), version.id, version.source)
            ids = {each.record_id: records.story_of(each).id.hex() for each in found}
            assert ids[version.record_id] == model.story_of(version).id

    def check_story(self, story):
        model = self.model
        first = page = self.timeline.story(self.chance.choice(list(story.firsts)), limit=3)
        read = [first.original, *first.copies]
        while page.more_after:
            read += (page := self.timeline.story(story.id, page.more_after, limit=3)).copies
        original = model.original(story)
        expected = [original, *(each for each in model.members(story) if each is not original)]
        assert (first.story.id.hex(), first.story.size) == (story.id, story.size)
        assert [each.record_id for each in read] == [each.record_id for each in expected]
        sources = {each.source for each in expected} - {None}
        assert (first.copy_count, first.source_count) == (len(expected) - 1, len(sources))
        for article, version in zip(read, expected, strict=True):
            if model.is_live(version) and version.topic is not None:
                assert article.is_withdrawn == version.is_withdrawn
        # Expiry is no change, but every new member, and every withdrawal, is.
        state = {(each.record_id, each.is_withdrawn) for each in read}
        version, before = self.last_read.get(story, (0, set()))
        assert first.story.version >= version + bool(state - before)
        self.last_read[story] = first.story.version, state

    def any_of(self, versions):
        return self.chance.choice(versions) if versions else None

    def stories_of(self, versions):
        return [s for s in self.model.stories if any(each in s.articles for each in versions)]


WEIGHTS = {
    History.post: 40,
    History.revise: 8,
    History.redeliver: 12,
    History.send_a_forgotten_article_again: 4,
    History.kill: 3,
    History.kill_without_a_source: 2,
    History.split: 6,
    History.merge: 5,
    History.forget: 6,
    History.block: 1,
    History.let_days_pass: 6,
    History.upgrade: 1,
}


@pytest.mark.parametrize("seed", SEEDS)
def test_stories_are_what_the_model_says(store, seed, request, monkeypatch):
    monkeypatch.setattr(members, "COPIES_PER_PAGE", 2)
    history = History(store, request.node.name)  # so that each kind of store has another history
    with closing(history.timeline.engine):
        for step in history.chance.choices(list(WEIGHTS), list(WEIGHTS.values()), k=STEPS):
            print(f"day {history.model.day}: {step.__name__}")
            step(history)
            if step is not History.post or history.chance.random() < 0.2:
                history.check()
