"""A verdict in an editor's words: what speaks for a duplicate, and what against."""

import math
from typing import NamedTuple

from streamdedup.match.model import Model
from streamdedup.match.signals import Signals
from streamdedup.match.verifier import Verdict

# In log odds. A subject that moved the score less than this is not worth a mention.
_WORTH_SAYING = 0.4


class Reasons(NamedTuple):
    """Each the weightiest first."""

    for_duplicate: list[str]
    against: list[str]

    def __str__(self) -> str:
        if not (self.for_duplicate and self.against):
            return "; ".join(self.for_duplicate + self.against)
        return f"for: {'; '.join(self.for_duplicate)}. Against: {'; '.join(self.against)}"


def reasons_for(verdict: Verdict, model: Model) -> Reasons:
    if verdict.ruling or verdict.signals is None:
        ruling = [verdict.ruling or ""]
        return Reasons(ruling, []) if verdict.score else Reasons([], ruling)
    reasons = Reasons([], [])
    weights = model.weights_by_subject(verdict.signals)
    for subject in sorted(weights, key=lambda subject: -abs(weights[subject])):
        is_for = weights[subject] > 0
        said = _in_words(subject, is_for, verdict.signals)
        if said and (abs(weights[subject]) >= _WORTH_SAYING or not any(reasons)):
            (reasons.for_duplicate if is_for else reasons.against).append(said)
    return reasons


def _in_words(subject: str, is_for: bool, signals: Signals) -> str | None:
    """None where the subject only weighs others, or counted by its absence."""
    match subject:
        case "text" if not math.isnan(signals["coverage"]):
            aside = ", boilerplate aside" if signals["boilerplate"] > 0.1 else ""
            only = "" if is_for else "only "
            return f"{only}{signals['coverage']:.0%} of the shorter text is shared{aside}"
        case "opening" if not math.isnan(signals["lead"]):
            return "they open alike" if is_for else "they open differently"
        case "facts" if not is_for and signals["figure_conflicts"] > 0:
            return "figures or names differ at the same places"
        case "boilerplate" if not is_for and signals["boilerplate"] > 0:
            return "much of the shared text also stands in unrelated stories"
        case "headline" if not math.isnan(signals["headline"]):
            return _about_headlines(is_for, signals)
        case "about" if not is_for and signals["about"] < 0.5 < signals["coverage"]:
            return "the shared text is about neither headline"
        case "address" if is_for and signals["address"]:
            return "they have the same address or article number"
        case "time" if not is_for and signals["outlet_hours"] >= 1:
            return f"one outlet published them {_duration(signals['outlet_hours'])} apart"
    return None


def _about_headlines(is_for: bool, signals: Signals) -> str | None:
    if is_for and signals["longer_headline"] == 1:
        return "the headlines are the same"
    if is_for:
        return "the headlines are alike" if signals["headline"] >= 0.5 else None
    if signals["swapped_figures"] > 1:
        return "the headlines have different figures"
    if signals["headline"] >= 0.5:
        return (
            "the headlines differ in words that may matter"
            if signals["longer_headline"] < 1
            else None
        )
    return "the headlines differ"


def _duration(hours: float) -> str:
    return f"{hours / 24:.0f} days" if hours >= 48 else f"{hours:.0f} h"
