"""Quotations, periods, licensees and the sums of `pickups`."""

import pytest

from streamdedup import Article, Detector, Settings
from streamdedup.similarity.text.boundaries import find_tokens
from streamdedup.similarity.text.quotations import quoted_tokens
from streamdedup.wire import reference
from tests.test_wire_desk import CRAWL, WIRE, words
from tests.texts import EN, write_feed

RELEASED = "dispatch_id,article_id,source,url,published,delay_hours,share_used,credited"
DETAILS = (
    "dispatch_title,title,words_used,quoted_share,credit,credit_words,licensed,after_kill,"
    "before_embargo,names_sought,teaser"
)
DISPATCH = Article(id="d", title="The road", text=EN.body)
STATEMENT, REPORT = words("statement", 70), words("report", 90)
QUOTING = Article(id="d", text=f"{REPORT}. “{STATEMENT},” she said.")


def copy_by(source, published=None, url=None):
    return Article(
        id=f"{source} {published}", source=source, published=published, url=url, text=EN.body
    )


@pytest.mark.parametrize(
    ("text", "quoted"),
    [
        ('a "b c," d "e" f', "b c e"),
        ("a “b” c „d“ e »f« g ”h” i", "b d f h"),
        ("a « b «c» d » e «f» g", "b c d f"),
        ('a "b "c" d" e', "b c d"),
        ('l"a" b', ""),
        ('l\'"a" b', "a"),
        ("a ‘b isn’t c,’ d wasn’t e", "b isn t c"),
        ("the boys' ball and the girls' bat", ""),
        ('a "b \'til c" d', "b til c"),
        ('"a b.\n"c d," e.\nf', "a b c d"),
        ('a "b\nc" d', "b c"),
        ('a 12" record and b', ""),
        ('a "never closed b c', ""),
        ("他说：“好的。”然后「走」了", "好 的 走"),
    ],
)
def test_quotations_are_found_in_any_style(text, quoted):
    tokens = find_tokens(text)
    found = zip(tokens.strings(), quoted_tokens(tokens), strict=True)
    assert " ".join(token for token, is_quoted in found if is_quoted) == quoted


def test_a_shared_statement_is_listed_only_with_details_and_is_in_no_sum(pickups):
    texts = {
        "statement": f'{words("own", 80)}. "{STATEMENT}", the minister said.',
        "statement without marks": STATEMENT,
        "report": f"{words('own', 80)} {REPORT}",
        "report in marks": f"{words('own', 80)}. “{REPORT}”",
        "whole": QUOTING.text,
    }
    crawl = [Article(id=name, source=name.split()[0], text=text) for name, text in texts.items()]
    rows = pickups([QUOTING], crawl, "--details")
    assert {r["article_id"]: (r["words_used"], r["quoted_share"]) for r in rows} == {
        "statement": ("70", "1.0"),
        "statement without marks": ("70", "1.0"),
        "report": ("90", "0.0"),
        "report in marks": ("90", "0.0"),
        "whole": ("162", "0.432"),
    }
    assert [row["source"] for row in pickups([QUOTING], crawl)] == ["report", "report", "whole"]
    for flags in ([], ["--details"]):
        by_outlet = pickups([QUOTING], crawl, "--by", "outlet", *flags)
        assert [row["source"] for row in by_outlet] == ["report", "whole"]
        assert pickups([QUOTING], crawl, "--by", "month", *flags)[0]["uses"] == "3"


def test_a_long_interview_is_a_use_though_it_is_mostly_quotation(pickups):
    text = f"{words('frame', 60)}. “{words('answers', 300)}”"
    assert len(pickups([Article(id="d", text=text)], [Article(id="a", text=text)])) == 1


def test_the_articles_own_marks_count_if_the_store_lacks_those_of_the_dispatch(
    tmp_path, monkeypatch
):
    with Detector(Settings(store=tmp_path / "db", as_reference=True)) as wire:
        wire.process(QUOTING)
    monkeypatch.setattr(reference, "quoted_tokens_of", lambda *_: None)
    with Detector(Settings(reference=tmp_path / "db")) as crawl:
        [pickup] = crawl.process(Article(text=f"{words('own', 40)}: «{STATEMENT}»")).pickups
    assert (pickup.quoted_share, pickup.is_only_quotation) == (1, True)


def test_new_columns_come_only_with_a_new_flag(cli, saved):
    def header(*flags):
        return cli("pickups", CRAWL, "--dispatches", WIRE, *flags).stdout.splitlines()[0]

    assert header() == header("--since", "2026-10", "--own-sources", "a") == RELEASED
    assert header("--details") == f"{RELEASED},{DETAILS}"
    assert header("--licensees", saved("list.txt", "Lenn Radio")) == f"{RELEASED},licensed"


def test_headlines_come_from_a_reference_that_keeps_records(cli, tmp_path):
    for name, flags in (("bare", []), ("full", ["--keep-records"])):
        cli("scan", WIRE, "--store", tmp_path / name, "--as-reference", *flags)
        result = cli("pickups", CRAWL, "--reference", tmp_path / name, "--details")
        assert ("Storm closes the coast road" in result.stdout) == bool(flags)
        assert ("--keep-records" in result.stderr) != bool(flags)


DATES = ["2026-09-30T23:30-04:00", "2026-10-01", "2026-10-31T23:59Z", "2026-12-01T08:00Z", None]


@pytest.mark.parametrize(
    ("flags", "kept"),
    [
        (["--since", "2026-10", "--until", "2026-10"], [1, 2]),
        (["--since", "1 Oct 2026", "--until", "31.10.2026"], [1, 2]),
        (["--until", "2026-10-01"], [0, 1]),
        (["--since", "2026-10-01T02:00Z"], [0, 1, 2, 3]),
        (["--since", "2026-11-01T02:00Z"], [3]),
        (["--since", "36500d"], [0, 1, 2, 3]),
    ],
)
def test_a_period_includes_its_first_and_last_day(pickups, flags, kept):
    rows = pickups([DISPATCH], [copy_by("a", date) for date in DATES], *flags)
    assert [row["published"] for row in rows] == [DATES[at] for at in kept]


@pytest.mark.parametrize(
    ("flags", "cause"),
    [
        (["--since", "04/03/2026"], "could mean two days"),
        (["--until", "soon"], "is no date"),
        (["--since", "2026-11", "--until", "2026-10"], "is before --since"),
    ],
)
def test_a_period_that_cannot_be_meant_is_refused(cli, flags, cause):
    assert cause in cli("pickups", CRAWL, "--dispatches", WIRE, *flags, status=2).stderr


def test_uses_without_a_date_have_a_month_of_their_own_and_are_in_no_period(cli, pickups, tmp_path):
    crawl = [copy_by("a", date) for date in DATES]
    assert [(r["month"], r["uses"]) for r in pickups([DISPATCH], crawl, "--by", "month")] == [
        ("2026-09", "1"),
        ("2026-10", "2"),
        ("2026-12", "1"),
        ("unknown", "1"),
    ]
    paths = write_feed(tmp_path / "c.jsonl", crawl), write_feed(tmp_path / "w.jsonl", [DISPATCH])
    told = cli("pickups", paths[0], "--dispatches", paths[1], "--since", "2026-01").stderr
    assert "left out 1 uses by articles without a usable date" in told
    assert "no credit was sought" in told


OUTLETS = [
    copy_by("Écho, The"),
    copy_by("Post", url="https://sport.post.example/1"),
    copy_by("www.radio.example"),
    copy_by("Other", url="https://notpost.example/1"),
]


@pytest.mark.parametrize(
    "content",
    [
        "# By name, domain\nECHO, the # since 2020\nSource\n\n*.post.example\nhttps://radio.example/\n",
        '"Écho, The",post.example,radio.example',
        "Écho, The\r\n post.example \r\nRadio.example\r\n".encode("utf-16"),
        "Écho, The\npost.example\nradio.example".encode("utf-8-sig"),
        "Écho, The\npost.example\nradio.example".encode("cp1252"),
        "Our clients\n\nName;Web site;Note\nécho, the;;Other\n"
        ";www.post.example;\nRadio;radio.example;\n",
    ],
    ids=["list", "one line", "utf-16", "marked utf-8", "windows-1252", "table"],
)
def test_licensees_are_known_by_name_or_site(pickups, saved, content):
    flags = "--licensees", saved("list.csv", content)
    rows = pickups([DISPATCH], OUTLETS, "--details", *flags)
    assert [row["source"] for row in rows if row["licensed"] != "true"] == ["Other"]
    assert pickups([DISPATCH], OUTLETS, "--by", "month", *flags)[0]["unlicensed"] == "1"


@pytest.mark.parametrize("header", ["outlet,from,until", "Name,Licence start,expiry_date"])
def test_a_licence_holds_only_in_its_period(pickups, saved, header):
    path = saved("list.csv", f"{header}\na,2026-10,31 Oct 2026\na,2026-12-01,\n")
    rows = pickups([DISPATCH], [copy_by("a", date) for date in DATES], "--licensees", path)
    assert [row["licensed"] for row in rows] == ["false", "true", "true", "true", ""]


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        ("\n", "names no licensee"),
        ("outlet,until\na,04/03/2026\n", "list.csv:2: '04/03/2026'"),
        ('["a"]', "an outlet on each line"),
        (b"PK\x03\x04 a workbook", "save it as CSV"),
    ],
)
def test_a_list_of_licensees_that_cannot_be_read_is_refused(cli, saved, content, cause):
    flags = "--dispatches", WIRE, "--licensees", saved("list.csv", content)
    assert cause in cli("pickups", CRAWL, *flags, status=2).stderr


def test_dates_in_an_unknown_column_of_licensees_give_a_warning(cli, saved):
    path = saved("list.csv", "outlet,Ablauf\nLenn Radio,2020-01-31\n")
    result = cli("pickups", CRAWL, "--dispatches", WIRE, "--licensees", path)
    assert "the dates under 'Ablauf' are not read" in result.stderr


def test_own_sources_are_left_out(pickups):
    rows = pickups([DISPATCH], OUTLETS, "--own-sources", "other, post.example,radio.example")
    assert [row["source"] for row in rows] == ["Écho, The"]
