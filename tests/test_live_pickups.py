"""`pickups --store`, and the uses that a store keeps beyond its window."""

import csv
import sqlite3
import time
from contextlib import closing
from dataclasses import replace
from datetime import UTC, datetime, timedelta

import msgspec
import pytest

from streamdedup import Article
from streamdedup.migrations.records import _Article3
from streamdedup.model.events import Pickup
from streamdedup.store.names import KINDS_OF_USES, USES
from streamdedup.wire.engine import WireEngine
from tests import frozen
from tests.reports import page, teaser
from tests.test_wire_desk import CRAWL, WIRE
from tests.texts import flags_of, write_feed
from tests.timeline import stored

DISPATCH = page("wire", 1, published="2026-10-05T06:00Z")
USE = page("post", 1, published="2026-10-05T08:00Z")


def hours_ago(hours):
    return (datetime.now(UTC) - timedelta(hours=hours)).isoformat()


@pytest.fixture
def live(cli, lasting_store, tmp_path):
    class Live:
        settings = replace(lasting_store, reference=tmp_path / "wire.db")
        flags = (*flags_of(lasting_store), "--reference", tmp_path / "wire.db")

        def dispatch(self, *articles):
            feed = write_feed(tmp_path / "w.jsonl", articles)
            cli("scan", feed, "--store", tmp_path / "wire.db", "--as-reference", "--keep-records")

        def crawl(self, *articles, flags=()):
            return cli("scan", write_feed(tmp_path / "c.jsonl", articles), *self.flags, *flags)

        def rows(self, *flags):
            self.told = (result := cli("pickups", *self.flags, *flags)).stderr
            return list(csv.DictReader(result.stdout.splitlines()))

        def column(self, name, *flags):
            return [row[name] for row in self.rows("--details", *flags)]

        def records(self):
            with closing(WireEngine(self.settings)) as engine:
                return {
                    n: r for kind in KINDS_OF_USES for n, r in stored(engine.store, kind).items()
                }

    return Live()


def test_a_store_gives_the_tables_and_the_dossier_that_its_crawl_gives(cli, live, tmp_path):
    cli("scan", WIRE, "--store", tmp_path / "wire.db", "--as-reference", "--keep-records")
    for _ in range(2):
        cli("scan", CRAWL, *live.flags)
    for by in ([], ["--by=outlet"], ["--by=month"], ["--by=dispatch"]):
        rescan = cli(
            "pickups", CRAWL, *live.flags[-2:], "--details", *by, "--report", tmp_path / "a"
        )
        kept = cli("pickups", *live.flags, "--details", *by, "--report", tmp_path / "b")
        assert kept.stdout == rescan.stdout
        assert kept.stdout.count("\n") > 1
    assert (tmp_path / "a").read_bytes() == (tmp_path / "b").read_bytes()


def test_the_mornings_report_has_the_last_day(live):
    live.dispatch(DISPATCH)
    ages = {"new": hours_ago(2), "old": hours_ago(30), "undated": None}
    live.crawl(*(page(name, 1, published=date) for name, date in ages.items()))
    assert live.column("source", "--since", "1d") == ["new"]
    assert "left out 1 uses by articles without a usable date" in live.told


def test_uses_outlast_the_window_and_an_erasure_still_reaches_them(cli, live, tmp_path):
    live.dispatch(DISPATCH)
    others = [page(name, 1, id="7") for name in ("bay", "cove")]
    live.crawl(USE, replace(USE, url=f"{USE.url}-2"), *others, flags=["--window", "1s"])
    for number in range(3):  # A file deletes only once writing has gone on.
        time.sleep(0.8)
        live.crawl(page("other", f"other {number}"))
    cli("explain", USE.id, *live.flags[:4], status=1)
    assert live.column("title", "--report", tmp_path / "d.html") == [USE.title] * 3
    assert "give --source" in cli("forget", "7", *live.flags[:4], status=2).stderr
    cli("forget", "7", "--source", "bay", *live.flags[:4])
    cli("forget", USE.url, *live.flags[:4])
    assert (live.column("source"), len(live.records())) == (["cove"], 2)


def test_an_erasure_of_a_stored_article_takes_its_uses(cli, live):
    live.dispatch(DISPATCH)
    live.crawl(USE, replace(USE, text=USE.text[:1000]))
    cli("forget", USE.id, *live.flags[:4])
    assert live.records() == {}


def test_uses_go_when_their_own_time_is_up(live):
    live.dispatch(DISPATCH)
    live.crawl(USE, flags=["--window", "1s"])
    assert live.records()
    assert "keeps uses for only" in live.crawl(flags=["--keep-uses", "2s"]).stderr
    for number in range(4):
        time.sleep(0.8)
        live.crawl(page("other", f"other {number}"))
    assert live.records() == {}


def test_the_report_knows_what_has_come_since(live):
    live.dispatch(DISPATCH)
    late = page("post", 2)
    live.crawl(USE, late)
    assert (live.column("credited"), live.column("after_kill")) == (["false"], ["false"])
    kill = Article(id=DISPATCH.id, source="wire", status="canceled", published="2026-10-05T07:00Z")
    live.dispatch(kill, page("wire", 2))
    live.crawl(replace(USE, byline="By wire"), late)  # Both are redeliveries.
    assert live.column("credited") == ["true", "false"]
    assert live.column("after_kill") == ["true", "false"]


@pytest.mark.parametrize(("flags", "credited"), [((), ""), (("--keep-records",), "true")])
def test_a_use_is_found_although_its_dispatch_came_later(live, tmp_path, flags, credited):
    live.dispatch(page("wire", 2))
    crediting = page("radio", 1, published=USE.published)
    crediting = replace(crediting, text=f"{crediting.text} The mayor told wire so.")
    live.crawl(USE, crediting, page("post", 3), flags=flags)
    live.dispatch(DISPATCH)
    rows = live.rows("--details", "--report", tmp_path / "uses.html")
    found = [(row["source"], row["share_used"], row["credited"]) for row in rows]
    assert found == [("post", "1.0", ""), ("radio", "1.0", credited)]
    assert "2 uses were stored before their dispatch" in live.told
    assert "no source" not in live.told
    live.crawl(USE)  # With its text at hand again, it shows the lack of credit.
    assert live.column("credited") == ["false", credited]


def test_a_short_use_whose_dispatch_came_later_keeps_its_share(live):
    live.dispatch(page("wire", 2))
    live.crawl(page("post", 1, 75), page("post", 3), page("post", 4), flags=["--keep-records"])
    live.dispatch(DISPATCH)
    assert live.column("share_used") == ["0.25"]


def test_a_date_that_comes_later_is_taken_but_never_moved_on(live):
    live.dispatch(DISPATCH)
    for published in (None, USE.published, "2026-11-01"):
        live.crawl(replace(USE, published=published))
    assert live.column("delay_hours", "--since", "2026-10", "--until", "2026-10") == ["2.0"]


def test_a_name_that_the_writer_did_not_know_is_sought_in_the_kept_text(live):
    live.dispatch(DISPATCH)
    live.crawl(replace(USE, text=f'<p class="byline">Sea Press</p><p>{USE.text}</p>'))
    assert live.column("credit") == ["none"]
    assert live.column("credit", "--agency", "Sea Press") == ["byline"]


def test_no_text_is_kept_by_a_writer_that_is_told_to_keep_no_records(live, tmp_path):
    live.dispatch(DISPATCH)
    live.crawl(USE, flags=["--no-keep-records"])
    assert [name[:1] for name in live.records()] == [USES]
    assert live.column("title", "--report", tmp_path / "d.html") == [USE.title]


def test_the_stores_aliases_hold_and_a_copy_has_its_uses(cli, live, tmp_path):
    live.dispatch(DISPATCH)
    live.crawl(USE, page("evening", 1), flags=["--source-aliases", "Post=evening"])
    source = "--from", live.settings.store, "--namespace", live.settings.namespace
    cli("copy", *source, "--to", tmp_path / "copy.db")
    live.flags = "--store", tmp_path / "copy.db", *live.flags[2:]
    assert [(row["source"], row["uses"]) for row in live.rows("--by=outlet", "--details")] == [
        ("Post", "2")
    ]


def test_a_report_says_why_it_may_be_short(cli, live, tmp_path):
    teasers = [teaser(page("post", n)) for n in range(10)]
    live.dispatch(DISPATCH)
    cli("scan", write_feed(tmp_path / "t.jsonl", teasers), *live.flags[:4])
    assert live.rows() == []
    assert "filled without --reference" in live.told
    assert "10 of 10 articles in the crawl are as short as teasers" in live.told
    assert "--fetch-pages" in live.crawl(*teasers, USE).stderr
    cli("forget", DISPATCH.id, "--store", tmp_path / "wire.db")
    assert live.rows() == []
    assert "left out uses of 1 dispatches that the reference lacks" in live.told


def test_it_takes_a_crawl_or_a_store(cli, tmp_path):
    wire, store = ("--dispatches", WIRE), tmp_path / "db"
    assert "name a crawl" in cli("pickups", *wire, status=2).stderr
    assert "not both" in cli("pickups", CRAWL, *wire, "--store", store, status=2).stderr
    assert "no store at" in cli("pickups", *wire, "--store", store, status=2).stderr
    assert "cw-101" in cli("pickups", CRAWL, *wire, env={"STREAMDEDUP_STORE": str(store)}).stdout


def test_the_pickups_in_a_store_of_format_3_are_reported(cli, tmp_path):
    settings = frozen.restored(frozen.load("format-3-kinds"), tmp_path / "old.db")
    with closing(sqlite3.connect(settings.store)) as database, database:
        table = f'"{settings.namespace}:records"'
        for ref, data in database.execute(f"SELECT ref, data FROM {table}").fetchall():
            if (old := msgspec.msgpack.decode(data, type=_Article3)).fingerprint.id == "post-ferry":
                old.pickups = (Pickup("cw-101", 0.5, False, "Coast Wire"),)
                update = f"UPDATE {table} SET data = ? WHERE ref = ?"
                database.execute(update, (msgspec.msgpack.encode(old), ref))
    for _ in ("as it is", "migrated"):
        table = cli("pickups", *flags_of(settings), "--dispatches", WIRE, "--details").stdout
        [row] = csv.DictReader(table.splitlines())
        assert (row["share_used"], row["title"]) == ("0.5", page("post", "ferry").title)
        cli("upgrade", *flags_of(settings))
