"""Stores of formats 1 and 2 under this release: readers change nothing, and writers migrate."""

import json
import sqlite3
from contextlib import closing
from dataclasses import replace

import pytest

from streamdedup import Article, Detector, ServiceError, Settings, SettingsError
from streamdedup.core import corrections
from streamdedup.core.copying import copy_store
from streamdedup.core.explain import explain
from streamdedup.core.index import relisting
from streamdedup.core.index.update import migrate
from streamdedup.core.recipes import upgrade_store
from streamdedup.model.errors import NotFoundError
from streamdedup.similarity.match.model import load_model
from streamdedup.store import open_store, sqlite_tables
from streamdedup.store.redis import shards
from streamdedup.store.redis.connection import Connection
from streamdedup.store.sqlite_database import Database
from tests import frozen
from tests.frozen import ARTICLES, restored
from tests.reports import all_states
from tests.texts import flags_of, made_up, made_up_words, write_feed
from tests.timeline import Timeline, stored, waiting_notices

# Release 0.2.0 wrote this over twelve days, in which a feed kept listing most of its articles.
# `first-0` was forgotten, `a` and `b` were merged, `blocked-0` was blocked and `b-1` was killed by
# a kill without a source. Ten outlets have an article with the id `7`.
# On Redis, the writer of `kept-4` died between its commit and applying that.
HISTORY = frozen.load("format-2-history")
EVENTS = {event["id"]: event for event in HISTORY["events"]}
SCRIPTS = {version: frozen.load(f"format-{version}-scripts") for version in (1, 2)}
every_format = pytest.mark.parametrize("version", SCRIPTS)


@pytest.fixture(params=["sqlite", "redis"])
def empty(request, tmp_path, redis_server):
    return tmp_path / "old.db" if request.param == "sqlite" else redis_server


@pytest.fixture
def history(empty):
    timeline = Timeline(restored(HISTORY, empty))
    timeline.day = 12
    return timeline


def article(name):
    story, copy = name.split("-")
    url, day = f"https://site{copy}.example/{story}", "5153"[int(copy) % 4]
    return replace(made_up(story, int(copy)), url=url, published=f"2027-01-0{day}")


def contents(settings, redis_server):
    if settings.store != redis_server.url:
        return settings.store.read_bytes()
    keys = redis_server.client.keys(f"{settings.namespace}:*")
    return {key: redis_server.client.dump(key) for key in keys if not key.endswith(b":readers")}


def members_by_story(timeline):
    stories = {name: EVENTS[name]["story_id"] for name in ("kept-0", "first-1", "b-0")}
    return {name: " ".join(timeline.members(story_id)) for name, story_id in stories.items()}


WHOLE = {
    "kept-0": "kept-0 kept-1 kept-2 kept-3 kept-4",
    "first-1": "first-1 first-2",
    "b-0": "a-0 b-0 b-1 b-2",
}


@every_format
def test_readers_change_nothing(cli, version, empty, redis_server, tmp_path):
    settings = restored(SCRIPTS[version], empty)
    before, flags = contents(settings, redis_server), flags_of(settings)
    assert json.loads(cli("stats", *flags, "--json").stdout)["format_version"] == version
    cli("forget", "nobody", *flags, status=1)
    cli("copy", "--from", settings.store, "--to", tmp_path / "new.db", *flags[2:])
    timeline = Timeline(settings)
    [found] = explain(timeline.store, "reprint", None, load_model(None))
    assert (found.story_size, timeline.members(found.story_id)) == (2, ["latin", "reprint"])
    [checked] = timeline.engine.check(timeline.engine.fingerprinter.prepare_all(ARTICLES[-1:]))
    assert checked.redelivery
    with pytest.raises(SettingsError, match="made with"):
        Detector(replace(settings, matching="simhash"))
    assert contents(settings, redis_server) == before


@every_format
@pytest.mark.parametrize("command", ["scan", "split", "merge", "forget", "upgrade"])
def test_the_first_writer_migrates_and_says_so(cli, version, empty, command, tmp_path, monkeypatch):
    monkeypatch.setattr("time.time", lambda: frozen.FROZEN_AT)
    settings, feed = restored(SCRIPTS[version], empty), write_feed(tmp_path / "a.jsonl", ARTICLES)
    names = {"scan": [feed], "merge": ["latin", "greek"], "upgrade": []}.get(command, ["reprint"])
    said = f"migrated the store from format {version} to format 3"
    assert said in cli(command, *names, *flags_of(settings)).stderr
    assert "migrated" not in cli("scan", feed, *flags_of(settings)).stderr
    assert json.loads(cli("stats", *flags_of(settings), "--json").stdout)["format_version"] == 3


def test_a_history_goes_on_with_the_copies_that_format_2_had_dropped(history):
    [kill] = history.outcomes(Article(id="kept-0", source="site0", status="canceled"))
    assert [copy.id for copy in kill.notices[0].copies] == [f"kept-{n}" for n in range(1, 5)]
    assert members_by_story(history) == WHOLE
    assert [notice.article.id for notice in waiting_notices(history.store)] == ["b-1", "kept-0"]
    assert [e.to_dict() for e in history.events(*map(article, EVENTS))] == HISTORY["events"]
    late = history.events(article("b-3"), article("first-3"), article("blocked-0"))
    assert [(e.original.id, e.copies) for e in late[:2]] == [("a-0", 5), ("first-1", 3)]
    assert late[2].reason == "blocked"


def test_an_older_kill_without_a_source_keeps_to_its_article(history):
    [again] = history.outcomes(Article(id="b-1", status="canceled"))
    assert [copy.id for copy in again.notices[0].copies] == ["a-0", "b-0", "b-2"]
    ours, theirs = replace(article("b-1"), title="Once more"), replace(made_up(1), id="b-1")
    assert [event.reason for event in history.events(theirs, ours)] == [None, "withdrawn"]


def test_a_kill_finds_an_older_article_that_others_with_its_id_had_crowded_out(history):
    [kill] = history.outcomes(Article(id="7", source="outlet 0", status="canceled"))
    assert history.story(kill.notices[0].story_id).original.name.source == "outlet 0"
    assert history.story(kill.notices[0].story_id).original.is_member


def test_the_lists_of_large_stories_are_converted(monkeypatch, empty):
    monkeypatch.setattr(relisting, "COPIES_PER_PAGE", 1)
    timeline = Timeline(restored(SCRIPTS[1], empty))
    timeline.event(made_up("other"))
    monkeypatch.setattr(timeline.store, "older_copies", None)
    assert timeline.members(SCRIPTS[1]["events"][0]["story_id"]) == ["latin", "reprint"]


def test_a_copy_of_a_history_is_whole(history, tmp_path):
    copy_store(history.store, destination := Settings(store=tmp_path / "new.db"), print)
    (copied := Timeline(destination)).day = 12
    assert members_by_story(copied) == WHOLE
    assert [notice.article.id for notice in waiting_notices(copied.store)] == ["b-1"]
    assert [e.to_dict() for e in copied.events(*map(article, EVENTS))] == HISTORY["events"]


@pytest.mark.parametrize("name", EVENTS)
def test_forget_leaves_none_of_the_places_that_format_2_kept_an_article_in(history, name):
    def is_stored():
        return article(name).url.encode() in b"".join(stored(history.store).values())

    assert (is_stored(), history.forget(name), is_stored()) == (True, 1 + (name == "b-1"), False)
    expected = {
        first: " ".join(n for n in each.split() if n != name) for first, each in WHOLE.items()
    }
    assert members_by_story(history) == expected
    assert not history.outcomes(article(name))[0].redelivery


def test_a_block_of_format_2_outlasts_its_recipe(history):
    aliases = dict.fromkeys(made_up_words("blocked")[::2], "other")
    upgrade_store(history.store, Settings(rules={"en": {"aliases": aliases}}), ["rules"])
    for day in (13, 20, 22):
        history.event(made_up(day), day)
    assert len(history.store.header.recipes) == 1
    assert history.event(replace(article("blocked-0"), id="new", url=None)).reason == "blocked"


@pytest.mark.parametrize("lucky_calls", range(0, 60, 4))
def test_a_migration_that_is_cut_off_anywhere_can_be_run_again(
    empty, redis_server, monkeypatch, lucky_calls
):
    def failing(real):
        def call(*arguments):
            if next(calls, None) is None:
                raise ServiceError("cut off")
            return real(*arguments)

        return call

    first, second = (Timeline(settings := restored(HISTORY, empty)), Timeline(settings))
    first.day = second.day = 12
    is_a_file = settings.store != redis_server.url
    calls = iter(range(lucky_calls * 3 // 2 if is_a_file else lucky_calls // 4))
    with monkeypatch.context() as patch, pytest.raises(ServiceError, match="cut off"):
        patch.setattr(Database, "run", failing(Database.run))
        patch.setattr(Connection, "send", failing(Connection.send))
        first.event(made_up("other"))
    second.event(made_up("other"))
    assert members_by_story(second) == WHOLE
    assert len(waiting_notices(second.store)) == 1


def test_a_large_store_is_relisted_a_little_at_each_batch(history, monkeypatch):
    monkeypatch.setattr(relisting, "_LISTS_PER_STEP", 2)
    for module in (shards, sqlite_tables):
        monkeypatch.setattr(module, "NAMES_PER_STEP", 4)
    migrate(history.store)
    batches = 0
    while history.store.header.relisting_since:
        history.event(made_up(batches := batches + 1))
        assert batches < 50
    assert (batches > 2, members_by_story(history)) == (True, WHOLE)


def test_the_last_commit_of_a_dead_format_1_writer_is_applied(redis_server):
    timeline = Timeline(restored(frozen.load("format-1-unapplied"), redis_server))
    event = timeline.event(made_up("kept", 2))
    assert (event.copies, timeline.members(event.story_id)) == (3, ["kept-0", "kept-1", "kept-2"])
    assert corrections.split(timeline.store, "kept-1")


@every_format
def test_older_releases_find_that_a_file_is_too_new_before_they_write(version, tmp_path):
    """These are the statements with which releases 0.2.0 and 0.1.0 begin each write."""
    migrate(Timeline(settings := restored(SCRIPTS[version], tmp_path / "old.db")).store)
    with closing(sqlite3.connect(settings.store)) as database:
        state = f'"{settings.namespace}:state"'
        [header] = database.execute(f"SELECT header FROM {state}").fetchone()
        assert json.loads(header)["format_version"] == 3
        with pytest.raises(sqlite3.Error, match=r"format version 3.*upgrade streamdedup"):
            database.execute(f"SELECT header, tick FROM {state}").fetchone()


def test_a_block_of_format_2_is_lifted_by_source_and_id(history):
    with pytest.raises(NotFoundError, match="try --source"):
        corrections.unblock(history.store, "blocked-0")
    assert history.store.header.has_older_format
    assert history.event(article("blocked-0")).reason == "blocked"
    corrections.unblock(history.store, "blocked-0", "site0")
    assert history.event(article("blocked-0")).reason is None


@every_format
def test_an_older_store_is_listed_without_being_changed(version, empty, redis_server, cli):
    settings = restored(SCRIPTS[version], empty)
    with closing(open_store(settings, None)) as store:
        before, expected = contents(settings, redis_server), all_states(store)
    for _ in range(2):
        listed = map(json.loads, cli("stories", *flags_of(settings)).stdout.splitlines())
        assert {state["story_id"]: state for state in listed} == expected != {}
    assert contents(settings, redis_server) == before
