"""Verdicts on what aggregators get: dressed headlines, summaries, addresses and bad scrapes."""

from dataclasses import replace

import pytest

from streamdedup import Article
from streamdedup.similarity.text.addresses import address_of
from tests.test_verdicts import either_order, every_language, story_count
from tests.texts import EN, made_up_words

PAGE = "https://www.averly.example/news/bridge-reopens-after-repairs-481516"
DRESSINGS = ["{} - Averly Post", "{} | Lenn Radio", "Local | {}", "[Video] {}", "{} (14 comments)"]


def item(title=EN.title, text=EN.story[0], **labels):
    return Article(title=title, text=text, **labels)


@every_language
@pytest.mark.parametrize("dressing", DRESSINGS)
@pytest.mark.parametrize("has_summary", [True, False])
def test_a_headline_is_the_same_however_it_is_dressed(t, dressing, has_summary):
    text = t.story[0][:90] if has_summary else None
    pair = item(f"{t.title} - Marsby Courier", text), item(dressing.format(t.title), text)
    assert story_count(*pair) == 1


@pytest.mark.parametrize(
    "title",
    [
        "Council&amp;#8217;s harbour bridge reopens after eighteen months of repairs",
        "Council's harbour bridge reopens after eighteen months of repiars",
    ],
    ids=["escaped twice", "typo"],
)
def test_a_slip_in_a_headline_parts_no_copies(title):
    assert story_count(Article(title=f"Council’s {EN.title.lower()}"), Article(title=title)) == 1


@pytest.mark.parametrize(
    "url",
    [
        f"{PAGE}?utm_source=rss&amp;fbclid=1#top",
        f"{PAGE}/amp/",
        PAGE.replace("https://www.", "http://m."),
        PAGE.replace("https://", "https://www-averly-example.cdn.ampproject.org/c/s/"),
        PAGE.replace("bridge-reopens-after-repairs", "traffic-is-back"),
    ],
)
def test_one_address_is_one_article_under_a_new_headline_or_summary(url):
    assert address_of(PAGE).is_of(url)
    assert story_count(item(url=PAGE), item(text=EN.story[2], url=url)) == 1
    assert story_count(item(url=PAGE), item(title=EN.new_title, url=url)) == 1


@pytest.mark.parametrize(
    "url", [f"{PAGE[:-1]}7", f"{PAGE[:-6]}?id=2", PAGE.replace("averly", "lenn")]
)
def test_another_number_or_site_is_another_address(url):
    assert not address_of(PAGE).is_of(url)


@pytest.mark.parametrize("form", ["{}ART00217-{}.php", "{}/093015/{}", "story?day={}&n=10042&t={}"])
def test_a_number_that_starts_again_each_day_counts_with_its_date(form):
    def url(day, slug):
        return "https://averly.example/" + form.format(day, slug)

    address = address_of(url("20261005", "bridge-reopens"))
    assert address.is_of(url("20261005", "traffic-is-back"))
    assert not address.is_of(url("20261006", "library-closes"))


@pytest.mark.parametrize(
    "form", ["p?m=80214&item={}", "p?m=80214&key=x{}f", "80214/{}", "80214-{}.html"]
)
def test_a_number_with_items_within_it_is_no_article_number(form):
    first, second = (f"https://averly.example/{form.format(n)}" for n in (1, 2))
    assert not address_of(first).is_of(second)
    assert address_of(first).is_of("https://averly.example/all/80214")


@pytest.mark.parametrize("group", ["author/48213/", "issues/48213/", "p?cat_id=48213&story="])
def test_a_number_that_is_called_a_groups_is_no_article_number(group):
    first, second = (f"https://averly.example/{group}{slug}" for slug in ("the-bridge", "the-bees"))
    assert not address_of(first).is_of(second)
    assert address_of(f"{first}-481516").is_of(f"{second}-481516")


@every_language
def test_a_number_that_unrelated_summaries_share_does_not_join_them(t):
    texts = [(t.title, t.story[0]), (t.other_title, t.other[0]), (t.third_title, t.third[0])]
    items = [
        item(title, text[:80], url=f"https://averly.example/48213/{slug}", source="a")
        for (title, text), slug in zip(texts, ["the-bridge", "the-bees", "the-rest"], strict=True)
    ]
    assert story_count(*items) == 3


def test_a_sections_number_does_not_join_full_texts_that_share_little():
    def article(title, paragraphs, slug):
        return item(title, "\n".join(paragraphs), url=f"https://averly.example/48213/{slug}")

    first = article(EN.title, EN.story, "bridge-reopens-after-repairs")
    second = article(EN.other_title, [*EN.other, *EN.third, EN.story[0]], "a-record-honey-year")
    assert story_count(first, second) == 2


@pytest.mark.parametrize(("later", "stories"), [("05T09:00", 1), ("12T08:00", 2)])
def test_a_plain_address_and_headline_are_one_article_only_within_the_day(later, stories):
    first = item(
        "Harbour notes this week", url="https://averly.example/notes", published="2026-10-05T08:00"
    )
    assert (
        story_count(first, replace(first, text=EN.other[0], published=f"2026-10-{later}"))
        == stories
    )


@pytest.mark.parametrize("url", ["https://averly.example/", "https://averly.example/latest", "n/a"])
def test_an_address_that_unrelated_items_share_proves_nothing(url):
    texts = [
        (EN.title, EN.story[0]),
        (EN.other_title, EN.other[0]),
        (EN.third_title, EN.third[0]),
        *EN.briefs,
    ]
    assert story_count(*(item(title, text, url=url) for title, text in texts)) == len(texts)


@either_order
@pytest.mark.parametrize(
    "body",
    [
        "Comments",
        "Photo: Averly Post picture desk",
        "&lt;p&gt;&lt;img src=a.jpg&gt;&lt;/p&gt;",
        "{}",
        "{} Averly Post",
    ],
)
def test_a_body_that_says_nothing_neither_parts_nor_joins(body, order):
    thin, other = (item(title, body.format(title)) for title in (EN.title, EN.other_title))
    assert story_count(*order([item(), thin])) == 1
    assert story_count(*order([other, thin])) == 2


@every_language
@pytest.mark.parametrize("length", ["notice", "front page"])
def test_unrelated_headlines_over_a_wrongly_scraped_body_are_distinct(t, length):
    body = f"{t.paywall} {t.footer}" + "\n".join(t.story * (length == "front page"))
    titles = [t.other_title, t.third_title, *(title for title, _ in t.briefs)]
    assert story_count(*(item(title, body) for title in titles)) == len(titles)


@pytest.mark.parametrize(
    "changes",
    [
        {"published": "2026-10-06T06:00:00Z", "url": "https://radio.example/briefing/b"},
        {"published": "2026-10-12T06:00:00Z"},
        {"title": "The Harbour Briefing, episode 42"},
    ],
    ids=["day and address", "week", "number"],
)
def test_the_next_of_a_series_is_distinct(changes):
    blurb = (
        "Every morning our reporters take you through what matters along the coast, in ten minutes."
    )
    title = "The Harbour Briefing" + ", episode 41" * ("title" in changes)
    url = "https://radio.example/briefing/a" if "url" in changes else None
    first = item(title, blurb, id=1, source="Radio", published="2026-10-05T06:00:00Z", url=url)
    assert story_count(first, replace(first, id=2, **changes)) == 2
    assert story_count(first, replace(first, id=2, source="Post")) == 1


@every_language
def test_a_new_lead_over_reused_background_is_distinct(t):
    follow_up = item(t.other_title, "\n".join([*t.other, *t.third, *t.story[3:]]))
    assert story_count(item(t.title, t.body), follow_up) == 2


def test_an_untitled_report_that_is_two_fifths_background_is_distinct():
    first, own = made_up_words("first", 200), made_up_words("own", 120)
    assert story_count(item(text=" ".join(first)), item(None, " ".join(own + first[:80]))) == 2


def test_two_write_ups_that_share_a_quotation_are_distinct():
    def write_up(seed, title):
        own = made_up_words(seed, 130)
        return item(title, " ".join([*own[:70], EN.story[1], EN.story[2], *own[70:]]))

    assert story_count(write_up("a", EN.title), write_up("b", EN.new_title)) == 2


def test_an_exempt_source_is_never_a_duplicate_but_can_be_copied():
    articles = [item(source=source, id=source) for source in ("Post", "WIRE", "Radio")]
    assert story_count(*articles, exempt_sources=["Wire"]) == 2
    assert story_count(*articles[1:], exempt_sources=["Wire"]) == 1
