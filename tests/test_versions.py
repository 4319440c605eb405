"""A source's last word reaches the state and `--forward revision`, and a redelivery does not."""

import json
from dataclasses import replace

import pytest

from streamdedup import Article, Settings
from streamdedup.core import corrections
from streamdedup.core.index.states import read_states
from streamdedup.core.index.update import write
from streamdedup.core.outcome import is_forwarded, ticket_for
from streamdedup.core.steps.holds import end_embargoes
from streamdedup.model.deliveries import sent_at
from streamdedup.similarity.text.teasers import is_removal_notice
from tests import frozen
from tests.reports import all_states, corrected, follow_stories, page, publish_stories, teaser
from tests.texts import EN, as_record, made_up_words, write_feed
from tests.timeline import Timeline, stored

MONDAY, NOON, TUESDAY, THURSDAY = (
    f"2026-10-{day}:00:00Z" for day in ("05T06", "05T12", "06T06", "08T06")
)
# A timeline's day 0 is 15 January 2027.
IN_TWO_DAYS = "2027-01-17T00:00:00Z"
URL = "https://wire.example/2026/bridge-closed-after-crash"
THREE = Article(id="7", source="wire", url=URL, title=EN.title, text=EN.body, published=MONDAY)
THIRTY = replace(THREE, text=EN.body.replace(EN.figure, "57"))
REMOVED = replace(THREE, text="This article has been removed for legal reasons.")
WITHHELD, EMBARGOED = replace(THREE, status="withheld"), replace(THREE, embargoed="2099-01-01")
REPRINT = replace(THREE, id="p1", source="post", url=None)
IN_FINNISH = "Juttu on poistettu oikeudellisista syistä."


def numbered(*versions):
    return [replace(each, version=number) for number, each in enumerate(versions, 1)]


def dated(*versions):
    return [replace(each, updated=f"2026-10-05T1{n}:00:00Z") for n, each in enumerate(versions)]


def undated(*versions):
    return [replace(each, published=None) for each in versions]


# The last version of each is the one to show.
HISTORIES = {
    "a return": [THREE, THIRTY, THREE],
    "two returns": [THREE, THIRTY, THREE, THIRTY],
    "nearly a return": [THREE, THIRTY, replace(THREE, text=f"{THREE.text}!")],
    "a removal": [THREE, REMOVED],
    "a removal with its own headline": [THREE, replace(REMOVED, title="Removed", url=None)],
    "a removal that is taken back": [THREE, REMOVED, THREE],
    "another address": [THREE, replace(THREE, url=f"{URL}-on-the-quay")],
    "an address that is put back": [THREE, replace(THREE, url=f"{URL}-2"), THREE],
    "a release": [THREE, WITHHELD, THREE],
    "a corrected release": [THREE, WITHHELD, THIRTY],
    "a lifted embargo": [THREE, EMBARGOED, THREE],
    "an embargo that has passed": [THREE, replace(THREE, embargoed=NOON)],
}
HOLDS = {
    "withheld": WITHHELD,
    "withheld and corrected": replace(THIRTY, status="stat:withheld"),
    "withheld without a text": Article(id="7", source="wire", status="withheld"),
    "embargoed": EMBARGOED,
    "embargoed and corrected": replace(THIRTY, embargoed="2999-01-01T00:00:00Z"),
    "embargoed without an end": replace(THREE, status="embargoed"),
}
every_order = pytest.mark.parametrize("ordered", [numbered, dated, undated])


def deliver(timeline, articles, first_offset=0, partition=0):
    """Judge the articles as a worker would, which has read them from these offsets."""
    prepared = timeline.engine.fingerprinter.prepare_all(articles)
    for offset, article in enumerate(prepared, first_offset):
        place = f"articles:{partition}:{offset}"
        article.ticket, article.sent = ticket_for(place), sent_at(place)
    return timeline.engine.process(prepared)


def shown(timeline):
    return [state["record"] for state in all_states(timeline.store).values()]


def forwarded(outcomes):
    return [is_forwarded(outcome, ("new", "revision")) for outcome in outcomes]


@pytest.fixture
def timeline():
    return Timeline(Settings(keep_records=True))


@every_order
@pytest.mark.parametrize("history", HISTORIES.values(), ids=HISTORIES)
def test_the_last_word_is_shown_and_forwarded(timeline, history, ordered):
    outcomes = deliver(timeline, versions := ordered(*history))
    assert shown(timeline) == [as_record(versions[-1])]
    assert all(forwarded(outcomes))
    assert len({outcome.event.event_id for outcome in outcomes}) == len(versions)
    assert [state["articles"] for state in all_states(timeline.store).values()] == [1]

    before = stored(timeline.store)
    for offset in reversed(range(len(versions))):
        [again] = deliver(timeline, [versions[offset]], offset)
        assert (again.event, again.same_ticket) == (outcomes[offset].event, True)
    assert stored(timeline.store) == before


@pytest.mark.parametrize("ordered", [numbered, dated])
@pytest.mark.parametrize("history", HISTORIES.values(), ids=HISTORIES)
def test_late_retries_of_older_versions_change_nothing(timeline, history, ordered):
    outcomes = deliver(timeline, versions := ordered(*history))
    states = all_states(timeline.store)
    retries = deliver(timeline, versions, first_offset=100)
    assert [each.event for each in retries] == [each.event for each in outcomes]
    assert (any(forwarded(retries)), all_states(timeline.store)) == (False, states)


@pytest.mark.parametrize("ordered", [numbered, dated])
@pytest.mark.parametrize("history", HISTORIES.values(), ids=HISTORIES)
def test_the_last_word_holds_if_it_comes_first(timeline, history, ordered):
    deliver(timeline, (versions := ordered(*history))[::-1])
    assert shown(timeline) == [as_record(versions[-1])]


@pytest.mark.parametrize("later", [{"version": 2}, {"updated": THURSDAY}])
def test_a_later_number_or_date_makes_any_short_text_the_last_word(timeline, later):
    notice = replace(THREE, title="Poistettu", text=IN_FINNISH, **later)
    assert forwarded(deliver(timeline, [replace(THREE, version=1), notice])) == [True, True]
    assert shown(timeline) == [as_record(notice)]


@pytest.mark.parametrize("ordered", [numbered, dated])
@pytest.mark.parametrize("text", [None, "Police said that {0} died and {0} were hurt on Monday."])
def test_a_flash_whose_figure_is_corrected_stays_in_its_story(timeline, text, ordered):
    flashes = [
        replace(THREE, url=None, title=f"{dead} died in a crash", text=text and text.format(dead))
        for dead in (3, 30, 3)
    ]
    assert all(forwarded(deliver(timeline, versions := ordered(*flashes))))
    assert shown(timeline) == [as_record(versions[-1])]


def test_a_teaser_with_a_later_date_is_still_a_teaser(timeline):
    deliver(timeline, [THREE, replace(THREE, text=EN.story[0], updated=NOON)])
    assert shown(timeline) == [as_record(THREE)]


def test_a_text_that_was_confirmed_later_is_not_replaced_by_a_version_between(timeline):
    first, second, third = numbered(THREE, THIRTY, THREE)
    assert forwarded(deliver(timeline, [first, third, second])) == [True, False, False]
    assert shown(timeline) == [as_record(first)]


def test_a_repeat_that_is_read_again_after_a_crash_is_no_return(store):
    timeline = Timeline(replace(store, keep_records=True))
    deliver(timeline, feed := [THREE, THREE, THIRTY])
    deliver(timeline, [REPRINT], partition=1)
    assert all(outcome.redelivery for outcome in deliver(timeline, feed[1:], first_offset=1))
    assert shown(timeline) == [as_record(THIRTY)]


def test_a_store_that_lost_writes_gets_the_same_events_on_another_day(timeline):
    feed = undated(THREE, THREE, THIRTY, THREE, WITHHELD, THIRTY, REMOVED, THREE)
    events = [outcome.event for outcome in deliver(timeline, feed)]
    for kept in range(len(feed)):
        deliver(restored := Timeline(Settings(keep_records=True)), feed[:kept])
        restored.day = 1
        assert [outcome.event for outcome in deliver(restored, feed)] == events
        assert shown(restored) == shown(timeline)


def test_an_article_that_was_forgotten_starts_the_same_story_on_any_day():
    def story_ids(day):
        timeline = Timeline(Settings(threshold=1))
        first, other = timeline.events(THREE, page("post", 1))
        corrections.merge(timeline.store, [first.story_id, other.story_id])
        timeline.forget("7")
        return first.story_id, timeline.event(THREE, day).story_id

    assert story_ids(1) == story_ids(2)
    assert len(set(story_ids(1))) == 2


def test_two_crawlers_do_not_take_turns_for_ever(timeline):
    assert not any(forwarded(deliver(timeline, [THREE, THIRTY] * 20))[16:])


def test_tracking_in_the_address_is_no_correction(timeline):
    forms = [replace(THREE, url=url) for url in (URL, f"{URL}?utm_source=feed", None)]
    assert forwarded(deliver(timeline, forms)) == [True, False, False]


def test_a_return_is_found_after_an_old_version_was_kept_alive(timeline):
    first, second, third = numbered(THREE, THIRTY, THREE)
    timeline.events(REPRINT, first, second)
    assert timeline.event(first, day=1).redelivered
    assert timeline.event(third).relation == "revision"
    timeline.forget(REPRINT.id)
    assert shown(timeline) == [as_record(third)]


@every_order
@pytest.mark.parametrize("hold", HOLDS.values(), ids=HOLDS)
def test_a_held_article_does_not_lead(timeline, hold, ordered):
    follow_stories(timeline.store)
    first, second = ordered(THREE, hold)
    story_id = deliver(timeline, [first])[0].event.story_id
    assert publish_stories(timeline.store)[story_id]
    assert forwarded(deliver(timeline, [second], 1)) == [True]
    assert publish_stories(timeline.store) == {story_id: None}
    deliver(timeline, [REPRINT], 2)
    assert shown(timeline) == [as_record(REPRINT)]
    timeline.forget(REPRINT.id)
    assert shown(timeline) == []


@pytest.mark.parametrize("hold", HOLDS.values(), ids=HOLDS)
def test_another_copy_takes_over_from_a_held_lead(timeline, hold):
    timeline.events(THREE, REPRINT, hold)
    assert shown(timeline) == [as_record(REPRINT)]


def test_a_held_copy_does_not_take_the_lead_and_a_merge_does_not_show_it(timeline):
    events = timeline.events(page("post", 1, 100), page("wire", 1, status="withheld"))
    assert shown(timeline) == [as_record(page("post", 1, 100))]
    events += timeline.events(THREE, WITHHELD, page("post", 1, 100, status="withheld"))
    corrections.merge(timeline.store, [events[0].story_id, events[2].story_id])
    assert shown(timeline) == []


@pytest.mark.parametrize("value", ["none", "false", "0"])
def test_an_embargo_that_is_no_date_holds_nothing(timeline, value):
    timeline.event(replace(THREE, embargoed=value))
    assert len(shown(timeline)) == 1


@pytest.mark.parametrize("is_idle", [False, True])
def test_stories_are_published_when_their_embargo_ends(store, is_idle):
    timeline = Timeline(replace(store, keep_records=True))
    follow_stories(timeline.store)
    held = [page("wire", topic, embargoed=IN_TWO_DAYS) for topic in range(3)]
    events = timeline.events(*held, corrected(held[0], embargoed=None), page("post", 1, 100))
    assert [s["lead"]["id"] for s in publish_stories(timeline.store).values() if s] == ["post-1"]
    timeline.day = 2
    assert read_states(timeline.store, [events[2].story_id])
    if is_idle:
        write(timeline.store, end_embargoes)
    else:
        timeline.event(held[2])
    published = publish_stories(timeline.store)
    expected = [corrected(held[0], embargoed=None), *held[1:]]
    assert [published[e.story_id]["record"] for e in events[:3]] == list(map(as_record, expected))


@pytest.mark.parametrize("last_word", [REMOVED, HOLDS["withheld without a text"]])
def test_a_lead_that_has_outlived_its_window_can_be_taken_down(timeline, last_word):
    timeline.events(replace(REPRINT, text=EN.story[0]), THREE)
    for day in (4, 8):
        timeline.event(replace(REPRINT, id=day), day)
    assert timeline.event(last_word, 9).relation == "revision"
    assert as_record(THREE) not in shown(timeline)


@pytest.mark.parametrize("version", [1, 2, 3])
def test_an_article_of_an_older_format_is_known_and_can_be_withheld(tmp_path, version):
    released, article = frozen.load(f"format-{version}-scripts"), frozen.SCRIPTS[1]
    with frozen.engine_on(frozen.restored(released, tmp_path / "old.db")) as engine:
        [again] = frozen.outcomes(engine, [replace(article, status="withheld")])
        assert (again.redelivery, again.event.to_dict()) == (True, released["events"][1])
        assert read_states(engine.store, [again.event.story_id]) == []
        assert forwarded(frozen.outcomes(engine, [article])) == [True]
        assert read_states(engine.store, [again.event.story_id])


def test_scan_takes_a_withheld_record_without_a_text(cli, tmp_path):
    feed = write_feed(tmp_path / "a.jsonl", [THREE, HOLDS["withheld without a text"]])
    assert cli("scan", feed, "--stories").stdout == ""
    last = cli("scan", feed, "--unique", "--forward", "new,revision").stdout.splitlines()[-1]
    assert json.loads(last)["status"] == "withheld"


@pytest.mark.parametrize(
    ("text", "is_notice"),
    [
        ("This story has been temporarily taken down pending a review.", True),
        ("Editor's note: the article is no longer available.", True),
        ("[Removed for legal reasons]", True),
        ("Dieser Artikel wurde aus rechtlichen Gründen entfernt.", True),
        ("Cet article a été retiré à la demande de son auteur.", True),
        ("该内容已被发布者删除", True),
        ("This content is not available in your region.", False),
        ("The minister said that the article was removed by mistake.", False),
        ("Statue removed from the town square", False),
    ],
)
def test_a_removal_notice_speaks_of_itself(text, is_notice):
    assert is_removal_notice(text) == is_notice


def edition(topic, words, published, **fields):
    text = " ".join(made_up_words(f"edition {topic}", words))
    own = {"title": "Morning briefing", "text": text, "published": published}
    return replace(THREE, **own | fields)


@pytest.mark.parametrize("labels", [{}, {"url": None}, {"title": "Storm shuts the old harbour"}])
@pytest.mark.parametrize("words", [(60, 60), (60, 300), (300, 60), (200, 400), (300, 300)])
@pytest.mark.parametrize("day", [TUESDAY, THURSDAY])
def test_a_reused_id_hides_no_news(timeline, day, words, labels):
    editions = [edition(1, words[0], MONDAY), edition(2, words[1], day, **labels)]
    assert [outcome.event.type for outcome in deliver(timeline, editions)] == ["new-story"] * 2
    assert all(outcome.redelivery for outcome in deliver(timeline, editions, first_offset=2))


def test_unrelated_full_texts_need_no_dates_to_stay_apart(timeline):
    events = timeline.events(edition(1, 200, None), edition(2, 400, None, title=EN.other_title))
    assert [event.type for event in events] == ["new-story"] * 2


def test_a_full_text_follows_a_teaser_in_its_own_words_days_later(timeline):
    summary = teaser(THREE, text=" ".join(EN.story[0].split()[::-1]))
    events = timeline.events(summary, replace(THREE, published=THURSDAY))
    assert events[1].relation == "revision"


KILL = Article(id="7", source="wire", status="canceled")
UNRELATED = replace(THREE, title=EN.other_title, text=" ".join(EN.other), url=None)


@pytest.mark.parametrize(
    "feed",
    [
        [THREE, KILL, replace(UNRELATED, published=THURSDAY)],
        [replace(KILL, published=NOON), replace(UNRELATED, published=THURSDAY)],
        undated(THREE, KILL, UNRELATED),
    ],
)
def test_an_id_may_be_used_again_after_a_kill(timeline, feed):
    *_, kill, news = feed
    assert deliver(timeline, feed)[-1].event.type == "new-story"
    deliver(timeline, [kill], first_offset=len(feed) - 2)
    assert shown(timeline) == [as_record(news)]
    assert deliver(timeline, [corrected(news)], first_offset=8)[0].event.reason is None
    deliver(timeline, [replace(kill, published=kill.published and THURSDAY)], first_offset=9)
    assert shown(timeline) == []


@pytest.mark.parametrize("text", [THIRTY.text, " ".join(EN.body.split()[::-1])])
def test_a_killed_report_stays_withdrawn_days_later_in_any_wording(timeline, text):
    late = replace(THREE, text=text, published=THURSDAY)
    assert timeline.events(THREE, replace(KILL, published=NOON), late)[2].reason == "withdrawn"
