"""Stores and fingerprints as released formats wrote them, in data/format-N*.json.

`python -m tests.frozen` writes those files of the current format that are not there yet.
"""

import json
import os
import secrets
import sqlite3
import tempfile
import tomllib
from contextlib import closing
from dataclasses import replace
from datetime import timedelta
from pathlib import Path

from benchmarks.feeds import articles_in
from streamdedup import Article, Settings
from streamdedup.core import corrections
from streamdedup.core.index import followers
from streamdedup.core.index.logbook import save_dead_letter
from streamdedup.core.index.schema import DeadLetter
from streamdedup.core.index.update import write
from streamdedup.core.store_settings import upgrade_store
from streamdedup.model.deliveries import Sent
from streamdedup.similarity.fingerprint.anchors import passage_keys
from streamdedup.similarity.fingerprint.keys import keys_of
from streamdedup.similarity.fingerprint.sketch import Sketch
from streamdedup.store.header import FORMAT_VERSION
from streamdedup.threads import editing
from streamdedup.threads.following import Threader
from streamdedup.threads.states import all_threads
from streamdedup.wire import ledger
from streamdedup.wire.engine import WireEngine
from tests.reports import (
    account,
    all_states,
    corrected,
    correction_log,
    follow_stories,
    page,
    rethread,
    teaser,
)
from tests.rig.programs import put_tools_on_path
from tests.rig.servers import Redis
from tests.texts import DATA, ROOT, made_up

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
# From format 3 on, a second store has a record of every kind, and a third is a reference.
WIRE = page("wire", "ferry", 80, published="2027-01-14T07:00:00Z", version=2)
FLOOD = [
    Article(id=f"flood-{n}", source=f"s{n % 9}", title="Storm shuts the old harbour bridge")
    for n in range(200)
]
VARIED = [
    teaser(WIRE),
    WIRE,
    corrected(WIRE, version=3),
    page("post", "ferry", 80),
    *CORRECTED,
    *FLOOD,
]
# From format 4 on, a fourth has threads, uses, a journal, holds, a deletion and a reverted text.
NEWSROOM = [
    *(account(source, news) for source in "abc" for news in range(6)),
    *(page(source, "ferry", 80) for source in ("post", "radio")),
    *(page("x", 1), page("y", 2), page("y", 3), corrected(page("y", 3)), page("y", 3)),
    *(page("x", 4, embargoed="2027-01-16T08:00:00Z"), page("x", 5, status="withheld")),
    *(page("x", 6), Article(id="x-6", source="x", status="deleted")),
]
JOURNAL = followers.name_for("journal")


def load(name):
    return json.loads((DATA / f"{name}.json").read_text(encoding="utf-8"))


def engine_on(settings, days_before=0):
    return closing(WireEngine(settings, clock=lambda: FROZEN_AT - days_before * 86_400))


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


def _fill_with_scripts(settings):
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


def _fill_with_every_kind(settings):
    with engine_on(replace(settings, namespace="earlier"), days_before=3) as engine:
        outcomes(engine, [made_up("carried", 0), made_up("carried", 1), made_up("barred")])
        corrections.split(engine.store, "carried-1")
        corrections.forget(engine.store, ["barred-0"], block=True)
    own = {"keep_records": True, "prefer_sources": ["post"], "corrections_from": "earlier"}
    settings = replace(settings, **own, threshold=0.6, published_within=timedelta(30))
    with engine_on(settings, days_before=2) as engine:
        follow_stories(engine.store)
        outcomes(engine, VARIED)
    with engine_on(settings) as engine:
        outcomes(engine, [WIRE, KILL])  # The first is renewed.
        store = engine.store
        corrections.split(store, "flood-7")
        corrections.undo(store, next(iter(correction_log(store))), "a slip")
        corrections.forget(store, ["flood-8"], block=True)
        corrections.unblock(store, "flood-8")
        corrections.forget(store, ["blocked-1"], block=True)
        corrections.split(store, "split-1", note="another town")
        corrections.merge(store, ["a-0", "b-0"])

        def note_a_dead_letter(update):
            letter = DeadLetter(update.new_record_id(), "no-text", "it has no text", "in:0:7")
            save_dead_letter(update.records, ["empty-1"], letter)

        write(store, note_a_dead_letter)
        checked = engine.check(engine.fingerprinter.prepare_all(VARIED[:20]))
        return {"states": all_states(store), "events": [o.event.to_dict() for o in checked]}


def _fill_a_newsroom(settings):
    """The reference lies beside the store, and is not frozen with it."""
    with tempfile.TemporaryDirectory() as folder:
        wire = Settings(store=Path(folder, "wire.db"), as_reference=True)
        with engine_on(wire, days_before=3) as engine:
            outcomes(engine, [WIRE])
        own = {"reference": wire.store, "source_aliases": [["a", "b"]], "keep_records": True}
        with engine_on(replace(settings, **own)) as engine:
            store = engine.store
            write(store, lambda update: followers.progress_of(update.records, JOURNAL))
            write(store, lambda update: followers.erasures_for(update.records, "states"))
            deliver(engine, NEWSROOM)
            Threader(store).catch_up()
            ids = [bytes.fromhex(t.thread_id) for t in all_threads(store) if t.stories > 1]
            rethread(editing.join, store, *sorted(ids)[:2])
            corrections.merge(store, ["x-1", "y-2"])
            corrections.forget(store, ["radio-ferry"], block=True)
            Threader(store).catch_up()
            return newsroom_of(store)


def deliver(engine, articles):
    prepared = engine.fingerprinter.prepare_all(articles)
    for line, article in enumerate(prepared):
        article.sent = Sent(b"stream", (line, 0))
    return engine.process(prepared)


def newsroom_of(store):
    """What users see of the things that came with format 4."""
    uses = [each for some in ledger.read(store, None) for each in some]
    texts = (article.text for article in ledger.articles_of(store, uses))
    return {
        "states": all_states(store),
        "threads": {state.thread_id: state.to_dict() for state in all_threads(store)},
        "uses": [
            [each.article.id, each.evidence[0].pickup.dispatch_id, text]
            for each, text in zip(uses, texts, strict=True)
        ],
    }


def _fill_a_reference(settings):
    with engine_on(replace(settings, as_reference=True, semantic=True)) as engine:
        dispatches = articles_in(ROOT / "examples/wire/dispatches.jsonl")
        return {"events": [outcome.event.to_dict() for outcome in outcomes(engine, dispatches)]}


def as_command(client, key):
    match client.type(key):
        case b"string":
            command, values = "SET", [client.get(key)]
        case b"hash":
            command, values = (
                "HSET",
                [part for pair in sorted(client.hgetall(key).items()) for part in pair],
            )
        case _:
            members = client.zrange(key, 0, -1, withscores=True)
            command, values = "ZADD", [part for m, score in members for part in (b"%d" % score, m)]
    return " ".join([command, *(value.hex() for value in values)])


def _freeze(path, fill):
    with tempfile.TemporaryDirectory() as folder, Redis() as redis:
        in_a_file = Settings(store=Path(folder, "frozen.db"), namespace="frozen")
        frozen = fill(in_a_file)
        assert fill(replace(in_a_file, store=redis.url)) == frozen
        with closing(sqlite3.connect(in_a_file.store)) as database:
            [owner] = database.execute("PRAGMA application_id").fetchone()
            frozen["sqlite"] = [f"PRAGMA application_id = {owner};", *database.iterdump()]
        keys = sorted(redis.client.keys("frozen:*"))
        frozen["redis"] = {key.decode(): as_command(redis.client, key) for key in keys}
    with path.open("x", encoding="utf-8") as file:
        json.dump(frozen, file, ensure_ascii=False, indent=0)


if __name__ == "__main__":
    put_tools_on_path()
    os.environ.setdefault("HF_HOME", str(ROOT / ".tools/models"))
    fills = {
        "scripts": _fill_with_scripts,
        "kinds": _fill_with_every_kind,
        "reference": _fill_a_reference,
        "newsroom": _fill_a_newsroom,
    }
    for name, fill in fills.items():
        if not (path := DATA / f"format-{FORMAT_VERSION}-{name}.json").exists():
            _freeze(path, fill)
