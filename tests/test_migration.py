"""Stores of formats 1 to 3 under this release: readers change nothing, and writers migrate."""

import json
import sqlite3
import subprocess
import sys
from contextlib import closing, suppress
from dataclasses import replace
from itertools import count
from pathlib import Path

import pytest

from streamdedup import Article, Detector, ServiceError, Settings, SettingsError
from streamdedup.core import corrections
from streamdedup.core.copying import copy_store
from streamdedup.core.explain import explain
from streamdedup.core.index.records import Records
from streamdedup.core.index.search import is_in_index
from streamdedup.core.index.walk import statistics
from streamdedup.core.store_settings import upgrade_store
from streamdedup.migrations import outdated
from streamdedup.migrations.conversion import Conversion
from streamdedup.model.errors import NotFoundError
from streamdedup.similarity.fingerprint.recipe import in_short
from streamdedup.similarity.match.model import load_model
from streamdedup.store import migrate, open_store
from streamdedup.store.clock import tick_at
from streamdedup.store.names import CHANGE_LOG, kind_of
from streamdedup.store.redis.connection import Connection
from streamdedup.store.sqlite_database import Database
from tests import frozen
from tests.frozen import ARTICLES, restored
from tests.reports import all_states, without_also
from tests.texts import flags_of, made_up, made_up_words, write_feed
from tests.timeline import Timeline, stored, waiting_notices

# Release 0.2.0 wrote this over twelve days, in which a feed kept listing most of its articles.
# `first-0` was forgotten, `a` and `b` were merged, `blocked-0` was blocked and `b-1` was killed by
# a kill without a source. Ten outlets have an article with the id `7`.
# On Redis, the writer of `kept-4` died between its commit and applying that.
HISTORY = frozen.load("format-2-history")
EVENTS = {event["id"]: event for event in HISTORY["events"]}
SCRIPTS = {version: frozen.load(f"format-{version}-scripts") for version in (1, 2, 3)}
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
    return {key: frozen.as_command(redis_server.client, key) for key in keys}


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
    cli("unblock", "nobody", *flags, status=1)
    cli("what-if", *flags, "--threshold", 0.9)
    cli("copy", "--from", settings.store, "--to", tmp_path / "new.db", *flags[2:])
    timeline = Timeline(settings)
    [found] = explain(timeline.store, "reprint", None, load_model(None))
    assert found.match.reasons_for != ["that article is no longer stored"]
    assert (found.story_size, timeline.members(found.story_id)) == (2, ["latin", "reprint"])
    [checked] = timeline.engine.check(timeline.engine.fingerprinter.prepare_all(ARTICLES[-1:]))
    assert checked.redelivery
    if isinstance(empty, Path):  # On Redis, this sets keys that are gone after a second.
        timeline.store.check_writable()
    with pytest.raises(SettingsError, match="made with"):
        Detector(replace(settings, matching="simhash"))
    assert contents(settings, redis_server) == before


@every_format
@pytest.mark.parametrize("command", ["scan", "split", "merge", "forget", "upgrade"])
def test_the_first_writer_migrates_and_says_so(cli, version, empty, command, tmp_path, monkeypatch):
    monkeypatch.setattr("time.time", lambda: frozen.FROZEN_AT)
    settings, feed = restored(SCRIPTS[version], empty), write_feed(tmp_path / "a.jsonl", ARTICLES)
    names = {"scan": [feed], "merge": ["latin", "greek"], "upgrade": []}.get(command, ["reprint"])
    said = f"migrated the store from format {version} to format 4"
    assert said in cli(command, *names, *flags_of(settings)).stderr
    assert "migrated" not in cli("scan", feed, *flags_of(settings)).stderr
    assert json.loads(cli("stats", *flags_of(settings), "--json").stdout)["format_version"] == 4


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


@pytest.mark.parametrize(
    "name", ["format-1", "format-2-history", "format-3-kinds", "format-3-mixed"]
)
def test_a_migration_leaves_exactly_what_readers_were_shown(name, empty, redis_server):
    def without_log(records):
        return {name: data for name, data in records.items() if kind_of(name) != CHANGE_LOG}

    settings = restored(frozen.load(name), empty, "released" if name == "format-1" else "frozen")
    shown = stored(store := Timeline(settings).store)
    migrate(store)
    with closing(open_store(settings, None)) as migrated:
        assert not isinstance(migrated, outdated.OutdatedStore)
        assert without_log(stored(migrated)) == without_log(shown)
        assert statistics(migrated)["damaged"] == 0
    if settings.store == redis_server.url:
        assert not redis_server.client.keys(f"{settings.namespace}:*:copies")


def test_a_pass_that_release_0_3_had_not_finished_is_made_up_for(empty):
    (timeline := Timeline(restored(frozen.load("format-3-unfinished"), empty))).day = 12
    whole = WHOLE | {"kept-0": f"{WHOLE['kept-0']} kept-5"}
    assert members_by_story(timeline) == whole
    migrate(timeline.store)
    assert members_by_story(timeline) == whole
    assert all_states(timeline.store)[EVENTS["kept-0"]["story_id"]]["articles"] == 6


@pytest.mark.parametrize("step", ["_decoded", "replacement", "_completed", "as_of_last_write"])
def test_a_migration_that_another_overtakes_undoes_none_of_its_work(history, monkeypatch, step):
    def overtaken(*arguments):
        monkeypatch.setattr(Conversion, step, real)
        (other := Timeline(history.engine.settings)).day = 12
        monkeypatch.setattr(other.store._old, "finish", lambda: None)
        migrate(other.store)
        return real(*arguments)

    real, states = getattr(Conversion, step), all_states(history.store)
    monkeypatch.setattr(Conversion, step, overtaken)
    migrate(history.store)
    assert (members_by_story(history), all_states(history.store)) == (WHOLE, states)
    assert len(waiting_notices(history.store)) == 1


def test_a_reader_goes_on_when_another_process_migrates(history):
    assert members_by_story(history) == WHOLE
    (writer := Timeline(history.engine.settings)).day = 12
    writer.event(article("kept-5"))
    assert members_by_story(history)["kept-0"].endswith("kept-4 kept-5")
    assert history.store.header.is_current


def test_the_migration_files_the_addresses_of_format_1(empty):
    migrate(store := Timeline(restored(SCRIPTS[1], empty)).store)
    assert is_in_index(Records(store), "https://wire.example/greek")


def test_own_rules_of_format_1_are_needed_only_to_read_new_text(cli, tmp_path, monkeypatch):
    monkeypatch.setattr("time.time", lambda: frozen.FROZEN_AT)
    (rules := tmp_path / "rules.toml").write_text('[en]\nstop_words = ["ladle"]')
    settings = restored(SCRIPTS[1], tmp_path / "old.db")
    feed = write_feed(tmp_path / "feed.jsonl", ARTICLES)
    with closing(sqlite3.connect(settings.store)) as database, database:
        state = f'"{settings.namespace}:state"'
        header = json.loads(database.execute(f"SELECT header FROM {state}").fetchone()[0])
        header["shaping"]["rules"] = summary = in_short('{"en": {"stop_words": ["ladle"]}}')
        database.execute(f"UPDATE {state} SET header = ?", [json.dumps(header).encode()])
    flags, copied = flags_of(settings), ("--store", tmp_path / "new.db", *flags_of(settings)[2:])
    cli("copy", "--from", settings.store, "--to", *copied[1:])
    for store in (flags, copied):
        assert json.loads(cli("stats", *store, "--json").stdout)["rules"] == summary
        cli("forget", "greek", "--block", *store)
        stats = json.loads(cli("stats", *store, "--json").stdout)
        assert (stats["rules"], stats["format_version"], stats["articles"]) == (summary, 4, 9)
        assert "only their hash" in cli("upgrade", *store, status=2).stderr
        assert "made with rules" in cli("scan", feed, *store, status=2).stderr
        events = {e["id"]: e for e in cli("scan", feed, *store, "--rules", rules).events}
        assert (events["greek"]["reason"], events["reprint"]["duplicate_of"]) == (
            "blocked",
            "latin",
        )
        assert cli("upgrade", *store, "--rules", rules).stdout.startswith("upgraded")


def test_a_reader_sees_what_an_old_release_writes_meanwhile(tmp_path):
    """The copy's record is put in as its writer would, with a later tick."""
    settings = restored(SCRIPTS[2], tmp_path / "old.db")
    [event] = [each for each in SCRIPTS[2]["events"] if each["id"] == "reprint"]
    records, state = (f'"{settings.namespace}:{table}"' for table in ("records", "state"))
    with closing(sqlite3.connect(settings.store, isolation_level=None)) as database:
        its_row = f"FROM {records} WHERE instr(data, CAST('reprint' AS BLOB))"
        [row] = database.execute(f"SELECT * {its_row}").fetchall()
        database.execute(f"DELETE {its_row}")
        assert (timeline := Timeline(settings)).members(event["story_id"]) == ["latin"]
        database.execute(f"INSERT INTO {records} VALUES (?, ?, ?)", row)
        database.execute(f"UPDATE {state} SET tick = tick + 1")
    assert timeline.members(event["story_id"]) == ["latin", "reprint"]


def test_a_migration_does_not_move_the_time_of_an_archive(tmp_path):
    (timeline := Timeline(restored(SCRIPTS[3], tmp_path / "old.db"))).day = 4000
    migrate(timeline.store)
    assert timeline.store.update(lambda times: (None, times.last)) < tick_at(frozen.FROZEN_AT + 1)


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


@pytest.mark.extended
def test_a_migration_that_is_cut_off_anywhere_is_read_whole_and_can_be_run_again(
    empty, monkeypatch
):
    def failing(real, calls):
        def call(*arguments):
            if next(calls, None) is None:
                raise ServiceError("cut off")
            return real(*arguments)

        return call

    monkeypatch.setattr(outdated, "_RECORDS_PER_STEP", 12)
    for lucky_calls in count(0, 7 if isinstance(empty, Path) else 2):
        first, second = Timeline(settings := restored(HISTORY, empty)), Timeline(settings)
        first.day = second.day = 12
        with monkeypatch.context() as patch, suppress(ServiceError):
            patch.setattr(Database, "run", failing(Database.run, iter(range(lucky_calls))))
            patch.setattr(Connection, "send", failing(Connection.send, iter(range(lucky_calls))))
            migrate(first.store)
            break
        assert members_by_story(second) == WHOLE
        (first if lucky_calls % 4 else second).event(made_up("other"))
        assert members_by_story(second) == WHOLE
        assert len(waiting_notices(second.store)) == 1
    assert lucky_calls > 30


@pytest.mark.slow
def test_a_migration_shows_its_progress_and_survives_sigkill(empty):
    mixed, statements = (
        frozen.load("format-3-mixed"),
        [
            "from streamdedup.migrations import outdated",
            "outdated._RECORDS_PER_STEP, outdated._SECONDS_BETWEEN_REPORTS = 20, 0",
            "import time; from streamdedup.cli import store; real = store.migrate",
            "store.migrate = lambda s: real(s, lambda: time.sleep(0.05))",
            "from streamdedup.__main__ import main; main()",
        ],
    )
    settings = restored(mixed, empty)
    command = [
        sys.executable,
        "-c",
        "; ".join(statements),
        "upgrade",
        *map(str, flags_of(settings)),
    ]
    for done in (40, 100):
        with subprocess.Popen(command, stderr=subprocess.PIPE, text=True) as process:
            assert any(f"format 4: {done} of " in line for line in process.stderr)
            process.kill()
        store = Timeline(settings).store
        assert (store.header.is_current, without_also(all_states(store))) == (
            False,
            mixed["states"],
        )
    both = [subprocess.Popen(command, stdout=subprocess.DEVNULL) for _ in range(2)]
    assert [process.wait() for process in both] == [0, 0]
    store = Timeline(settings).store
    assert (store.header.is_current, without_also(all_states(store))) == (True, mixed["states"])


def test_the_last_commit_of_a_dead_format_1_writer_is_applied(redis_server):
    timeline = Timeline(restored(frozen.load("format-1-unapplied"), redis_server))
    event = timeline.event(made_up("kept", 2))
    assert (event.copies, timeline.members(event.story_id)) == (3, ["kept-0", "kept-1", "kept-2"])
    assert corrections.split(timeline.store, "kept-1")


@every_format
def test_older_releases_find_a_store_too_new_from_the_first_step_on(version, empty):
    def stop():
        raise ServiceError("cut off")

    with pytest.raises(ServiceError, match="cut off"):
        migrate(Timeline(settings := restored(SCRIPTS[version], empty)).store, stop)
    if isinstance(empty, Path):
        with closing(sqlite3.connect(empty)) as database:
            [header] = database.execute(
                f'SELECT header FROM "{settings.namespace}:state"'
            ).fetchone()
    else:
        header = empty.client.hget(f"{settings.namespace}:{{3}}:state", "header")
    assert json.loads(header)["format_version"] == 4


def test_a_block_of_format_2_is_lifted_by_source_and_id(history):
    with pytest.raises(NotFoundError, match="try --source"):
        corrections.unblock(history.store, "blocked-0")
    assert not history.store.header.is_current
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
    threads = map(json.loads, cli("threads", *flags_of(settings)).stdout.splitlines())
    assert sorted(each for thread in threads for each in thread["story_ids"]) == sorted(expected)
    assert contents(settings, redis_server) == before
