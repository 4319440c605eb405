import sys
import unicodedata
from concurrent.futures import ThreadPoolExecutor

import msgspec
import pytest
from hypothesis import given
from hypothesis import strategies as st

from streamdedup import Article, Detector, InvalidArticleError, Settings, SettingsError
from streamdedup.similarity.fingerprint.coder import TokenCoder
from streamdedup.similarity.fingerprint.fingerprinter import Fingerprinter
from streamdedup.similarity.fingerprint.recipe import recipe_for
from streamdedup.similarity.text import language
from streamdedup.similarity.text.boundaries import find_tokens
from streamdedup.similarity.text.clean import plain_text
from tests.texts import EN, TEXTS

DEFAULT = Fingerprinter(recipe_for(Settings()))
VERSION_2 = Fingerprinter(msgspec.structs.replace(recipe_for(Settings()), version=2))


def segmenter(**settings):
    return Fingerprinter(recipe_for(Settings(**settings))).segmenter


def words(text, fingerprinter=DEFAULT):
    return fingerprinter.lexicon.words(fingerprinter.clean(plain_text(Article(text=text))).body)


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("Caf&eacute; &amp; CAFE\u0301", "cafe cafe"),
        ("Ｆｕｌｌ－ｗｉｄｔｈ １２ ﬁsh", "full width 12 fish"),
        ("Stra\u00adße, Øre, œuvre", "strasse ore oeuvre"),
        ("8.000 8,000 8'000 and 8\u00a0000 or 1 250 000", "8000 8000 8000 and 8000 or 1250000"),
        ("3,5 3.5 35 0.125 in 2024 100 came", "3.5 3.5 35 0.125 in 2024 100 came"),
        ("see https://example.org/a?b=1 or www.example.org now", "see or now"),
        ("admini-\nstration of anti-\nWar groups", "administration of anti war groups"),
        ("<IBM> rose <b>sharply</b>", "rose sharply"),
        ("<IBM> rose, 1 < 2", "ibm rose 1 2"),
        ("कि हिन्दी समाचार", "कि हिन्दी समाचार"),
        ("كَتَبَ الـخبر ١٢", "کتب الخبر 12"),
        ("圖書館，5，6", "图 书 馆 5 6"),
        ("down -1,5 or −2 to 3-1", "down -1.5 or -2 to 3 1"),
        ("a &#" + "9" * 5000 + "; b", "a b"),
        ("six cts", "6 cts"),
    ],
)
def test_tokens(text, expected):
    assert words(text) == expected.split()


@given(st.text() | st.text("aZ1٢ ,.-−ßΣǆ\u0301\u00ad\u1100\u1161圖ｶﾞ"))
def test_tokens_are_spelled_together_as_they_are_alone(text):
    tokens = find_tokens(text).strings()
    assert DEFAULT.lexicon.word_for_each(tokens) == list(map(DEFAULT.lexicon.word, tokens))


@given(st.lists(st.text("abAé1.新ก ", max_size=30) | st.text(), min_size=1, max_size=3))
def test_cached_tokens_have_the_hashes_and_codes_of_tokens_spelled_one_by_one(texts):
    tokens, codes, hashes = DEFAULT.coder.encode(*texts)
    plain = [DEFAULT.coder._hashes_and_codes([token]) for token in tokens.strings()]
    assert [*zip(hashes.values, codes.values, strict=True)] == [(h[0], c[0]) for h, c in plain]


def test_threads_may_share_a_coder():
    def hashes(coder, text):
        return coder.encode(text).hashes.values.tobytes()

    texts = [EN.body * 3**power for power in range(5)]  # Each makes the coder's tables grow.
    expected = [hashes(DEFAULT.coder, text) for text in texts]
    with ThreadPoolExecutor(4) as threads:
        for _ in range(30):
            shared = [TokenCoder(DEFAULT.lexicon)] * len(texts)
            assert list(threads.map(hashes, shared, texts[::-1])) == expected[::-1]


@pytest.mark.parametrize(
    "boilerplate",
    [
        "\nBy Staff Reporter",
        "\n(Reporting by the harbour desk)",
        "\nLire aussi : autre chose",
        "… [+1234 chars]",
        "\n（责任编辑：本报编辑部）",
        "\n【免责声明】本文仅代表作者观点。\n其他内容",
    ],
)
def test_shipped_rules_drop_boilerplate(boilerplate):
    assert words(EN.story[0] + boilerplate) == words(EN.story[0])


def test_rules_leave_sentences_that_only_look_like_boilerplate():
    assert words("By Monday the bridge was open")[0] == "by"
    assert "".join(words(TEXTS["zh"].story[0] + "但是免责声明无效")).endswith("无效")


def test_a_marker_cuts_where_it_first_starts_a_sentence():
    own = Fingerprinter(recipe_for(Settings(rules={"en": {"cut_after": ["About us"]}})))
    kept = f"{EN.story[0]} Its About us page was down."
    assert words(f"{kept} About us: who we are", own) == words(kept)


@pytest.mark.parametrize(
    ("others", "is_decimal"),
    [
        ("3.5", True),
        ("0.25 and 12", True),
        ("12", False),
        ("3,5", False),
        ("1.250.000 and 3.5", False),
        ("3.5.2026", False),
    ],
)
def test_only_in_version_2_do_other_figures_change_a_figures_token(others, is_decimal):
    def token(fingerprinter, rest):
        [prepared] = fingerprinter.prepare_all([Article(text=f"8.125 is the yield {rest}")])
        return prepared.fingerprint.body[:2]

    assert token(DEFAULT, others) == token(DEFAULT, "")
    assert (token(VERSION_2, others) != token(VERSION_2, "")) == is_decimal


def test_korean_is_the_same_however_it_is_spaced_or_encoded():
    text = "시의회는 항구 다리 보수 공사가 끝났다고 밝혔다"
    forms = [text, text.replace("보수 공사", "보수공사"), unicodedata.normalize("NFD", text)]
    today, before = (
        [each.fingerprint.text_hash for each in f.prepare_all(Article(text=t) for t in forms)]
        for f in (DEFAULT, VERSION_2)
    )
    assert today[0] == today[1] == today[2]
    assert before[0] != before[1]


def test_users_extend_the_rules():
    rules = {
        "drop_lines": ["call .*"],
        "cut_after": ["About us"],
        "aliases": {"Big Blue": "IBM", "intl": "world"},
    }
    own = Fingerprinter(recipe_for(Settings(rules={"en": rules})))
    text = f"{EN.story[0]}\nCALL now\nBig Blue Intl. About us: who we are"
    assert words(text, own) == [*words(EN.story[0]), "ibm", "world"]


@pytest.mark.parametrize("rules", [{"drop_line": []}, {"drop_lines": ["("]}, {"cut_after": [" "]}])
def test_bad_rules_are_refused(rules):
    with pytest.raises(SettingsError, match=r"rules\.en"):
        Detector(Settings(rules={"en": rules}))


def test_a_page_gives_its_headline_and_main_text():
    page = f"""<html><head><title>{EN.title}</title><script>if (a<b) track()</script></head><body>
        <nav><a href="/">Home</a> <a href="/sport">Sport</a></nav>
        <article><p>{"</p><p>".join(EN.story)}</p></article><footer>Contact us</footer>"""
    title, body = plain_text(Article(html=page))
    assert (title, body.split()) == (EN.title, EN.body.split())


@pytest.mark.parametrize(
    ("html", "cause"),
    [
        ("<div>" * 600, "too-deep"),
        ("<div><!--</div>-->" * 600, "too-deep"),
        ("<div>" * 100 + "<p>x</p>" * 6000, "too-deep"),
        ("<br>" * 60_000, "too-large"),
        ("<p " + " ".join(f'a{n}=">"' for n in range(3000)) + ">", "too-large"),
    ],
    ids=["deep", "fake end tags", "deep and wide", "tags", "attributes"],
)
def test_html_past_the_limits_is_refused(html, cause):
    with pytest.raises(InvalidArticleError) as refusal:
        plain_text(Article(html=html))
    assert refusal.value.cause == cause


def test_unclosed_formatting_does_not_multiply():
    html = "".join(f"<p><b id={n}>word</p>" for n in range(10_000))
    assert len(plain_text(Article(html=html)).body.split()) == 10_000


@pytest.mark.parametrize("lang", TEXTS)
@pytest.mark.parametrize(
    ("declared", "expected"), [(None, None), ("not a tag!", None), ("PT_br", "pt")]
)
def test_language_is_detected_unless_declared(lang, declared, expected):
    [prepared] = DEFAULT.prepare([Article(text="\x01" + TEXTS[lang].body, lang=declared)])
    assert prepared.fingerprint.lang == (expected or lang)


def test_language_is_detected_where_pycld2_is_not_installed(monkeypatch):
    monkeypatch.setitem(sys.modules, "pycld2", None)
    monkeypatch.setattr(language, "_detector", language._detector.__wrapped__)
    assert [language.language_of(t.body, None) for t in TEXTS.values()] == list(TEXTS)
    assert language.language_of("", None) == "und"


@pytest.mark.parametrize(
    ("settings", "text", "expected"),
    [
        ({}, "地铁今天正式开通", "地铁 今天 正式 开通"),
        ({"segmenter": "rjieba"}, "地铁今天正式开通", "地铁 今天 正式 开通"),
        ({"parts_of_speech": ["n", "v"]}, "地铁今天正式开通", "地铁 开通"),
        ({}, "橋が開く", "橋が が開 開く"),
        ({}, "สะพาน", "สะพ ะพา พาน"),
    ],
)
def test_segmenting(settings, text, expected):
    assert segmenter(**settings).words(text) == expected.split()


def test_a_user_dictionary_changes_the_words(tmp_path):
    (dictionary := tmp_path / "words.txt").write_text("正式开通 1000 v\n", encoding="utf-8")
    assert segmenter(jieba_dictionary=dictionary).words("今天正式开通") == [
        "今天",
        "正式开通",
    ]


any_text = st.text(st.characters() | st.sampled_from("<>&/ \n1,.aé新ก\u00ad\ud800ｶﾞ"), max_size=60)


@given(st.lists(st.builds(Article, title=any_text, text=any_text, html=any_text), max_size=5))
def test_any_text_has_a_fingerprint_that_its_neighbours_do_not_change(articles):
    assert DEFAULT.prepare_all(articles) == [
        DEFAULT.prepare_all([article])[0] for article in articles
    ]
