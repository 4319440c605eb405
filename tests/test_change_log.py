"""The change log: a follower gets every entry once, or learns that it has missed some."""

from dataclasses import replace
from unittest.mock import Mock

import pytest

from streamdedup import Article, Settings
from streamdedup.core.corrections import forgetting
from streamdedup.core.index import change_log
from streamdedup.core.index.records import Records
from streamdedup.core.index.schema import LogPage
from streamdedup.core.index.update import write
from streamdedup.store.names import CHANGE_LOG, record_id_at
from tests.reports import CURSOR, follow_stories
from tests.texts import made_up
from tests.timeline import Timeline, stored


@pytest.fixture(autouse=True)
def small_pages(monkeypatch):
    monkeypatch.setattr(change_log, "_NAMES_PER_PAGE", 4)


def read(timeline, since, most=1000):
    news = change_log.read(Records(timeline.store), since, most)
    return [story.id.hex() for entry in news.entries for story in entry.stories], news


@pytest.mark.parametrize("most", [1, 5, 1000])
def test_a_follower_gets_each_change_once_and_in_order(store, most):
    timeline, position, seen, written = Timeline(store), change_log.START, [], []
    for writes in (0, 1, 1, 3, 0, 25):
        written += [timeline.event(made_up(len(written) + n)).story_id for n in range(writes)]
        while True:
            ids, news = read(timeline, position, most)
            seen, position = seen + ids, news.position
            assert not news.has_gap
            if not news.has_more:
                break
        assert (seen, position) == (written, change_log.end(Records(timeline.store)))


def test_a_lost_page_is_a_gap_and_the_rest_is_read(store):
    timeline = Timeline(store)
    written = [timeline.event(made_up(n)).story_id for n in range(7)]
    write(timeline.store, lambda update: update.records.put(CHANGE_LOG + record_id_at(2), None))
    ids, news = read(timeline, change_log.START)
    assert (ids, news.has_gap) == (written[:2] + written[4:], True)


@pytest.mark.parametrize("first_page", [2_016, 2_017, 2_018, 1_000_000])
def test_a_new_follower_of_an_old_log_does_not_ask_for_every_expired_page(monkeypatch, first_page):
    timeline, head = Timeline(Settings()), LogPage(first_page, record_id_at(1))
    write(timeline.store, lambda update: update.records.put(change_log.HEAD, head))
    written = [timeline.event(made_up(n)).story_id for n in range(7)]
    monkeypatch.setattr(timeline.store, "records", reads := Mock(wraps=timeline.store.records))
    ids, news = read(timeline, change_log.START)
    assert (ids, news.has_gap, news.has_more) == (written, True, False)
    assert sum(len(each.args[0]) for each in reads.call_args_list) < 25_000


@pytest.mark.parametrize("length", [1, 3, 4, 9])
def test_a_position_in_another_log_is_a_gap(tmp_path, length):
    old, anew = (Timeline(Settings(store=tmp_path / name)) for name in "ab")
    for number in range(3):
        old.event(made_up(number))
    written = [anew.event(made_up(number), day=1).story_id for number in range(length)]
    ids, news = read(anew, change_log.end(Records(old.store)))
    assert (ids, news.has_gap) == (written, True)


def test_cursors_outlast_pages_and_learn_when_every_state_has_changed(lasting_store):
    follow_stories((timeline := Timeline(lasting_store)).store)
    for number in range(5):
        timeline.event(made_up(number))
    assert change_log.cursor(Records(timeline.store), CURSOR) == (change_log.START, False)
    Timeline(replace(lasting_store, keep_records=True))
    assert change_log.cursor(Records(timeline.store), CURSOR) == (change_log.START, True)


def test_an_erasure_reaches_a_notice_that_is_made_during_its_pass(lasting_store, monkeypatch):
    timeline, real = Timeline(lasting_store), forgetting._traces_of
    timeline.outcomes(made_up(1), replace(made_up(1, 1), url="https://secret.example/a-report"))

    def with_a_kill_meanwhile(*arguments):
        traces = real(*arguments)
        [kill] = timeline.outcomes(Article(id="1-0", source="site0", status="canceled"))
        assert kill.notices[0].copies[0].url
        return traces

    monkeypatch.setattr(forgetting, "_traces_of", with_a_kill_meanwhile)
    timeline.forget("1-1")
    assert b"secret.example" not in b"".join(stored(timeline.store).values())
