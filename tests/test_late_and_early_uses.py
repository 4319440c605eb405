"""Uses after a kill and before an embargo's end, and a kill that is sent to a single store."""

import json
from dataclasses import replace
from datetime import UTC, datetime

import pytest

from streamdedup import Article, Detector, Settings
from tests.test_wire_desk import CRAWL, WIRE, words
from tests.texts import flags_of, write_feed
from tests.timeline import waiting_notices


def at(hour):
    return f"2026-10-05T{hour:02}:00:00Z"


DISPATCH = Article(id="d", source="CW", text=words("dispatch", 150), published=at(8))
KILL = Article(id="d", source="CW", status="canceled", published=at(12))


def use(name, published=None, text=DISPATCH.text):
    return Article(id=name, source="Post", text=f"{text} {words(name, 300)}", published=published)


@pytest.mark.parametrize(
    ("kill", "published", "flag"),
    [
        (KILL, at(13), "true"),
        (KILL, "2026-10-06", "true"),
        (KILL, at(12), "false"),
        (KILL, "2026-10-05T13:00+02:00", "false"),
        (KILL, "2026-10-05", ""),
        (KILL, None, ""),
        (KILL, "2026-10-05 13:00", ""),
        (KILL, "2026-10-06 13:00", "true"),
        (KILL, "9999-12-31T23:00Z", ""),
        (replace(KILL, source=None), at(13), "true"),
        (replace(KILL, published=None), at(13), ""),
        (replace(KILL, published="2026-10-05"), "2026-10-07", "true"),
        (replace(DISPATCH, status="canceled"), at(13), ""),
        (replace(DISPATCH, status="canceled", updated=at(12)), at(13), "true"),
        (replace(KILL, source="Another Wire"), at(13), "false"),
    ],
)
@pytest.mark.parametrize("comes_with", ["dispatches", "crawl"])
def test_a_use_is_after_a_kill_only_if_dates_prove_it(pickups, kill, published, flag, comes_with):
    feeds = {"dispatches": [DISPATCH], "crawl": [use("a", published)]}
    feeds[comes_with].append(kill)
    assert [row["after_kill"] for row in pickups(*feeds.values(), "--details")] == [flag]


def test_a_use_of_the_corrected_dispatch_is_not_blamed_for_the_killed_one(pickups):
    wrong = replace(DISPATCH, text=f"{DISPATCH.text} {words('libel', 20)}")
    right = replace(DISPATCH, id="d2", text=f"{DISPATCH.text} {words('fix', 30)}", published=at(13))
    texts = {"wrong": wrong.text, "right": right.text, "common": DISPATCH.text}
    rows = pickups([wrong, KILL, right], [use(n, at(14), t) for n, t in texts.items()], "--details")
    assert {r["article_id"] for r in rows if r["after_kill"] == "true"} == {"wrong"}
    assert [row["dispatch_id"] for row in rows] == ["d"] * 3


@pytest.mark.parametrize(
    ("embargoes", "published", "flag"),
    [
        ([at(12)], at(11), "true"),
        (["2026-10-07T12:00Z"], "2026-10-06", "true"),
        ([at(12)], "2025-03-01", ""),
        ([at(1)], "2026-10-05T00:30Z", "true"),
        ([at(12)], "2026-10-05 08:30", ""),
        ([None, at(12)], "2026-10-05T01:30Z", ""),
        ([at(12)], at(12), "false"),
        ([at(12)], "2026-10-05", ""),
        ([at(12)], "2026-10-05T00:00:00Z", ""),
        ([at(12)], None, ""),
        (["until further notice"], at(11), ""),
        ([None], at(7), "false"),
        ([at(12), None], at(11), "true"),
        ([None, at(12), None], at(11), "true"),
        ([at(12), at(10)], at(11), "false"),
    ],
)
@pytest.mark.parametrize("is_rewritten", [False, True])
def test_the_latest_embargo_binds_every_version(pickups, embargoes, published, flag, is_rewritten):
    versions = [
        replace(
            DISPATCH, embargoed=end, published=at(n), text=DISPATCH.text + f" v{n}" * is_rewritten
        )
        for n, end in enumerate(embargoes, 1)
    ]
    [row] = pickups(versions, [use("a", published)], "--details")
    assert row["before_embargo"] == flag


@pytest.mark.parametrize("newer", [{"version": 2}, {"updated": at(9)}], ids=str)
@pytest.mark.parametrize("ends", [(at(20), at(10)), (at(10), at(20))])
def test_the_order_of_versions_in_a_file_does_not_choose_the_embargo(pickups, newer, ends):
    versions = [replace(DISPATCH, embargoed=ends[0]), replace(DISPATCH, embargoed=ends[1], **newer)]
    for dispatches in (versions, versions[::-1]):
        [row] = pickups(dispatches, [use("a", at(15))], "--details")
        assert row["before_embargo"] == str(ends[1] == at(20)).lower()


@pytest.fixture
def send(cli, tmp_path, lasting_store):
    """Scans articles into the reference or the crawl's store, and gives events and notices."""

    def scan(store, *articles):
        (changes := tmp_path / "changes").write_text("")
        flags = {
            "reference": ["--store", tmp_path / "wire.db", "--as-reference"],
            "crawl": [*flags_of(lasting_store), "--reference", tmp_path / "wire.db"],
        }[store]
        feed = write_feed(tmp_path / "feed.jsonl", articles)
        events = cli("scan", feed, *flags, "--changes", changes).events
        return events, list(map(json.loads, changes.read_text().splitlines()))

    return scan


def copies_in(notices):
    assert {(n["change"], n["article"]["id"]) for n in notices} <= {("withdrawn", "d")}
    return [[copy["id"] for copy in notice["copies"]] for notice in notices]


@pytest.mark.parametrize("kill", [KILL, replace(KILL, source=None)], ids=["source", "none"])
@pytest.mark.parametrize("store", ["reference", "crawl"])
def test_a_kill_sent_to_either_store_lists_earlier_uses_and_flags_later_ones(send, store, kill):
    send("reference", DISPATCH)
    [early], notices = send("crawl", use("early", at(9)))
    assert (early["pickups"][0]["after_kill"], notices) == (False, [])
    _, at_the_kill = send(store, kill)
    events, notices = send("crawl", use("late", at(13)), use("found late", at(10)))
    listed = copies_in(at_the_kill * (store == "crawl") + notices)
    assert listed == [["early"], ["late"], ["found late"]]
    flags = [(e["pickups"][0]["withdrawn"], e["pickups"][0]["after_kill"]) for e in events]
    assert flags == [(True, True), (True, False)]
    assert send("crawl", use("early", at(9)), use("late", at(13))) == ([early, events[0]], [])


@pytest.mark.parametrize("source", ["CW", None])
def test_a_kill_that_is_sent_to_both_stores_is_announced_once(send, source):
    kill = replace(KILL, source=source, title="Kill", text="Please do not use this story.")
    send("reference", DISPATCH)
    send("crawl", use("early"))
    send("reference", kill)
    [event], notices = send("crawl", kill)
    assert (event["reason"], copies_in(notices)) == ("withdrawn", [["early"]])


def test_a_kill_in_the_reference_withdraws_the_dispatch_in_the_crawl_too(send):
    other = replace(DISPATCH, source="Post", text=words("another", 100))
    send("reference", DISPATCH, KILL)
    events, notices = send("crawl", other, DISPATCH)
    assert ([event.get("reason") for event in events], notices) == ([None, "withdrawn"], [])


def test_a_kill_of_a_dispatch_without_a_source_spares_an_article_with_its_id(send):
    send("reference", replace(DISPATCH, source=None), replace(KILL, source=None))
    [event], _ = send("crawl", Article(id="d", source="Post", text=words("another", 100)))
    assert event["type"] == "new-story"


def test_a_kill_of_a_later_version_finds_the_uses_of_that_version(send):
    first = replace(DISPATCH, id="first")
    update = replace(DISPATCH, text=f"{DISPATCH.text} {words('more', 40)}")
    send("reference", first, update)
    send("crawl", use("old", text=first.text), use("new", text=update.text))
    send("reference", KILL)
    assert copies_in(send("crawl")[1]) == [["new"]]


def test_an_article_gives_a_notice_for_each_killed_dispatch(send):
    second = replace(DISPATCH, id="e", text=words("second", 150))
    send("reference", DISPATCH, second, KILL, replace(KILL, id="e"))
    _, notices = send("crawl", use("a", text=f"{DISPATCH.text} {second.text}"))
    assert sorted(notice["article"]["id"] for notice in notices) == ["d", "e"]
    assert len({notice["notice_id"] for notice in notices}) == 2


def test_a_kill_without_a_date_counts_from_its_arrival_and_check_writes_nothing(tmp_path):
    settings = Settings(store=tmp_path / "crawl.db", reference=tmp_path / "wire.db")
    with Detector(Settings(store=settings.reference, as_reference=True)) as wire:
        wire.process_batch([DISPATCH, replace(KILL, published=None)])
    with Detector(settings) as crawl:
        article = use("a", datetime.now(UTC).isoformat())
        assert crawl.check(article).pickups[0].after_kill
        assert waiting_notices(crawl._engine.store) == []
        crawl.process(article)
        assert [n.copies[0].id for n in waiting_notices(crawl._engine.store)] == ["a"]


def test_an_idle_worker_announces_a_kill_that_only_the_reference_got(rig, cli, tmp_path):
    fill = "--store", tmp_path / "wire.db", "--as-reference"
    cli("scan", WIRE, *fill)
    rig.start_worker("--reference", fill[1], "--changes-topic", changes := rig.new_topic())
    rig.send_raw(*({"value": line} for line in CRAWL.read_text().splitlines()))
    rig.events(5)
    cli("scan", write_feed(tmp_path / "k.jsonl", [Article(id="cw-102", status="canceled")]), *fill)
    rig.read(changes, bool)
    oysters = json.loads(WIRE.read_text().splitlines()[1])["text"]
    rig.send([Article(id="late", text=oysters, published="2026-10-07")])
    notices = [json.loads(each.value()) for each in rig.read(changes, lambda read: len(read) >= 2)]
    listed = sorted([copy["id"] for copy in notice["copies"]] for notice in notices)
    assert listed == [["late"], ["post-32", "courier-5"]]
