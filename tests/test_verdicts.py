"""What is a duplicate and what is not, under the default settings."""

import random
from dataclasses import replace

import pytest

from streamdedup import Article, Detector, Settings
from tests.texts import EN, TEXTS, made_up_words

every_language = pytest.mark.parametrize("t", TEXTS.values(), ids=TEXTS)
either_order = pytest.mark.parametrize("order", [list, reversed], ids=["after", "before"])
with_any_labels = pytest.mark.parametrize(
    "sources", [(None, None), ("a", "a"), ("a", "b")], ids=str
)


def events_for(*articles, sources=(), **settings):
    labelled = [replace(a, source=s) for a, s in zip(articles, sources, strict=False)]
    with Detector(Settings(**settings)) as detector:
        return detector.process_batch(labelled or articles)


def story_count(*articles, **options):
    return len({event.story_id for event in events_for(*articles, **options)})


def full(t, **changes):
    return Article(**{"title": t.title, "text": t.body} | changes)


def misread(text):
    chance = random.Random(1)
    letters = sorted(set(filter(str.isalpha, text)))
    return "".join(
        chance.choice(letters) if c.isalpha() and chance.random() < 0.03 else c for c in text
    )


EDITS = {
    "new headline": lambda t: full(t, title=t.new_title),
    "no headline": lambda t: full(t, title=None),
    "first third": lambda t: full(t, text="\n".join(t.story[:2])),
    "teaser": lambda t: full(t, text=t.body[:200] + "… [+1234 chars]"),
    "retitled teaser": lambda t: Article(title=t.new_title, text=t.body[:200]),
    "paragraphs added": lambda t: full(t, text="\n".join(t.story + t.other)),
    "paragraphs reordered": lambda t: full(t, text="\n".join(t.story[3:] + t.story[:3])),
    "figure corrected": lambda t: full(t, text=t.body.replace(t.figure, "57")),
    "ocr noise": lambda t: Article(text=misread(t.body)),
    "wrong lang": lambda t: full(t, lang="fi", text=t.body + " " + t.third[1]),
    "footer added": lambda t: full(t, text=f"{t.body}\n{t.footer}"),
}


@every_language
@either_order
@with_any_labels
@pytest.mark.parametrize("edit", EDITS.values(), ids=EDITS)
def test_an_edited_copy_is_a_duplicate(t, edit, order, sources):
    assert story_count(*order([full(t), edit(t)]), sources=sources) == 1


@every_language
@pytest.mark.parametrize("retitled", [False, True])
def test_the_same_text_from_the_same_source_weeks_later_is_a_duplicate(t, retitled):
    first = full(t, source="wire", published="2026-01-05")
    later = replace(first, published="2026-02-20", title=t.new_title if retitled else t.title)
    assert story_count(first, later) == 1


@pytest.mark.parametrize(
    ("text", "copy"),
    [
        ("老街一家面包店昨夜起火，没有人员受伤。", "老街一家面包店昨夜突起火，没有人员受伤。"),
        (
            "图书馆下月起推出乐器借用服务，读者凭证办理。",
            "圖書館下月起推出樂器借用服務，讀者憑證辦理。",
        ),
        (
            "キヤノンは月曜日、港の近くに新しい修理センターを開いた。年内に百人を雇う予定だという。",
            "Canonは月曜日、港の近くに新しい修理センターを開いた。年内に百人を雇う予定だ。",
        ),
        (
            "เทศบาลเปิดสะพานข้ามแม่น้ำแห่งใหม่เมื่อวันจันทร์ หลังจากก่อสร้างมานานกว่าสองปี ชาวบ้านเดินทางสะดวกขึ้น",
            "เทศบาลเปิดสะพานข้ามแม่น้ำแห่งใหม่เมื่อวันจันทร์ หลังจากก่อสร้างมานานกว่าสองปี ชาวบ้านเดินทางได้สะดวก",
        ),
        (
            "افتتحت البلدية يوم الاثنين جسرا جديدا فوق النهر بعد عامين من أعمال البناء المتواصلة",
            "اِفْتَتَحَتِ البلديةُ يومَ الاثنين جسراً جديداً فوق النهر بعد عامين من اعمال البناء",
        ),
        (
            "नगर निगम ने सोमवार को नदी पर बना नया पुल दो साल के काम के बाद यातायात के लिए खोल दिया।",
            "नगर निगम ने सोमवार को नदी पर बना नया पुल दो साल के काम के बाद यातायात के लिए खोल दिया है।",
        ),
    ],
    ids=["zh insertion", "zh traditional", "ja alias", "th", "ar", "hi"],
)
def test_short_copies_match_in_other_scripts(text, copy):
    assert story_count(Article(text=text), Article(text=copy)) == 1


@with_any_labels
@pytest.mark.parametrize(
    "form",
    [pytest.param(f, id=f"{t.lang} {f['title']}") for t in TEXTS.values() for f in t.forms],
)
def test_a_form_filled_with_other_facts_is_distinct(form, sources):
    articles = [
        Article(title=form["title"].format(*facts), text=form["text"].format(*facts))
        for facts in form["fillings"]
    ]
    assert story_count(*articles, sources=sources) == 2


@every_language
@with_any_labels
def test_different_headlines_over_one_paywall_notice_are_distinct(t, sources):
    articles = [Article(title=title, text=t.paywall) for title in (t.title, t.other_title)]
    assert story_count(*articles, sources=sources) == 2


@every_language
@with_any_labels
@pytest.mark.parametrize("titled", [True, False])
def test_short_articles_that_share_a_long_footer_are_distinct(t, sources, titled):
    articles = [
        Article(title=title if titled else None, text=f"{text}\n{t.footer}")
        for title, text in t.briefs
    ]
    assert story_count(*articles, sources=sources) == 2


@pytest.mark.parametrize("matching", ["verified", "simhash"])
@pytest.mark.parametrize("text", ["", "  ", "Update", "新闻", "?!", "https://example.org/a/b/c"])
def test_thin_text_matches_nothing(text, matching):
    events = events_for(Article(text=text), Article(text=text), matching=matching)
    assert [(event.type, event.reason) for event in events] == [("new-story", "too-short")] * 2


@every_language
def test_equal_headlines_match_and_others_do_not(t):
    assert story_count(Article(title=t.title), Article(title=t.title.upper() + "!")) == 1
    assert story_count(Article(title=t.title), Article(title=t.other_title)) == 2


@pytest.mark.parametrize("text", [None, EN.forms[1]["text"]], ids=["headline only", "same body"])
def test_thousands_of_companies_on_one_form_stay_apart(text):
    names = made_up_words("companies", 2000)
    assert (
        story_count(*(Article(title=f"{name} sets dividend", text=text) for name in names)) == 2000
    )


DIVIDEND, ZH_DIVIDEND = EN.forms[1]["text"], TEXTS["zh"].forms[1]["text"]


@pytest.mark.parametrize(
    ("text", "a", "b"),
    [
        (
            DIVIDEND,
            "FIRST NORVANE SETS QUARTERLY DIVIDEND",
            "FIRST KELDRUM SETS QUARTERLY DIVIDEND",
        ),
        (
            DIVIDEND,
            "Quarterly Dividend Declared By Norvane",
            "Quarterly Dividend Declared By Keldrum",
        ),
        (DIVIDEND, "Norvane declares quarterly dividend", "Keldrum Industries sets regular payout"),
        (f"{DIVIDEND} {EN.body}", "Norvane declares dividend", "Keldrum declares dividend"),
        (ZH_DIVIDEND, "上海浦东诺梵派发现金红利公告", "上海浦东凯德派发现金红利公告"),
        (
            EN.paywall,
            "Police arrest man after harbour fire",
            "Police arrest man after harbour theft",
        ),
        (EN.paywall, "Lottery results for 3 March", "Lottery results for 10 March"),
        (None, "Futures +1.2% after jobs report", "Futures -1.2% after jobs report"),
    ],
    ids=range(8),
)
def test_one_body_under_headlines_on_other_subjects_is_distinct(text, a, b):
    assert story_count(Article(title=a, text=text), Article(title=b, text=text)) == 2


@pytest.mark.parametrize(
    ("a", "b", "rest"),
    [
        ("Norvane said:", "Keldrum said:", DIVIDEND),
        (
            "The library will close on Monday for repairs.",
            "The pool will reopen on Monday after cleaning.",
            EN.footer,
        ),
    ],
    ids=["name", "words"],
)
def test_untitled_notices_that_open_on_other_subjects_are_distinct(a, b, rest):
    assert story_count(Article(text=f"{a} {rest}"), Article(text=f"{b} {rest}")) == 2


@pytest.mark.parametrize(
    "title",
    ["Honey harvest is best in ten years", "Beekeepers enjoy best honey harvest in a decade"],
)
def test_a_short_story_under_a_reworded_headline_is_a_duplicate(title):
    assert story_count(*(Article(title=t, text=EN.other[0]) for t in (EN.other_title, title))) == 1


@either_order
@pytest.mark.parametrize("words", [12, 100])
def test_a_flash_whose_title_is_its_text_is_matched_by_that_text(words, order):
    flash = Article(title=(opening := " ".join(EN.story[0].split()[:words])), text=opening)
    assert story_count(*order([flash, Article(title=EN.title, text=EN.story[0])])) == 1


def test_a_flash_that_opens_with_a_label_is_matched_too():
    text = "市港务局：跨海大桥维修工程今日完工，明天上午恢复通车"
    assert (
        story_count(Article(title=text, text=text), Article(title="大桥明起通车", text=text)) == 1
    )


@pytest.mark.parametrize(
    ("first", "second", "stories"),
    [
        ("2026-10-05", "2026-10-05T23:00:00Z", 1),
        ("2026-10-05", "2026-10-05T23:00:00-08:00", 1),
        ("2026-10-05", "2026-10-06T08:00:00Z", 2),
        ("2026-10-05", "2026-10-06", 2),
    ],
)
def test_a_date_without_a_time_stands_for_its_whole_day(first, second, stories):
    notice = Article(id=1, title="Pool closed today", text=EN.other[0], source="a", published=first)
    assert story_count(notice, replace(notice, id=2, published=second)) == stories


def test_a_korean_broadcasters_endings_leave_a_dispatch_the_same():
    dispatch = (
        "항구 다리가 18개월간의 보수 공사를 마치고 5일 다시 개통됐다. "
        "시는 낡은 교각을 모두 교체했다고 밝혔다. "
        "공사 기간에는 임시 여객선이 운항됐다. 상인들은 손님이 돌아올 것으로 기대했다. "
        "자전거 도로도 새로 마련됐다. 시장은 시민들의 인내에 감사한다고 말했다."
    )
    broadcast = dispatch.replace("다.", "습니다.").replace("보수 공사", "보수공사")
    titles = "항구 다리 18개월 만에 재개통", "보수 마친 항구 다리, 다시 열렸다"
    pair = (Article(title=t, text=x) for t, x in zip(titles, (dispatch, broadcast), strict=True))
    assert story_count(*pair, sources="ab") == 1


@every_language
@either_order
def test_a_report_that_quotes_a_brief_as_background_is_distinct(t, order):
    brief = Article(title=t.title, text="\n".join(t.story[:2]))
    report = Article(title=t.other_title, text="\n".join([*t.other, *t.third, brief.text]))
    assert story_count(*order([brief, report]), sources="ab") == 2


def test_a_flash_joins_only_one_of_two_articles_under_its_headline():
    other = Article(title=EN.title, text=" ".join([*EN.other, *EN.third, EN.footer]))
    flash, first, second = events_for(Article(title=EN.title), full(EN), other)
    assert flash.story_id == first.story_id != second.story_id


@pytest.mark.parametrize("token", ["spam ", "哈", "7 ", "ก"])
def test_one_token_repeated_is_judged_like_any_text(token):
    articles = [Article(text=token * 70_000), Article(text=token * 70_000), full(EN)]
    assert [event.type for event in events_for(*articles)] == [
        "new-story",
        "duplicate-of",
        "new-story",
    ]


@pytest.mark.parametrize(
    ("copy", "relation"),
    [
        (full(EN, id="b", text=EN.body.upper()), "identical"),
        (full(EN, id="b", title=EN.new_title), "edited"),
        (full(EN, id="b", text=EN.story[0]), "excerpt"),
        (full(EN, id="b", text=" ".join(EN.story + EN.other + EN.third)), "extended"),
        (full(EN, id="a", text=EN.body.replace(EN.figure, "4,300")), "revision"),
    ],
)
def test_relation(copy, relation):
    _, event = events_for(full(EN, id="a", url="https://a.example/1"), copy)
    assert (event.relation, event.duplicate_of) == (relation, "a")
    assert event.original.url == "https://a.example/1"


def test_a_reprint_is_not_the_fuller_copy_of_a_teaser_that_came_between():
    articles = [full(EN, id="a"), EDITS["teaser"](EN), EDITS["figure corrected"](EN)]
    assert [event.relation for event in events_for(*articles)] == [None, "excerpt", "edited"]


def test_a_reused_id_proves_nothing():
    assert story_count(full(EN, id=1), Article(id=1, text=" ".join(EN.other))) == 2


def test_the_threshold_trades_recall_for_precision():
    pair = full(EN), Article(text=" ".join(EN.story[:4] + EN.other))
    assert (story_count(*pair, threshold=0.1), story_count(*pair, threshold=0.99)) == (1, 2)


@pytest.mark.parametrize(("shared", "stories"), [(25, 2), (40, 1)])
def test_no_threshold_merges_texts_that_share_under_30_percent(shared, stories):
    pair = (made_up_words("both", shared) + made_up_words(own, 100 - shared) for own in "ab")
    assert story_count(*(Article(text=" ".join(w)) for w in pair), threshold=0.001) == stories


def test_a_chain_of_small_edits_does_not_join_unrelated_reports():
    start, end = made_up_words("start"), made_up_words("end")
    chain = [Article(text=" ".join(start[: 120 - n] + end[120 - n :])) for n in range(0, 121, 6)]
    events = events_for(*chain)
    assert events[1].story_id == events[0].story_id != events[-1].story_id


@every_language
@pytest.mark.parametrize("order", ["dabc", "adbc", "abdc", "abcd", "dcba", "bdac", "cbda"])
def test_a_round_up_does_not_join_its_items(t, order):
    texts = {"a": t.story[:2], "b": t.other, "c": t.third, "d": t.story[:2] + t.other + t.third}
    events = events_for(*(Article(id=name, text="\n".join(texts[name])) for name in order))
    assert len({event.story_id for event in events if event.id != "d"}) == 3


def test_a_round_up_of_known_stories_is_a_copy_of_none():
    parts = [EN.other, EN.third, EN.other + EN.third]
    assert story_count(*(Article(text=" ".join(part)) for part in parts)) == 3


def test_boilerplate_is_learnt_from_the_stream():
    def page(own, seed):
        return Article(text=" ".join(made_up_words("banner", 100) + made_up_words(seed, own)))

    long_pages, briefs = [page(250, n) for n in range(4)], [page(25, "x"), page(25, "y")]
    assert story_count(*briefs) == 1
    assert story_count(*long_pages, *briefs) == 6
    assert story_count(*long_pages, *briefs, page(24, "y")) == 6


def test_a_story_reprinted_500_times_is_not_boilerplate():
    copies = [full(EN, text=" ".join([EN.body, *made_up_words(n, 5)])) for n in range(500)]
    assert story_count(*copies, EDITS["first third"](EN)) == 1


def test_a_labelled_headline_without_content_words_counts_as_none():
    title = "And so: what is it that they were to be"
    assert story_count(full(EN, title=title), full(EN, title=title, text=EN.body + " More.")) == 1
