"""Pickups, who had a story first, and withdrawals."""

import csv
import io
import json
import random
from dataclasses import replace

import pytest

from streamdedup import Article, Detector, Settings
from tests.samples import NEWSML_1
from tests.test_verdicts import events_for, every_language
from tests.texts import EN, ROOT, as_record, flags_of, made_up, made_up_words

WIRE, CRAWL = (ROOT / f"examples/wire/{name}.jsonl" for name in ("dispatches", "crawl"))


def words(seed, count):
    return " ".join(made_up_words(seed, count))


def uses(rows):
    return {(row["dispatch_id"], row["article_id"]): float(row["share_used"]) for row in rows}


def test_the_documented_tables_are_real(cli):
    page = (ROOT / "docs/wire-desk.md").read_text(encoding="utf-8")
    for options in ([], ["--by", "outlet"], ["--by", "month"], ["--by", "dispatch"]):
        assert f"\n{cli('pickups', CRAWL, '--dispatches', WIRE, *options).stdout}```" in page


@every_language
def test_a_whole_a_trimmed_and_an_embedded_use_are_found_with_their_share(pickups, t):
    parts = {"whole": t.story, "trimmed": t.story[:3], "passage": t.story[2:5]}
    texts = parts | {"passage": [*t.other, *parts["passage"], *t.third], "none": t.other + t.third}
    crawl = [Article(id=name, text="\n".join(text)) for name, text in texts.items()]
    expected = {
        ("d", name): len("".join(part)) / len("".join(t.story)) for name, part in parts.items()
    }
    assert uses(pickups([Article(id="d", text=t.body)], crawl)) == pytest.approx(expected, abs=0.06)


def test_any_passage_of_fifty_words_is_found_wherever_it_stands(pickups):
    dispatch, starts = made_up_words("long", 3000), range(0, 2951, 59)
    crawl = [
        Article(id=at, text=" ".join([words(at, at), *dispatch[at : at + 50], words(-at, 9)]))
        for at in starts
    ]
    assert len(pickups([Article(id="d", text=" ".join(dispatch))], crawl)) == len(starts)


def test_scattered_phrases_are_no_use_until_there_are_many(pickups):
    def with_phrases(count):
        runs = [dispatch[-28:], *(dispatch[20 * n : 20 * n + 8] for n in range(count))]
        phrases = map(" ".join, runs)
        return Article(id=count, text=" ".join(f"{p} {words(p, 15)}" for p in phrases))

    dispatch = made_up_words("dispatch", 400)
    rows = pickups([Article(id="d", text=" ".join(dispatch))], map(with_phrases, (8, 16)))
    assert uses(rows) == {("d", "16"): 0.39}


def test_versions_count_as_one_stock_passages_as_none_and_order_as_nothing(pickups):
    sign_off = words("sign-off", 60)
    dispatches = [
        Article(
            id=name, text=f"{words(name[0], size)} {sign_off}", published=f"2026-10-05T0{hour}:00Z"
        )
        for hour, (name, size) in enumerate(
            [("a", 150), ("a-update", 190), ("b", 150), ("c", 150), ("d", 150)]
        )
    ]
    crawl = [
        Article(id="update", text=dispatches[1].text),
        Article(id="both", text=f"{words('b', 80)} {words('own', 50)} {words('c', 80)}"),
        Article(id="sign-off", text=f"{words('own', 150)} {sign_off}"),
    ]
    rows = pickups(dispatches, crawl)
    assert set(uses(rows)) == {("a", "update"), ("b", "both"), ("c", "both")}
    for seed in range(3):
        assert (
            pickups(*(random.Random(seed).sample(each, len(each)) for each in (dispatches, crawl)))
            == rows
        )


@pytest.mark.parametrize(
    ("credit", "options", "expected"),
    [
        ("(Coast Wire)", [], "true"),
        ("\nBy COAST-WIRE staff", [], "true"),
        ("with CW", [], "false"),
        ("with CW", ["--agency", "CW, 海岸社"], "true"),
        ("据海岸社报道", ["--agency", "CW, 海岸社"], "true"),
        ("the CWX cw", ["--agency", "CW"], "false"),
    ],
)
def test_credit_is_the_source_or_a_given_name(pickups, credit, options, expected):
    [row] = pickups(
        [Article(text=EN.body, source="Coast Wire")],
        [Article(text=f"{EN.body} {credit}")],
        *options,
    )
    assert row["credited"] == expected


def test_text_stays_text_in_a_spreadsheet_and_a_negative_delay_a_number(pickups):
    dispatch = Article(id="@d", text=EN.body, published="2026-10-05T10:00+02:00")
    [row] = pickups(
        [dispatch],
        [Article(id="-1+2", source='=A1,"x"', text=EN.body, published="2026-10-05T07:30Z")],
    )
    assert [row[name] for name in ("dispatch_id", "article_id", "source", "delay_hours")] == [
        "'@d",
        "'-1+2",
        '\'=A1,"x"',
        "-0.5",
    ]


def test_terminal_escapes_stay_text_and_ordinary_spaces_stay_as_they_are(pickups):
    hostile = "a\x1b]0;x\x07\x9b2J\r\u202eb"
    article = Article(id=hostile, source=hostile, url=hostile, title="Oui\u200c !", text=EN.body)
    shown = r"a\x1b]0;x\x07\x9b2J\r\u202eb"
    [row] = pickups([Article(id=hostile, text=EN.body)], [article], "--details")
    assert {row[name] for name in ("dispatch_id", "article_id", "source", "url")} == {shown}
    assert row["title"] == article.title
    assert pickups([Article(text=EN.body)], [article], "--by", "outlet")[0]["source"] == shown


@pytest.mark.parametrize(
    ("dispatched", "published", "delay"),
    [
        ("2026-10-05", "2026-10-05", ""),
        ("2026-10-05", "2026-10-07", ""),
        ("2026-10-05T09:00Z", "2026-10-05", ""),
        ("2026-10-05T00:00:00Z", "2026-10-05T00:00:00Z", ""),
        ("2026-10-05T00:00:00Z", "2026-10-05T02:00:00Z", "2.0"),
        ("2026-10-05T09:00Z", "2026-10-05T09:00Z", "0.0"),
    ],
)
def test_a_delay_needs_two_times_of_day(pickups, dispatched, published, delay):
    feeds = (
        [Article(text=EN.body, published=dispatched)],
        [Article(text=EN.body, published=published)],
    )
    assert pickups(*feeds)[0]["delay_hours"] == delay
    assert pickups(*feeds, "--by", "outlet")[0]["median_delay_hours"] == delay


def test_a_reference_grows_while_in_use_and_is_not_written_by_the_crawl(cli, lasting_store):
    fill = ("scan", *flags_of(lasting_store), "--as-reference")
    cli(*fill, WIRE)
    settings = Settings(reference=lasting_store.store, reference_namespace=lasting_store.namespace)
    with Detector(settings) as crawler, Detector(replace(lasting_store, as_reference=True)) as wire:
        assert crawler.process(made_up(1, 1)).pickups == ()
        wire.process(made_up(1))
        assert [use.dispatch_id for use in crawler.process(made_up(1, 2)).pickups] == ["1-0"]
    live = cli(
        "scan",
        CRAWL,
        "--reference",
        settings.reference,
        "--reference-namespace",
        settings.reference_namespace,
    )
    rows = csv.DictReader(io.StringIO(cli("pickups", CRAWL, "--dispatches", WIRE).stdout))
    assert {
        (p["dispatch_id"], e["id"]): p["share_used"] for e in live.events for p in e["pickups"]
    } == uses(rows)
    stats = json.loads(cli("stats", *flags_of(lasting_store), "--json").stdout)
    assert (stats["articles"], stats["window_seconds"]) == (3, None)


def test_a_reference_in_a_file_is_left_as_it_is(cli, tmp_path):
    cli("scan", WIRE, "--store", path := tmp_path / "db", "--as-reference")
    before = path.read_bytes()
    cli("scan", CRAWL, "--reference", path)
    assert path.read_bytes() == before


def test_an_ordinary_store_is_no_reference(cli, tmp_path):
    cli("scan", WIRE, "--store", tmp_path / "db")
    assert "--as-reference" in cli("scan", CRAWL, "--reference", tmp_path / "db", status=2).stderr


@pytest.mark.parametrize(
    ("published", "is_earliest"),
    [
        ("2026-10-05T09:00+02:00", True),
        ("2026-10-04", True),
        ("2026-10-05", False),
        ("2026-10-05T09:00Z", False),
        ("1970-01-01T00:00:00Z", False),
        ("0001-01-01", False),
        (None, False),
    ],
)
def test_earliest_goes_by_dates_that_can_be_true(published, is_earliest):
    dates = ["2026-10-05T08:00Z", published, "2026-10-06T08:00Z"]
    events = events_for(*(replace(made_up(1, n), published=date) for n, date in enumerate(dates)))
    assert [e.earliest and e.earliest.id for e in events] == [
        None,
        *["1-1" if is_earliest else None] * 2,
    ]
    assert events[2].original.id == "1-0"


@pytest.mark.parametrize(
    ("kill", "options"),
    [
        ({"uri": "1-0", "pubstatus": "canceled"}, []),
        (as_record(made_up(1)) | {"pubStatus": "Canceled"}, []),
        (
            {"id": "1-0", "text": "Please do not use this story.", "desk": "KILL"},
            ["--field", "status=desk"],
        ),
    ],
    ids=["no body", "same body", "mapped"],
)
def test_a_kill_is_no_news_and_gives_a_notice_with_the_copies(cli, saved, tmp_path, kill, options):
    records = [
        *(as_record(made_up(1, n)) for n in range(3)),
        kill,
        as_record(made_up(1)) | {"title": "Late"},
    ]
    feed, changes = saved("a.jsonl", "\n".join(map(json.dumps, records))), tmp_path / "changes"
    events = cli("scan", feed, *options, "--changes", changes).events
    assert [event.get("reason") for event in events] == [None] * 3 + ["withdrawn"] * 2
    notice = json.loads(changes.read_text())
    assert (notice["type"], notice["change"], notice["story_id"]) == (
        "story-changed",
        "withdrawn",
        events[0]["story_id"],
    )
    assert [copy["id"] for copy in notice["copies"]] == ["1-1", "1-2"]
    unique = cli("scan", feed, *options, "--unique", "--forward", "new,revision").stdout
    assert json.loads(unique) == records[0]


def test_a_kill_that_overtakes_its_dispatch_withdraws_it(cli, saved):
    files = saved("a.xml", NEWSML_1.replace("Usable", "Canceled")), saved("b.xml", NEWSML_1)
    assert cli("scan", *files, "--unique").stdout == ""


def test_the_worker_adds_pickups_and_a_kill_lists_them(rig, cli, tmp_path):
    cli("scan", WIRE, "--store", tmp_path / "wire.db", "--as-reference")
    worker = rig.start_worker(
        "--reference", tmp_path / "wire.db", "--changes-topic", changes := rig.new_topic()
    )
    rig.send_raw(*({"value": line} for line in CRAWL.read_text().splitlines()))
    rig.send([Article(id="cw-102", status="canceled")])
    assert [len(event["pickups"]) for event in rig.events(6)] == [1, 1, 1, 2, 0, 0]
    [notice] = [json.loads(record.value()) for record in rig.read(changes, bool)]
    assert [copy["id"] for copy in notice["copies"]] == ["post-32", "courier-5"]
    assert worker.metric("pickups_total", source="Marsby Courier", credited="false") == 2
