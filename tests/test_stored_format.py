"""What a release stored must open in every later one.

The files data/format-N*.json are never written again. If these tests fail, fingerprints or the
layout have changed, which takes a new version: see docs/internals/development.md.
"""

import sqlite3
from contextlib import closing
from dataclasses import replace

import msgspec
import pytest

from streamdedup import Article, Detector, ServiceError, Settings, SettingsError
from streamdedup.core.copying import copy_store
from streamdedup.core.corrections import undo
from streamdedup.core.index.followers import erasures_for
from streamdedup.core.index.logbook import find_dead_letter
from streamdedup.core.index.records import Records
from streamdedup.core.index.walk import every_record
from streamdedup.core.store_settings import upgrade_store
from streamdedup.migrations.headers import recipe_of_format_1
from streamdedup.similarity.fingerprint import sketch
from streamdedup.similarity.fingerprint.fingerprinter import Fingerprinter
from streamdedup.similarity.fingerprint.recipe import recipe_for
from streamdedup.store import migrate
from streamdedup.store.names import kind_of
from streamdedup.threads import editing
from streamdedup.threads.following import Threader
from streamdedup.threads.states import all_threads
from tests import frozen
from tests.frozen import ARTICLES, SCRIPTS, engine_on, golden, outcomes, restored
from tests.reports import all_states, correction_log, publish_stories, without_also
from tests.texts import TEXTS, made_up
from tests.timeline import waiting_notices

FROZEN = {n: frozen.load(f"format-{n}-scripts") for n in (1, 2, 3, 4)}
every_format = pytest.mark.parametrize("version", FROZEN)
NEW_RULES = Settings(rules={"en": {"stop_words": ["cooks", "town", "contest"]}}, capacity=2000)
STEPS = {
    "as it is": [],
    "migrated": ["migrate"],
    "upgraded": ["upgrade"],
    "copied": ["copy"],
    "both": ["copy", "upgrade", "copy"],
}


@pytest.fixture(params=["sqlite", "redis"])
def empty(request, tmp_path, redis_server):
    return tmp_path / "old.db" if request.param == "sqlite" else redis_server


def recipe_of(version):
    current = recipe_for(Settings())
    if version == 1:
        return recipe_of_format_1(current.own)
    return msgspec.structs.replace(current, version=min(version, 3))  # Format 4 has 3's tokens.


def without_tombstones(states):
    return {story_id: state for story_id, state in states.items() if state}


def partial_copies(article):
    """With no headline, label or whole text in common, only the stored anchors can find these."""
    lines = article.text.splitlines()[-4:]
    texts = (lines[:2], lines[:3], [lines[0], lines[1][:-9], *lines[2:]])
    return [Article(id=f"{article.id}/{n}", text="\n".join(text)) for n, text in enumerate(texts)]


def links_kept(engine, version):
    stories = {event["id"]: event["story_id"] for event in FROZEN[version]["events"]}
    copies = [(a.id, copy) for a in SCRIPTS for copy in partial_copies(a)]
    events = (engine.check(engine.fingerprinter.prepare_all([copy]))[0].event for _, copy in copies)
    return sum(
        e.story_id == stories[name] for e, (name, _) in zip(events, copies, strict=True)
    ) / len(copies)


@every_format
@pytest.mark.parametrize("article", SCRIPTS, ids=lambda article: article.id)
def test_fingerprints_and_keys_are_as_released(version, article):
    ours = golden(Fingerprinter(recipe_of(version)).prepare_all([article])[0])
    released = dict(FROZEN[version]["golden"][article.id])
    assert set(released.pop("keys").split()) <= set(ours.pop("keys").split())
    assert ours == released


@every_format
@pytest.mark.parametrize("steps", STEPS.values(), ids=STEPS)
def test_a_released_store_keeps_its_events_and_its_links(
    version, steps, empty, tmp_path, redis_server
):
    settings = restored(FROZEN[version], empty)
    for number, step in enumerate(steps):
        with engine_on(settings) as engine:
            if step == "migrate":
                migrate(engine.store)
            elif step == "upgrade":
                assert upgrade_store(engine.store, NEW_RULES, ["rules"])
            else:
                other = (
                    redis_server.url if settings.store != redis_server.url else tmp_path / "new.db"
                )
                settings = Settings(store=other, namespace=f"{settings.namespace}{number}")
                assert copy_store(engine.store, settings, print) >= len(ARTICLES)
    with engine_on(settings) as engine:
        assert links_kept(engine, version) == 1
        again = outcomes(engine, ARTICLES)
    assert all(outcome.redelivery for outcome in again)
    assert [outcome.event.to_dict() for outcome in again] == FROZEN[version]["events"]


@every_format
def test_a_changed_hash_constant_would_be_noticed(version, tmp_path, monkeypatch):
    monkeypatch.setattr(sketch, "SHINGLE_MULTIPLIER", sketch.SHINGLE_MULTIPLIER + 2)
    monkeypatch.setattr(sketch, "_falling_powers", sketch._falling_powers.__wrapped__)
    with engine_on(restored(FROZEN[version], tmp_path / "old.db")) as engine:
        assert links_kept(engine, version) < 0.5


def test_format_1_opens_whole(empty):
    stored = frozen.load("format-1")
    articles = [
        Article(id=f"{lang}{n}", source="wire", title=t.title, text=" ".join(t.story[: 2 - n]))
        for lang, t in TEXTS.items()
        for n in (0, 1)
    ]
    with engine_on(restored(stored, empty, "released")) as engine:
        again = outcomes(engine, articles)
        assert all(outcome.redelivery for outcome in again)
        assert [outcome.event.to_dict() for outcome in again] == stored["events"]
        retitled = [replace(a, id="new", title=None) for a in articles[::2]]
        for outcome, event in zip(outcomes(engine, retitled), stored["events"][::2], strict=True):
            assert (outcome.event.story_id, outcome.event.hamming) == (event["story_id"], 0)


@pytest.mark.parametrize("version", [2, 3, 4])
def test_a_released_store_keeps_its_corrections(version, empty):
    with engine_on(restored(FROZEN[version], empty)) as engine:
        event = {o.event.id: o.event for o in outcomes(engine, frozen.CORRECTED)}
        assert len(waiting_notices(engine.store)) == 4
        late = outcomes(engine, [made_up("b", 2), replace(made_up("killed"), title="Once more")])
    assert event["split-0"].story_id != event["split-1"].story_id
    assert late[0].event.story_id == event["a-0"].story_id
    assert (event["blocked-1"].reason, late[1].event.reason) == ("blocked", "withdrawn")


@pytest.mark.parametrize("is_migrated", [False, True])
@pytest.mark.parametrize("version", [3, 4])
def test_a_store_opens_with_every_kind_of_record(version, empty, is_migrated):
    stored = frozen.load(f"format-{version}-kinds")
    as_released = without_also if version == 3 else without_tombstones
    with engine_on(restored(stored, empty)) as engine:
        if is_migrated:
            migrate(engine.store)
        store, records = engine.store, dict(every_record(engine.store))
        assert None not in records.values()
        assert b"".join(sorted(set(map(kind_of, records)))) == b"CDKLMNRSX"
        assert as_released(all_states(store)) == stored["states"]
        assert as_released(publish_stories(store)) == stored["states"]
        again = engine.check(engine.fingerprinter.prepare_all(frozen.VARIED[:20]))
        assert [outcome.event.to_dict() for outcome in again] == stored["events"]
        assert find_dead_letter(Records(store), "empty-1").origin == "in:0:7"

        carried = [made_up("carried", 0), made_up("carried", 1), made_up("barred")]
        first, split_off, barred = (outcome.event for outcome in outcomes(engine, carried))
        assert (first.story_id != split_off.story_id, barred.reason) == (True, "blocked")
        *_, split, merge = log = correction_log(store)
        assert (log[split].note, next(iter(log.values())).undone.note) == ("another town", "a slip")
        assert [n.change for made in (split, merge) for n in undo(store, made)[:1]] == [
            "merged",
            "split",
        ]


@pytest.mark.parametrize("is_migrated", [False, True])
@pytest.mark.parametrize("name", ["mixed", "mixed-reference"])
def test_format_3_opens_with_the_older_records_that_it_still_had(empty, name, is_migrated):
    """Releases 0.1.0, 0.2.0 and 0.3.0 wrote the store in turn, and the last two the reference."""
    stored = frozen.load(f"format-3-{name}")
    with engine_on(settings := restored(stored, empty), days_before=-2 / 24) as engine:
        if is_migrated:
            migrate(engine.store)
        assert without_also(all_states(engine.store)) == stored["states"]
        articles = [Article(**each) for each in stored["articles"]]
        again = engine.check(engine.fingerprinter.prepare_all(articles))
        assert [outcome.event.to_dict() for outcome in again] == stored["events"]
        assert engine.store.header.is_current == is_migrated
    if "crawl" in stored:
        crawl = Settings(reference=settings.store, reference_namespace=settings.namespace)
        with engine_on(crawl, days_before=-2 / 24) as engine:
            found = outcomes(engine, [Article(**each) for each in stored["crawl"]])
        assert [outcome.event.to_dict()["pickups"] for outcome in found] == stored["pickups"]


def test_format_4_opens_with_its_threads_uses_journal_and_versions(empty):
    stored = frozen.load("format-4-newsroom")
    with engine_on(settings := restored(stored, empty)) as engine:
        store, records = engine.store, dict(every_record(engine.store))
        assert None not in records.values()
        assert set(map(kind_of, records)) >= {b"F", b"P", b"V", b"W"}
        shown = frozen.newsroom_of(store)
        assert shown == {name: stored[name] for name in shown}
        assert [use[:2] for use in shown["uses"]] == [["post-ferry", "wire-ferry"]]
        assert len(records[frozen.JOURNAL].waiting) == 4
        assert len(erasures_for(Records(store), "states")) > 0

        again = frozen.deliver(engine, frozen.NEWSROOM)
        assert [o.event.id for o in again if not o.redelivery] == ["radio-ferry"]  # It is blocked.
        join, merge, erasure = log = correction_log(store)
        assert (len(log[merge].ends), log[erasure].outline.words) == (2, 80)
        editing.undo(store, join)
        assert [notice.change for notice in undo(store, merge)] == ["split"]
        Threader(store).catch_up()
        assert len(all_threads(store)) == len(shown["threads"]) + 2
    with engine_on(settings, days_before=-2) as engine:  # The embargo has ended.
        outcomes(engine, [made_up("later")])
        leads = {state["lead"]["id"] for state in all_states(engine.store).values()}
    assert leads & {"x-4", "x-5", "x-6"} == {"x-4"}


def test_a_later_format_is_refused(redis_server):
    redis_server.client.hset("later:{3}:state", "header", '{"format_version": 99}')
    with pytest.raises(SettingsError, match="format version 99"):
        Detector(Settings(store=redis_server.url, namespace="later"))


def test_other_files_are_left_alone(tmp_path):
    (notes := tmp_path / "notes.txt").write_text("not a database " * 20)
    with closing(sqlite3.connect(theirs := tmp_path / "theirs.db")) as database:
        database.execute("CREATE TABLE accounts (name)")
    for path, error in ((notes, ServiceError), (theirs, SettingsError)):
        before = path.read_bytes()
        with pytest.raises(error):
            Detector(Settings(store=path))
        assert path.read_bytes() == before
