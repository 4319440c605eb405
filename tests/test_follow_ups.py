"""Items that repeat an earlier one nearly word for word, and say something else or nothing new."""

from dataclasses import replace
from datetime import datetime, timedelta

import pytest

from streamdedup import Article
from tests.test_headline_edits import both_forms
from tests.test_verdicts import either_order, events_for, every_language, story_count
from tests.texts import EN

REGATTA = "Autumn regatta to start from the north pier on Sunday morning"
ABOUT_THE_REGATTA = (
    "Some sixty boats will start the autumn regatta from the north pier on Sunday morning. The "
    "course runs twice round the island, and the best view is from the old lighthouse."
)
from_any_outlet = pytest.mark.parametrize("outlet", ["post", "radio"], ids=["same", "other"])
at_any_hour = pytest.mark.parametrize("hours", [0.3, 2, 7])


def in_turn(first, second, hours, outlet="post"):
    """Gives two articles with pages of their own. The second comes later, from this outlet."""
    start = datetime.fromisoformat("2027-03-08T07:00:00Z")
    return [
        replace(
            article,
            id=number,
            source=source,
            url=article.url or f"https://{source}.example/news/{7310 + number}",
            published=(start + timedelta(hours=number * hours)).isoformat(),
        )
        for number, (article, source) in enumerate([(first, "post"), (second, outlet)])
    ]


def titled(pattern, *texts):
    texts = texts or (None, None)
    return [Article(title=t, text=x) for t, x in zip(both_forms(pattern), texts, strict=True)]


@from_any_outlet
@at_any_hour
@pytest.mark.parametrize("text", [None, ABOUT_THE_REGATTA], ids=["alone", "same summary"])
@pytest.mark.parametrize(
    "form",
    [
        "Cancelled: {}",
        "POSTPONED - {}",
        "Fake: {}",
        "{} (cancelled)",
        "{} | Called off",
        "Annulé : {}",
    ],
)
def test_a_word_that_calls_the_news_off_makes_other_news(form, text, hours, outlet):
    pair = Article(title=REGATTA, text=text), Article(title=form.format(REGATTA), text=text)
    assert story_count(*in_turn(*pair, hours, outlet)) == 2


@from_any_outlet
@pytest.mark.parametrize(
    "pattern",
    [
        "[|Abgesagt: ]Herbstregatta startet am Sonntag an der Nordmole",
        "[|Falso: ]El puerto cerrará durante todo el invierno por las obras",
        "[|Отмена: ]Осенняя регата стартует в воскресенье от северного причала",
        "[|【辟谣】]跨海大桥下周起全面封闭维修三个月",
        "[|【中止】]秋のヨットレースは日曜日の朝に北の桟橋から出発",
        "[|취소: ]가을 요트 경주 일요일 아침 북쪽 부두에서 출발",
    ],
    ids=["de", "es", "ru", "zh", "ja", "ko"],
)
def test_such_words_are_known_in_many_languages(pattern, outlet):
    assert story_count(*in_turn(*titled(pattern), 3, outlet)) == 2


@pytest.mark.parametrize("hours", [3, 7, 20])
@pytest.mark.parametrize("opening", [None, "The committee has changed its mind."])
@pytest.mark.parametrize("label", ["Rained off", "Atšaukta"])
def test_any_label_makes_other_news_if_the_same_outlet_adds_it_hours_later(label, opening, hours):
    texts = (ABOUT_THE_REGATTA, f"{opening} {ABOUT_THE_REGATTA}") if opening else ()
    assert story_count(*in_turn(*titled(f"[|{label}: ]{REGATTA}", *texts), hours)) == 2


@from_any_outlet
@at_any_hour
@pytest.mark.parametrize("text", [None, ABOUT_THE_REGATTA], ids=["alone", "same summary"])
@pytest.mark.parametrize("form", ["Lenn: {}", "Lenn, {}", "Marsby - {}", "MARSBY. {}"])
def test_the_name_of_a_town_before_a_headline_makes_no_other_news(form, text, hours, outlet):
    pair = Article(title=REGATTA, text=text), Article(title=form.format(REGATTA), text=text)
    is_a_label_added_later = outlet == "post" and hours > 1 and not text
    assert is_a_label_added_later or story_count(*in_turn(*pair, hours, outlet)) == 1


@from_any_outlet
@at_any_hour
@pytest.mark.parametrize(
    "pattern",
    [
        "Climber stranded on the west cliff[| rescued by helicopter]",
        "Search for the crew of a Lenn trawler[| ends with all four alive]",
        "Boil your water, Marsby residents told[| until tests came back clean on Tuesday]",
        "Vote on the harbour tax due on Thursday[| fails]",
        "Streik der Fährleute am Freitag geplant[| und in letzter Minute abgewendet]",
        "Un randonneur disparu depuis samedi[| retrouvé sain et sauf]",
        "北港一名渔民出海后失联[|已被平安救回]",
    ],
    ids=range(7),
)
def test_an_outcome_added_to_a_headline_makes_other_news(pattern, hours, outlet):
    assert story_count(*in_turn(*titled(pattern), hours, outlet)) == 2


@at_any_hour
@pytest.mark.parametrize(
    "pattern",
    [
        "The island school will [|not ]open today because of the snow. Parents will get a text.",
        "The north quay car park is [full|empty] this morning. We will post again later.",
        "Tap water in Marsby is [safe|unsafe] to drink, the latest tests by the water board show.",
        "Die Fähre nach Lenn fährt heute [wieder|nicht]. Aktuelle Hinweise gibt es am Anleger.",
        "Le pont du port est [ouvert|interdit] aux camions ce matin. Suivez nos messages.",
        "受大风影响，今天上午开往青河岛的渡轮[正常运行|暂停运行]，请旅客留意码头通知。",
    ],
    ids=range(6),
)
def test_a_short_post_that_says_the_opposite_is_other_news(pattern, hours):
    assert story_count(*in_turn(*(Article(text=t) for t in both_forms(pattern)), hours)) == 2


def test_a_denial_in_a_short_text_needs_no_source_or_date():
    texts = both_forms(f"The pool will [|not ]open on Monday. {EN.story[1]}")
    assert story_count(*(Article(text=text) for text in texts)) == 2


@every_language
@pytest.mark.parametrize("post", ["#post-{}", "?page=with:block-{0}a#block-{0}a"])
def test_the_posts_of_a_live_blog_are_separate(t, post):
    posts = [
        Article(
            source="post",
            title="The spring storm live: all the latest from the coast",
            text=text[:200],
            url=f"https://post.example/live/the-spring-storm{post.format(61 + n)}",
            published=f"2027-03-08T0{n}:20:00Z",
        )
        for n, text in enumerate([t.story[0], t.other[0], t.third[0]])
    ]
    assert story_count(*posts) == 3
    assert story_count(posts[0], replace(posts[0], text=posts[0].text + " More soon.")) == 1


@from_any_outlet
@pytest.mark.parametrize(
    ("title", "text"),
    [
        ("Norvane raises {}40 million for a new shipyard", None),
        ("Norvane raises {}40 million for a new shipyard", "Norvane has raised {}40 million."),
        ("Norvane sells bonds", "Norvane has sold {}300 million of bonds that are due in 2034."),
        (
            None,
            "Brent crude opened at {}81.20 a barrel on Monday, and trading was thin all morning.",
        ),
    ],
    ids=range(4),
)
def test_the_same_amount_in_another_currency_is_other_news(title, text, outlet):
    def item(sign):
        return Article(title=title and title.format(sign), text=text and text.format(sign))

    assert story_count(*in_turn(item("$"), item("€"), 1, outlet)) == 2
    assert story_count(item("£"), item("¥")) == 2
    assert {e.relation for e in events_for(item("$"), item("＄"), item(""))} == {None, "identical"}


@pytest.mark.parametrize("hours", [24, 168, 720])
@pytest.mark.parametrize(
    "title", ["Notice of works", "Coast road to close overnight for resurfacing work"]
)
@pytest.mark.parametrize(
    "day", ["[9|16] March", "[Tuesday|Friday]", "[9 March|6 April]", "[9.3.|6.4.]2027"]
)
def test_a_recurring_notice_with_another_date_is_other_news(day, title, hours):
    text = (
        f"The coast road will be closed between Lenn and Marsby on {day} from ten in the evening "
        "until five the next morning. Drivers should follow the signs over the moor. The night bus "
        "will not stop at the lighthouse, and emergency vehicles can pass at all times."
    )
    assert (
        story_count(*in_turn(*(Article(title=title, text=t) for t in both_forms(text)), hours)) == 2
    )


@at_any_hour
@pytest.mark.parametrize(
    "pattern",
    [
        "Autumn regatta [to start|sets off] from the north pier on Sunday morning",
        "Autumn regatta to start from [the |]north pier on Sunday morning",
        "Autumn regatta to [start|begin] from the north pier on Sunday morning",
        "[Autumn|Big autumn] regatta to start from the north pier on Sunday morning",
        "Autumn regatta to start from the north pier on Sunday[ morning|]",
        "[Autumn regatta to start|Sixty boats will race] from the north pier on Sunday morning",
    ],
    ids=range(6),
)
def test_an_outlets_same_summary_under_a_retouched_headline_is_a_duplicate(pattern, hours):
    assert story_count(*in_turn(*titled(pattern, *[ABOUT_THE_REGATTA] * 2), hours)) == 1


@either_order
@at_any_hour
@pytest.mark.parametrize(
    "title",
    [
        "North pier is the start of Sunday morning's autumn regatta",
        "Sixty boats to start the autumn regatta on Sunday",
        "Sunday's regatta: autumn fleet starts from the north pier",
    ],
    ids=range(3),
)
def test_the_same_article_number_under_a_reworded_headline_is_a_duplicate(title, hours, order):
    pair = [
        Article(title=t, url=f"https://post.example/904417-{'-'.join(t.lower().split())}")
        for t in order([REGATTA, title])
    ]
    assert story_count(*in_turn(*pair, hours)) == 1


@every_language
def test_two_outlets_summaries_under_the_same_long_headline_are_a_duplicate(t):
    pair = (Article(title=t.title, text=text[:200]) for text in t.story[:2])
    assert story_count(*in_turn(*pair, 2, "radio")) == 1
