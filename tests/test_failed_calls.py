"""After a failed call of the library, a retry hands on each unique row, and only once."""

import sqlite3
from contextlib import closing
from dataclasses import replace

import pytest

import streamdedup.detector
from streamdedup import Detector, ServiceError, Settings
from tests.rig.proxy import Outage
from tests.texts import made_up

ROWS = [made_up(story) for story in range(600)]


def kept(events):
    """Count the rows that pass the documented filter."""
    return sum(event.type == "new-story" and not event.redelivered for event in events)


@pytest.fixture
def outage(redis_server, tmp_path):
    outage = Outage(redis_server.port)
    outage.settings = Settings(store=outage.url, namespace=tmp_path.name[-9:] + outage.url[-5:])
    with outage.proxy:
        yield outage


def test_a_batch_whose_last_rows_fail_stores_none(tmp_path):
    settings = Settings(store=tmp_path / "seen.db")
    with Detector(settings) as detector, closing(sqlite3.connect(settings.store)) as database:
        tables = database.execute("SELECT name FROM sqlite_schema WHERE name LIKE '%records'")
        [table] = [name for (name,) in tables if "kept" not in name]
        database.execute(
            f'CREATE TRIGGER full BEFORE INSERT ON "{table}"'
            " WHEN instr(hex(new.data), hex('599-0')) BEGIN SELECT raise(ABORT, 'full'); END"
        )
        with pytest.raises(ServiceError):
            detector.process_batch(ROWS)
        database.execute("DROP TRIGGER full")
    with Detector(settings) as another:
        assert kept(another.process_batch(ROWS)) == 600


def test_a_lost_answer_is_no_failure_if_redis_is_still_there(outage):
    with Detector(outage.settings) as detector:
        outage.begin(at_commit=1, lasts=False)
        assert kept(detector.process_batch(ROWS[:20] * 2)) == 20
        assert kept(detector.process_batch(ROWS[:20])) == 0


@pytest.mark.parametrize("at_commit", [1, 2])
@pytest.mark.parametrize("has_ids", [True, False])
@pytest.mark.parametrize("retry", ["process_batch", "process_each", "process"])
def test_rows_that_a_failed_call_has_stored_are_new_to_its_retry(
    outage, monkeypatch, at_commit, has_ids, retry
):
    monkeypatch.setattr(streamdedup.detector, "_WEIGHT_OF_A_WRITE", 100_000)  # This is five rows.
    rows = [row if has_ids else replace(row, id=None, url=None) for row in ROWS[:12] + ROWS[:2]]
    with Detector() as reference:
        expected = [(event, event.redelivered) for event in reference.process_batch(rows)]
    with Detector(outage.settings) as detector:
        outage.begin(at_commit)
        for _ in range(2):
            with pytest.raises(ServiceError):
                detector.process_batch(rows)
        outage.end()
        assert kept([detector.process(ROWS[-1].text)]) == 1
        assert kept(detector.check_batch(rows)) == 12
        call = getattr(detector, retry)
        events = map(call, rows) if retry == "process" else call(rows)
        assert [(event, event.redelivered) for event in events] == expected
        assert kept(detector.process_batch(rows)) == 0
