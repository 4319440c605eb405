"""`stories`, `sources` and search. A plain pass over the store is the oracle."""

import json
import os
import random
import re
import sqlite3
import subprocess
import sys
from collections import Counter
from contextlib import closing
from dataclasses import replace
from datetime import timedelta
from pathlib import Path

import pytest

from streamdedup import Article
from streamdedup.core import corrections
from streamdedup.core.index import change_log
from streamdedup.core.index.logbook import logged_corrections
from streamdedup.core.index.records import Records
from streamdedup.desk.catalogue import filling, rows, selection
from streamdedup.desk.catalogue.file import open_catalogue
from streamdedup.desk.catalogue.reader import Reader
from streamdedup.desk.catalogue.selection import Filters
from streamdedup.desk.catalogue.terms import Search, term_of_word
from streamdedup.desk.lists import list_of
from streamdedup.model.errors import NotFoundError, SettingsError
from streamdedup.store.names import ARTICLES
from tests import frozen
from tests.reports import all_states, corrected, page, teaser
from tests.rig.programs import TOOLS
from tests.rig.servers import STREAMDEDUP
from tests.texts import EXAMPLE_FEED, flags_of, made_up, made_up_words, write_feed
from tests.timeline import Timeline, stored


class Catalogued(Timeline):
    def __init__(self, settings, path):
        super().__init__(replace(settings, keep_records=True))
        self.path, self.reader = path, Reader(self.store, path, "test")

    def catch_up(self):
        steps = []
        with closing(open_catalogue(self.path, "test")) as database:
            filling.Filler(self.store, database).catch_up(steps.append)
        return sum(steps)

    def states(self, **filters):
        self.catch_up()
        return [
            s.to_dict()
            for some in self.reader.states("story", Filters(**filters), 0, None)
            for s in some
        ]

    def leads(self, **filters):
        return sorted(state["lead"]["id"] for state in self.states(**filters))

    def sources(self, since=None):
        self.catch_up()
        with self.reader.selecting(Records(self.store), Filters(since)) as selected:
            return {s.source: (s.articles, s.reprints, s.reprinted) for s in selected.sources()}


@pytest.fixture
def catalogued(lasting_store, tmp_path):
    return Catalogued(lasting_store, tmp_path / "catalogue")


def plain_sources(store):
    records, counts = Records(store), Counter()
    members = [a for a in records.load(stored(store, ARTICLES)) if a.is_member]
    for article in members:
        story, own = records.story_of(article), article.name
        first = story.earliest or records.original_of(article).name
        sources = {m.name.source for m in members if records.story_of(m) is story}
        if not article.receipt.is_later_version:
            counts[own.source, 0] += 1
            counts[own.source, 1] += own.source != first.source
            is_first = (own.source, own.id) == (first.source, first.id)
            counts[own.source, 2] += is_first and len(sources) > 1
    return {source: tuple(counts[source, n] for n in range(3)) for source, _ in counts}


@pytest.mark.parametrize("seed", range(3))
def test_it_follows_articles_and_corrections_in_any_order(catalogued, seed, monkeypatch):
    monkeypatch.setattr(change_log, "_NAMES_PER_PAGE", 8)
    monkeypatch.setattr(filling, "_ROWS_PER_STEP", 4)
    chance, store, events = random.Random(seed), catalogued.store, []

    def send():
        day = f"2026-01-0{chance.randint(1, 9)}"
        full = page(chance.choice("abcde"), chance.randrange(5), 120, published=day)
        kill = Article(id=full.id, source=full.source, status="canceled")
        forms = [*[full] * 12, teaser(full), teaser(full), corrected(full), corrected(full), kill]
        events.append(catalogued.event(chance.choice(forms)))

    def any_name():
        return chance.choice(events).event_id

    actions = [
        *[send] * 6,
        lambda: corrections.split(store, any_name()),
        lambda: corrections.merge(store, [any_name(), any_name()]),
        lambda: corrections.forget(store, [any_name()]),
        *[
            lambda: corrections.undo(
                store, chance.choice([b"", *logged_corrections(Records(store))][-3:])
            )
        ]
        * 2,
    ]
    send()
    for _ in range(120):
        try:
            chance.choice(actions)()
        except (NotFoundError, SettingsError):
            continue
        if chance.random() < 0.3:
            listed = catalogued.states()
            assert {state["story_id"]: state for state in listed} == all_states(store)
            spread = [(state["sources"], state["articles"]) for state in listed]
            assert spread == sorted(spread, reverse=True)
            assert catalogued.sources() == plain_sources(store)


def test_only_what_has_changed_is_read_and_expired_stories_go(catalogued):
    catalogued.events(*map(made_up, range(300)))
    assert (catalogued.catch_up(), catalogued.catch_up()) == (300, 0)
    catalogued.event(made_up(7, 1), day=5)
    assert catalogued.catch_up() == 2
    assert catalogued.leads(since=timedelta(days=1)) == ["7-0"]
    catalogued.event(made_up("late"), day=9)
    assert catalogued.leads() == ["7-0", "late-0"]
    assert catalogued.leads(search="7-0") == ["7-0"]  # A lead outlives its own window.
    assert catalogued.sources() == {"site0": (1, 0, 0), "site1": (1, 1, 0)}
    with closing(sqlite3.connect(catalogued.path)) as database:
        assert database.execute('SELECT count(*) FROM "test:terms"').fetchone() == (3,)


def test_sources_are_counted_from_the_very_minute(catalogued):
    for minute in range(40):
        catalogued.event(made_up(minute), day=minute / 1440)
    for minutes in (0.5, 7.5, 22.5, 39.5):
        assert catalogued.sources(timedelta(minutes=minutes)) == {"site0": (minutes + 0.5, 0, 0)}


def test_what_a_wrong_clock_has_expired_comes_back(catalogued):
    catalogued.event(made_up(1))
    catalogued.day = 100
    assert catalogued.leads() == []
    catalogued.day = 0
    assert catalogued.leads() == ["1-0"]


def test_the_catalogue_of_another_store_is_made_anew(lasting_store, catalogued):
    catalogued.event(made_up(1))
    assert catalogued.leads() == ["1-0"]
    other = Catalogued(
        replace(lasting_store, namespace=f"{lasting_store.namespace}2"), catalogued.path
    )
    other.day = 1
    other.events(made_up(2), made_up(3))
    assert (other.leads(), other.sources()) == (["2-0", "3-0"], {"site0": (2, 0, 0)})


def test_the_catalogue_of_an_empty_store_shows_an_older_store_put_in_its_place(tmp_path):
    older = frozen.restored(frozen.load("format-3-scripts"), tmp_path / "older.db")
    path, own_path = tmp_path / "catalogue", tmp_path / "own-catalogue"

    def stories(settings, path):
        with (
            frozen.engine_on(settings) as engine,
            closing(open_catalogue(path, older.namespace)) as database,
        ):
            filling.Filler(engine.store, database).catch_up(lambda _: None)
            return list(
                Reader(engine.store, path, older.namespace).states("story", Filters(), 0, None)
            )

    assert stories(replace(older, store=tmp_path / "empty.db"), path) == []
    assert stories(older, path) == stories(older, own_path) != []


HEADLINES = {
    "fr": (
        "L’œuvre de l’été coûte 8 000 euros",
        ["ETE oeuvre", "8000", "coût 8 000"],
        ["hiver oeuvre"],
    ),
    "en": ("Quillon wins 3 of 120 races", ["quill WIN", '"quillon"', "3 120"], ['"quill"', "qu"]),
    "de": ("Bundesverfassungsgericht tagt", ["bundesverfassungsg"], ["bundesverfassungss"]),
    "he": ("גשם בירושלים והצפון", ["ירושל", "צפון", "הצפון"], ["דרום"]),
    "zh": ("学习新闻写作的方法", ["學習", "新闻写作", "法", "方法 新闻"], ["新写"]),
    "ja": ("夜行列車が十二月に復活します", ["列車", "復活します"], ["車列"]),
    "ko": ("서울 지하철이 다시 달린다", ["지하철", "서울지하철"], ["철지"]),
    "th": ("รถไฟกลางคืนกลับมาแล้ว", ["รถไฟ", "กลางคืน"], ["ไฟรถ"]),
    "ar": ("وبالمكتبة عامة للطلاب", ["مَكتبة", "المكتب", "الطلاب", "العامة"], ["مدرسة", '"طلاب"']),
    "hi": ("रात की ट्रेन लौटी", ["ट्रेन"], ["दिन"]),
    "ru": ("Ночной поезд вернулся", ["ПОЕЗД"], ["самолёт"]),
}


@pytest.mark.parametrize("few_hits", [0, 100], ids=["story by story", "hit by hit"])
def test_search_finds_words_in_any_script_and_any_name(catalogued, monkeypatch, few_hits):
    monkeypatch.setattr(selection, "_FEW_HITS", few_hits)
    feed = [replace(made_up(lang), id=lang, title=own[0]) for lang, own in HEADLINES.items()]
    html = f"<p class='hidden'>{made_up('page').text}</p><p>Visible ending.</p>"
    feed.append(Article(id="n-12", source="A B", url="https://a.example/x/ferry-back", html=html))
    feed.append(replace(made_up("other"), title="Room n has 12 beds", url="https://a.example/x/"))
    *_, event, _ = catalogued.events(*feed)
    for lang, (_, found, not_found) in HEADLINES.items():
        for words in [*found, *not_found, made_up_words(lang)[90]]:
            assert catalogued.leads(search=words) == [lang] * (words not in not_found), words
    for name in ("n-12", "http://www.a.example/x/ferry-back?utm_source=x", event.event_id, "ferry"):
        assert catalogued.leads(search=name) == ["n-12"]
    assert catalogued.leads(search="coûte 8") == ["fr"]
    assert catalogued.leads(search="visible", source="a b") == ["n-12"]
    for nothing in ("class", '" OR * {x} (', "?", "\udcff", "https://a.example/ferry"):
        assert catalogued.leads(search=nothing) == []
    assert catalogued.leads(search="visible", source="site0") == []
    assert catalogued.leads(source="site0", most_hits=2) == ["other-0", "ru"]


@pytest.mark.parametrize("order", ["size", "newest"])
def test_the_desk_lists_the_best_hits_first_though_they_are_not_the_latest(catalogued, order):
    def article(name, title, text=""):
        return replace(made_up(name), id=name, title=title, text=f"{text} {made_up(name).text}")

    feed = [
        article("the headline", "Port &amp; dam"),
        article("in a headline", "New dam for the port"),
        article("begun in a headline", "Damage in Portugal"),
        article("in the text", "Other news", "The dam and the port."),
        article("begun in the text", "More news", "Damp porters."),
    ]
    catalogued.events(*feed)
    catalogued.catch_up()
    rows = list_of(catalogued.reader, Filters(search="port & dam"), order, 0, False)["rows"]
    best, *others = (each.id for each in feed)
    expected = [best, *(others if order == "size" else others[::-1])]
    assert [row["article"]["id"] for row in rows] == expected
    assert rows[0]["article"]["found"] == [("found", 0, 4), ("found", 7, 10)]
    few = list_of(catalogued.reader, Filters(search="port & dam", most_hits=1), order, 0, False)
    assert few["rows"][0]["article"]["id"] == best


@pytest.mark.parametrize("lang", HEADLINES)
def test_what_finds_an_article_is_marked_in_it(lang):
    headline, found, not_found = HEADLINES[lang]
    assert all(Search(words).marked(headline)[1] for words in found)
    assert not Search(not_found[-1].split()[0]).marked(headline)[1]


@pytest.mark.extended
@pytest.mark.skipif(sys.platform != "linux", reason="the library is swapped by LD_PRELOAD")
def test_all_works_on_the_oldest_sqlite(tmp_path):
    # Python's own library comes second, only for the functions that the old one lacks.
    own = re.findall(r"/\S*libsqlite3\S*", Path("/proc/self/maps").read_text())[0]
    env = os.environ | {"LD_PRELOAD": f"{TOOLS / 'sqlite3-3.34/lib/libsqlite3.so.0'} {own}"}

    def run(*command):
        return subprocess.run(command, env=env, check=True, stdout=subprocess.PIPE).stdout

    assert run(sys.executable, "-c", "import sqlite3; print(sqlite3.sqlite_version)") == b"3.34.0\n"
    store = ("--store", tmp_path / "seen.db")
    run(*STREAMDEDUP, "scan", EXAMPLE_FEED, *store, "--keep-records")
    for command, lines in (
        (["stories", "--search", "mount"], 1),
        (["threads"], 6),
        (["sources"], 9),
    ):
        assert len(run(*STREAMDEDUP, *command, *store).splitlines()) == lines


def test_it_holds_no_text_and_a_forgotten_article_is_not_found(catalogued):
    catalogued.events(replace(made_up(1), title="Confidential"), made_up(1, 1))
    assert catalogued.leads(search="confidential") == ["1-0"]
    assert b"onfidential" not in catalogued.path.read_bytes()
    catalogued.forget("1-0")
    assert (catalogued.leads(search="confidential"), catalogued.leads()) == ([], ["1-1"])


def bytes_of(catalogue):
    return b"".join(file.read_bytes() for file in catalogue.parent.glob(f"{catalogue.name}*"))


# This word's term sorts late, so a merge that stops early leaves it behind.
SECRET = "pachycephalosaurus"
# The index drops the beginning that a term shares with the one before it.
TRACE = term_of_word(SECRET)[-16:].encode()


@pytest.mark.parametrize(("others", "arrivals"), [(10, 0), (120, 6)])
def test_an_erased_articles_terms_leave_the_file(catalogued, monkeypatch, others, arrivals):
    monkeypatch.setattr(rows, "_PAGES_PER_PURGE_STEP", 1)
    catalogued.events(replace(made_up(0), title=SECRET), *map(made_up, range(1, others)))
    with closing(open_catalogue(catalogued.path, "test")) as database:
        filler = filling.Filler(catalogued.store, database)
        filler.catch_up(lambda _: None)
        assert TRACE in bytes_of(catalogued.path)
        database.run("INSERT INTO {words} ({words}) VALUES ('optimize')")  # as after an erasure
        catalogued.forget("0-0")
        filler.work_a_little(lambda: False)
        for story in range(others, others + arrivals):  # These come while the purge is under way.
            catalogued.events(made_up(story))
            assert filler.work_a_little(lambda: False) == 0
        filler.catch_up(lambda _: None)
        assert TRACE not in bytes_of(catalogued.path)
    assert catalogued.leads(search=made_up(7).text[:200].rpartition(" ")[0]) == ["7-0"]


def test_an_expired_articles_terms_leave_the_file(catalogued):
    catalogued.event(replace(made_up(0), title=SECRET))
    catalogued.event(made_up(1), day=5)
    assert (catalogued.leads(), TRACE in bytes_of(catalogued.path)) == (["0-0", "1-0"], True)
    catalogued.day = 9
    assert (catalogued.leads(), TRACE in bytes_of(catalogued.path)) == (["1-0"], False)


def test_forget_purges_a_catalogue_and_makes_none(cli, tmp_path):
    feed = write_feed(tmp_path / "feed.jsonl", [replace(made_up(0), title=SECRET), made_up(1)])
    store, catalogue = ("--store", tmp_path / "seen.db"), tmp_path / "seen.db.catalogue"
    for namespace in ("a", "b"):
        cli("scan", feed, *store, "--keep-records", "--namespace", namespace)
    cli("forget", "1-0", *store, "--namespace", "a")
    assert not catalogue.exists()
    cli("stories", *store, "--namespace", "a")
    assert TRACE in bytes_of(catalogue)
    cli("forget", "0-0", *store, "--namespace", "a")
    cli("forget", "1-0", *store, "--namespace", "b")
    assert TRACE not in bytes_of(catalogue)


def test_the_commands_print_states_and_counts(cli, lasting_store, tmp_path):
    store = flags_of(lasting_store)
    scanned = cli("scan", EXAMPLE_FEED, "--stories", *store).stdout.splitlines()
    listed = cli("stories", *store, "--since", "6H").stdout.splitlines()
    assert sorted(listed) == sorted(scanned)
    assert json.loads(listed[0])["articles"] == 4
    assert "--keep-records" in cli("stories", *store, "--search", "train").stderr
    rows = list(map(json.loads, cli("sources", *store).stdout.splitlines()))
    assert {"source": "Coast Wire", "articles": 4, "reprints": 0, "reprinted": 1} in rows

    odd = {"ref": 1, "src": "\x1b[2JX", "inner": {"words": f"Quokkas. {made_up(1).text}"}}
    (feed := tmp_path / "odd.json").write_text(json.dumps(odd))
    fields = ("--field", "text=inner.words", "--field", "source=src")
    cli("scan", feed, *store, "--keep-records", *fields)
    assert json.loads(cli("stories", *store, "--search", "quokkas").stdout)["record"] == odd
    assert "\\x1b[2JX" in cli("sources", *store, "--format", "table").stdout
    assert len(cli("stories", *store, "--format", "table", "--limit", 2).stdout.splitlines()) == 3
    assert "such as 90m" in cli("stories", *store, "--since", "soon", status=2).stderr


def test_a_catalogue_that_cannot_be_used_gives_advice_and_harms_no_file(cli, tmp_path, saved):
    store = ("--store", tmp_path / "seen.db")
    cli("scan", write_feed(tmp_path / "a.jsonl", [made_up(1)]), *store)
    for path, status, words in [
        (saved("notes.txt", "no database " * 100), 1, "delete it if it is damaged"),
        (tmp_path / "a.jsonl" / "below", 1, "a file that can be written"),
        (tmp_path / "seen.db", 2, "is no catalogue"),
    ]:
        assert words in cli("stories", *store, "--catalogue", path, status=status).stderr
    store[1].chmod(0o640)
    assert len(cli("stories", *store).stdout.splitlines()) == 1
    assert (tmp_path / "seen.db.catalogue").stat().st_mode & 0o027 == 0
