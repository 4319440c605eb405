"""What a release stored must open in every later one.

data/format-1.json holds both kinds of store as format 1 wrote them. It is never written again: if
these tests fail, fingerprints or layout changed, which takes a new version and a migration.
"""

import json
import sqlite3
from contextlib import closing
from dataclasses import replace

import pytest

from streamdedup import Article, Detector, ServiceError, Settings, SettingsError
from streamdedup.engine.engine import Engine
from tests.texts import DATA, TEXTS

ARTICLES = [
    Article(id=f"{lang}{n}", source="wire", title=t.title, text=" ".join(t.story[: 2 - n]))
    for lang, t in TEXTS.items()
    for n in (0, 1)
]


def engine_on(store):
    return closing(Engine(Settings(store=store, namespace="released"), clock=lambda: 1_800_000_000))


def outcomes(engine, articles):
    return engine.process(engine.fingerprinter.prepare_all(articles))


@pytest.mark.parametrize("kind", ["sqlite", "redis"])
def test_format_1_opens_whole(kind, tmp_path, redis_server):
    stored = json.loads((DATA / "format-1.json").read_text(encoding="utf-8"))
    if kind == "sqlite":
        with closing(sqlite3.connect(store := tmp_path / "old.db")) as database:
            database.executescript("\n".join(stored["sqlite"]))
    else:
        store = redis_server.url
        for key, written in stored["redis"].items():
            command, *values = written.split()
            redis_server.client.execute_command(command, key, *map(bytes.fromhex, values))
    with engine_on(store) as engine:
        again = outcomes(engine, ARTICLES)
        assert all(outcome.redelivery for outcome in again)
        assert [json.loads(outcome.event.to_json()) for outcome in again] == stored["events"]
        retitled = [replace(a, id="new", title=None) for a in ARTICLES[::2]]
        for outcome, event in zip(outcomes(engine, retitled), stored["events"][::2], strict=True):
            assert (outcome.event.story_id, outcome.event.hamming) == (event["story_id"], 0)


def test_a_later_format_is_refused(redis_server):
    redis_server.client.hset("later:{3}:state", "header", '{"format_version": 2}')
    with pytest.raises(SettingsError, match="format version 2"):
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
