"""The metrics, the alert rules under promtool, and a worker's gauges while Redis is full."""

import json
import subprocess
from contextlib import closing
from dataclasses import replace
from itertools import accumulate

import pytest
import yaml

from streamdedup import Article, Settings
from streamdedup.core.engine import Engine
from streamdedup.model.sources import Aliases
from streamdedup.monitoring.metrics import Metrics
from tests.reports import corrected, page
from tests.rig import servers
from tests.rig.workers import Rig
from tests.texts import EN, ROOT, made_up

RULES = ROOT / "deploy/prometheus/alerts.yml"
MINUTES_PER_STEP = 5
WALL = "Our journalism costs money. Join today for a pound a week, and cancel at any time."
OTHER_TITLES = {"Newest first", "When Redis loses data"}  # These name no panel.


def metrics_after(feed):
    with closing(Engine(Settings())) as engine:
        outcomes = engine.process(articles := engine.fingerprinter.prepare_all(feed))
    (metrics := Metrics()).count(articles, outcomes, Aliases())
    return metrics


def by_source(counter):
    counts = {}
    for name, labels, value, *_ in counter.collect()[0].samples:
        if name.endswith("_total"):
            counts[labels["source"]] = counts.get(labels["source"], 0) + value
    return counts


def test_labels_are_bounded_and_a_source_that_matters_now_takes_the_place_of_an_idle_one():
    tail = [made_up(n, n) for n in range(300)]
    counts = by_source(metrics_after(tail).by_source)
    assert (len(counts), counts["other"]) == (200 + len(["other", "unknown"]), 100)
    metrics = metrics_after(tail + [replace(each, source="Mirror") for each in tail])
    assert len(counts := by_source(metrics.by_source)) == 202 and counts["Mirror"] > 290
    assert by_source(metrics.copies_by_source).keys() == counts.keys()


@pytest.mark.parametrize("wall", ["Subscribe to continue reading.", WALL])
@pytest.mark.parametrize(
    "form", [{"text": "{wall}"}, {"text": "{title}\n{wall}"}, {"html": "<h1>{title}</h1><p>{wall}"}]
)
def test_a_text_in_many_stories_is_counted_but_not_reprints_or_headlines_alone(wall, form):
    def walled(article):
        fields = {
            name: value.format(title=article.title, wall=wall) for name, value in form.items()
        }
        return replace(article, **{"text": ""} | fields)

    feed = [walled(page("broken", n)) for n in range(40)]
    feed += [page("titles", n + 100, text="") for n in range(40)]
    feed += [page(f"paper{n}", 200, title=f"Headline {n}") for n in range(10)]
    counts = by_source(metrics_after(feed).repeated_bodies)
    assert {source: count for source, count in counts.items() if count} == {"broken": 37}


def test_both_verdicts_are_counted_from_zero():
    metrics = Metrics()
    duplicates = {"verdict": "duplicate-of", "lang": "und"}
    assert metrics.registry.get_sample_value("streamdedup_articles_total", duplicates) == 0
    with closing(Engine(Settings())) as engine:
        article = Article(text=EN.body, source="Post")
        articles = engine.fingerprinter.prepare_all([article])
        metrics.count(articles, engine.process(articles), Aliases())
    for name, label in [("articles", {"lang": "en"}), ("source_articles", {"source": "Post"})]:
        labels = label | {"verdict": "duplicate-of"}
        assert metrics.registry.get_sample_value(f"streamdedup_{name}_total", labels) == 0


def test_reprints_are_counted_apart_from_a_sources_own_copies():
    wire, post = page("wire", 1), page("post", 1)
    feed = [wire, corrected(wire), page("wire", 1, id="sent again"), post, corrected(post, 2)]
    metrics = metrics_after(feed)

    def counts(source):
        labels = ({"source": source, "kind": kind} for kind in ("reprint", "revision", "repeat"))
        name = "streamdedup_source_duplicates_total"
        return [metrics.registry.get_sample_value(name, each) for each in labels]

    assert (counts("wire"), counts("post")) == ([0, 1, 1], [1, 1, 0])


def lasting(*stretches):
    """Give a value for each step, from pairs of hours and a value."""
    return [
        value for hours, value in stretches for _ in range(round(hours * 60 / MINUTES_PER_STEP))
    ]


def rising(*stretches):
    """Give a counter's values, from pairs of hours and a rate an hour."""
    return [int(total * MINUTES_PER_STEP / 60) for total in accumulate(lasting(*stretches))]


def feed(*stretches):
    """Give the series of a feed, from triples of hours, articles an hour, and share of reprints."""
    reprints = rising(*((hours, rate * share) for hours, rate, share in stretches))
    return {
        'articles_total{verdict="new-story"}': rising(*((h, r * (1 - s)) for h, r, s in stretches)),
        'articles_total{verdict="duplicate-of"}': reprints,
        'source_duplicates_total{kind="reprint"}': reprints,
        'source_duplicates_total{kind="revision"}': [0] * len(reprints),
    }


def from_hour(hour, values):
    return ["_"] * len(lasting((hour, 0))) + values


STEADY = feed((6, 2000, 0.03))
REPRINTS = "DedupRateUnusual reprint"
# Each case has its series, and the alerts that fire at their end.
CASES = {
    "all is well": (STEADY | {"store_fullness_ratio": lasting((6, 0.8))}, []),
    "a stuck loop": ({"last_success_timestamp_seconds": lasting((1, 0))}, ["Stalled"]),
    "no worker": (STEADY | {"last_success_timestamp_seconds": [0]}, ["Stalled"]),
    "a lag that falls": ({"consumer_lag_records": list(range(9000, 3000, -500))}, []),
    "a lag that grows": ({"consumer_lag_records": rising((1, 6000))}, ["LagGrowing"]),
    "a lag that stands is no silence": (
        feed((5, 2000, 0.03), (1, 0, 0)) | {"consumer_lag_records": lasting((5, 0), (1, 4216))},
        ["LagGrowing"],
    ),
    "a store that is nearly full": ({"store_fullness_ratio": lasting((1, 0.9))}, ["StoreFilling"]),
    "a store that fills fast": (
        {"store_fullness_ratio": [0.4 + n / 100 for n in range(24)]},
        ["StoreFilling"],
    ),
    "a store of unknown size": ({"store_fullness_ratio": lasting((1, "NaN"))}, []),
    "silence": (feed((5, 2000, 0.03), (0.75, 0, 0)), ["InputSilent"]),
    "an unknown lag is no silence": (
        feed((5, 2000, 0.03), (1, 0, 0)) | {"consumer_lag_records": lasting((5, 0), (1, "NaN"))},
        [],
    ),
    "the day after a mirror": (feed((24, 2000, 0.04), (4, 4100, 0.53), (8, 2000, 0.04)), []),
    "a slow source that is broken": (
        {
            'source_articles_total{source="b"}': rising((3, 15)),
            'source_repeated_bodies_total{source="b"}': rising((3, 15)),
        },
        ["SourceBroken b"],
    ),
    "a slow feed's night": (feed((8, 20, 0), (6, 0, 0)), []),
    "a feed that never began": (feed((13, 0, 0)), ["InputSilent"]),
    "dead letters": ({"dead_letters_total": [3, 3, 3, 4]}, ["DeadLetters"]),
    "lost writes": ({'errors_total{cause="lost-writes"}': [0, 0, 1, 1]}, ["LostWrites"]),
    "a runaway story": ({"busiest_story_copies": lasting((1, 900))}, ["RunawayStory"]),
    "from 3% to 4%": (feed((5, 20_000, 0.03), (1, 20_000, 0.04)), []),
    "from 1% to 5%": (feed((5, 4000, 0.01), (1, 4000, 0.05)), [REPRINTS]),
    "from 2% to nothing": (feed((5, 2000, 0.02), (1, 2000, 0)), [REPRINTS]),
    "from 40% to 65%": (feed((5, 2000, 0.4), (1, 2000, 0.65)), [REPRINTS]),
    "a small feed's quiet hour": (feed((24, 200, 0.04), (1, 200, 0)), []),
    "a small feed's lasting fall": (feed((24, 200, 0.04), (7, 200, 0)), [REPRINTS]),
    "a new mirror's single burst": (
        STEADY
        | {
            'articles_total{verdict="duplicate-of",lang="en"}': lasting((5.6, 0), (0.4, 900)),
            'source_duplicates_total{kind="reprint",source="m"}': from_hour(5.6, [900] * 5),
        },
        [REPRINTS],
    ),
    "revisions move no other rate": (
        STEADY
        | {
            'articles_total{verdict="duplicate-of",lang="en"}': rising((5, 0), (1, 9000)),
            'source_duplicates_total{kind="revision"}': rising((5, 0), (1, 9000)),
        },
        ["DedupRateUnusual revision"],
    ),
    "a new source's broken burst": (
        STEADY
        | {
            'source_articles_total{source="b"}': from_hour(5.75, [400] * 3),
            'source_repeated_bodies_total{source="b"}': from_hour(5.75, [397] * 3),
        },
        ["SourceBroken b"],
    ),
    "a large source's few blurbs": (
        {
            'source_articles_total{source="b"}': rising((1, 1000)),
            'source_repeated_bodies_total{source="b"}': rising((1, 50)),
        },
        [],
    ),
}


@pytest.mark.slow
@pytest.mark.parametrize(("series", "firing"), CASES.values(), ids=CASES)
def test_the_alerts_fire_when_they_should_and_only_then(series, firing, saved):
    steps = max(map(len, series.values()))
    clock = [60 * MINUTES_PER_STEP * step for step in range(steps)]
    series = {"last_success_timestamp_seconds": clock, "redeliveries_total": [0] * steps} | series
    joined = 'label_join(ALERTS{alertstate="firing"}, "it", " ", "alertname", "kind", "source")'
    named = f'label_replace({joined}, "it", "$1 $2", "it", "Streamdedup(\\\\w+) +(\\\\w*) *")'
    expected = [" ".join([*each.split(), ""][:2]) for each in firing]
    check = {
        "expr": f"count by (it) ({named})",
        "eval_time": f"{clock[-1]}s",
        "exp_samples": [{"labels": f'{{it="{each}"}}', "value": 1} for each in expected],
    }
    inputs = [
        {"series": f"streamdedup_{name}", "values": " ".join(map(str, values))}
        for name, values in series.items()
    ]
    case = {"interval": f"{MINUTES_PER_STEP}m", "input_series": inputs, "promql_expr_test": [check]}
    cases = {"rule_files": [str(RULES)], "evaluation_interval": case["interval"], "tests": [case]}
    command = ["promtool", "test", "rules", saved("cases.yml", json.dumps(cases))]
    done = subprocess.run(command, capture_output=True, text=True)
    assert done.returncode == 0, done.stdout + done.stderr


def test_each_alert_is_tested_documented_and_says_what_to_do_by_panels_that_exist():
    rules = [r for r in yaml.safe_load(RULES.read_text())["groups"][0]["rules"] if "alert" in r]
    tested = {f"Streamdedup{name.split()[0]}" for _, firing in CASES.values() for name in firing}
    assert {rule["alert"] for rule in rules} == tested
    manual = (ROOT / "docs/monitoring.md").read_text()
    panels = (ROOT / "deploy/grafana/dashboards/streamdedup.json").read_text()
    for rule in rules:
        advice = rule["annotations"]["description"]
        assert rule["alert"] in manual and len(advice.splitlines()) >= 3
        for title in set(" ".join(advice.split()).split('"')[1::2]) - OTHER_TITLES:
            assert f'"title": "{title}' in panels


def test_while_redis_is_full_the_lag_and_the_fullness_stay_true(brokers, quick_segmenter):
    with servers.Redis() as redis, Rig(brokers, redis.url, partitions=2) as rig:
        redis.client.config_set("maxmemory", 200_000_000)
        worker = rig.start_worker()
        rig.send(map(made_up, range(10)))
        servers.wait_for(lambda: rig.committed() == 10)
        servers.wait_for(lambda: 0 < worker.metric("store_fullness_ratio") < 0.5)
        redis.client.config_set("maxmemory", 500_000)
        rig.send(map(made_up, range(10, 20)))
        servers.wait_for(lambda: not worker.is_ready())
        rig.send(map(made_up, range(20, 1210)))
        servers.wait_for(lambda: worker.metric("consumer_lag_records") == 1200)
        servers.wait_for(lambda: worker.metric("store_fullness_ratio") > 1)
        redis.client.config_set("maxmemory", 0)
        servers.wait_for(lambda: rig.committed() == 1210)
        servers.wait_for(lambda: worker.metric("consumer_lag_records") == 0)
        assert len(rig.events(1210)) == 1210
