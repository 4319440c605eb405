"""Changes to a database's rows: updates that leave the text out, deletes and tombstones."""

import json
import random
from contextlib import closing
from dataclasses import replace

import pytest

from streamdedup import Article, Detector, Settings
from streamdedup.inputs.fields import Mapper
from streamdedup.model.article import UNCHANGED_TEXT
from streamdedup.store import open_store
from streamdedup.store.names import ARTICLES, KEPT_RECORDS
from tests.reports import corrected, page, reprint
from tests.samples import items_in_value
from tests.texts import as_record, flags_of
from tests.timeline import stored

WIRE = page("wire", 1)
CONNECTOR = {"connector": "postgresql", "name": "db1"}


def inserted(article):
    return {"op": "c", "before": None, "after": as_record(article), "source": CONNECTOR}


def updated(article, **columns):
    return inserted(replace(article, text=UNCHANGED_TEXT, **columns)) | {"op": "u"}


def deleted(article):
    before = {"id": article.id, "title": "", "published": 0}
    return {"op": "d", "before": before, "after": None, "source": CONNECTOR}


@pytest.fixture(params=[True, False], ids=["records", "no records"])
def detector(store, request):
    with Detector(replace(store, keep_records=request.param)) as detector:
        yield detector


def test_an_edited_headline_is_a_revision_that_keeps_its_text(detector):
    title = "Quite another headline"
    first, edit = detector.process_batch([inserted(WIRE), updated(WIRE, title=title)])
    assert (edit.story_id, edit.relation, edit.title) == (first.story_id, "revision", title)
    assert (edit.simhash, edit.lang) == (first.simhash, first.lang)
    state = detector.story(first.story_id)
    assert (state.articles, state.lead.words) == (1, 300)
    if state.record:
        assert (state.lead.title, state.record["after"]["text"]) == (title, WIRE.text)
    copy = detector.process(reprint(replace(WIRE, title=title), "post"))
    assert copy.story_id == first.story_id


def test_an_update_of_another_column_repeats_the_current_version(detector):
    detector.process(inserted(WIRE))
    current, counted = map(detector.process, [inserted(corrected(WIRE)), updated(WIRE)])
    assert (counted, counted.redelivered) == (current, True)


def test_rows_without_their_texts_do_not_resemble_each_other(detector):
    events = detector.process_batch([updated(page("wire", n)) for n in range(3)])
    assert len({event.story_id for event in events}) == 3


def test_a_delete_takes_the_article_out_of_its_story(detector):
    copy = reprint(WIRE, "post")
    first, _, gone = detector.process_batch([inserted(WIRE), inserted(copy), deleted(WIRE)])
    assert (gone.reason, gone.story_id, gone.title) == ("withdrawn", first.story_id, None)
    state = detector.story(first.story_id)
    assert (state.articles, state.sources, state.lead.id, state.also) == (1, 1, copy.id, [])
    detector.process(deleted(copy))
    assert (detector.story(first.story_id), detector.threads()) == (None, [])


@pytest.mark.parametrize("again", [WIRE, corrected(WIRE), page("wire", 2, id=WIRE.id)])
def test_a_deleted_row_may_come_back_and_go_again(detector, again):
    detector.process(inserted(WIRE))
    for _ in range(3):
        detector.process(deleted(WIRE))
        assert detector.threads() == []
        back = detector.process(inserted(again))
        assert (back.type, back.reason, back.redelivered) == ("new-story", None, False)
        assert detector.story(back.story_id).lead.id == WIRE.id


def test_a_killed_dispatch_stays_killed_when_its_row_is_deleted(detector):
    kill = {"id": WIRE.id, "source": "wire", "status": "killed"}
    for record in (inserted(WIRE), kill, deleted(WIRE)):
        detector.process(record)
    assert detector.process(inserted(corrected(WIRE))).reason == "withdrawn"


def test_a_log_that_is_read_again_gives_the_same_events_and_states(cli, saved, lasting_store):
    log = [inserted(WIRE), updated(WIRE), updated(WIRE, title="A second headline")]
    log += [inserted(corrected(WIRE)), updated(WIRE, title="A second headline"), deleted(WIRE)]
    log += [inserted(WIRE), updated(WIRE, title="A third"), deleted(WIRE), inserted(WIRE)]
    file, flags = saved("log.jsonl", "\n".join(map(json.dumps, log))), flags_of(lasting_store)
    events, states = cli("scan", file, *flags).events, cli("stories", *flags).stdout
    assert len({event["event_id"] for event in events}) == len(log) - 1
    assert json.loads(states)["story_id"] == events[-1]["story_id"]
    again = cli("scan", file, *flags)
    assert (again.events, cli("stories", *flags).stdout) == (events, states)
    assert f"{len(log)} redelivered" in again.stderr


def test_a_delete_that_names_its_source_spares_another_with_that_id(detector):
    own, other = page("wire", 1, id="7"), page("post", 2, id="7")
    events = detector.process_batch([inserted(own), inserted(other)])
    detector.process(deleted(own) | {"before": as_record(own)})
    assert detector.process(deleted(own)).redelivered  # as its tombstone would be
    assert [bool(detector.story(event.story_id)) for event in events] == [False, True]


@pytest.mark.parametrize(
    "change",
    [
        {"schema": {}, "payload": {"op": "d", "before": {"id": 7}, "after": None}},
        {"id": 7, "title": "As it was", "__deleted": "true"},
        {"operationType": "delete", "_id": {"_data": "82"}, "documentKey": {"_id": 7}},
        {"type": "delete", "table": "articles", "data": {"id": 7, "title": "As it was"}},
        {"eventName": "REMOVE", "dynamodb": {"Keys": {"id": {"N": "7"}}}},
        {"id": "e1", "source": "/db", "iodebeziumop": "d", "data": {"before": {"id": 7}}},
        {"source": "cms", "event": "entry.delete", "entry": {"id": 7, "title": "As it was"}},
        {"data": {"id": 7, "title": "As it was"}, "metadata": {"operation": "delete"}},
        {"record": {"data": {"id": 7, "text": "As it was", "_ab_cdc_deleted_at": "2026-03-01"}}},
        {"op": "d", "before": None, "after": None},
    ],
)
def test_a_delete_is_known_in_any_of_its_forms(change):
    [item] = items_in_value(json.dumps(change).encode(), key=b'{"id": "7"}')
    assert as_record(item.article) == {"id": "7", "status": "deleted"}


@pytest.mark.parametrize(
    ("key", "paths"),
    [
        (b'{"id": 7}', {}),
        (b'{"schema": {"type": "struct"}, "payload": {"id": 7}}', {}),
        (b"Struct{id=7}", {}),
        (b'{"schema": {}, "payload": {"pk": 7}}', {"id": "payload.after.pk"}),
        (b'{"pk": 7}', {"id": "pk"}),
    ],
)
def test_a_tombstone_deletes_the_row_that_its_key_names(key, paths):
    [item] = items_in_value(None, Mapper(paths), key)
    assert as_record(item.article) == {"id": "7", "status": "deleted"}


@pytest.mark.parametrize("key", [None, b"7", b"wire/7", b'{"pk": 7}', b"\xff"])
def test_a_tombstone_that_names_no_id_is_refused(key):
    [refusal] = items_in_value(None, key=key)
    assert "tombstone" in refusal.error.detail


@pytest.mark.parametrize(
    "record",
    [
        as_record(WIRE) | {"data": {"op": "delete", "old": {"id": "picture"}}},
        {"article": as_record(WIRE), "tag": {"type": "delete", "data": {"id": "politics"}}},
        {"type": "D", "data": as_record(WIRE)},
        as_record(WIRE) | {"__deleted": "false", "_sdc_deleted_at": None, "type": "delete"},
    ],
)
def test_an_article_is_no_delete_for_what_else_its_record_says(record):
    [item] = items_in_value(json.dumps(record).encode())
    assert item.article == WIRE


def test_the_id_of_an_envelope_is_not_deleted():
    [refusal] = items_in_value(b'{"id": 42, "type": "delete", "data": {"comment": 3}}')
    assert "no article's id" in refusal.error.detail


def test_a_text_that_is_left_out_is_known_under_any_name():
    row = {"id": 7, "story_text": UNCHANGED_TEXT, "summary": WIRE.text, "author": UNCHANGED_TEXT}
    assert as_record(Mapper().article(row, "")) == {"id": "7", "text": UNCHANGED_TEXT}


@pytest.mark.parametrize("status", ["killed", "deleted", "withheld"])
def test_a_status_holds_without_the_text(detector, status):
    first, _ = detector.process_batch([inserted(WIRE), updated(WIRE, status=status)])
    assert detector.story(first.story_id) is None


def test_an_embargo_is_lifted_without_the_text(detector):
    first = detector.process(inserted(replace(WIRE, embargoed="2099-01-01T00:00:00Z")))
    assert detector.story(first.story_id) is None
    detector.process(updated(WIRE))
    assert detector.story(first.story_id).lead.words == 300


def test_a_row_whose_source_was_edited_is_deleted_whole(detector):
    log = [inserted(replace(WIRE, source=None)), updated(WIRE), updated(WIRE, source="agency")]
    assert len({event.story_id for event in detector.process_batch(log)}) == 1
    detector.process(deleted(WIRE))
    assert detector.threads() == []


def test_every_version_of_a_deleted_row_can_be_copied_and_erased(cli, saved, tmp_path):
    log = [inserted(WIRE), updated(WIRE, title="A second headline"), inserted(corrected(WIRE))]
    file = saved("log.jsonl", "\n".join(map(json.dumps, [*log, deleted(WIRE)])))
    events = cli("scan", file, "--store", tmp_path / "a.db", "--keep-records").events
    cli("copy", "--from", tmp_path / "a.db", "--to", copy := tmp_path / "b.db")
    assert cli("scan", file, "--store", copy).events == events
    cli("forget", WIRE.id, "--store", copy)
    with closing(open_store(Settings(store=copy), None)) as store:
        assert stored(store, ARTICLES) == stored(store, KEPT_RECORDS) == {}


@pytest.mark.parametrize("seed", range(20))
def test_after_any_history_just_the_rows_of_the_table_are_shown(seed):
    chance, table, log = random.Random(seed), {}, []
    texts = [WIRE.text, corrected(WIRE).text, page("wire", 2).text]
    for name in chance.choices("aab", k=12):
        title, text = f"Headline {chance.choice('XYZ') * 4}", chance.choice(texts)
        change = chance.choice(["delete", "retitle", "rewrite"]) if name in table else "rewrite"
        row = table[name] = Article(id=name, source=name, title=title, text=text)
        if change == "delete":
            log += [deleted(table.pop(name))] * chance.choice([1, 2])
        else:
            log.append(updated(row) if change == "retitle" else inserted(row))
    with Detector() as detector:
        for _ in range(2):
            story_ids = {event.story_id for event in detector.process_batch(log)}
            states = list(filter(None, map(detector.story, story_ids)))
            assert {each.id for s in states for each in (s.lead, *s.also)} == table.keys()
