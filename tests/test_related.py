import json
import random
from typing import get_args

import numpy as np
import pytest
from scipy import sparse
from sklearn.preprocessing import normalize

from streamdedup import Article
from streamdedup.lab.related import Method, collection
from streamdedup.lab.related.neighbours import (
    LEAF_SIZE,
    build_tree,
    every_pair,
    nearest,
    tree_blocks,
)
from tests.texts import EN, TEXTS, made_up_words, write_feed


@pytest.fixture
def related(cli, tmp_path):
    def run(articles, *options):
        result = cli("related", write_feed(tmp_path / "feed.jsonl", articles), *options)
        lines = map(json.loads, result.stdout.splitlines())
        return {line["id"]: [link["id"] for link in line["related"]] for line in lines}

    return run


def on_subject(subject, number):
    words = random.Random(f"{subject}/{number}").sample(made_up_words(subject, 70), 60)
    return Article(id=f"{subject}-{number}", text=" ".join(words))


@pytest.mark.parametrize("method", get_args(Method))
@pytest.mark.parametrize("exact_up_to", [10_000, 0], ids=["exact", "tree"])
def test_each_method_links_articles_on_one_subject(related, monkeypatch, method, exact_up_to):
    monkeypatch.setattr(collection, "MOST_COMPARED_EXACTLY", exact_up_to)
    lists = related(
        [on_subject(s, n) for s in "abcdefgh" for n in range(3)], "--method", method, "--top", 2
    )
    assert {name: {link[0] for link in links} for name, links in lists.items()} == {
        f"{subject}-{n}": {subject} for subject in "abcdefgh" for n in range(3)
    }


@pytest.mark.parametrize("method", get_args(Method))
@pytest.mark.parametrize(
    "texts", [[], [" "], [" ", "?"], [EN.body], [EN.body, EN.third[0]]], ids=len
)
def test_tiny_and_blank_collections(related, method, texts):
    lists = related(
        [Article(id=f"a{n}", text=text) for n, text in enumerate(texts)], "--method", method
    )
    assert len(lists) == len(texts)


def test_stems_aliases_and_chinese_words_link_articles(related):
    texts = {
        "en1": "The inspectors were repairing the bridges that had been closed",
        "en2": "An inspector says that he repaired a bridge before it closes",
        "zh1": TEXTS["zh"].story[0],
        "zh2": "乘客称赞地铁方便，过江不再堵车。",
        "ja": "キヤノンは新しいカメラを発表した。",
        "en3": "Shares in Canon went up in the morning",
    }
    lists = related([Article(id=name, text=text) for name, text in texts.items()])
    assert [lists[name] for name in ("en1", "zh1", "ja")] == [["en2"], ["zh2"], ["en3"]]


def test_copies_fill_one_place_and_the_threshold_cuts(related):
    articles = [Article(id=f"copy{n}", text=EN.body + "!" * n) for n in range(8)]
    articles += [
        Article(id="view", text="Drivers welcome the harbour bridge"),
        Article(id="far", text="Lorries honk loudly"),
    ]
    assert [link[:4] for link in related(articles)["copy0"]] == ["copy", "view", "far"]
    assert [link[:4] for link in related(articles, "--threshold", 0.9)["copy0"]] == ["copy"]


@pytest.mark.slow
def test_the_tree_finds_most_close_neighbours_with_far_fewer_comparisons():
    chance = np.random.default_rng(0)
    subjects = chance.normal(size=(1200, 48)).repeat(10, axis=0)
    vectors = normalize(subjects + chance.normal(scale=0.3, size=subjects.shape)).astype(np.float32)
    stories = np.arange(len(vectors))
    blocks = list(tree_blocks(vectors, stories))
    found, exact = (
        nearest(vectors, stories, b, 5).rows for b in (blocks, every_pair(len(stories)))
    )
    assert (exact[:, :, None] == found[:, None, :]).any(axis=2).mean() > 0.9
    assert (
        sum(len(queries) * len(members) for queries, members in blocks) < 0.25 * len(stories) ** 2
    )


@pytest.mark.parametrize("value", [0, 0.5], ids=["blank", "identical"])
def test_a_mass_of_equal_texts_cannot_break_the_split(value):
    vectors = sparse.csr_matrix(np.full((6000, 4), value, np.float32))
    leaves = [node.members for node in build_tree(vectors, np.arange(6000))]
    assert max(map(len, leaves)) <= LEAF_SIZE
    assert sorted(np.concatenate(leaves)) == list(range(6000))
