"""`scan --clock published`, which runs the window by the dates of an archive."""

import json
import random
from dataclasses import replace
from datetime import UTC, datetime, timedelta

import pytest

from tests.texts import made_up, write_feed


def on_day(day, story, copy=0, year=2019):
    published = datetime(year, 1, 1, 9, 30, tzinfo=UTC) + timedelta(days=day)
    return replace(made_up(story, copy), published=published.isoformat())


def steady(days, year=2019):
    """Each day has five stories, and a copy of a story from three days before."""
    return [
        article
        for day in range(days)
        for article in (
            *(on_day(day, f"{day}/{n}", year=year) for n in range(5)),
            *[on_day(day, f"{day - 3}/0", 1, year)] * (day >= 3),
        )
    ]


@pytest.fixture
def scan(cli, tmp_path):
    def run(articles, *options, **how):
        feed = write_feed(tmp_path / "archive.jsonl", articles)
        return cli("scan", feed, "--clock", "published", *options, **how)

    return run


def duplicates(result):
    return [event["id"] for event in result.events if event["type"] == "duplicate-of"]


@pytest.mark.parametrize("year", [2019, 1887, 1969])
@pytest.mark.parametrize("in_a_file", [False, True])
def test_the_window_runs_by_the_dates(scan, tmp_path, year, in_a_file):
    days = [(300, "a", 0), (300, "b", 0), (307, "a", 1), (307.1, "b", 1), (400, "a", 2)]
    store = ("--store", tmp_path / "db") * in_a_file
    result = scan([on_day(*each, year) for each in days], *store)
    assert duplicates(result) == ["a-1"]
    assert "warning" not in result.stderr


@pytest.mark.parametrize("absurd", ["2025-06-01", "2019-03-01", "2999-01-01", "1850-01-01", None])
@pytest.mark.parametrize("position", [0, 1, 50, 110])
def test_absurd_dates_change_no_other_verdict(scan, absurd, position):
    feed = [*steady(20), on_day(20, "0/1", 1)]  # The last has outlived the window of its story.
    expected = duplicates(scan(feed))
    assert len(expected) == 17
    feed.insert(position, replace(made_up("odd"), published=absurd))
    result = scan(feed)
    assert duplicates(result) == expected
    if absurd == "2025-06-01":
        assert f"archive.jsonl:{position + 1} is out of date order" in result.stderr
    elif absurd in ("2999-01-01", None):
        assert "1 of 119 articles had no usable date" in result.stderr


def test_an_absurd_date_in_a_sparse_archive_does_not_empty_the_window(scan):
    days = [(0, "a", 0), (900, "odd", 0), (1, "a", 1), (1000, "b", 0), (2000, "c", 0)]
    assert duplicates(scan([on_day(*each) for each in days])) == ["a-1"]


@pytest.mark.parametrize(("absurd", "undated"), [(2, 0), (1, 300)])
def test_a_leap_needs_more_dates_for_it_than_against_it(scan, absurd, undated):
    odd = [on_day(900, f"odd/{n}") for n in range(absurd)] + list(map(made_up, range(undated)))
    assert duplicates(scan([on_day(0, "a"), *odd, on_day(1, "a", 1)])) == ["a-1"]


@pytest.mark.parametrize("year", [2019, 1930])
def test_a_store_that_has_gone_beyond_the_input_is_refused(scan, tmp_path, year):
    feed, store = [on_day(30 * n, "a", n, year) for n in range(4)], ("--store", tmp_path / "db")
    assert duplicates(scan(feed, *store)) == []
    assert "the store has reached" in scan(feed, *store, status=2).stderr


@pytest.mark.parametrize("absurd", [-3000, 2000])
def test_an_absurd_date_where_two_parts_meet_does_no_harm(scan, tmp_path, absurd):
    feed, store = steady(20), ("--store", tmp_path / "db")
    first = scan([*feed[:60], on_day(absurd, "odd")], *store)
    second = scan([on_day(absurd, "also odd"), *feed[60:]], *store)
    assert len(duplicates(first) + duplicates(second)) == 17


def test_only_input_far_out_of_order_gets_a_message(scan):
    feed, chance = steady(60), random.Random(1)
    jittered = sorted(feed, key=lambda a: feed.index(a) + chance.uniform(0, 12))
    assert "warning" not in scan(jittered).stderr
    for disordered in (feed[::-1], chance.sample(feed, len(feed)), feed[200:] + feed[:200]):
        result = scan(disordered)
        assert len(result.events) == len(feed)
        assert result.stderr.count("sort the input by date") == 1
        assert f"of {len(feed)} articles were out of date order" in result.stderr


def test_a_file_stays_as_large_as_a_window_and_can_be_continued(scan, tmp_path):
    feed, sizes, found = steady(120), [], []
    for part in (feed[:240], feed[240:]):
        result = scan(part, "--store", tmp_path / "db")
        assert "warning" not in result.stderr
        sizes.append((tmp_path / "db").stat().st_size)
        found += duplicates(result)
    assert len(found) == 117
    assert sizes[1] < 1.3 * sizes[0]


def test_each_story_is_printed_once_with_its_final_state(scan):
    feed = steady(30)
    feed.insert(3, feed[0])
    states = [json.loads(line) for line in scan(feed, "--stories").stdout.splitlines()]
    assert len({state["story_id"] for state in states}) == len(states) == 150
    assert sum(state["articles"] for state in states) == 177
    assert min(state["first_seen"] for state in states).startswith("2019-01-01T09")


def test_what_cannot_follow_the_dates_is_refused(scan, redis_server):
    assert "its own clock" in scan([], "--store", redis_server.url, status=2).stderr
    assert "for an archive" in scan([], "--every", "5m", status=2).stderr
