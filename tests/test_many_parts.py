"""A story that many teasers have merged into: see `Story` in core/index/schema.py."""

import random
from contextlib import suppress
from dataclasses import replace
from unittest.mock import Mock

import pytest

from streamdedup import Settings, SettingsError
from streamdedup.core import corrections
from streamdedup.core.copying import copy_store
from streamdedup.core.index import filing, members, records, story_changes
from streamdedup.core.index.states import read_states
from streamdedup.model.errors import NotFoundError
from tests.reports import all_states, correction_log, page, teaser
from tests.texts import made_up
from tests.timeline import Timeline

WIRE = page("wire", 1, 150)


def outlets(count, name="site"):
    return [
        replace(WIRE, id=f"{name}{n}", source=f"{name}{n}", url=f"https://{name}{n}.example/a")
        for n in range(count)
    ]


def set_near_parts(monkeypatch, count):
    for module in (filing, members, records, story_changes):
        monkeypatch.setattr(module, "NEAR_PARTS", count)


def history(seed, folder):
    """Give all that users see of teasers, their pages and corrections, in a random order."""
    chance, timeline, seen = random.Random(seed), Timeline(Settings()), []
    hours = chance.sample(range(48), 30)
    pages = [
        replace(each, published=f"2026-10-0{1 + hour // 24}T{hour % 24:02}:00:00Z")
        for each, hour in zip(outlets(30), hours, strict=True)
    ]
    ids = [event.story_id for event in timeline.events(*map(teaser, pages))]
    store, waiting = timeline.store, pages[:: chance.choice([1, -1])]
    while waiting:
        timeline.day += 0.001
        seen.append(timeline.event(waiting.pop(min(chance.randrange(3), len(waiting) - 1))))
        a, b = (each.id for each in chance.sample(pages, 2))
        with suppress(SettingsError, NotFoundError):
            match chance.randrange(16):
                case 0:
                    corrections.split(store, a)
                case 1 | 2:
                    corrections.merge(store, [a, seen[-1].id])
                case 3:
                    corrections.forget(store, [b])
                case 4 | 5 if log := correction_log(store):
                    corrections.undo(store, max(log))
    copied = Settings(store=folder / "copy.db")
    copy_store(store, copied, lambda _: None)
    for each in (timeline, Timeline(copied)):
        each.day = 1
        for story_id in ids:
            if found := each.story(story_id):
                seen += [each.members(story_id), found.copy_count, found.source_count]
        seen += [read_states(each.store, ids), each.stats()["stories"], each.events(*pages)]
    return seen


@pytest.mark.parametrize("seed", [0, 37, 81, 100])
def test_far_parts_give_what_near_ones_would(monkeypatch, tmp_path, seed):
    monkeypatch.setattr(members, "COPIES_PER_PAGE", 3)
    results = []
    for count in (1000, 2):
        set_near_parts(monkeypatch, count)
        (folder := tmp_path / str(count)).mkdir()
        results.append(history(seed, folder))
    assert results[0] == results[1]


@pytest.mark.parametrize("order", [1, -1])
def test_a_merge_reads_and_writes_no_more_as_the_story_grows(monkeypatch, order):
    timeline, pages = Timeline(Settings()), outlets(200)[::order]
    timeline.events(*map(teaser, pages[::order]))
    monkeypatch.setattr(records, "decode", decode := Mock(wraps=records.decode))
    monkeypatch.setattr(records, "encode", encode := Mock(wraps=records.encode))

    def cost_of(article):
        before = decode.call_count + encode.call_count
        timeline.event(article)
        return decode.call_count + encode.call_count - before

    timeline.events(*pages[:40])
    early = cost_of(pages[40])
    timeline.events(*pages[41:-1])
    assert cost_of(pages[-1]) < 1.2 * early
    [state] = all_states(timeline.store).values()
    assert (state["articles"], state["sources"]) == (200, 200)


@pytest.mark.parametrize("order", [1, -1])
def test_every_merged_id_answers_while_copies_keep_coming(tmp_path, order):
    timeline, pages = Timeline(Settings(store=tmp_path / "seen.db")), outlets(30)
    ids = [event.story_id for event in timeline.events(*map(teaser, pages))]
    timeline.day = 6
    timeline.events(*pages[::order])
    for day, late in zip((12, 18, 24), outlets(3, "late"), strict=True):
        timeline.event(made_up(day), day)  # Writing deletes what has expired.
        assert {timeline.story(each).story.id.hex() for each in ids} == {ids[0]}
        assert timeline.event(late).story_id == ids[0]


def test_a_far_part_keeps_its_story_from_one_that_it_was_split_from(monkeypatch):
    set_near_parts(monkeypatch, 1)
    timeline, pages = Timeline(Settings()), outlets(3)
    timeline.events(*map(teaser, pages), *pages)
    short = replace(WIRE, text=" ".join(WIRE.text.split()[:45]), title="Another headline")
    other = page("other", 2)
    timeline.events(short, other)
    corrections.merge(timeline.store, [WIRE.id, other.id])
    corrections.split(timeline.store, other.id)
    corrections.merge(timeline.store, [pages[0].id, other.id])
    timeline.event(WIRE)
    assert len(all_states(timeline.store)) == 2
