"""The log of corrections, undoing them, `unblock`, and why an article is absent."""

import json
from dataclasses import replace
from itertools import combinations, permutations

import pytest

from streamdedup import Settings
from streamdedup.core import corrections
from streamdedup.core.copying import copy_store
from streamdedup.core.corrections.regrouping import split_in
from streamdedup.core.explain import AbsentError, Comparer, explain
from streamdedup.core.index.logbook import logged_corrections, write_correction
from streamdedup.core.index.records import Records
from streamdedup.core.index.search import find_versions
from streamdedup.model.errors import NotFoundError, SettingsError
from tests.reports import all_states, corrected, page, reprint, teaser
from tests.texts import flags_of, made_up, made_up_words, write_feed
from tests.timeline import Timeline

FEED = [page(source, topic) for topic in (1, 2, 3) for source in "abc"]


@pytest.fixture
def timeline(store):
    return Timeline(store)


def logged(timeline):
    return list(logged_corrections(Records(timeline.store)))


def standing(timeline):
    """The states, without what every change alters."""
    states = all_states(timeline.store).items()
    return {key: {**state, "version": 0, "updated": ""} for key, state in states}


def absence_of(timeline, name, source=None):
    with pytest.raises(AbsentError) as raised:
        explain(timeline.store, name, source, timeline.engine.model)
    return raised.value.reason


@pytest.mark.parametrize("name", ["a-1", "b-1"], ids=["the first", "a later one"])
def test_an_undone_split_leaves_stories_and_events_as_they_were(timeline, name):
    feed = [*FEED, corrected(page(name[0], 1))]
    events, before = timeline.events(*feed), standing(timeline)
    [split] = corrections.split(timeline.store, name)
    [notice] = corrections.undo(timeline.store, logged(timeline)[0])
    assert (notice.change, notice.story_id) == ("merged", split.new_story_id)
    assert (standing(timeline), timeline.events(*feed)) == (before, events)
    later = timeline.events(corrected(page(name[0], 1), 2), page("d", 1))
    assert {event.story_id for event in later} == {events[0].story_id}
    with pytest.raises(SettingsError, match="undone already"):
        corrections.undo(timeline.store, logged(timeline)[0])


@pytest.mark.parametrize("order", [(0, 1), (1, 0)])
def test_merges_are_undone_in_any_order_and_later_copies_go_with_their_match(timeline, order):
    events = timeline.events(*FEED)
    corrections.merge(timeline.store, ["a-2", "a-3"])
    corrections.merge(timeline.store, ["a-1", "a-2"])
    assert timeline.event(page("d", 3)).story_id == events[0].story_id
    for position in order:
        notices = corrections.undo(timeline.store, logged(timeline)[position])
        assert notices[0].change == "split"
    members = [timeline.members(events[at].story_id) for at in (0, 3, 6)]
    assert members == [["a-1", "b-1", "c-1"], ["a-2", "b-2", "c-2"], ["a-3", "b-3", "c-3", "d-3"]]
    assert timeline.events(*FEED) == events
    later = timeline.events(page("d", 3), page("e", 3), page("e", 2))
    assert [event.story_id for event in later] == [events[at].story_id for at in (6, 6, 3)]
    assert [event.copies for event in later[1:]] == [5, 4]


def test_what_cannot_be_undone_is_refused_with_the_reason(timeline):
    timeline.events(*FEED)
    corrections.split(timeline.store, "b-1")
    corrections.merge(timeline.store, ["b-1", "a-2"])
    timeline.forget("c-3")
    split, merge, erasure = logged(timeline)
    for made, words in ((split, "undo that first"), (erasure, "erasure")):
        with pytest.raises(SettingsError, match=words):
            corrections.undo(timeline.store, made)
    corrections.undo(timeline.store, merge)
    corrections.undo(timeline.store, split)
    timeline.day = 8
    with pytest.raises(NotFoundError):
        corrections.undo(timeline.store, erasure)


@pytest.mark.parametrize("blocked_by", ["id", "url"])
@pytest.mark.parametrize("lifted_by", ["id", "url"])
def test_a_block_is_lifted_by_any_name_long_after_and_alone(timeline, blocked_by, lifted_by):
    article, other = FEED[:2]
    versions = [article, corrected(article, url=f"{article.url}-moved")]
    timeline.events(*versions, other)
    corrections.forget(timeline.store, [getattr(article, blocked_by), other.id], block=True)
    timeline.day, name = 30, getattr(article, lifted_by)
    assert absence_of(timeline, name) == "blocked"
    corrections.unblock(timeline.store, name)
    assert absence_of(timeline, name) == "unknown"
    with pytest.raises(NotFoundError, match="no block"):
        corrections.unblock(timeline.store, name)

    corrections.undo(timeline.store, logged(timeline)[-1])
    assert timeline.event(article).reason == "blocked"
    corrections.unblock(timeline.store, name)
    assert [event.reason for event in timeline.events(*versions, other)] == [None, None, "blocked"]


def test_one_post_is_let_through_the_block_of_its_page(timeline):
    posts = [replace(made_up(n), url=f"https://a.example/live#post-{n}") for n in (1, 2)]
    timeline.forget("https://a.example/live", block=True)
    corrections.unblock(timeline.store, posts[0].url)
    assert [event.reason for event in timeline.events(*posts)] == [None, "blocked"]


def test_an_id_that_several_sources_have_blocked_needs_its_source(timeline):
    for source in "ab":
        timeline.forget("7", source, block=True)
    with pytest.raises(SettingsError, match="--source"):
        corrections.unblock(timeline.store, "7")
    corrections.unblock(timeline.store, "7", "a")
    assert [absence_of(timeline, "7", source) for source in "ab"] == ["forgotten", "blocked"]


def test_explain_tells_the_lead_and_each_kind_of_absence(cli, lasting_store, tmp_path):
    def why(name):
        return cli("explain", name, *store, status=1).stderr

    store = flags_of(lasting_store)
    cli("scan", write_feed(tmp_path / "a.jsonl", FEED), *store)
    assert "this article leads its story" in cli("explain", "a-1", *store).stdout
    found = json.loads(cli("explain", "b-1", *store, "--json").stdout)
    assert (found["is_lead"], found["lead"]["id"]) == (False, "a-1")
    cli("forget", "b-1", "--note", "court order", *store)
    cli("forget", "c-1", "--block", *store)
    assert "forgotten" in why(FEED[1].url) and "court order" in why("b-1")
    assert "an editor blocked it on 20" in why("c-1")
    assert "never arrived, or last did more than a window (7 days) ago" in why("d-1")
    assert cli("unblock", "c-1", *store).stdout.startswith("unblocked c-1")
    assert "forgotten" in why("c-1")
    assert "no block" in cli("unblock", "c-1", *store, status=1).stderr


def test_a_copy_of_the_store_has_the_log(lasting_store):
    timeline = Timeline(lasting_store)
    timeline.events(*FEED)
    before = standing(timeline)
    corrections.merge(timeline.store, ["a-1", "a-2"])
    destination = replace(lasting_store, namespace=f"{lasting_store.namespace}2")
    copy_store(timeline.store, destination, lambda _: None)
    copied = Timeline(destination)
    corrections.undo(copied.store, logged(copied)[0])
    assert standing(copied) == before


def test_a_split_that_outlasts_a_merge_is_undone_into_the_articles_own_story(timeline):
    events, before = timeline.events(*FEED), standing(timeline)
    corrections.merge(timeline.store, ["a-1", "a-2"])
    corrections.split(timeline.store, "c-2")
    for made in logged(timeline):
        corrections.undo(timeline.store, made)
    assert (standing(timeline), timeline.events(*FEED)) == (before, events)


def test_an_article_whose_match_was_forgotten_comes_back_as_a_copy_of_no_later_one(timeline):
    timeline.events(*FEED)
    timeline.forget("a-1")
    corrections.split(timeline.store, "b-1")
    corrections.undo(timeline.store, logged(timeline)[-1])
    assert timeline.event(FEED[1]).duplicate_of is None
    assert timeline.members(timeline.event(FEED[2]).story_id) == ["b-1", "c-1"]


def test_old_entries_neither_lift_a_newer_block_nor_block_a_stored_article(timeline):
    timeline.event(FEED[0])
    timeline.forget("a-1", block=True)
    corrections.unblock(timeline.store, "a-1")
    timeline.event(FEED[0])
    mistake, unblock = logged(timeline)
    with pytest.raises(SettingsError, match="stored again"):
        corrections.undo(timeline.store, unblock)
    timeline.forget("a-1", block=True)
    with pytest.raises(SettingsError, match="undone already"):
        corrections.undo(timeline.store, mistake)


def stories_of(timeline):
    return sorted(sorted(timeline.members(each)) for each in all_states(timeline.store))


def chains():
    """Each way to tie four stories together by three merges."""
    for merges in permutations(combinations("abcd", 2), 3):
        if len(set().union(*merges)) == 4 and len(groups_of(merges)) == 1:
            yield merges


def groups_of(merges):
    groups = [{name} for name in "abcd"]
    for pair in merges:
        tied = set().union(*(group for group in groups if group & set(pair)))
        groups = [group for group in groups if not group & tied] + [tied]
    return sorted(sorted(f"{name}-{name}" for name in group) for group in groups)


@pytest.mark.parametrize("order", list(permutations(range(3))))
def test_after_any_undo_the_stories_are_what_the_standing_merges_make(order):
    for merges in list(chains())[sum(order[:2]) :: 4]:
        timeline = Timeline(Settings())
        story_ids = [event.story_id for event in timeline.events(*(page(n, n) for n in "abcd"))]
        stands_for = dict(zip(story_ids, story_ids, strict=True))  # as a consumer has it

        def follow(notices, stands_for=stands_for):
            for each in notices:
                is_merge = each.change == "merged"
                stands_for[each.story_id if is_merge else each.new_story_id] = each.new_story_id

        for pair in merges:
            follow(corrections.merge(timeline.store, [f"{name}-{name}" for name in pair]))
        for step, position in enumerate(order, 1):
            follow(corrections.undo(timeline.store, logged(timeline)[position]))
            assert stories_of(timeline) == groups_of(merges[at] for at in order[step:]), merges
            for own in story_ids:
                current = stands_for[stands_for[stands_for[own]]]
                assert current == timeline.story(own).story.id.hex(), merges


def test_a_story_that_a_full_text_has_merged_since_goes_with_its_own_side(timeline):
    timeline.events(page("a", 1), page("a", 2), teaser(page("b", 2)))
    corrections.merge(timeline.store, ["a-1", "a-2"])
    timeline.event(page("b", 2))
    assert len(stories_of(timeline)) == 1
    corrections.undo(timeline.store, logged(timeline)[0])
    assert stories_of(timeline) == [["a-1"], ["a-2", "b-2", "b-2"]]


def reworded(article, source, *positions):
    words = article.text.split()
    for at in positions:
        words[at] = made_up_words(f"{source} {at}", 1)[0]
    return replace(reprint(article, source), id=source, text=" ".join(words))


WIRE = reworded(page("wire", 1), "wire")
WRONG = reworded(WIRE, "wrong", *range(20, 300, 40))
WITH_A_WRONG_COPY = [WIRE, WRONG, reworded(WRONG, "twin"), reworded(WRONG, "edit", 5)]
WITH_A_WRONG_COPY += [reworded(WIRE, "mirror"), reworded(WIRE, "right", 9)]


@pytest.mark.parametrize(
    ("name", "leaving"),
    [
        ("wrong", ["edit", "twin", "wrong"]),
        ("twin", ["edit", "twin", "wrong"]),
        ("wire", ["mirror", "wire"]),
        ("mirror", ["mirror"]),
        ("right", ["right"]),
    ],
)
def test_a_split_takes_along_the_copies_that_belong_to_it_and_is_undone(timeline, name, leaving):
    events, before = timeline.events(*WITH_A_WRONG_COPY), standing(timeline)
    notices = corrections.split(timeline.store, name)
    assert sorted(timeline.members(notices[0].new_story_id)) == leaving
    assert notices[0].article.id == name and len({n.notice_id for n in notices}) == len(leaving)
    again = [each for each in timeline.events(*WITH_A_WRONG_COPY) if each.id in leaving]
    assert {each.duplicate_of for each in again} <= {None, *leaving}
    corrections.undo(timeline.store, logged(timeline)[0])
    assert (standing(timeline), timeline.events(*WITH_A_WRONG_COPY)) == (before, events)


def test_a_copy_that_went_along_is_split_again_and_both_are_undone_in_turn(timeline):
    events = timeline.events(*WITH_A_WRONG_COPY)
    for name in ("wrong", "twin"):
        corrections.split(timeline.store, name)
    assert ["twin"] in stories_of(timeline)
    first, second = logged(timeline)
    with pytest.raises(SettingsError, match="undo that first"):
        corrections.undo(timeline.store, first)
    for made in (second, first):
        corrections.undo(timeline.store, made)
    assert (len(stories_of(timeline)), timeline.events(*WITH_A_WRONG_COPY)) == (1, events)


@pytest.mark.parametrize(
    ("settings", "feed", "reason"),
    [
        ({"exempt_sources": ["b"]}, [page("a", 1), page("b", 1)], "b-1 is exempt"),
        ({"threshold": 1}, [page("a", 1), corrected(page("b", 1))], "under 1"),
        ({}, [page("a", 1, 150), page("c", 1, 150, 150), page("b", 1)], "round-up"),
        ({"threshold": 1}, [page("a", 1), *[corrected(page(s, 1)) for s in "cb"]], "matched c-1"),
    ],
)
def test_two_articles_that_score_as_duplicates_say_why_they_are_apart(settings, feed, reason):
    timeline = Timeline(Settings(**settings))
    first, *_, last = (each.record_id for each in timeline.outcomes(*feed))
    older, newer = (records := Records(timeline.store)).load([first, last])
    for one, other in ((older, newer), (newer, older)):
        assert reason in Comparer(one, records, timeline.engine.model, 0.5).beside(other).why_apart


def test_a_split_goes_by_current_versions_and_not_by_the_order_of_arrival(timeline):
    def split_beside(name, other):
        article, unlike = (find_versions(Records(timeline.store), n, None) for n in (name, other))
        write_correction(timeline.store, lambda u: split_in(u, article, unlike[0].record_id, ""))
        return sorted(set(timeline.members(timeline.event(feed[name]).story_id)))

    feed = {each.id: each for each in WITH_A_WRONG_COPY}
    timeline.events(WIRE, reworded(WIRE, "wrong"), *WITH_A_WRONG_COPY[1:])
    timeline.events(reworded(WRONG, "recanted"), reworded(WIRE, "recanted"))
    assert split_beside("wrong", "right") == ["edit", "twin", "wrong"]

    feed["other"] = reworded(page("other", 2), "other")
    timeline.events(feed["other"], reworded(feed["other"], "its edit", 7))
    corrections.merge(timeline.store, ["wire", "other"])
    assert split_beside("other", "wire") == ["its edit", "other"]
