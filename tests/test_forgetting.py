"""`forget` leaves nothing of an article, whatever else goes on, and a block lasts."""

import asyncio
import json
import threading
from dataclasses import replace

import pytest

from streamdedup import Article, Settings
from streamdedup.api.executor import SerialExecutor
from streamdedup.api.service import Editing
from streamdedup.core import corrections
from streamdedup.core.store_settings import upgrade_store
from tests.texts import made_up, made_up_words
from tests.timeline import Timeline, stored, waiting_notices

SECRET = replace(
    made_up("a", 1),
    id="secret-id",
    source="Secret Source",
    url="https://secret.example/the-secret-of-the-day",
    published="2026-01-01",
)


def dated(copy):
    return replace(made_up("a", copy), published="2026-02-01")


def during_the_pass(store, monkeypatch, action):
    """Calls `action` once `forget` has read every record, and before it writes."""

    def all_names(real=store.all_names):
        yield from real()
        monkeypatch.undo()
        action()

    monkeypatch.setattr(store, "all_names", all_names)


def traces_in(store):
    """What the store has of the secret article, beside its id in notices and as `duplicate_of`."""
    kept = b"".join(data for name, data in stored(store).items() if not name.startswith(b"N"))
    notices = b"".join(notice.to_json() for notice in waiting_notices(store))
    return b"Secret Source" in kept, b"secret.example" in kept + notices


@pytest.mark.parametrize("name", [SECRET.id, SECRET.url])
@pytest.mark.parametrize("is_split_too", [False, True])
def test_what_happens_during_the_pass_is_forgotten_too(
    lasting_store, monkeypatch, name, is_split_too
):
    def meanwhile():
        revision = replace(SECRET, text=f"{SECRET.text} More.", url=f"{SECRET.url}/moved")
        assert other.events(revision, dated(2))[1].earliest.id == SECRET.id
        if is_split_too:
            corrections.split(other.store, SECRET.id)

    timeline, other = Timeline(lasting_store), Timeline(lasting_store)
    timeline.events(dated(0), SECRET)
    during_the_pass(timeline.store, monkeypatch, meanwhile)
    assert timeline.forget(name, block=True) == 2
    assert traces_in(timeline.store) == (False, False)
    assert (other.stats()["articles"], other.event(SECRET).reason) == (2, "blocked")


def test_a_split_answers_though_the_article_was_split_while_it_searched(tmp_path, monkeypatch):
    def update(decide):
        monkeypatch.undo()
        corrections.split(other.store, SECRET.id)
        return timeline.store.update(decide)

    timeline, other = (Timeline(Settings(store=tmp_path / "db")) for _ in "12")
    timeline.events(dated(0), SECRET)
    monkeypatch.setattr(timeline.store, "update", update)
    assert corrections.split(timeline.store, SECRET.id) == []


def test_no_waiting_notice_and_no_other_story_names_a_forgotten_article(lasting_store):
    timeline = Timeline(lasting_store)
    story_id = timeline.events(dated(0), SECRET, dated(2))[0].story_id
    timeline.event(Article(id="a-0", status="canceled"))
    corrections.split(timeline.store, SECRET.id)
    assert traces_in(timeline.store) == (True, True)
    timeline.forget(SECRET.id)
    assert traces_in(timeline.store) == (False, False)
    withdrawn, split, forgotten = waiting_notices(timeline.store)
    assert [copy.id for copy in withdrawn.copies] == ["a-2"]
    assert split.article == forgotten.article
    assert timeline.story(story_id).story.earliest is timeline.event(dated(2)).earliest is None


def test_an_expired_article_is_forgotten_where_it_is_still_named(tmp_path):
    timeline = Timeline(Settings(store=tmp_path / "db"))
    timeline.events(dated(0), SECRET)
    events = [timeline.event(dated(day), day) for day in range(2, 20, 2)]
    assert (events[-1].earliest.id, traces_in(timeline.store)) == (SECRET.id, (True, False))
    timeline.forget(SECRET.id)
    assert traces_in(timeline.store) == (False, False)
    assert timeline.event(dated(20)).earliest is None


def test_other_requests_have_the_store_while_forget_reads_it(monkeypatch, tmp_path):
    async def forget_beside_another_request():
        forgetting = asyncio.create_task(editing.forget(json.dumps({"ids": ["a-0"]}).encode()))
        assert await asyncio.to_thread(is_reading.wait, 30)
        await asyncio.wait_for(executor.run(timeline.store.size_bytes), 30)
        was_served.set()
        return await forgetting

    def pause(*_):
        is_reading.set()
        assert was_served.wait(30)

    timeline, executor = Timeline(Settings()), SerialExecutor()
    timeline.event(dated(0))
    editing = Editing(timeline.engine, executor, tmp_path / "pages")
    is_reading, was_served = threading.Event(), threading.Event()
    monkeypatch.setattr(corrections.forgetting.Search, "is_seeking", pause)
    timeline.events(SECRET)  # its story then names it as the earliest, which the pass asks about
    assert len(asyncio.run(forget_beside_another_request()).changes) == 1


@pytest.mark.parametrize("is_blocked_first", [True, False])
def test_a_block_holds_under_other_rules_for_ever(lasting_store, is_blocked_first):
    timeline = Timeline(lasting_store)
    timeline.event(SECRET)
    rules = Settings(rules={"en": {"aliases": dict.fromkeys(made_up_words("a")[::2], "other")}})
    steps = [
        lambda: timeline.forget(SECRET.id, block=True),
        lambda: upgrade_store(timeline.store, rules, ["rules"]),
    ]
    for step in steps if is_blocked_first else reversed(steps):
        step()
    forms = [replace(SECRET, id="new", url=None), replace(SECRET, id="x", source="Crawler")]
    for timeline.day in (1, 9, 11, 13):
        timeline.event(made_up(timeline.day))
        assert {event.reason for event in timeline.events(*forms)} == {"blocked"}
    assert len(timeline.store.header.recipes) == 1
