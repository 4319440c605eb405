"""Measures a pair of articles. Each named measure is a signal, which the model reads to score it.

A signal that cannot be measured, such as that of a missing headline, is NaN.
"""

import math

import numpy as np
from rapidfuzz.distance import Indel

from streamdedup.similarity.fingerprint.parameters import FIGURES
from streamdedup.similarity.fingerprint.sketch import as_string
from streamdedup.similarity.match.alignment import share_of, tokens_in_passages
from streamdedup.similarity.match.pair import AlignedBodies, Pair
from streamdedup.similarity.match.unpacked import Headline, Unpacked, share_found
from streamdedup.similarity.text.addresses import address_of

Signals = dict[str, float]

# The lead is the start of a body, where a report states its news.
_LEAD_WORDS = 50
# Text that this many other stories have too may be a public statement, or the usual background.
_STORIES_THAT_MAKE_TEXT_COMMON = 2

# Every signal, with the direction in which a fitted model may use it: 1 if a higher value may only
# raise the score, -1 if it may only lower it, and 0 if it may do either. Saved models refer to
# these names. docs/internals/verdicts.md says what each signal measures.
SIGNALS = {
    **dict.fromkeys(("coverage", "coverage_of_longer", "verbatim", "passages", "run_length"), 1),
    **dict.fromkeys(("words", "shared_words", "length_ratio", "same_body", "rewording"), 0),
    **dict.fromkeys(("boilerplate", "common_text", "common_topic"), -1),
    **dict.fromkeys(("lead", "both_leads", "lead_of_longer", "opening"), 1),
    **dict.fromkeys(
        ("figure_conflicts", "name_conflicts", "changed_facts", "other_first_name"), -1
    ),
    **dict.fromkeys(("same_figures", "misprints", "address"), 1),
    **dict.fromkeys(("headline", "headline_order", "headline_in_other", "about_longer"), 1),
    **dict.fromkeys(("swapped_words", "swapped_figures", "swapped_names", "swapped_subject"), -1),
    **dict.fromkeys(("strange_headline", "both_strange", "own_subject"), -1),
    **dict.fromkeys(("headline_words", "headline_in_text", "about", "about_lead", "about_own"), 0),
    **dict.fromkeys(("hours", "outlet_hours"), -1),
    "same_outlet": 0,
}


def signals_of(pair: Pair) -> Signals:
    """Measure a pair. Without two bodies, `words` is 0, and their other signals are NaN."""
    signals = dict.fromkeys(SIGNALS, math.nan) | _metadata_signals(pair)
    signals["words"] = 0
    if pair.bodies:
        signals |= _body_signals(pair.bodies)
    if pair.headlines:
        signals |= _headline_signals(pair, *pair.headlines)
    if pair.bodies and pair.headlines:
        signals |= _topic_signals(pair, pair.bodies, pair.headlines)
    return signals


def _body_signals(bodies: AlignedBodies) -> Signals:
    shorter, changes = bodies.shorter, bodies.changes
    own = ~bodies.boilerplate
    own_tokens, lead = int(np.count_nonzero(own)), shorter.tokens_in(_LEAD_WORDS)
    leads = share_of(bodies.shared_shorter[:lead]), share_of(bodies.shared_longer[:lead])
    # The 20 extra words keep a single change in a very short text from giving a huge rate.
    per_ten_words = 10 / (shorter.words + 20)
    # Where many words are misprinted, figures and names will be too, so their conflicts count less.
    trust = 1 - changes["misprint"] / (changes.total() + 1)
    shared = int(np.count_nonzero(bodies.shared_shorter))
    shared_own = int(np.count_nonzero(bodies.shared_shorter & own))
    runs = (b"\0" + bodies.shared_shorter.tobytes()).count(b"\0\1")
    common = bodies.recurrence.in_at_least(_STORIES_THAT_MAKE_TEXT_COMMON) & bodies.shared_shorter
    same, figures = bodies.figures_in_both, bodies.figures_in_shorter
    return {
        # Adding 1 and 2 pulls this towards a half when too little but boilerplate is left to judge.
        "coverage": (shared_own + 1) / (own_tokens + 2),
        "coverage_of_longer": share_of(bodies.shared_longer),
        "verbatim": bodies.verbatim,
        "passages": tokens_in_passages(bodies.shared_shorter, shorter) / len(shorter),
        "run_length": shared / max(1, runs) * shorter.script.words_per_token,
        "length_ratio": len(shorter) / len(bodies.longer),
        "same_body": float(shorter.body == bodies.longer.body),
        "common_text": int(np.count_nonzero(common)) / max(1, shared),
        "shared_words": shared_own * shorter.script.words_per_token,
        "other_first_name": float(bodies.opens_on_another_name),
        "rewording": changes["wording"] * per_ten_words,
        "misprints": changes["misprint"] * per_ten_words,
        "lead": max(leads),
        "both_leads": min(leads),
        "lead_of_longer": leads[1],
        "opening": bodies.opening_found,
        "figure_conflicts": bodies.conflicting_figures * per_ten_words * trust,
        "name_conflicts": changes["name"] * per_ten_words * trust,
        "changed_facts": (changes["figure"] + changes["name"]) / (changes.total() + 2),
        "same_figures": (same + 1) / (figures + 2),
        "boilerplate": 1 - own_tokens / len(shorter),
        "words": own_tokens * shorter.script.words_per_token,
    }


def _headline_signals(pair: Pair, new: Headline, old: Headline) -> Signals:
    """Measure how alike the headlines are. A word that differs only by a typo counts as shared."""
    typo = pair.has_typo_in_headline
    in_both = new.terms & old.terms
    shared = len(in_both) + typo
    # Each entry holds a headline, its article, and those of its terms that the other article has in
    # neither its headline nor its body.
    sides = [
        (own, side, set() if typo else own.missing_from(other.whole_headline, other.sketch.body))
        for own, side, other in ((new, pair.new, pair.old), (old, pair.old, pair.new))
    ]
    strange = [len(absent) / len(own.terms) for own, _, absent in sides]
    in_old = share_found(new.terms, _headline_and_lead(pair.old))
    in_new = share_found(old.terms, _headline_and_lead(pair.new))
    fewest = min(len(new.terms), len(old.terms))
    return {
        "headline": shared / fewest,
        "headline_order": 1.0 if typo else Indel.normalized_similarity(new.text, old.text),
        "headline_in_text": min(share_found(own.terms, side.sketch.body) for own, side, _ in sides),
        "headline_in_other": max(in_old, in_new),
        "common_topic": max(
            (share_found(in_both, other.whole_headline) for other in pair.context.other_stories),
            default=0,
        ),
        "headline_words": fewest * new.words_per_term,
        "swapped_words": (fewest - shared) * new.words_per_term,
        "swapped_figures": sum(any(ord(t[0]) in FIGURES for t in absent) for _, _, absent in sides),
        "swapped_names": min(len(own.capitalised() & absent) for own, _, absent in sides),
        "swapped_subject": sum(own.subject() <= absent for own, _, absent in sides),
        "strange_headline": max(strange),
        "both_strange": min(strange),
        "own_subject": min(
            sum(term in side.sketch.body for term in absent) / len(own.terms)
            for own, side, absent in sides
        ),
    }


def _headline_and_lead(article: Unpacked) -> str:
    return article.whole_headline + article.sketch.body[: article.sketch.tokens_in(_LEAD_WORDS)]


def _topic_signals(
    pair: Pair, bodies: AlignedBodies, headlines: tuple[Headline, Headline]
) -> Signals:
    """Return the signals for whether the shared text is what the headlines are about.

    Shared text with few of a headline's terms is likely to be background or a footer, not the news.
    """
    shared = as_string(bodies.shorter.codes[bodies.shared_shorter])
    lead = 2 * bodies.shorter.tokens_in(_LEAD_WORDS)
    about_new, about_old = (share_found(headline.terms, shared) for headline in headlines)
    return {
        "about": max(about_new, about_old),
        "about_longer": about_new if bodies.longer is pair.new.sketch else about_old,
        "about_own": max(
            share_found(headlines[0].terms, pair.new.sketch.body) - about_new,
            share_found(headlines[1].terms, pair.old.sketch.body) - about_old,
        ),
        "about_lead": max(share_found(headline.terms, shared[:lead]) for headline in headlines),
    }


def _metadata_signals(pair: Pair) -> Signals:
    new, old = pair.new, pair.old
    is_same_outlet, hours = new.is_from_outlet_of(old), new.hours_from(old)
    # An address with a number or a slug, as an article's has, counts double.
    address_weight = 2 if address_of(new.article.url).is_specific else 1
    return {
        "address": address_weight if pair.is_at_same_address else 0,
        "same_outlet": 0.5 if is_same_outlet is None else float(is_same_outlet),
        "hours": math.nan if hours is None else hours,
        "outlet_hours": hours if is_same_outlet and hours is not None else math.nan,
    }
