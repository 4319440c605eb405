"""One suite for every kind of store."""

import random
from contextlib import closing
from dataclasses import replace
from datetime import timedelta

import pytest

from streamdedup import Article, Detector, Settings, SettingsError
from streamdedup.core.engine import Engine
from streamdedup.model.batches import batches_of
from streamdedup.store.base import Changes
from streamdedup.store.names import (
    CHANGE_LOG,
    CORRECTION_LIST,
    CORRECTIONS,
    NOTICES,
    kind_of,
    record_id_at,
)
from tests.texts import EN, made_up, mixed_feed
from tests.timeline import DAY, Timeline, stored

both_matchings = pytest.mark.parametrize("matching", ["verified", "simhash"])


@both_matchings
@pytest.mark.parametrize("batch_size", [pytest.param(1, marks=pytest.mark.extended), 7, 400])
def test_events_depend_on_neither_the_store_nor_the_batch_size(store, batch_size, matching):
    feed = mixed_feed(400)
    with Detector(Settings(matching=matching)) as reference:
        expected = [reference.process(article) for article in feed]
    assert len({event.type for event in expected}) == 2
    with Detector(replace(store, matching=matching, capacity=1000)) as detector:
        batches = batches_of(feed, batch_size)
        assert [event for batch in batches for event in detector.process_batch(batch)] == expected


@both_matchings
def test_a_redelivery_gets_the_same_event_and_changes_nothing(store, matching):
    timeline, feed = Timeline(replace(store, matching=matching)), mixed_feed(100)
    first = timeline.outcomes(*feed)
    before = stored(timeline.store)
    again = timeline.outcomes(*reversed(feed))[::-1]
    assert [outcome.event for outcome in again] == [outcome.event for outcome in first]
    assert all(outcome.redelivery for outcome in again)
    assert stored(timeline.store) == before


def test_lists_of_any_length_come_back_as_last_written(store):
    chance, expected = random.Random(0), {}
    # At this capacity these keys crowd into three of Redis's buckets.
    keys = [chance.randrange(2**30) * 1024 + n % 3 for n in range(40)] + [0, 1, 2]
    with closing(Engine(replace(store, capacity=1))) as engine:
        now = engine.store.now()
        for tick in range(now, now + 30):
            postings = {
                key: b"".join(record_id_at(tick) + chance.randbytes(6) for _ in range(length))
                for key in chance.sample(keys, 10)
                for length in [chance.choice([0, 1, 1, 2, 3, chance.randrange(130)])]
            }
            changes = Changes(tick, postings, {record_id_at(tick): b"record"})
            engine.store.update(lambda _, changes=changes: (changes, None))
            expected |= postings
            assert engine.store.postings(keys) == {k: v for k, v in expected.items() if v}


def test_check_records_nothing(store):
    with Detector(store) as detector:
        assert detector.check(made_up(1)).type == "new-story"
        assert detector.process(made_up(1, copy=1)).type == "new-story"
        assert detector.check(made_up(1)) == detector.process(made_up(1))
        assert detector.check(made_up(1)).duplicate_of == "1-1"


def test_a_store_outlasts_its_detector_and_keeps_namespaces_apart(lasting_store):
    for settings, copy, expected in [
        (lasting_store, 0, "new-story"),
        (lasting_store, 1, "duplicate-of"),
        (
            replace(lasting_store, namespace=lasting_store.namespace + ".b", matching="simhash"),
            1,
            "new-story",
        ),
    ]:
        with Detector(settings) as detector:
            assert detector.process(made_up(1, copy)).type == expected


@pytest.mark.parametrize(
    "change",
    [
        {"matching": "simhash"},
        {"segmenter": "rjieba"},
        {"parts_of_speech": ["n"]},
        {"capacity": 5},
        {"rules": {"en": {"stop_words": ["bridge"]}}},
    ],
    ids=lambda change: next(iter(change)),
)
def test_a_mismatching_setting_is_refused_by_name(lasting_store, change):
    Detector(lasting_store).close()
    with pytest.raises(SettingsError, match=f"made with {next(iter(change))} = "):
        Detector(replace(lasting_store, **change))


def test_the_window_belongs_to_the_store(lasting_store):
    Detector(replace(lasting_store, window=timedelta(days=30))).close()
    with closing(Engine(lasting_store)) as engine:
        assert engine.store.header.window_seconds == 30 * DAY


def test_an_article_expires_after_the_window(store):
    timeline = Timeline(store)
    timeline.outcomes(made_up("kept"), made_up("expired"))
    assert timeline.event(made_up("kept", 1), day=6.9).type == "duplicate-of"
    assert timeline.event(made_up("expired", 1), day=7.1).type == "new-story"
    assert timeline.stats()["articles"] == 2


def test_a_story_that_is_still_reprinted_keeps_its_id(store):
    timeline = Timeline(store)
    first, *copies = [timeline.event(made_up(1, copy), day=5 * copy) for copy in range(6)]
    assert {(copy.story_id, copy.original.id) for copy in copies} == {(first.story_id, "1-0")}
    assert [copy.name.id for copy in timeline.story(first.story_id).copies] == ["1-4", "1-5"]
    assert timeline.event(made_up(1)) == first
    timeline.day = 40
    assert timeline.story(first.story_id) is None


def test_a_story_is_read_in_pages(store):
    timeline = Timeline(store)
    story_id = timeline.outcomes(*(made_up(1, copy) for copy in range(6)))[0].event.story_id
    first = timeline.story(story_id, limit=3)
    second = timeline.story(story_id, first.more_after, limit=3)
    assert [copy.name.id for copy in first.copies + second.copies] == [
        f"1-{n}" for n in range(1, 6)
    ]
    assert (first.original.name.id, second.more_after) == ("1-0", None)


@both_matchings
@pytest.mark.parametrize("forgotten", ["a", "b", "c", "ab", "bc", "ac"])
def test_forgetting_some_copies_leaves_the_story(store, matching, forgotten):
    timeline = Timeline(replace(store, matching=matching))
    copies = [Article(id=name, url=f"https://{name}.example", text=EN.body) for name in "abc"]
    story_id = timeline.outcomes(*copies)[0].event.story_id
    assert [timeline.forget(name) for name in forgotten] == [1] * len(forgotten)
    kept = [name for name in "abc" if name not in forgotten]
    page = timeline.story(story_id)
    assert [record.name.id for record in (page.original, *page.copies)] == kept
    event = timeline.event(Article(id="d", text=EN.body))
    assert (event.story_id, event.original.id, event.duplicate_of) == (story_id, kept[0], kept[-1])
    everything = b"".join(stored(timeline.store).values())
    assert [name for name in "abc" if f"{name}.example".encode() in everything] == kept


def test_forgetting_every_copy_leaves_nothing(store):
    timeline = Timeline(store)
    timeline.outcomes(made_up(1), made_up(1, 1))
    assert [timeline.forget(name) for name in ("1-0", "1-1", "1-1")] == [1, 1, 0]
    assert set(map(kind_of, stored(timeline.store))) == {
        NOTICES,
        CHANGE_LOG,
        CORRECTIONS,
        CORRECTION_LIST,
    }
    assert timeline.event(made_up(1, 2)).type == "new-story"


def test_forget_asks_which_source_is_meant(store):
    timeline = Timeline(store)
    timeline.outcomes(replace(made_up(1), id="x"), replace(made_up(2, 1), id="x"))
    with pytest.raises(SettingsError, match=r"site0.*site1"):
        timeline.forget("x")
    assert (timeline.forget("x", "site1"), timeline.stats()["articles"]) == (1, 1)
