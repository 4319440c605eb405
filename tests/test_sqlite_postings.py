"""Postings in two tables, against a plain dictionary."""

import random
from contextlib import closing

import pytest

from streamdedup import Settings
from streamdedup.core.engine import Engine
from streamdedup.store import sqlite_tables
from streamdedup.store.base import Changes
from streamdedup.store.names import record_id_at

DAY = 86_400


@pytest.fixture(autouse=True)
def short_rounds(monkeypatch):
    monkeypatch.setattr(sqlite_tables, "WRITES_PER_ROUND", 200)


def write(store, counts):
    """Under each key, that many postings of this moment."""

    def decide(times):
        posting = record_id_at(times.next_tick) * 2
        lists = {key: posting * count for key, count in counts.items()}
        return Changes(times.next_tick, lists, {posting[:6]: b"a record"}), lists

    return store.update(decide)


def rows_in(store):
    return [store._db.number(f"SELECT count(*) FROM {t}") for t in ("{recent}", "{postings}")]


def test_a_list_reads_as_last_written_wherever_it_lies(tmp_path):
    chance, expected = random.Random(0), {}
    keys = [0, 2**48 - 1, *(chance.getrandbits(48) for _ in range(400))]
    settings = Settings(store=tmp_path / "db")
    with closing(Engine(settings)) as one, closing(Engine(settings)) as other:
        for _ in range(150):
            counts = {key: chance.randrange(4) for key in chance.sample(keys, 20)}
            expected |= write(chance.choice([one, other]).store, counts)
            assert one.store.postings(keys) == {k: v for k, v in expected.items() if v}
        recent, moved = rows_in(one.store)
    assert 0 < recent < 150 < moved


def test_expired_lists_leave_both_tables(tmp_path):
    chance, day = random.Random(0), 0
    with closing(Engine(Settings(store=tmp_path / "db"), lambda: 1e9 + day * DAY)) as engine:
        for _ in range(15):
            write(engine.store, {chance.getrandbits(48): 1 for _ in range(20)})
        assert min(rows_in(engine.store)) > 50
        for step in range(100):  # too few writes for a round of slices
            day = 10 + step
            write(engine.store, {1: 1})
        assert sum(rows_in(engine.store)) <= 2
