"""The library, as data work uses it."""

import json
import re

import numpy as np
import pandas as pd
import pytest

from streamdedup import Article, Detector, InvalidArticleError
from tests.samples import CLEAN, lines
from tests.texts import EN, ROOT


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
        with pytest.raises(InvalidArticleError, match="to_dict"):
            detector.process_batch(pd.DataFrame(CLEAN))
        assert detector.process({"id": 8, "text": EN.body}).type == "new-story"


def test_a_redelivery_says_so_but_not_in_its_json():
    with Detector() as detector:
        first, again = detector.process_batch([Article(id=1, text=EN.body)] * 2)
    assert (first.redelivered, again.redelivered, first == again) == (False, True, True)
    assert json.loads(again.to_json()) == first.to_dict()


def test_the_documented_examples_run(tmp_path, monkeypatch):
    (tmp_path / "examples").symlink_to(ROOT / "examples")
    monkeypatch.chdir(tmp_path)
    names = {}
    for code in re.findall(r"```python\n(.*?)```", (ROOT / "docs/library.md").read_text(), re.S):
        exec(code, names)
    assert (len(names["frame"]), len(names["unique"])) == (12, 6)
