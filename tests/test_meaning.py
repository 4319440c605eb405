"""The parts of the search by meaning that need no model. test_semantic.py has the others."""

import subprocess
import sys
import time
from itertools import combinations

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from streamdedup.wire.meaning.derivation import Derivation, SentenceAlignment, SentenceLink
from streamdedup.wire.meaning.dispatches import VectorIndex
from streamdedup.wire.meaning.document import Document
from streamdedup.wire.meaning.encoder import EncodingProgress, packed, unit, unpacked
from tests.test_wire_desk import CRAWL, WIRE


def random_vectors(count, seed=0, size=384):
    return unit(np.random.default_rng(seed).normal(size=(count, size)))


@given(st.integers(1, 5), st.integers(1, 5), st.integers(0, 1000))
def test_no_other_ordered_pairs_gain_more(ours, theirs, seed):
    alignment = SentenceAlignment(
        random_vectors(ours, seed, 3), random_vectors(theirs, seed + 1, 3)
    )
    best = max(
        sum(alignment.gains[pair] for pair in zip(rows, columns, strict=True))
        for count in range(min(ours, theirs) + 1)
        for rows in combinations(range(ours), count)
        for columns in combinations(range(theirs), count)
    )
    found = sum(alignment.gains[pair] for pair in alignment.in_order)
    assert found == pytest.approx(best, abs=1e-5) == alignment.total_gain


def test_links_follow_joined_split_and_moved_sentences_and_skip_the_rest():
    parts = random_vectors(12)
    dispatch = unit(np.array([*parts[:3], parts[3] + parts[4], *parts[5:9]]))
    article = unit(np.array([parts[8], parts[0], parts[1] + parts[2], *parts[3:6], parts[11]]))
    assert SentenceAlignment(article, dispatch).links() == [
        SentenceLink(range(1, 2), range(1)),
        SentenceLink(range(2, 3), range(1, 3)),
        SentenceLink(range(3, 5), range(3, 4)),
        SentenceLink(range(5, 6), range(4, 5)),
        SentenceLink(range(1), range(7, 8)),
    ]


def test_sentences_that_have_only_their_topic_in_common_are_not_paired():
    topic, *parts = random_vectors(13)
    vectors = unit(np.array(parts) + 1.5 * topic)
    assert (vectors[:6] @ vectors[6:].T).min() > 0.6
    assert SentenceAlignment(vectors[:6], vectors[6:]).links() == []


@pytest.mark.parametrize("size", [384, 100])
def test_the_search_by_signs_finds_what_a_plain_search_finds(size):
    stored, neighbours = random_vectors(5000, size=size), VectorIndex()
    assert neighbours.nearest(stored[0], 3) == []
    for start, end in ((0, 1), (1, 3), (3, 3), (3, 4), (4, 5000)):
        neighbours.add([packed(each) for each in stored[start:end]])
        assert neighbours.nearest(stored[end - 1], 1)[0][0] == end - 1
    for at, noise in enumerate(random_vectors(50, 1, size)):
        query = unit(stored[at] + stored[at + 100] + 0.5 * noise)
        found, cosines = dict(neighbours.nearest(query, 2)), stored @ query
        assert found == pytest.approx({n: cosines[n] for n in np.argsort(-cosines)[:2]}, abs=0.01)


def test_a_packed_vector_keeps_its_direction():
    vectors = random_vectors(5)
    assert (unpacked(packed(vectors), 5) * vectors).sum(axis=1).min() > 0.9999


def test_a_figure_is_the_same_in_any_spelling():
    spellings = [
        "1.5 million",
        "1,500,000 tonnes",
        "1 500 000 t",
        "150万吨",
        "١٬٥٠٠٬٠٠٠",
        "9月15日",
    ]
    assert Document(spellings).figures == [{"15"}] * len(spellings)


@pytest.mark.parametrize(
    ("article", "is_another"),
    [
        ("Am Samstag schlug der Verein Lenn mit Saka und Ginter die Gäste aus Marsby.", False),
        ("Am Samstag schlug der Verein Keldrum mit Kohr und Bell die Gäste aus Norvane.", True),
        ("В субботу Ленн с Сакой и Гинтером обыграл Марсби.", False),
    ],
)
def test_a_form_with_other_names_is_told_where_the_letters_are_the_same(article, is_another):
    dispatch = "On Saturday, Lenn beat Marsby with Saka and Ginter."
    texts = (Document([each], random_vectors(1)) for each in (article, dispatch))
    assert Derivation(*texts).is_ruled_out() == is_another


@pytest.mark.parametrize(
    ("figures", "is_another"),
    [
        ((41, 52, 63), False),
        ((41, 52, 99), False),
        ((77, 88, 99), True),
        ((41, 88, 99), True),
        ((1, 2, 99), True),
    ],
)
def test_a_form_with_other_figures_is_told_from_a_converted_unit(figures, is_another):
    article = Document([f"Er stieg auf {each} Punkte." for each in figures], random_vectors(3))
    dispatch = Document([f"It rose to {each} points." for each in (41, 52, 63)], random_vectors(3))
    assert Derivation(article, dispatch).is_ruled_out() == is_another


def test_progress_is_told_now_and_then(monkeypatch):
    clock, lines = [0], []
    monkeypatch.setattr(time, "monotonic", lambda: clock[0])
    advance = EncodingProgress(lines.append)
    for clock[0] in range(10, 50, 10):
        advance(1000)
    assert lines == [f"encoded {n:,} sentences so far, 100 a second" for n in (2000, 4000)]


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (("scan", CRAWL, "--semantic"), "needs --reference or --as-reference"),
        (("pickups", CRAWL, "--dispatches", WIRE, "--sentence-model", "m"), "only with semantic"),
    ],
)
def test_flags_that_would_do_nothing_are_refused(cli, arguments, message):
    assert message in cli(*arguments, status=2).stderr


def test_a_reference_without_sentences_is_refused_with_the_cure(cli, tmp_path):
    cli("scan", WIRE, "--store", path := tmp_path / "db", "--as-reference")
    result = cli("scan", CRAWL, "--reference", path, "--semantic", status=2)
    assert "scan --as-reference --semantic" in result.stderr


def test_without_the_extra_only_semantic_fails_and_in_a_single_line():
    program = (
        "import sys; sys.modules.update(dict.fromkeys(['sentence_transformers', 'sentencex']));"
        " from streamdedup.__main__ import main; main()"
    )
    command = [sys.executable, "-c", program, "pickups", CRAWL, "--dispatches", WIRE]
    assert subprocess.run(command, capture_output=True).returncode == 0
    result = subprocess.run([*command, "--semantic"], capture_output=True, text=True)
    [line] = result.stderr.splitlines()
    assert (result.returncode, result.stdout) == (2, "")
    assert "pip install '.[semantic]'" in line
