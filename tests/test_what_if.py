"""`what-if`, which lists the verdicts in a store that other settings would change."""

import json
import time
from collections import Counter
from dataclasses import replace

import pytest
from playwright.sync_api import expect

from streamdedup import Settings
from streamdedup.core.engine import Engine
from streamdedup.similarity.match.model import load_model
from tests.texts import EXAMPLE_FEED, flags_of, made_up, mixed_feed, write_feed
from tests.timeline import DAY, stored

FEED = mixed_feed(300)


@pytest.fixture
def feed(tmp_path):
    return write_feed(tmp_path / "feed.jsonl", FEED)


@pytest.fixture
def what_if(cli):
    def rows(*options):
        return [json.loads(line) for line in cli("what-if", *options).stdout.splitlines()]

    return rows


@pytest.fixture
def strict_model(saved):
    model = load_model(None)
    return saved("strict.json", type(model)(model.bias - 30, model.trees).to_json())


def types_by_id(result):
    return {event["id"]: event["type"] for event in result.events}


def test_it_lists_what_a_scan_under_the_new_settings_would_change_and_writes_nothing(
    cli, what_if, feed, lasting_store
):
    flags = flags_of(lasting_store)
    before = types_by_id(cli("scan", feed, *flags))
    after = types_by_id(cli("scan", feed, "--threshold", "0.97"))
    engine = Engine(lasting_store)
    contents = stored(engine.store), engine.store.header
    rows = what_if(*flags, "--threshold", "0.97")
    changed = [row for row in rows if row["change"] != "to-other-story"]
    assert [row["id"] for row in changed] == [id_ for id_ in before if before[id_] != after[id_]]
    assert len(changed) > 10
    for row in rows:
        assert (row["was"]["type"], row["would_be"]["type"]) == (
            before[row["id"]],
            after[row["id"]],
        )
    engine.store.now()
    assert (stored(engine.store), engine.store.header) == contents
    engine.close()


def test_totals_by_source_follow_the_rows_and_the_table(cli, what_if, feed, tmp_path):
    flags = "--store", tmp_path / "db"
    articles = len(types_by_id(cli("scan", feed, *flags)))
    rows = what_if(*flags, "--threshold", "0.97")
    result = cli("what-if", *flags, "--threshold", "0.97", "--format", "table")
    _, *totals, summary = result.stderr.splitlines()
    counts = {line.split()[-1]: sum(map(int, line.split()[1:4])) for line in totals}
    assert counts == Counter(row["source"] for row in rows)
    assert summary == (
        f"{len(rows)} of {articles} verdicts would change with threshold 0.97 in place of 0.5"
    )
    assert result.stdout.count("\na new story") == sum(r["change"] == "to-new-story" for r in rows)


def test_the_store_remembers_the_settings_of_its_writers(
    cli, what_if, feed, tmp_path, strict_model
):
    own = ["--threshold", "0.97", "--exempt-sources", "site1", "--published-within", "7d"]
    cli("scan", feed, "--store", first := tmp_path / "first", *own)
    assert what_if("--store", first) == what_if("--store", first, *own) == []
    assert "to-duplicate" in {r["change"] for r in what_if("--store", first, "--threshold", "0.5")}
    assert "site1" in {r["source"] for r in what_if("--store", first, "--exempt-sources", "")}
    cli(
        "scan", write_feed(tmp_path / "a.jsonl", [made_up("a")]), "--store", later := tmp_path / "b"
    )
    cli("scan", feed, "--store", later, "--model", strict_model)
    assert what_if("--store", later) == what_if("--store", later, "--model", strict_model) == []
    assert what_if("--store", first, "--model", strict_model)


def test_expiry_and_erasures_are_not_taken_for_changes(cli, what_if, tmp_path):
    settings, now = Settings(store=tmp_path / "db"), time.time()
    for days_ago, part in ((12, FEED[:100]), (6, FEED[100:200]), (0, FEED[200:])):
        engine = Engine(settings, clock=lambda days_ago=days_ago: now - days_ago * DAY)
        outcomes = engine.process(engine.fingerprinter.prepare_all(part))
        engine.close()
    originals = {each.event.duplicate_of for each in outcomes} & {str(n) for n in range(100, 300)}
    cli("forget", *sorted(originals)[:10], *flags_of(settings))
    assert what_if(*flags_of(settings), "--threshold", "0.500001") == []
    assert "verdicts are left out" in cli("what-if", *flags_of(settings)).stderr
    listed = [int(row["id"]) for row in what_if(*flags_of(settings), "--threshold", "0.97")]
    live = {int(article.id) for article in FEED[100:]}
    assert listed and live.issuperset(listed)


def test_corrections_hold_under_any_settings(cli, what_if, tmp_path):
    flags = "--store", tmp_path / "db"
    feed = [made_up(story, copy) for story in ("split", "first", "plain") for copy in range(2)]
    feed += [made_up("merged", copy) for copy in range(2)]
    cli("scan", write_feed(tmp_path / "f.jsonl", feed[:4]), *flags)
    cli("split", "split-1", *flags)
    cli("split", "first-0", *flags)
    cli("scan", write_feed(tmp_path / "f.jsonl", feed[4:]), *flags, "--threshold", "1")
    cli("merge", "merged-0", "merged-1", *flags)
    assert [row["id"] for row in what_if(*flags, "--threshold", "0.1")] == ["plain-1"]


def test_a_limit_on_dates_can_be_tried(cli, what_if, tmp_path):
    feed = [
        replace(made_up("a", n), published=f"{year}-01-01") for n, year in enumerate([2019, 2026])
    ]
    cli("scan", write_feed(tmp_path / "f.jsonl", feed), "--store", tmp_path / "db")
    [row] = what_if("--store", tmp_path / "db", "--published-within", "7d")
    assert (row["id"], row["was"]["duplicate_of"], row["change"]) == ("a-1", "a-0", "to-new-story")


def test_wrong_input_gets_a_message(cli, feed, tmp_path):
    assert "name the store" in cli("what-if", status=2).stderr
    assert "no store at" in cli("what-if", "--store", tmp_path / "db", status=2).stderr
    cli("scan", feed, "--store", tmp_path / "db")
    for command, target in ((["what-if"], tmp_path / "db"), (["scan", feed], feed)):
        refused = cli(*command, "--store", tmp_path / "db", "--report", target, status=2)
        assert "would overwrite" in refused.stderr
    assert (
        "above 0" in cli("what-if", "--store", tmp_path / "db", "--threshold", 7, status=2).stderr
    )


@pytest.mark.slow
@pytest.mark.parametrize(("own", "new", "tab"), [(0.5, 1, "Would part"), (1, 0.5, "Would join")])
def test_the_report_shows_the_changed_pairs(cli, page, tmp_path, own, new, tab):
    feed = [replace(made_up("a", n), title="The ferry is late again") for n in range(2)]
    flags = "--store", tmp_path / "db", "--threshold"
    cli("scan", write_feed(tmp_path / "f.jsonl", feed), "--keep-records", *flags, own)
    cli("what-if", *flags, new, "--report", report := tmp_path / "changes.html")
    page.goto(report.as_uri())
    expect(page.get_by_role("button", name=f"{tab} (1)")).to_have_attribute("aria-pressed", "true")
    for article in feed:
        expect(page.locator("#sides")).to_contain_text(article.text)
    page.get_by_role("button", name="Overview").click()
    expect(page.locator("#overview")).to_contain_text("site1")
    expect(page.locator("header")).to_contain_text("1 of 2 verdicts would change")


def test_the_report_shows_an_outlet_under_its_first_name(cli, tmp_path):
    feed = [replace(made_up("a", n), source=name) for n, name in enumerate(["BBC", "bbc.com"])]
    store = "--store", tmp_path / "db"
    cli("scan", write_feed(tmp_path / "f.jsonl", feed), *store, "--source-aliases", "BBC=bbc.com")
    cli("what-if", *store, "--threshold", 1, "--report", report := tmp_path / "changes.html")
    assert '"outlet":"BBC"' in report.read_text()


def test_explain_too_takes_the_writers_model_and_threshold(cli, tmp_path, strict_model):
    def closest(*settings):
        store = ("--store", tmp_path / f"{len(list(tmp_path.iterdir()))}.db")
        cli("scan", EXAMPLE_FEED, *store, *settings)
        return json.loads(cli("explain", "post-7", *store, "--json").stdout)["closest"]

    assert closest("--model", strict_model)["score"] < 0.5
    assert closest("--threshold", "0.995")["reasons_against"]


def test_turning_on_kept_records_says_when_stored_articles_get_one(cli, tmp_path):
    scan = ("scan", EXAMPLE_FEED, "--store", tmp_path / "db")
    notes = [
        "if it comes again" in cli(*scan, *flags).stderr
        for flags in ([], *[["--keep-records"]] * 2)
    ]
    assert notes == [False, True, False]
