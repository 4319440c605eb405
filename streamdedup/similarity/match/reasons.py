"""Puts the evidence behind a verdict into words for an editor, for and against a duplicate."""

import math
from collections.abc import Callable
from typing import NamedTuple

from streamdedup.model.events import Relation
from streamdedup.similarity.match.model import Model
from streamdedup.similarity.match.signals import Signals
from streamdedup.similarity.match.verifier import Verdict

# A phrase is given only if it is true of these signals. A signal that could not be measured is
# NaN, which fails every comparison and so gives none.
Phrase = Callable[[Signals], str | None]

# A topic that moved the log-odds by less is named only if the verdict would have no reason else.
_LEAST_WEIGHT = 0.3
_MOST_REASONS = 5
_NO_SINGLE_REASON = {
    True: "many small likenesses add up",
    False: "no likeness is strong enough to show that they are the same report",
}


class Topic(NamedTuple):
    """A group of signals that an editor can picture, with the words for either side."""

    higher: str = ""  # These signals, with spaces between, are high if the articles are alike.
    lower: str = ""  # These are low if they are.
    in_favour: Phrase = lambda _: None
    against: Phrase = lambda _: None


def _if(is_true: Callable[[Signals], object], words: str) -> Phrase:
    """Make a phrase that holds under a condition. The words may name signals in braces."""
    return lambda signals: words.format_map(signals) if is_true(signals) else None


def _shorter_text(signals: Signals) -> str:
    aside = ", boilerplate aside" if signals["boilerplate"] > 0.1 else ""
    return f"{signals['coverage']:.0%} of the shorter text is shared{aside}"


def _headlines_alike(signals: Signals) -> str | None:
    if signals["headline_order"] == 1:
        return "the headlines are the same"
    return "the headlines are alike" if signals["headline"] >= 0.6 else None


def _headlines_unlike(signals: Signals) -> str | None:
    if signals["headline"] < 0.6:
        return "the headlines differ"
    return "the headlines differ in some words" if signals["headline_order"] < 1 else None


def _time_apart(signals: Signals) -> str | None:
    if not (hours := signals["hours"]) >= 2:
        return None
    apart = f"{hours / 24:.0f} days" if hours >= 48 else f"{hours:.0f} hours"
    who = "the same outlet published them" if signals["same_outlet"] == 1 else "they are dated"
    return f"{who} {apart} apart"


def _flag(signals: str, against: str) -> Topic:
    """Make a topic of signals that count against a duplicate whenever any is above 0."""
    return Topic(
        lower=signals, against=_if(lambda s: any(s[n] > 0 for n in signals.split()), against)
    )


TOPICS = [
    Topic(
        higher="coverage raw_coverage same_terms",
        in_favour=lambda s: _shorter_text(s) if s["coverage"] >= 0.5 else None,
        against=lambda s: f"only {_shorter_text(s)}" if s["coverage"] < 0.9 else None,
    ),
    Topic(
        higher="coverage_of_longer length_ratio",
        in_favour=_if(
            lambda s: s["coverage_of_longer"] >= 0.6,
            "{coverage_of_longer:.0%} of the longer text is shared",
        ),
        against=_if(
            lambda s: s["coverage_of_longer"] < 0.8,
            "only {coverage_of_longer:.0%} of the longer text is shared",
        ),
    ),
    Topic(
        higher="verbatim passages run_length misprints",
        lower="rewording",
        in_favour=_if(
            lambda s: s["passages"] >= 0.5 and s["shared_words"] >= 10,
            "long passages are the same, word for word",
        ),
        against=_if(
            lambda s: s["passages"] < 0.8,
            "only {passages:.0%} of the shorter text is in long shared passages",
        ),
    ),
    Topic(
        higher="shared_words words",
        in_favour=_if(
            lambda s: s["shared_words"] >= 100, "they share some {shared_words:,.0f} words"
        ),
        against=_if(
            lambda s: s["shared_words"] < 100,
            "the words that they share are few: {shared_words:.0f}",
        ),
    ),
    Topic(
        higher="lead both_leads lead_of_new raw_leads lead_terms opening",
        in_favour=_if(lambda s: s["both_leads"] >= 0.7, "they open alike"),
        against=_if(lambda s: min(s["both_leads"], s["opening"]) < 0.7, "they open differently"),
    ),
    _flag(
        "figure_conflicts changed_facts fact_count other_first_name",
        "figures or names differ at the same places",
    ),
    _flag("lone_change", "the same text has another word or figure in it"),
    _flag("other_signs", "they have other currency signs or arrows"),
    _flag("reversals reversed_headline", 'only one has a word such as "not" or "cancelled"'),
    Topic(
        higher="same_figures",
        in_favour=_if(lambda s: s["same_figures"] > 0.7, "they give the same figures"),
        against=_if(lambda s: s["same_figures"] < 0.5, "most figures are not in both"),
    ),
    Topic(
        higher="own_coverage",
        lower="boilerplate common_text",
        against=_if(
            lambda s: s["boilerplate"] + s["common_text"] > 0.1,
            "other stories have some of the shared text too",
        ),
    ),
    Topic(
        higher="headline own_headline headline_order",
        lower="swapped_words",
        in_favour=_headlines_alike,
        against=_headlines_unlike,
    ),
    _flag("swapped_figures edit_figure", "a headline has a figure that the other lacks"),
    _flag("edit_name next_part", "the headlines may name other subjects, or parts of a series"),
    _flag("edit_in_texts named_changes", "the texts differ in the same words as the headlines"),
    _flag("exchanged_roles", "two subjects of the headline have changed places"),
    _flag("added_after", "a headline goes on, perhaps with an outcome"),
    _flag("late_label", "the outlet issued it again hours later, with a label in front"),
    Topic(
        higher="headline_in_other edit_in_other",
        lower="swapped_names swapped_subject strange_headline both_strange",
        in_favour=_if(
            lambda s: s["headline"] < 0.6 and s["strange_headline"] <= 0.4,
            "each article has most words of the other's headline",
        ),
        against=_if(
            lambda s: s["strange_headline"] > 0,
            "a headline names something that the other article lacks",
        ),
    ),
    Topic(
        higher="about about_lead",
        lower="about_own",
        in_favour=_if(lambda s: s["about"] >= 0.6, "the shared text is what a headline is about"),
        against=_if(
            lambda s: s["about"] < 0.5 or s["about_own"] >= 0.25,
            "the shared text leaves out much of what a headline is about",
        ),
    ),
    _flag("common_topic", "other stories' headlines have the shared words too"),
    _flag("standing_title", "the outlet gives this title to other news too"),
    Topic(
        higher="headline_words",
        against=_if(lambda s: s["headline_words"] <= 5, "a headline is too short to show much"),
    ),
    Topic(
        higher="address",
        in_favour=_if(lambda s: s["address"], "they have the same address, article number or id"),
    ),
    _flag("other_page other_post", "they are separate pages or posts of the same site"),
    Topic(
        lower="hours outlet_hours",
        in_favour=_if(lambda s: s["hours"] < 2, "their dates are the same, or nearly"),
        against=_time_apart,
    ),
]


class Reasons(NamedTuple):
    """The phrases that explain a verdict. `str()` joins them into a single line."""

    for_duplicate: list[str]
    against: list[str]

    def __str__(self) -> str:
        if not (self.for_duplicate and self.against):
            return "; ".join(self.for_duplicate + self.against)
        return f"for: {'; '.join(self.for_duplicate)}. Against: {'; '.join(self.against)}"


def reasons_for(verdict: Verdict, model: Model, is_duplicate: bool) -> Reasons:
    """Return what decided the verdict. The side that has won is never empty.

    If the model was not asked, the ruling is the only reason. Otherwise it is asked how the score
    would move if the two articles were wholly alike in a topic, or wholly unlike.
    """
    if verdict.ruling or (signals := verdict.signals) is None:
        ruling = [verdict.ruling or _NO_SINGLE_REASON[is_duplicate]]
        return Reasons(ruling, []) if is_duplicate else Reasons([], ruling)
    return reasons_in(signals, model, is_duplicate)


def reasons_in(signals: Signals, model: Model, is_duplicate: bool) -> Reasons:
    supposed = [_at_extreme(signals, topic, alike) for topic in TOPICS for alike in (True, False)]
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


def _at_extreme(signals: Signals, topic: Topic, are_alike: bool) -> Signals:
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
