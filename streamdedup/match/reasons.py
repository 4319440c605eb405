"""Puts the evidence behind a verdict into words for an editor, for and against a duplicate."""

from collections.abc import Iterator
from typing import NamedTuple

from streamdedup.match.signals import Signals
from streamdedup.match.verifier import Verdict

# A reason is a flag, true if it speaks for a duplicate, and the phrase to show. A signal that could
# not be measured is NaN, which fails every comparison below and so gives no reason.
Reason = tuple[bool, str]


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


def reasons_for(verdict: Verdict) -> Reasons:
    """Return the reasons for and against a duplicate that the verdict holds.

    If a rule decided, its ruling is the only reason, and counts in favour if the score is above 0.
    Otherwise the most telling signals are described. The limits in this module only choose the
    phrases, and have no effect on the score.
    """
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
    """Yield the reasons that come from the bodies: how much they share, and where they differ."""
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
    elif signals["common_text"] > 0.5:
        yield False, "other stories have most of the shared text too"
    if signals["about_lead"] < 0.25 and coverage >= 0.6 and signals["headline"] < 0.5:
        yield False, "the shared text is about neither headline"


def _headline_reasons(signals: Signals) -> Iterator[Reason]:
    """Yield the reasons that come from how alike the headlines are, and from what they name."""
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
    """Yield a reason if the address is the same, or else if the same outlet ran them far apart."""
    if signals["address"]:
        yield True, "they have the same address or article number"
    elif (hours := signals["outlet_hours"]) >= 12:
        apart = f"{hours / 24:.0f} days" if hours >= 48 else f"{hours:.0f} hours"
        yield False, f"the same outlet published them {apart} apart"
