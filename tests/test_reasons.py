"""The reasons that are given for verdicts."""

import math

import pytest

from streamdedup import Settings
from streamdedup.core.engine import Engine
from streamdedup.similarity.match.model import Branch, Model, load_model
from streamdedup.similarity.match.reasons import TOPICS, reasons_for, reasons_in
from streamdedup.similarity.match.signals import SIGNALS
from tests.texts import mixed_feed


@pytest.fixture(scope="module")
def matches():
    engine = Engine(Settings())
    outcomes = engine.process_all(engine.fingerprinter.prepare_all(mixed_feed(400)))
    return [outcome.match for outcome in outcomes if outcome.match]


def test_the_side_that_has_won_always_has_a_reason(matches):
    assert {match.story_text is None for match in matches} == {True, False}
    for match in matches:
        is_duplicate = match.story_text is not None
        reasons = reasons_for(match.verdict, load_model(None), is_duplicate)
        assert reasons.for_duplicate if is_duplicate else reasons.against
        assert "nan" not in str(reasons)


def test_reasons_name_what_this_model_went_by_and_nothing_else():
    signals = dict.fromkeys(SIGNALS, math.nan) | {"coverage": 0.3, "hours": 30.0, "address": 1.0}
    model = Model(0, [Branch("hours", 12, True, 2.0, -3.0), Branch("address", 0.5, True, 0.0, 1.0)])
    reasons = reasons_in(signals, model, False)
    assert reasons == (
        ["they have the same address, article number or id"],
        ["they are dated 30 hours apart"],
    )


def test_many_pairs_get_the_scores_that_each_gets_alone(matches):
    model, pairs = load_model(None), [m.verdict.signals for m in matches if m.verdict.signals]
    scores = [1 / (1 + math.exp(-odds)) for odds in model.log_odds_of_each(pairs)]
    assert scores == pytest.approx(list(map(model.score, pairs)))


def test_every_signal_with_a_direction_is_in_a_topic_and_runs_that_way():
    higher, lower = ({n for topic in TOPICS for n in topic[side].split()} for side in (0, 1))
    assert higher | lower <= SIGNALS.keys()
    assert {name for name, way in SIGNALS.items() if way > 0} <= higher
    assert {name for name, way in SIGNALS.items() if way < 0} <= lower
