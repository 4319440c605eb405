"""`--published-within`, which keeps articles apart whose dates differ by more."""

import json
import random
from dataclasses import replace
from datetime import date, timedelta

import pytest

from streamdedup import Detector, Settings, SettingsError
from streamdedup.core.corrections import merge, split
from tests.texts import flags_of, made_up, made_up_words, write_feed
from tests.timeline import Timeline

WEEK = timedelta(days=7)


def dated(published, copy, story="report"):
    return replace(made_up(story, copy), published=published)


def stories_of(articles, settings=None, batch=True):
    """A number for each article, which is the same for those in the same story."""
    with Detector(replace(settings or Settings(), published_within=WEEK)) as detector:
        events = detector.process_batch(articles) if batch else map(detector.process, articles)
        numbers = {}
        return [numbers.setdefault(event.story_id, len(numbers)) for event in events]


@pytest.mark.parametrize("matching", ["verified", "simhash"])
def test_old_and_live_articles_that_arrive_mixed_keep_to_their_own(store, matching):
    dates = ["2026-03-01", "2019-05-01", "2026-03-02", "2019-05-03", "2022-01-01", "2026-02-27"]
    text = made_up("report").text
    feed = [replace(dated(day, n), text=text) for n, day in enumerate(dates)]
    assert stories_of(feed, replace(store, matching=matching), batch=False) == [0, 1, 0, 1, 2, 0]


@pytest.mark.parametrize(
    ("first", "second", "are_apart"),
    [
        ("2026-03-01T08:00:00Z", "2026-03-08T08:00:00Z", False),
        ("2026-03-01T08:00:00Z", "2026-03-08T08:00:01Z", True),
        ("2026-03-01T08:00:00Z", "2026-03-08T10:00:00+02:00", False),
        ("2026-03-01", "2026-03-08T23:00:00Z", False),
        ("2026-03-01", "2026-03-09", True),
        ("1887-03-01", "1889-03-01", True),
        *[
            ("2019-03-01", unusable, False)
            for unusable in (None, "soon", "1970-01-01", "2999-01-01")
        ],
    ],
)
def test_only_dates_that_surely_differ_by_more_keep_articles_apart(first, second, are_apart):
    feed = [dated(first, 0), dated(second, 1)]
    assert stories_of(feed) == stories_of(feed[::-1]) == [0, int(are_apart)]


@pytest.mark.parametrize("middle", [None, "2026-03-06"])
def test_a_copy_between_two_dates_does_not_tie_them_together(middle):
    first, between, last = dated("2026-03-01", 0), dated(middle, 1), dated("2026-03-11", 2)
    assert stories_of([first, between, last]) == stories_of([between, first, last]) == [0, 0, 1]


def test_no_story_of_a_shuffled_feed_spans_more_than_the_limit():
    chance = random.Random(1)
    days = [date(2025, 1, 1) + timedelta(chance.randrange(30)) for _ in range(200)]
    feed = [dated(str(day), n, story=n % 8) for n, day in enumerate(days)]
    numbers = stories_of(feed)
    assert numbers == stories_of(feed, batch=False)
    assert len(set(numbers)) < 50
    for story in set(numbers):
        own = [day for day, number in zip(days, numbers, strict=True) if number == story]
        assert max(own) - min(own) <= WEEK


def test_a_report_of_several_other_years_is_no_boilerplate():
    feed = [dated(f"{2020 + n % 5}-03-01", n) for n in range(10)]
    assert stories_of(feed) == [0, 1, 2, 3, 4] * 2


@pytest.mark.parametrize("matching", ["verified", "simhash"])
def test_many_backfilled_reprints_do_not_hide_a_live_story(store, matching):
    dates = [
        "2026-03-01",
        *(f"{year}-03-01" for year in range(2000, 2020)),
        "2026-03-02",
        "2003-03-02",
    ]
    feed = [replace(dated(day, n), text=made_up("report").text) for n, day in enumerate(dates)]
    assert stories_of(feed, replace(store, matching=matching), batch=False) == [*range(21), 0, 4]


def test_a_full_text_follows_no_teaser_and_merges_no_story_of_another_year():
    full = replace(dated("2026-03-01", 0), title="Harbour reopens after the storm")
    teaser = replace(full, text=" ".join(made_up_words("teaser", 20)))
    assert stories_of([teaser, full]) == [0, 0]
    assert stories_of([replace(teaser, published="2019-03-01"), full]) == [0, 1]
    for published, merges in (("2026-02-28", True), ("2019-03-01", False)):
        timeline = Timeline(Settings(published_within=WEEK))
        feed = dated(published, 1), teaser, replace(full, published=None)
        assert bool(timeline.outcomes(*feed)[-1].notices) == merges


def test_corrections_and_kills_are_not_bound_by_dates(lasting_store):
    timeline = Timeline(replace(lasting_store, published_within=WEEK))
    old, _ = timeline.events(dated("2019-03-01", 0), dated("2026-03-01", 1))
    merge(timeline.store, ["report-0", "report-1"])
    assert timeline.event(dated("2026-03-02", 2)).story_id == old.story_id
    kill = replace(dated("2026-09-01", 0), status="canceled")
    assert timeline.event(kill).story_id == old.story_id


def test_an_article_that_is_split_off_takes_its_date_along():
    timeline = Timeline(Settings(published_within=WEEK))
    first, _ = timeline.events(dated("2026-03-08", 0), dated("2026-03-02", 1))
    split(timeline.store, "report-1")
    assert timeline.event(dated("2026-03-14", 2)).story_id == first.story_id


def test_every_command_keeps_to_the_limit(cli, tmp_path, saved, pickups, lasting_store):
    old, new, limit = dated("2019-03-01", 0), dated("2026-03-01", 1), ("--published-within", "7d")
    a, b = (write_feed(tmp_path / f"{each.id}.jsonl", [each]) for each in (old, new))
    assert cli("scan", a, b).events[1]["type"] == "duplicate-of"
    assert cli("scan", a, b, *limit, *flags_of(lasting_store)).events[1]["type"] == "new-story"
    assert "more than 7d from its own" in cli("explain", new.id, *flags_of(lasting_store)).stdout
    compared = json.loads(cli("compare", a, b, "--json", *limit).stdout)
    assert compared["verdict"] == "distinct"
    assert compared["reason"] == "they were published more than 7d apart"
    labels = saved("labels.csv", f"a,b,label\n{old.id},{new.id},distinct\n")
    assert "Wrong pairs" in cli("evaluate", a, b, "--labels", labels).stdout
    assert "Wrong pairs" not in cli("evaluate", a, b, "--labels", labels, *limit).stdout
    assert (len(pickups([old], [new])), len(pickups([old], [new], *limit))) == (1, 0)


def test_a_limit_of_nothing_is_refused():
    with pytest.raises(SettingsError, match="a second or more"):
        Settings(published_within=timedelta())
