"""Stores and fingerprints as released formats wrote them, in data/format-N*.json.

`python -m tests.frozen` writes the file of the current format, if there is none yet.
"""

import json
import secrets
import sqlite3
import tempfile
import tomllib
from contextlib import closing
from dataclasses import replace
from pathlib import Path

from streamdedup import Article, Settings
from streamdedup.engine import corrections
from streamdedup.engine.engine import Engine
from streamdedup.engine.recipes import upgrade_store
from streamdedup.fingerprint.passages import passage_keys
from streamdedup.fingerprint.sketch import Sketch
from streamdedup.index.keys import keys_of
from streamdedup.store.header import FORMAT_VERSION
from tests.rig.programs import put_tools_on_path
from tests.rig.servers import Redis
from tests.texts import DATA, made_up

FROZEN_AT = 1_800_000_000
SCRIPTS = [
    Article(
        id=script,
        source="wire",
        url=f"https://wire.example/{script}",
        published="2027-01-15T07:00:00Z",
        title=report["title"],
        text="\n".join(report["lines"]),
    )
    for script, report in tomllib.loads((DATA / "scripts.toml").read_text(encoding="utf-8")).items()
]
_LATIN = SCRIPTS[0]
ARTICLES = [
    *SCRIPTS,
    Article(id="reprint", source="post", title=_LATIN.title, text=f"{_LATIN.text} More follows."),
]
# From format 2 on, the store has been upgraded and corrected too.
CORRECTED = [
    made_up(story, copy) for story in ("split", "a", "b", "blocked", "killed") for copy in (0, 1)
]
KILL = Article(id="killed-0", source="site0", status="canceled")


def load(name):
    return json.loads((DATA / f"{name}.json").read_text(encoding="utf-8"))


def engine_on(settings):
    return closing(Engine(settings, clock=lambda: FROZEN_AT))


def outcomes(engine, articles):
    return engine.process(engine.fingerprinter.prepare_all(articles))


def restored(frozen, empty, namespace="frozen"):
    """Settings for a frozen store, put back into a file or a Redis under a namespace of its own."""
    own = secrets.token_hex(4)
    if isinstance(empty, Path):
        with closing(sqlite3.connect(empty)) as database:
            database.executescript(
                "\n".join(frozen["sqlite"]).replace(f'"{namespace}:', f'"{own}:')
            )
        return Settings(store=empty, namespace=own)
    for key, written in frozen["redis"].items():
        command, *values = written.split()
        empty.client.execute_command(
            command, key.replace(namespace, own), *map(bytes.fromhex, values)
        )
    return Settings(store=empty.url, namespace=own)


def golden(prepared):
    """An article's hashes, its codes, and the keys that it is looked up under."""
    article = prepared.fingerprint
    keys = {*keys_of(article, prepared.anchors).every(), *passage_keys(Sketch(article.body))}
    return {
        "hashes": f"{article.simhash:016x} {article.text_hash.hex()} {article.headline_hash.hex()}",
        "headline": article.headline.hex(),
        "body": article.body.hex(),
        "keys": " ".join(f"{key:x}" for key in sorted(keys)),
    }


def _fill(settings):
    with engine_on(settings) as engine:
        articles = engine.fingerprinter.prepare_all(ARTICLES)
        events = [outcome.event.to_dict() for outcome in engine.process(articles)]
        own = Settings(rules={"en": {"stop_words": ["ladle"]}}, capacity=5000)
        upgrade_store(engine.store, own, ["rules"])
        outcomes(engine, [*CORRECTED, KILL])
        corrections.split(engine.store, "split-1")
        corrections.merge(engine.store, ["a-0", "b-0"])
        corrections.forget(engine.store, ["blocked-1"], block=True)
    return {"golden": {a.fingerprint.id: golden(a) for a in articles[:-1]}, "events": events}


def _as_command(client, key):
    match client.type(key):
        case b"string":
            command, values = "SET", [client.get(key)]
        case b"hash":
            command, values = (
                "HSET",
                [part for pair in client.hgetall(key).items() for part in pair],
            )
        case _:
            members = client.zrange(key, 0, -1, withscores=True)
            command, values = "ZADD", [part for m, score in members for part in (b"%d" % score, m)]
    return " ".join([command, *(value.hex() for value in values)])


def _freeze(path):
    with tempfile.TemporaryDirectory() as folder, Redis() as redis:
        in_a_file = Settings(store=Path(folder, "frozen.db"), namespace="frozen")
        frozen = _fill(in_a_file)
        assert _fill(replace(in_a_file, store=redis.url)) == frozen
        with closing(sqlite3.connect(in_a_file.store)) as database:
            [owner] = database.execute("PRAGMA application_id").fetchone()
            frozen["sqlite"] = [f"PRAGMA application_id = {owner};", *database.iterdump()]
        keys = sorted(redis.client.keys())
        frozen["redis"] = {key.decode(): _as_command(redis.client, key) for key in keys}
    with path.open("x", encoding="utf-8") as file:
        json.dump(frozen, file, ensure_ascii=False, indent=0)


if __name__ == "__main__":
    put_tools_on_path()
    _freeze(DATA / f"format-{FORMAT_VERSION}-scripts.json")
