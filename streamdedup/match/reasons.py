"""Puts the evidence behind a verdict into words for an editor, for and against a duplicate."""

import math
from typing import NamedTuple

from streamdedup.events import Relation
from streamdedup.match.model import Model
from streamdedup.match.signals import Signals
from streamdedup.match.topics import TOPICS, Topic
from streamdedup.match.verifier import Verdict

# A topic that moved the log-odds by less is named only if the verdict would have no reason else.
_LEAST_WEIGHT = 0.3
_MOST_REASONS = 5
_NO_SINGLE_REASON = {
    True: "many small likenesses add up",
    False: "no likeness is strong enough to show that they are the same report",
}


class Reasons(NamedTuple):
    """The phrases that explain a verdict. `str()` joins them into a single line.

    Attributes:
        for_duplicate: The evidence that the two articles are the same report.
        against: The evidence that they are not.
    """

    for_duplicate: list[str]
    against: list[str]

    def __str__(self) -> str:
        if not (self.for_duplicate and self.against):
            return "; ".join(self.for_duplicate + self.against)
        return f"for: {'; '.join(self.for_duplicate)}. Against: {'; '.join(self.against)}"


def reasons_for(verdict: Verdict, model: Model, is_duplicate: bool) -> Reasons:
    """Return what decided the verdict. The side that has won is never empty.

    If a rule decided, its ruling is the only reason. Otherwise the model is asked how the score
    would move if the two articles were wholly alike in a topic, or wholly unlike.
    """
    if verdict.ruling or (signals := verdict.signals) is None:
        ruling = [verdict.ruling or _NO_SINGLE_REASON[is_duplicate]]
        return Reasons(ruling, []) if is_duplicate else Reasons([], ruling)
    return reasons_in(signals, model, is_duplicate)


def reasons_in(signals: Signals, model: Model, is_duplicate: bool) -> Reasons:
    """Return what `reasons_for` returns for a pair with these signals that the model has scored."""
    supposed = [_supposing(signals, topic, alike) for topic in TOPICS for alike in (True, False)]
    actual, *others = model.log_odds_of_each([signals, *supposed])
    weighed: dict[bool, list[tuple[float, str]]] = {True: [], False: []}
    for topic, if_alike, if_unlike in zip(TOPICS, others[::2], others[1::2], strict=True):
        sides = [
            (actual - if_unlike, True, topic.in_favour(signals)),
            (if_alike - actual, False, topic.against(signals)),
        ]
        if true_ones := [(w, side, words) for w, side, words in sides if words and w > 0]:
            weight, side, words = max(true_ones)
            weighed[side].append((weight, words))
    return Reasons(
        *(_weightiest(weighed[side], side, side == is_duplicate) for side in (True, False))
    )


def joined_without_a_verdict(relation: Relation) -> str:
    """Return the reason for a duplicate whose text, compared today, would not make it one."""
    if relation == "revision":
        return "the same source sent both under the same id"
    return "it matched when it arrived, with the articles that the store had then"


def _supposing(signals: Signals, topic: Topic, are_alike: bool) -> Signals:
    """Return the signals with those of a topic at an extreme. What is not measured stays so."""
    extreme = math.inf if are_alike else -math.inf
    changed = dict.fromkeys(topic.higher.split(), extreme)
    changed |= dict.fromkeys(topic.lower.split(), -extreme)
    return signals | {name: v for name, v in changed.items() if not math.isnan(signals[name])}


def _weightiest(weighed: list[tuple[float, str]], is_in_favour: bool, has_won: bool) -> list[str]:
    """Return those of a side's phrases that are worth reading, in the order of their topics."""
    ranked = sorted(weighed, reverse=True)[:_MOST_REASONS]
    phrases = [each[1] for each in weighed if each in ranked and each[0] >= _LEAST_WEIGHT]
    if phrases or not has_won:
        return phrases
    return [ranked[0][1] if ranked else _NO_SINGLE_REASON[is_in_favour]]
