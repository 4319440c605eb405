"""A verdict's evidence in an editor's words: what speaks for a duplicate, and what against."""

from collections.abc import Iterator
from typing import NamedTuple

from streamdedup.match.signals import Signals
from streamdedup.match.verifier import Verdict

# Whether it speaks for a duplicate, and the words. A comparison with a missing signal is false.
Reason = tuple[bool, str]


class Reasons(NamedTuple):
    for_duplicate: list[str]
    against: list[str]

    def __str__(self) -> str:
        if not (self.for_duplicate and self.against):
            return "; ".join(self.for_duplicate + self.against)
        return f"for: {'; '.join(self.for_duplicate)}. Against: {'; '.join(self.against)}"


def reasons_for(verdict: Verdict) -> Reasons:
    """The bounds here choose words, and decide nothing."""
    if verdict.ruling or verdict.signals is None:
        found = [(verdict.score > 0, verdict.ruling or "")]
    else:
        found = [
            each
            for part in (_text_reasons, _headline_reasons, _metadata_reasons)
            for each in part(verdict.signals)
        ]
    return Reasons(
        *([words for is_for, words in found if is_for == side] for side in (True, False))
    )


def _text_reasons(signals: Signals) -> Iterator[Reason]:
    coverage = signals["coverage"]
    if coverage >= 0:
        aside = ", boilerplate aside" if signals["boilerplate"] > 0.1 else ""
        only = "only " if coverage < 0.6 else ""
        yield not only, f"{only}{coverage:.0%} of the shorter text is shared{aside}"
    if signals["both_leads"] > 0.8:
        yield True, "they open alike"
    elif signals["lead"] < 0.5 <= coverage:
        yield False, "they open differently"
    if signals["figure_conflicts"] + signals["name_conflicts"] > 0.1:
        yield False, "figures or names differ at the same places"
    if signals["boilerplate"] > 0.5:
        yield False, "most of the text also stands in unrelated stories"
    if signals["about_lead"] < 0.25 and coverage >= 0.6 and signals["headline"] < 0.5:
        yield False, "the shared text is about neither headline"


def _headline_reasons(signals: Signals) -> Iterator[Reason]:
    if signals["headline_order"] == 1:
        yield True, "the headlines are the same"
    elif signals["headline"] >= 0.6:
        yield True, "the headlines are alike"
    elif signals["headline"] >= 0:
        yield False, "the headlines differ"
    if signals["swapped_figures"] == 2:
        yield False, "the headlines have different figures"
    if signals["headline"] >= 0.6 and (signals["swapped_names"] or signals["swapped_subject"] == 2):
        yield False, "each headline names something that the other article lacks"


def _metadata_reasons(signals: Signals) -> Iterator[Reason]:
    if signals["address"]:
        yield True, "they have the same address or article number"
    elif (hours := signals["outlet_hours"]) >= 12:
        apart = f"{hours / 24:.0f} days" if hours >= 48 else f"{hours:.0f} hours"
        yield False, f"one outlet published them {apart} apart"
