"""The library, as data work uses it."""

import json
import re
from datetime import timedelta

import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest

from streamdedup import Article, Detector, Event, InvalidArticleError, Settings, SettingsError
from tests.samples import CLEAN, lines
from tests.texts import EN, ROOT, mixed_feed


def test_a_data_frame_gives_the_events_of_scan(cli, saved):
    frame = pd.DataFrame(CLEAN).rename(columns={"title": "Headline"})
    frame = frame.assign(
        id=np.array([1.0, 2.0]),
        published=pd.to_datetime(frame.published),
        url=np.nan,
        lang=pd.NA,
        updated=pd.NaT,
    )
    expected = cli("scan", saved("a.jsonl", lines())).events
    for rows in (frame.to_dict("records"), [row for _, row in frame.iterrows()]):
        with Detector() as detector:
            assert detector.check(rows[0]).to_dict() == expected[0]
            assert [event.to_dict() for event in detector.process_batch(rows)] == expected


def test_an_error_names_the_row_and_nothing_is_recorded():
    with Detector() as detector:
        with pytest.raises(InvalidArticleError, match=r"row 1 .*no title, text or html"):
            detector.process_batch([{"id": np.int64(7), "text": EN.body}, {"text": np.nan}])
        assert detector.process({"id": 8, "text": EN.body}).type == "new-story"


def test_strings_are_texts_but_a_single_one_is_no_batch():
    with Detector() as detector:
        events = detector.process_batch(pd.Series([EN.body, EN.body]))
        assert [event.duplicate_of for event in events] == [None, "article:1"]
        assert detector.check(EN.body).type == "duplicate-of"
        for single in (EN.body, {"text": EN.body}, Article(text=EN.body)):
            with pytest.raises(InvalidArticleError, match="a list of articles"):
                detector.process_batch(single)


def test_process_each_reports_bad_rows_and_judges_the_rest():
    rows = [EN.body, {"colour": "red"}, None, {"html": "<p>" * 60_000}, EN.body]
    with Detector() as detector:
        first, *errors, last = detector.process_each(rows)
        assert (last.id, last.duplicate_of) == ("article:5", first.id)
        assert [error.cause for error in errors] == ["no-text", "shape", "too-large"]
        assert [str(error)[:5] for error in errors] == ["row 1", "row 2", "row 3"]
        assert detector.process(EN.body).id == "article:6"


def test_check_batch_gives_the_events_of_process_batch_and_records_nothing():
    feed = mixed_feed(700)
    with Detector() as detector:
        checked, events = detector.check_batch(feed), detector.process_batch(feed)
    assert checked == events
    assert [e.redelivered for e in checked] == [e.redelivered for e in events]


def test_no_message_names_a_flag(tmp_path, caplog):
    with Detector(Settings(store=tmp_path / "plain.db")) as detector:
        rows = [{"colour": "red"}, {"page": [{"a": 1}]}, {"title": "A", "inhalt": EN.body}]
        messages = [*map(str, detector.process_each(rows)[:2]), *caplog.messages]
    for wrong in (
        {"semantic": True},
        {"reference": tmp_path / "plain.db"},
        {"store": tmp_path / "plain.db", "as_reference": True},
    ):
        with pytest.raises(SettingsError) as refusal:
            Detector(Settings(**wrong))
        messages.append(str(refusal.value))
    assert (len(messages), [each for each in messages if " --" in each]) == (6, [])


def test_a_redelivery_says_so_but_not_in_its_json():
    with Detector() as detector:
        first, again = detector.process_batch([Article(id=1, text=EN.body)] * 2)
    assert (first.redelivered, again.redelivered, first == again) == (False, True, True)
    assert json.loads(again.to_json()) == first.to_dict()


def test_the_documented_examples_run(tmp_path, monkeypatch):
    (tmp_path / "examples").symlink_to(ROOT / "examples")
    monkeypatch.chdir(tmp_path)
    names = {}
    for code in re.findall(r"```python\n(.*?)```", (ROOT / "docs/api.md").read_text(), re.S):
        exec(code, names)
    assert (len(names["frame"]), len(names["unique"])) == (12, 6)


@pytest.mark.parametrize("make", [pd.DataFrame, pl.DataFrame, pa.Table.from_pylist])
def test_a_frame_gives_a_frame_with_a_column_for_each_field(make):
    rows = [{"Headline": EN.title, "body": EN.body, "id": n} for n in (1, 2)]
    frame = make([*rows, {"Headline": None, "body": None, "id": 3}, rows[0]])
    with Detector() as detector, Detector() as plain:
        made, expected = detector.process_frame(frame), plain.process_batch(make(rows))
    assert type(made) is type(frame)
    columns = pa.table(made).to_pydict()
    assert list(columns) == [*Event.__struct_fields__, "redelivered", "error"]
    assert columns["story_id"][:2] == [event.story_id for event in expected]
    assert columns["type"] == ["new-story", "duplicate-of", None, "new-story"]
    assert (columns["original"][1], columns["redelivered"][3]) == ({"id": "1"}, True)
    assert [bool(error) for error in columns["error"]] == [False, False, True, False]
    assert "row 2" in columns["error"][2]


def test_a_pandas_frame_keeps_its_index_which_may_be_the_id():
    frame = pd.DataFrame({"id": ["b", "a"], "text": EN.body}).set_index("id")
    with Detector() as detector:
        events = detector.process_frame(frame)
        assert frame.join(events)["duplicate_of"].dropna().to_dict() == {"a": "b"}
        assert len(detector.process_frame(frame[:0])) == 0
        with pytest.raises(InvalidArticleError, match="expected a data frame, found list"):
            detector.process_frame([])


def test_lengths_of_time_may_be_written_as_on_the_command_line():
    written = Settings(window="7d", published_within="forever")
    assert written == Settings(window=timedelta(days=7), published_within=timedelta.max)
    with Detector(written) as detector:
        assert detector.process(EN.body).type == "new-story"
    for unclear in (7, "a week", "1M"):
        with pytest.raises(SettingsError, match=r"window: .*90m"):
            Settings(window=unclear)
