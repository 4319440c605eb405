"""Pickups by meaning, with the real model. The first run downloads it."""

import json
import os
import shutil
import subprocess
import tempfile
import textwrap
from contextlib import closing
from dataclasses import replace
from functools import cache

import msgspec
import pytest
from playwright.sync_api import expect

from benchmarks.feeds import articles_in
from streamdedup import Article, Detector, Settings, SettingsError
from streamdedup.store import names, open_store
from streamdedup.store.base import Changes
from streamdedup.wire.meaning import encoder
from streamdedup.wire.meaning.document import sentences_in
from tests import frozen
from tests.rig.servers import STREAMDEDUP
from tests.test_api import api_server, client_of
from tests.test_wire_desk import CRAWL, WIRE
from tests.texts import ROOT, as_record, flags_of, write_feed

pytestmark = pytest.mark.extended
# conftest.py gives each run an empty cache folder, in which the model would be downloaded anew.
os.environ.setdefault("HF_HOME", str(ROOT / ".tools/models"))

DERIVED = ROOT / "examples/wire/derived.jsonl"
ROAD, OYSTERS = articles_in(WIRE)
GERMAN, CHINESE, REWRITE, INDEPENDENT = articles_in(DERIVED)
GERMAN_EDITION = replace(GERMAN, id="cw-101-de", source="Coast Wire", url=None)
FRENCH = Article(
    id="phare-1",
    source="Le Phare",
    lang="en",  # Feeds often give all of their items the same tag.
    text="Des plongeurs ont constaté que les vagues avaient creusé le sol sous les deux voies. Les"
    " ingénieurs prévoient de combler la brèche avec de la pierre de carrière avant de poser un"
    " revêtement provisoire, et ne peuvent travailler qu'à marée basse. Les bus sont déviés par la"
    " lande, ce qui allonge le trajet d'une demi-heure. Les écoles de Marsby commenceront plus tard"
    " jusqu'à la réouverture de la route, et la compagnie de ferries a ajouté deux traversées par"
    " jour. Le mur a été construit il y a quatre-vingt-dix ans et inspecté au printemps.",
)
THAI = Article(
    id="siam-1",
    text="ถนนเลียบชายฝั่งระหว่างพอร์ตเอเวอร์ลีกับมาร์สบีจะปิดอย่างน้อยหนึ่งสัปดาห์ "
    "หลังพายุเมื่อวันอาทิตย์ซัดกำแพงกันคลื่นพังไปสี่สิบเมตร สำนักงานทางหลวงกล่าวเมื่อวันจันทร์ "
    "นักดำน้ำพบว่าคลื่นได้กัดเซาะพื้นดินใต้ช่องจราจรทั้งสองจนเป็นโพรง "
    "วิศวกรวางแผนจะถมช่องว่างด้วยหินก่อนปูผิวถนนชั่วคราว และทำงานได้เฉพาะช่วงน้ำลงเท่านั้น "
    "รถโดยสารต้องอ้อมไปทางทุ่ง ซึ่งทำให้การเดินทางนานขึ้นครึ่งชั่วโมง "
    "โรงเรียนในมาร์สบีจะเริ่มเรียนช้าลงจนกว่าถนนจะเปิดอีกครั้ง "
    "และบริษัทเรือข้ามฟากได้เพิ่มเที่ยวเรืออีกวันละสองเที่ยว "
    "กำแพงนี้สร้างขึ้นเมื่อเก้าสิบปีก่อนและตรวจสอบครั้งล่าสุดในฤดูใบไม้ผลิ "
    "รายงานในขณะนั้นพบรอยร้าว แต่เห็นว่าการซ่อมแซมรอได้จนถึงงบประมาณครั้งหน้า",
)
_load_once = cache(encoder._load)


@pytest.fixture(autouse=True)
def _load_each_model_once(monkeypatch):
    monkeypatch.setattr(encoder, "_load", _load_once)


@pytest.fixture
def reference(cli, tmp_path):
    cli("scan", WIRE, "--store", path := tmp_path / "wire.db", "--as-reference", "--semantic")
    return path


def found_in(rows):
    return [(row["dispatch_id"], row["article_id"], row["match"]) for row in rows]


def matches_of(event):
    return [(pickup.dispatch_id, pickup.match) for pickup in event.pickups]


@pytest.mark.parametrize("kind", ["sqlite", "redis"])
@pytest.mark.parametrize("version", [3, 4])
def test_a_released_reference_finds_translations_and_rewrites(
    version, kind, tmp_path, redis_server
):
    empty = tmp_path / "old.db" if kind == "sqlite" else redis_server
    old = frozen.restored(frozen.load(f"format-{version}-reference"), empty)
    settings = Settings(reference=old.store, reference_namespace=old.namespace, semantic=True)
    with Detector(settings) as detector:
        events = detector.process_batch([GERMAN, REWRITE, INDEPENDENT, replace(ROAD, source="A")])
    matches = [
        [match for _, match in matches_of(event)] if event.pickups else [] for event in events
    ]
    assert matches == [["translation"], ["rewrite"], [], ["text"]]


def test_the_documented_table_is_real(cli):
    page = (ROOT / "docs/wire-desk.md").read_text(encoding="utf-8")
    assert f"\n{cli('pickups', DERIVED, '--dispatches', WIRE, '--semantic').stdout}```" in page


def test_derived_texts_are_found_and_another_report_of_the_event_is_not(pickups):
    crawl = [GERMAN, CHINESE, FRENCH, THAI, REWRITE, INDEPENDENT]
    assert pickups([ROAD, OYSTERS], crawl) == []
    rows = pickups([ROAD, OYSTERS], crawl, "--semantic")
    assert {row["article_id"]: (row["dispatch_id"], row["match"]) for row in rows} == {
        **{each.id: ("cw-101", "translation") for each in crawl[:4]},
        REWRITE.id: ("cw-102", "rewrite"),
    }
    shares = {row["article_id"]: round(7 * float(row["share_used"])) for row in rows}
    assert [shares[each.id] for each in (GERMAN, CHINESE, FRENCH)] == [7, 4, 5]


def test_uses_by_text_stay_as_they_are(pickups):
    feeds = articles_in(WIRE), articles_in(CRAWL)
    before = pickups(*feeds, "--details")
    assert len(before) == 5
    assert pickups(*feeds, "--details", "--semantic") == [r | {"match": "text"} for r in before]


def test_a_rewrite_that_keeps_a_passage_is_a_single_use(pickups):
    passage = (
        "Inspectors will go on taking samples at five places along the shore until the end of the"
        " year. Any farm whose oysters fail a test must close for a month and pay for the next test"
        " itself. The agency will publish all results on its website within two working days."
    )
    wire, crawl = ([replace(each, text=f"{each.text}\n{passage}")] for each in (OYSTERS, REWRITE))
    [by_text], [row] = (pickups(wire, crawl, *flags) for flags in ((), ["--semantic"]))
    assert float(by_text["share_used"]) < 0.5
    assert (row["match"], row["share_used"]) == ("rewrite", "1.0")


def test_the_same_form_with_other_figures_is_no_translation(pickups):
    english = (
        "The main share index closed at {} points after a quiet day of trading. Banks were in"
        " demand, and the largest of them gained {} cents. The price of a barrel of oil fell to {}"
        " dollars in the afternoon. In all, {} million shares changed hands on the exchange."
    )
    german = (
        "Der Leitindex schloss nach einem ruhigen Handelstag bei {} Punkten. Banken waren gefragt,"
        " und die größte von ihnen gewann {} Cent. Der Preis für ein Fass Öl fiel am Nachmittag auf"
        " {} Dollar. Insgesamt wechselten an der Börse {} Millionen Aktien den Besitzer."
    )
    days = {"monday": (4312, 27, 81, 164), "tuesday": (4287, 35, 79, 191)}
    crawl = [Article(id=day, text=german.format(*figures)) for day, figures in days.items()]
    rows = pickups([Article(id="d", text=english.format(*days["monday"]))], crawl, "--semantic")
    assert found_in(rows) == [("d", "monday", "translation")]


def test_a_dispatch_in_several_languages_is_the_same_dispatch(pickups):
    wire, crawl = [GERMAN_EDITION, OYSTERS, ROAD], [GERMAN, FRENCH, GERMAN_EDITION, ROAD]
    assert found_in(pickups(wire, crawl, "--semantic")) == [
        ("cw-101", GERMAN.id, "text"),
        ("cw-101", FRENCH.id, "translation"),
    ]


def test_an_edition_in_a_distant_language_is_the_same_dispatch_too(pickups):
    edition = replace(THAI, id="cw-101-th", source="Coast Wire", published=GERMAN.published)
    assert found_in(pickups([ROAD, edition], [THAI], "--semantic")) == [("cw-101", THAI.id, "text")]


@pytest.mark.parametrize("restricted", [0, 1])
def test_a_translation_is_not_blamed_for_what_another_edition_allows(pickups, restricted):
    wire = [ROAD, replace(GERMAN_EDITION, published=ROAD.published)]
    kill = replace(wire[restricted], text=None, status="canceled", published="2026-10-05T07:00:00Z")
    wire[restricted] = replace(wire[restricted], embargoed="2026-10-06T00:00:00Z")
    crawl = [CHINESE, replace(FRENCH, published=CHINESE.published)]
    for dispatches in (wire, [*wire, kill]):
        rows = pickups(dispatches, crawl, "--semantic", "--details")
        assert [(r["after_kill"], r["before_embargo"]) for r in rows] == [("false", "false")] * 2


def test_an_article_from_long_before_the_dispatch_is_not_made_from_it(pickups):
    dates = {"old": "2026-03-01", "a day early": "2026-10-04", "late": "2026-12-01"}
    crawl = [replace(GERMAN, id=name, url=None, published=date) for name, date in dates.items()]
    rows = pickups([ROAD], crawl, "--semantic")
    assert [row["article_id"] for row in rows] == ["a day early", "late"]


@pytest.mark.parametrize("kind", [names.SENTENCES, names.GISTS, names.GIST_COUNTS])
@pytest.mark.parametrize("damage", ["garbage", "shortened"])
def test_damage_is_passed_over_and_mended_by_sending_again(cli, reference, kind, damage):
    def damaged(data):
        record = msgspec.msgpack.decode(data)
        if damage == "garbage" or kind == names.GIST_COUNTS:
            return b"\xc1"
        return msgspec.msgpack.encode([record[0], record[1][:-1], *record[2:]])

    with closing(open_store(Settings(store=reference), None)) as store:
        own = [name for some in store.all_names() for name in some if names.kind_of(name) == kind]
        changed = {name: damaged(data) for name, data in store.records(own).items()}
        store.update(lambda times: (Changes(times.next_tick, records=changed), None))
    crawl = ("pickups", DERIVED, "--reference", reference, "--semantic")
    assert "0 pickups" in cli(*crawl).stderr
    cli("scan", WIRE, "--store", reference, "--as-reference")
    assert "3 pickups" in cli(*crawl).stderr


def test_live_pickups_change_no_verdict(cli, reference):
    feeds = (CRAWL, DERIVED)
    events = cli("scan", *feeds, "--reference", reference, "--semantic").events
    matches = {e["id"]: [p["match"] for p in e.pop("pickups", ())] for e in events}
    assert events == cli("scan", *feeds).events
    assert [matches[name] for name in ("post-31", GERMAN.id, REWRITE.id, INDEPENDENT.id)] == [
        ["text"], ["translation"], ["rewrite"], []
    ]  # fmt: skip


def test_a_reference_grows_is_copied_and_forgets_while_in_use(cli, lasting_store, tmp_path):
    filling, copied = replace(lasting_store, as_reference=True), tmp_path / "copy.db"
    with Detector(replace(filling, semantic=True)) as wire:
        wire.process(OYSTERS)
    place = {"reference": filling.store, "reference_namespace": filling.namespace}
    with Detector(Settings(**place, semantic=True)) as crawler, Detector(filling) as wire:
        assert matches_of(crawler.check(GERMAN)) == []
        wire.process_batch([ROAD, ROAD, GERMAN_EDITION])  # This writer was not told to encode.
        assert matches_of(crawler.check(FRENCH)) == [("cw-101", "translation")]
        assert crawler.check(GERMAN).pickups[0].used_version.id == "cw-101-de"
        cli("copy", "--from", filling.store, "--to", copied, "--namespace", filling.namespace)
        cli("forget", "cw-101", *flags_of(filling))
        assert matches_of(crawler.check(FRENCH)) == [("cw-101-de", "translation")]
    with closing(open_store(filling, None)) as store:
        kept = b"".join(b"".join(store.records(some).values()) for some in store.all_names())
    assert b"Taucher stellten" in kept
    assert b"Divers found" not in kept
    with Detector(Settings(**place | {"reference": copied}, semantic=True)) as crawler:
        assert matches_of(crawler.check(FRENCH)) == [("cw-101", "translation")]


def test_a_reference_gets_its_sentences_when_the_dispatches_are_sent_again(cli, tmp_path):
    fill = ("scan", WIRE, "--store", path := tmp_path / "wire.db", "--as-reference")
    cli(*fill)
    assert "sent to it again" in cli(*fill, "--semantic").stderr
    assert "3 pickups" in cli("pickups", DERIVED, "--reference", path, "--semantic").stderr


def test_a_translation_of_a_killed_dispatch_is_flagged(pickups):
    kill = replace(ROAD, text=None, status="canceled", published="2026-10-05T07:00:00Z")
    [row] = pickups([ROAD, kill], [GERMAN], "--semantic", "--details")
    assert (row["match"], row["after_kill"], row["credit"]) == ("translation", "true", "none")


def test_only_openings_are_encoded_of_articles_that_are_no_use(reference):
    unrelated = [
        Article(id=n, text=" ".join(f"The choir sang hymn {n}{i} on the hill." for i in range(30)))
        for n in range(10)
    ]
    counts = []
    with Detector(Settings(reference=reference, semantic=True)) as detector:
        detector._engine.sentence_models.on_progress = counts.append
        detector.process_batch([*unrelated, replace(ROAD, id="reprint")])
    assert sum(counts) == 3 * len(unrelated)


def test_a_reference_takes_its_model_from_any_folder_and_refuses_another(cli, reference, tmp_path):
    from sentence_transformers import SentenceTransformer

    crawl = ("pickups", DERIVED, "--reference", reference, "--semantic", "--sentence-model")
    assert encoder.DEFAULT_MODEL in cli("stats", "--store", reference).stdout
    model = SentenceTransformer(encoder.DEFAULT_MODEL, local_files_only=True)
    model.save(str(same := tmp_path / "same"), create_model_card=False)
    assert "3 pickups" in cli(*crawl, same).stderr
    model[0].auto_model.encoder.layer[-1].output.LayerNorm.weight.data[::2] *= -1
    model.save(str(changed := tmp_path / "changed"), create_model_card=False)
    fill = ("scan", WIRE, "--store", reference, "--as-reference", "--semantic", "--sentence-model")
    for command in (crawl, fill):
        for other in (changed, "sentence-transformers/LaBSE"):
            [line] = cli(*command, other, status=2).stderr.splitlines()
            assert f"model {encoder.DEFAULT_MODEL}, not {other}" in line


@pytest.mark.parametrize("name", ["", "missing/folder/model"])
def test_a_missing_model_gives_a_single_line(cli, tmp_path, name):
    flags = ("--dispatches", WIRE, "--semantic", "--sentence-model", tmp_path / name)
    [line] = cli("pickups", DERIVED, *flags, status=2).stderr.splitlines()
    assert f"cannot load the sentence model {tmp_path / name}" in line


@pytest.mark.parametrize(
    "text", ["\ud83d" + GERMAN.text, "a" * 60_000, "1. " * 20_000, "好" * 5000, "\0 ä " * 900, ""]
)
def test_odd_texts_are_judged_like_any_other(cli, reference, saved, text):
    feed = saved("odd.jsonl", json.dumps({"id": "odd", "title": "Odd", "text": text}))
    assert len(cli("scan", feed, "--reference", reference, "--semantic").events) == 1
    assert len(cli("scan", feed, "--store", reference, "--as-reference").events) == 1


def test_sentences_are_the_same_however_the_lines_are_broken():
    sentences = sentences_in(ROAD.text, "en")
    assert len(sentences) == 7
    assert sentences_in(textwrap.fill(ROAD.text, 70), "en") == sentences
    assert sentences_in(f"Share\n{ROAD.text}\nRead more", "en") == sentences
    assert len(sentences_in(CHINESE.text, "zh")) == 4


def test_the_dossier_shows_the_sentences_side_by_side(cli, page, tmp_path):
    hostile = replace(GERMAN, text=GERMAN.text.replace("Taucher", "Taucher &lt;&lt;i&gt;"))
    crawl = write_feed(tmp_path / "crawl.jsonl", [hostile, *articles_in(CRAWL)])
    cli(
        "pickups", crawl, "--dispatches", WIRE, "--semantic", "--report", out := tmp_path / "u.html"
    )
    page.goto(out.as_uri())
    expect(page.locator(".use")).to_have_count(6)
    page.select_option("#kind", "translations and rewrites")
    page.click("summary >> text=translation")
    expect(page.locator(".use")).to_contain_text("was translated from the dispatch, and has 100%")
    cells = page.locator(".sentences tbody tr").nth(1).locator("td")
    expect(cells).to_contain_text(["Divers found that waves", "stellten fest, dass die Wellen"])
    expect(page.locator(".sentences i")).to_have_count(0)


def test_the_server_finds_them_and_the_desk_shows_the_sentences(page, reference, tmp_path):
    flags = ("--store", tmp_path / "seen.db", "--keep-records", "--reference", reference)
    with api_server(*flags, "--semantic") as server, client_of(server) as api:
        records = list(map(as_record, (GERMAN, REWRITE, INDEPENDENT)))
        assert api.post("/articles", json=records).json()[1]["pickups"][0]["match"] == "rewrite"
        assert api.post("/similar", json={"articles": records}).status_code == 200
        assert len(api.get("/stories", params={"search": "pickup:rewrite"}).json()) == 1
        page.goto(f"http://{server.address}/")
        page.click("#show-overview")
        page.click("#pickup-links >> text=in translation")
        expect(page.locator("#found")).to_have_text("1 story")
        expect(page.locator(".pickup")).to_contain_text("translated from the dispatch cw-101")
        cells = page.locator(".sentences tbody tr").nth(1).locator("td")
        expect(cells).to_contain_text(["Divers found that waves", "Taucher stellten fest"])
        page.goto("about:blank")


def test_a_worker_publishes_pickups_by_meaning(rig, reference):
    rig.send([GERMAN, INDEPENDENT])
    rig.start_worker("--reference", reference, "--semantic")
    events = rig.events(2)
    assert [[each["match"] for each in e.get("pickups", ())] for e in events] == [
        ["translation"],
        [],
    ]


def test_a_download_that_was_cut_off_is_finished(tmp_path):
    _load_once(encoder.DEFAULT_MODEL)
    shutil.copytree(os.environ["HF_HOME"], home := tmp_path / "hub", symlinks=True)
    [file] = home.glob("hub/*multilingual-MiniLM*/snapshots/*/tokenizer.json")
    file.resolve().unlink()
    file.unlink()
    command = [*STREAMDEDUP, "pickups", DERIVED, "--dispatches", WIRE, "--semantic"]
    env = os.environ | {"HF_HOME": str(home)}
    done = subprocess.run(command, env=env, capture_output=True, text=True)
    shutil.rmtree(home)
    assert (done.returncode, "translation" in done.stdout) == (0, True), done.stderr


def test_without_a_temporary_folder_the_cause_is_named(monkeypatch):
    monkeypatch.setattr(tempfile, "tempdir", None)
    monkeypatch.setattr(tempfile, "_candidate_tempdir_list", lambda: ["/proc"])
    with pytest.raises(SettingsError, match="set TMPDIR"):
        _load_once.__wrapped__(encoder.DEFAULT_MODEL)
