"""Reading the dictionary piecemeal must give jieba's own words."""

import random

import jieba
import pytest

from streamdedup.similarity.text import segment
from streamdedup.similarity.text.segment import JiebaCutter


@pytest.fixture(scope="module")
def stock(tmp_path_factory):
    tokenizer = jieba.Tokenizer()
    tokenizer.tmp_dir = tmp_path_factory.mktemp("jieba")
    tokenizer.initialize()
    return tokenizer


def test_the_whole_dictionary_is_jiebas(stock):
    cutter = JiebaCutter("", ())
    cutter.read_all()
    assert (cutter.tokenizer.total, cutter.tokenizer.FREQ) == (stock.total, stock.FREQ)


@pytest.mark.parametrize(("most_openings", "reads_all"), [(10**6, False), (2_000, True)])
def test_cuts_are_jiebas(stock, monkeypatch, most_openings, reads_all):
    monkeypatch.setattr(segment, "MOST_OPENINGS", most_openings)
    cutter, chance = JiebaCutter("", ()), random.Random(0)
    words_and_beginnings = sorted(stock.FREQ)
    for _ in range(300):
        runs = ["".join(chance.choices(words_and_beginnings, k=k)) for k in (1, 3, 8)]
        assert cutter.cut(runs) == [word for run in runs for word in stock.cut(run)]
    assert (len(cutter.tokenizer.FREQ) == len(stock.FREQ)) == reads_all
