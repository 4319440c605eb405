"""What a source repeats from story to story is set aside, from the first few repeats on."""

import random
from dataclasses import replace

import pytest

from streamdedup import Article
from tests.test_verdicts import EDITS, events_for, full, story_count
from tests.texts import EN, made_up_words


def words(seed, count):
    return " ".join(made_up_words(seed, count))


def from_the_site(number, title, text):
    url = f"https://trade.example/html/{630_000 + number}.html"
    return Article(
        id=number, source="Trade", title=title, text=text, url=url, published="2027-03-08"
    )


def page(number, own_words, title=None):
    text = f"{words(number, own_words)} {words('sidebar', 150)}"
    return from_the_site(number, title or "The leading portal for the harbour trade", text)


def filing(number, seed="form"):
    """Gives a long form, in which a name and a dozen figures are all that is its own."""
    chance, form = random.Random(number), made_up_words(seed, 700)
    [company] = made_up_words(f"company {number}", 1)
    form[3] = form[200] = company.title()
    for at in range(300, 420, 10):
        form[at] = str(chance.randrange(10_000))
    title = f"Disclosure of holdings under rule 12 by {company.title()} Partners"
    return from_the_site(number, title, " ".join(form))


@pytest.mark.parametrize("own_words", [15, 40, 100])
def test_a_sites_name_as_every_title_and_its_sidebar_join_nothing(own_words):
    first, later = [page(n, 400) for n in range(3)], [page(n, own_words) for n in range(3, 30)]
    assert story_count(*first, *later) == 30


def test_a_copy_is_still_found_by_what_is_left():
    pages = [page(n, 400 if n < 3 else 100) for n in range(9)]
    copy = replace(pages[5], id="copy", url=None, text=f"Updated at noon. {pages[5].text}")
    reprint = Article(source="Post", title=words(5, 8), text=words(5, 100))
    events = events_for(*pages, copy, reprint)
    assert events[5].story_id == events[-2].story_id == events[-1].story_id
    assert len({event.story_id for event in events}) == len(pages)


def test_a_sidebar_as_every_body_joins_no_headlines():
    titles = [f"Harbour board {words(n, 5)}" for n in range(20)]
    assert story_count(*(page(n, 0, title) for n, title in enumerate(titles))) == len(titles)


@pytest.mark.parametrize("seed", range(3))
@pytest.mark.parametrize("labels", [{}, {"title": None}, {"source": None, "url": None}], ids=str)
def test_a_long_form_stays_apart_from_its_first_repeat_on(labels, seed):
    assert story_count(*(replace(filing(n, f"form {seed}"), **labels) for n in range(25))) == 25


def test_a_form_that_is_issued_again_finds_its_own_story():
    filings = list(map(filing, range(6)))
    again = replace(filings[4], id="again", text=f"{filings[4].text} This is a copy.")
    events = events_for(*filings, again)
    assert events[-1].story_id == events[4].story_id


def test_a_daily_bulletin_is_new_each_day():
    def bulletin(day):
        text = f"{words('opening', 40)} {words(day, 12)} {words('advice', 50)}"
        return replace(
            from_the_site(day, "Roads today", text), published=f"2027-03-{day:02}T06:00Z"
        )

    assert story_count(*map(bulletin, range(1, 15))) == 14


def test_the_copies_of_a_single_story_make_no_habit():
    copies = [full(EN, source="Wire", text=f"{EN.body} {words(n, 5)}") for n in range(30)]
    assert story_count(*copies, replace(EDITS["first third"](EN), source="Wire")) == 1
