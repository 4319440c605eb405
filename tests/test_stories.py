"""A story keeps its id and its members through redeliveries and corrections, at any size."""

from dataclasses import replace
from unittest.mock import Mock

import pytest

from streamdedup import Article, Settings
from streamdedup.core import corrections
from streamdedup.core.copying import copy_store
from streamdedup.core.explain import explain
from streamdedup.similarity.match.model import load_model
from streamdedup.store.base import Changes
from streamdedup.store.names import MEMBER_PAGES, STORIES
from tests.reports import page, teaser
from tests.texts import made_up
from tests.timeline import Timeline, stored


def test_a_copy_that_stays_listed_stays_in_its_story(store):
    timeline, articles = Timeline(store), [made_up(1, copy) for copy in range(3)]
    story_id = timeline.events(*articles)[0].story_id
    for timeline.day in range(3, 31, 3):
        timeline.events(*articles, made_up(timeline.day))
    assert timeline.members(story_id) == ["1-0", "1-1", "1-2"]
    [explained] = explain(timeline.store, "1-1", None, load_model(None))
    assert (explained.story_id, explained.match.id) == (story_id, "1-0")
    [kill] = timeline.outcomes(Article(id="1-0", status="canceled"))
    assert [copy.id for copy in kill.notices[0].copies] == ["1-1", "1-2"]


@pytest.mark.parametrize("correction", ["forget", "split"])
def test_a_story_keeps_its_id_when_only_merged_articles_are_left(store, correction):
    timeline = Timeline(store)
    a, b, _ = timeline.events(made_up("a"), made_up("b"), made_up("b", 1))
    corrections.merge(timeline.store, ["a-0", "b-0"])
    timeline.forget("a-0") if correction == "forget" else corrections.split(timeline.store, "a-0")
    assert timeline.event(made_up("b", 2)).story_id == a.story_id
    for story_id in (a.story_id, b.story_id):
        assert timeline.story(story_id).story.id.hex() == a.story_id
        assert timeline.members(story_id) == ["b-0", "b-1", "b-2"]
    assert timeline.event(made_up("a")).story_id not in (a.story_id, b.story_id)


def test_a_split_article_keeps_its_time_of_arrival(store):
    timeline = Timeline(store)
    story_id = timeline.events(made_up(1), made_up(1, 1))[0].story_id
    arrived, timeline.day = timeline.story(story_id).copies[0].arrived, 2
    [notice] = corrections.split(timeline.store, "1-1")
    assert timeline.story(notice.new_story_id).original.arrived == arrived


def test_a_large_story_is_read_joined_and_explained_without_reading_its_copies(monkeypatch):
    def records_read_by(call):
        reads.reset_mock()
        call()
        return sum(len(each.args[0]) for each in reads.call_args_list)

    timeline = Timeline(Settings())
    copies = [replace(made_up(1, copy), source=f"site{copy % 300}") for copy in range(1000)]
    story_id = timeline.events(*copies)[0].story_id
    monkeypatch.setattr(timeline.store, "records", reads := Mock(wraps=timeline.store.records))
    first = timeline.story(story_id, limit=1)
    assert (first.copy_count, first.source_count) == (999, 300)
    assert records_read_by(lambda: timeline.story(story_id, limit=1)) < 10
    assert records_read_by(lambda: timeline.story(story_id, first.more_after, limit=1)) < 10
    assert records_read_by(lambda: timeline.event(made_up(1, 1000))) < 100
    assert records_read_by(lambda: explain(timeline.store, "1-7", None, load_model(None))) < 100


@pytest.mark.parametrize("kind", [STORIES, MEMBER_PAGES])
def test_a_damaged_story_record_stops_nothing(lasting_store, kind):
    timeline = Timeline(lasting_store)
    story_id = timeline.events(*(made_up(1, copy) for copy in range(140)))[0].story_id
    damaged = dict.fromkeys(stored(timeline.store, kind), b"\x93\1\2\3")
    timeline.store.update(lambda times: (Changes(times.next_tick, records=damaged), None))
    assert timeline.stats()["damaged"] == 1
    assert corrections.forget_damaged(timeline.store) == 1
    assert timeline.event(made_up(1, 140)).story_id == story_id
    assert timeline.members(story_id)[-1] == "1-140"


def test_a_story_gets_a_record_only_with_its_second_article(tmp_path):
    timeline = Timeline(Settings())
    first = timeline.event(made_up("lone"))
    timeline.event(made_up("lone"), day=3)  # This keeps it alive.
    assert not stored(timeline.store, STORIES)
    copy_store(timeline.store, copied := Settings(store=tmp_path / "copy.db"), print)
    assert not stored(Timeline(copied).store, STORIES)
    assert Timeline(copied).members(first.story_id) == ["lone-0"]
    timeline.day = 9
    assert timeline.members(first.story_id) == ["lone-0"]
    assert timeline.event(made_up("lone", 1)).story_id == first.story_id
    assert len(stored(timeline.store, STORIES)) == 1


@pytest.mark.parametrize(("words", "anchors"), [(30, 6), (90, 10), (600, 14)])
def test_a_longer_text_is_filed_under_more_anchors(words, anchors):
    timeline = Timeline(Settings())
    [article] = timeline.engine.fingerprinter.prepare_all([page("wire", 1, words)])
    timeline.engine.process([article])
    body, lead, _ = article.anchors
    assert timeline.store.postings(body).keys() == {*body[:anchors], *lead[:3]} & {*body}


def test_a_story_whose_record_is_lost_is_not_merged_with_its_own_part():
    timeline, full = Timeline(Settings()), page("wire", 2)
    first, _ = timeline.outcomes(teaser(full), page("post", 2))
    corrections.merge(timeline.store, ["wire-2", "post-2"])
    lost = {STORIES + first.record_id: b""}
    timeline.store.update(lambda times: (Changes(times.next_tick, records=lost), None))
    assert timeline.event(full).story_id == first.event.story_id
