"""A story's state: its lead, its counts and its kept record, in the library and from `scan`."""

import json
import random
from contextlib import closing
from dataclasses import replace

import jsonschema
import numpy as np
import pytest

from streamdedup import Article, Detector, Settings
from streamdedup.core import corrections
from streamdedup.core.engine import Engine
from streamdedup.core.index.states import read_states
from streamdedup.store.names import KEPT_RECORDS
from tests.reports import all_states, corrected, follow_stories, page, publish_stories, teaser
from tests.texts import EXAMPLE_FEED, ROOT, as_record, flags_of, made_up_words, write_feed
from tests.timeline import Timeline, stored

SCHEMA = json.loads((ROOT / "docs/story.schema.json").read_text())
WIRE, POST, TIMES = (page(source, 1) for source in ("wire", "post", "times"))
AT_TEN = {"published": "2026-10-05T10:00:00Z"}
AT_NOON = {"published": "2026-10-05T12:00:00Z"}
SHORT_TEASER = replace(WIRE, title="Another headline", text=" ".join(WIRE.text.split()[:40]))

# Each case has articles of the same story, and the position of the one that must lead.
LEADS = {
    "the first of equals": ([WIRE, POST, page("times", 1, 330)], 0),
    "a much fuller copy": ([page("post", 1, 150), WIRE], 1),
    "no excerpt": ([WIRE, page("post", 1, 150)], 0),
    "the page after its teaser": ([teaser(WIRE), WIRE], 1),
    "no late teaser": ([WIRE, teaser(WIRE)], 0),
    "no retitled teaser": ([WIRE, SHORT_TEASER], 0),
    "no teaser that cuts a brief": ([page("wire", 1, 60), page("wire", 1, 52)], 0),
    "a correction": ([WIRE, corrected(WIRE)], 1),
    "a correction after a late teaser": ([WIRE, teaser(WIRE), corrected(WIRE)], 2),
    "a correction that cuts": ([WIRE, page("wire", 1, 200, start=20), POST], 1),
    "no long teaser": ([WIRE, page("wire", 1, 200)], 0),
    "a numbered correction that cuts a brief": (
        [page("wire", 1, 80, version=2), page("wire", 1, 100, version=1)],
        0,
    ),
    "no reprint of what a late version said": (
        [page("wire", 1, 200, version=2), replace(WIRE, version=1), POST],
        0,
    ),
    "a fuller copy that is no extension": ([WIRE, page("post", 1, 385), corrected(WIRE)], 1),
    "no shorter page that merges its story": ([page("wire", 1, 600), teaser(POST), POST], 0),
    "the page after two teasers": (
        [teaser(WIRE), teaser(WIRE, title="Second try", text=SHORT_TEASER.text), WIRE],
        2,
    ),
    "no correction of a near-equal": ([WIRE, POST, corrected(POST)], 0),
    "no older version by date": ([corrected(WIRE, **AT_NOON), replace(WIRE, **AT_TEN)], 0),
    "no older version by its update": (
        [corrected(WIRE, updated=AT_NOON["published"], **AT_TEN), replace(WIRE, **AT_TEN)],
        0,
    ),
    "no older version by number": ([corrected(WIRE, version=10), replace(WIRE, version=9)], 0),
    "no older version that is fuller than the lead": (
        [POST, page("wire", 1, 300, start=20, **AT_NOON), page("wire", 1, 450, **AT_TEN)],
        0,
    ),
    "a correction of a date in the future": (
        [replace(WIRE, published="2999-01-01T00:00:00Z"), corrected(WIRE, **AT_TEN)],
        1,
    ),
}


def final_state(articles, **settings):
    with Detector(Settings(keep_records=True, **settings)) as detector:
        events = detector.process_batch(articles)
        [state] = {s.story_id: s for e in events if (s := detector.story(e.story_id))}.values()
    return state


@pytest.mark.parametrize(("articles", "best"), LEADS.values(), ids=LEADS)
def test_the_best_copy_leads(articles, best):
    state = final_state(articles)
    assert state.record == as_record(articles[best])
    assert state.articles == state.sources == len({article.source for article in articles})


@pytest.mark.parametrize(("articles", "best"), LEADS.values(), ids=LEADS)
def test_forwarding_ends_with_a_copy_as_good_as_the_lead(cli, tmp_path, articles, best):
    feed = write_feed(tmp_path / "feed.jsonl", articles)
    lines = cli("scan", feed, "--unique", "--forward", "new,extended,revision").stdout.splitlines()
    is_equally_good = articles[-1] == corrected(POST)
    # A teaser's own story may be forwarded too, but that is merged away.
    *_, last = (each for each in map(json.loads, lines) if each != as_record(teaser(POST)))
    assert last == as_record(articles[-1 if is_equally_good else best])


def test_a_correction_is_forwarded_if_the_better_copy_was_not(cli, tmp_path):
    feed = write_feed(tmp_path / "feed.jsonl", [WIRE, page("post", 1, 600), corrected(WIRE)])
    lines = cli("scan", feed, "--unique", "--forward", "new,revision").stdout.splitlines()
    assert list(map(json.loads, lines)) == [as_record(WIRE), as_record(corrected(WIRE))]


def test_a_revised_teaser_of_another_source_is_not_forwarded_over_the_full_text(cli, tmp_path):
    brief = page("post", 1, 60)
    feed = write_feed(tmp_path / "feed.jsonl", [WIRE, brief, corrected(brief)])
    assert [event.get("relation") for event in cli("scan", feed).events][2] == "revision"
    assert cli("scan", feed, "--unique", "--forward", "new,revision").stdout.count("\n") == 1


def test_a_preferred_source_leads_among_equals_and_does_not_flap():
    def leader(*articles):
        return final_state(articles, prefer_sources=["Times", "post"]).lead.source

    assert leader(WIRE, POST) == leader(POST, WIRE) == "post"
    assert leader(WIRE, TIMES, POST) == leader(POST, TIMES) == "times"
    assert leader(WIRE, page("times", 1, 150)) == leader(page("times", 1, 150), WIRE) == "wire"
    assert leader(WIRE, page("times", 1, 245), page("herald", 1, 320)) == "times"


def test_corrections_choose_the_lead_by_the_stores_preference(cli, tmp_path, lasting_store):
    flags = flags_of(lasting_store)
    feed = write_feed(tmp_path / "feed.jsonl", [page("herald", 1), WIRE, POST, TIMES])
    cli("scan", feed, *flags, "--keep-records", "--prefer-sources", "times,post")
    with Detector(lasting_store) as detector:
        story_id = detector.check(WIRE).story_id

        def shown():
            state = detector.story(story_id)
            return state.record["source"], state.articles, state.sources

        assert shown() == ("times", 4, 4)
        cli("forget", TIMES.id, *flags)
        assert shown() == ("post", 3, 3)
        cli("split", POST.id, *flags)
        assert shown() == ("herald", 2, 2)
        detector.process(Article(id="herald-1", source="herald", status="kill"))
        assert shown() == ("wire", 2, 2)
        detector.process(Article(id=WIRE.id, source="wire", status="kill"))
        assert detector.story(story_id) is None


def test_an_id_answers_after_a_merge_and_an_unknown_one_gives_nothing(lasting_store):
    with Detector(lasting_store) as detector, closing(Engine(lasting_store)) as engine:
        short, long = detector.process_batch([page("wire", 1, 100), page("post", 2)])
        corrections.merge(engine.store, [short.story_id, long.story_id])
        state = detector.story(long.story_id)
        assert (state.story_id, state.lead.id, state.articles) == (short.story_id, "post-2", 2)
        assert (state.record, state.lead.title) == (None, None)
        assert detector.story("0" * 24) is detector.story("nonsense") is None


def test_scan_prints_each_story_once_with_its_record(cli):
    events = cli("scan", EXAMPLE_FEED).events
    records = {r["id"]: r for r in map(json.loads, EXAMPLE_FEED.read_text("utf-8").splitlines())}
    lines = cli("scan", EXAMPLE_FEED, "--stories", "--keep-records").stdout.splitlines()
    states = list(map(json.loads, lines))
    assert [s["story_id"] for s in states] == list(dict.fromkeys(e["story_id"] for e in events))
    for state in states:
        jsonschema.validate(state, SCHEMA)
        assert state["record"] == records[state["lead"]["id"]]
        assert state["lead"]["title"] == state["record"]["title"]
    assert (states[0]["articles"], states[0]["sources"]) == (4, 3)
    table = cli("scan", EXAMPLE_FEED, "--stories", "--keep-records", "--format", "table").stdout
    assert table.splitlines()[1].split()[:4] == ["4", "3", "Night", "train"]


@pytest.mark.parametrize("other", [["--unique"], ["--annotate"], ["--every", "5m"]])
def test_stories_refuses_flags_that_contradict_it(cli, other):
    assert other[0] in cli("scan", EXAMPLE_FEED, "--stories", *other, status=2).stderr


def test_a_record_that_is_not_quite_json_is_kept_as_json(cli, saved):
    line = '{"title": "Ferries return to the north", "note": "half \\ud83d\tway", "score": NaN}'
    printed = cli("scan", saved("a.jsonl", line), "--stories", "--keep-records").stdout
    record = json.loads(printed, parse_constant=pytest.fail)["record"]
    assert (record["note"], record["score"]) == ("half \ufffd\tway", None)


def test_records_with_numpy_values_or_a_huge_field_are_kept(cli, saved):
    row = as_record(WIRE) | {"score": np.float64(0.5), "desk": np.str_("farm")}
    assert final_state([row]).record == row
    large = saved("a.json", json.dumps(as_record(WIRE) | {"picture": "x" * 9_000_000}) + "\n{}")
    printed = cli("scan", large, "--stories", "--keep-records", status=1).stdout
    assert len(json.loads(printed)["record"]["picture"]) == 9_000_000


def test_records_are_kept_only_while_the_store_is_set_to(cli, tmp_path, lasting_store):
    def has_record(topic, *options):
        feed = write_feed(tmp_path / "feed.jsonl", [page("wire", topic)])
        printed = cli("scan", feed, "--stories", *flags_of(lasting_store), *options).stdout
        return "record" in json.loads(printed)

    assert not has_record(1)
    assert has_record(2, "--keep-records")
    assert has_record(3)
    assert not has_record(4, "--no-keep-records")
    with closing(Engine(lasting_store)) as engine:
        assert len(stored(engine.store, KEPT_RECORDS)) == 2
        cli("forget", "wire-2", "wire-3", *flags_of(lasting_store))
        assert not stored(engine.store, KEPT_RECORDS)


def test_a_copy_has_the_same_states_and_the_same_change_log(cli, tmp_path, lasting_store):
    settings = replace(lasting_store, keep_records=True)
    large = page("herald", 3, 20_000)
    with closing(Engine(settings)) as engine:
        follow_stories(engine.store)
        feed = [teaser(POST), WIRE, POST, corrected(WIRE), page("times", 2), large]
        engine.process(engine.fingerprinter.prepare_all(feed))
        cli("copy", "--from", *flags_of(settings)[1:], "--to", tmp_path / "copy.db")
        with closing(Engine(replace(lasting_store, store=tmp_path / "copy.db"))) as copy:
            assert all_states(copy.store) == all_states(engine.store)
            assert as_record(large) in [s["record"] for s in all_states(copy.store).values()]
            assert publish_stories(copy.store) == publish_stories(engine.store) != {}


def test_a_lead_and_its_record_live_as_long_as_their_story_and_no_longer(tmp_path):
    timeline = Timeline(Settings(store=tmp_path / "store.db", keep_records=True))
    follow_stories(timeline.store)
    story_id = timeline.events(page("herald", 1, 100), WIRE, POST)[0].story_id
    for day in range(3, 30, 3):
        timeline.event(page(f"site{day}", 1, 150), day)
    [state] = read_states(timeline.store, [story_id])
    assert (state.record, state.articles, state.sources) == (as_record(WIRE), 12, 12)
    assert len(stored(timeline.store, KEPT_RECORDS)) <= 6
    assert publish_stories(timeline.store) == {story_id: state.to_dict()}
    published = {}
    for day in range(30, 50, 2):
        timeline.event(page("wire", day), day)
        published |= publish_stories(timeline.store)
    assert read_states(timeline.store, [story_id]) == []
    assert story_id not in published
    assert len(stored(timeline.store, KEPT_RECORDS)) <= 6


def test_a_kill_reaches_a_lead_that_has_outlived_its_window():
    timeline = Timeline(Settings())
    story_id = timeline.events(page("herald", 1, 100), WIRE)[0].story_id
    for day in (4, 8):
        timeline.event(page(f"site{day}", 1, 150), day)
    assert timeline.event(Article(id=WIRE.id, source="wire", status="kill"), 9).story_id == story_id
    assert read_states(timeline.store, [story_id])[0].lead.source == "site4"


def test_a_first_article_does_not_lead_after_its_correction_has_expired():
    timeline = Timeline(Settings())
    story_id = timeline.events(WIRE, corrected(WIRE), page("post", 1, 600))[0].story_id
    for day in (4, 8):
        timeline.event(page(f"site{day}", 1), day)
    timeline.forget(POST.id)
    assert read_states(timeline.store, [story_id])[0].lead.source == "site4"


def test_redeliveries_keep_a_copys_record_for_when_it_leads(tmp_path):
    timeline = Timeline(Settings(store=tmp_path / "store.db", keep_records=True))
    story_id = timeline.events(WIRE, POST)[0].story_id
    for day in range(2, 24, 2):
        timeline.event(POST, day)
    timeline.forget(WIRE.id)
    assert read_states(timeline.store, [story_id])[0].record == as_record(POST)


def test_an_article_with_a_version_in_both_of_two_merged_stories_counts_once():
    timeline = Timeline(Settings())
    labels = {"id": "7", "url": None}
    events = timeline.events(page("wire", 1, **labels), page("wire", 2, **labels))
    assert corrections.merge(timeline.store, [event.story_id for event in events])
    assert [state["articles"] for state in all_states(timeline.store).values()] == [1]


def test_a_story_that_is_merged_and_emptied_before_it_is_published_gets_its_tombstone():
    timeline = Timeline(Settings())
    follow_stories(timeline.store)
    story_ids = [event.story_id for event in timeline.events(WIRE, teaser(POST))]
    assert all(publish_stories(timeline.store).values())
    timeline.event(POST)
    corrections.forget(timeline.store, [WIRE.id, POST.id])
    assert publish_stories(timeline.store) == dict.fromkeys(story_ids)


def random_step(chance, timeline, sent):
    """Send some form of an article, or correct one that was sent."""
    source, topic = f"site{chance.randrange(6)}", chance.randrange(8)
    article = page(source, topic, random.Random(source).choice([150, 280, 300]))
    stock = " ".join(made_up_words(f"report {(topic + 1) % 8}", 45))
    forms = [article] * 4 + [teaser(article)] * 4 + [teaser(article, text=stock)] * 2
    forms += [corrected(article, chance.random()), replace(article, status="kill")]
    if not sent or chance.random() < 0.85:
        sent += [e for e in timeline.events(*chance.sample(forms, 1)) if not e.reason]
        return
    event, other = chance.choice(sent), chance.choice(sent)
    match chance.randrange(3):
        case 0:
            corrections.forget(timeline.store, [event.id])
            sent[:] = [each for each in sent if each.id != event.id]
        case 1:
            corrections.split(timeline.store, event.event_id)
        case _:
            corrections.merge(timeline.store, [event.event_id, other.event_id])


@pytest.mark.parametrize("seed", range(2))
def test_what_the_change_log_publishes_is_always_what_the_store_has(store, seed, request):
    chance, sent, downstream = random.Random(request.node.name), [], {}
    timeline = Timeline(replace(store, keep_records=True))
    follow_stories(timeline.store)
    with closing(timeline.engine):
        for _ in range(40):
            for _ in range(chance.randrange(1, 8)):
                random_step(chance, timeline, sent)
            downstream |= publish_stories(timeline.store)
            states = all_states(timeline.store)
            assert {key: state for key, state in downstream.items() if state} == states
            for story_id, state in states.items():
                listed = timeline.story(story_id, limit=1000)
                members = [each for each in (listed.original, *listed.copies) if each.is_member]
                assert state["articles"] == len({each.name.id for each in members})
                assert state["sources"] == len({each.name.source for each in members})
                own = [each for each in members if each.name.id == state["lead"]["id"]]
                assert state["lead"]["words"] == max(each.fingerprint.words for each in own)
                assert state["record"]["id"] == state["lead"]["id"]
                assert not any(each.is_withdrawn for each in own)
