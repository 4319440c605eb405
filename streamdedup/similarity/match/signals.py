"""Measures a pair of articles. Each named measure is a signal, which the model reads to score it.

A signal that cannot be measured, such as that of a missing headline, is NaN.
"""

import math
from collections import Counter

import numpy as np
from numpy.typing import NDArray
from rapidfuzz.distance import Indel

from streamdedup.similarity.fingerprint.parameters import FIGURES
from streamdedup.similarity.fingerprint.sketch import Mask, Sketch, as_string, is_stop_word
from streamdedup.similarity.match.alignment import FACTS, Change, share_of, tokens_in_passages
from streamdedup.similarity.match.pair import SERIES_HOURS, AlignedBodies, HeadlineEdit, Pair
from streamdedup.similarity.match.unpacked import Unpacked, share_found
from streamdedup.similarity.text.addresses import address_of

Signals = dict[str, float]

# The lead is the start of a body, where a report states its news. Its opening names the subject.
_LEAD_WORDS, _OPENING_WORDS = 50, 8
# A label that an outlet adds sooner than this is more likely to tidy its item than to follow it up.
_HOURS_TO_A_FOLLOW_UP = 1.5

# Every signal, with the direction in which a fitted model may use it: 1 if a higher value may only
# raise the score, -1 if it may only lower it, and 0 if it may do either. Saved models refer to
# these names. docs/internals/verdicts.md says what each signal measures.
_FOR = """coverage own_coverage raw_coverage coverage_of_longer verbatim passages run_length lead
    both_leads lead_of_new raw_leads opening same_terms lead_terms same_figures misprints headline
    own_headline headline_order headline_in_other edit_in_other address"""
_AGAINST = """boilerplate common_text common_topic standing_title figure_conflicts changed_facts
    fact_count reversals lone_change other_first_name other_signs swapped_words swapped_figures
    swapped_names swapped_subject strange_headline both_strange reversed_headline exchanged_roles
    added_after late_label next_part edit_figure edit_name edit_in_texts named_changes other_post
    other_page hours outlet_hours"""
_EITHER = """words longer_words shared_words own_words length_ratio rewording additions changes
    headline_words headline_in_text edit_words edit_places added_before about about_lead about_own
    same_outlet"""
SIGNALS = {
    name: direction
    for names, direction in ((_FOR, 1), (_AGAINST, -1), (_EITHER, 0))
    for name in names.split()
}


def signals_of(pair: Pair) -> Signals:
    """Measure a pair. Without two bodies, `words` is 0, and their other signals are NaN."""
    signals = dict.fromkeys(SIGNALS, math.nan) | _label_signals(pair) | {"words": 0}
    if pair.bodies:
        signals |= _shared_text_signals(pair, pair.bodies) | _change_signals(pair.bodies)
    if pair.edit:
        signals |= _headline_signals(pair, pair.edit) | _edit_signals(pair, pair.edit)
    if pair.bodies and pair.edit:
        signals |= _topic_signals(pair, pair.bodies, pair.edit)
    return signals


def _shared_text_signals(pair: Pair, bodies: AlignedBodies) -> Signals:
    """Measure how much of the bodies is shared, mostly with their sources' habits set aside."""
    shorter, longer, shared = bodies.shorter, bodies.longer, bodies.shared_shorter
    (habit, common), (habit_of_longer, _) = map(pair.habits.in_body, (shorter, longer))
    left, own = shared[~habit], shared[~common]
    left_of_longer = bodies.shared_longer[~habit_of_longer]
    lead, per_token = shorter.tokens_in(_LEAD_WORDS), shorter.script.words_per_token
    leads = share_of(left[:lead]), share_of(left_of_longer[:lead])
    terms, terms_of_longer = _terms_found(shorter, longer), _terms_found(longer, shorter)
    opening = shorter.tokens_in(_OPENING_WORDS)
    runs = (b"\0" + shared.tobytes()).count(b"\0\1")
    return {
        "coverage": _cautious_share(left),
        "own_coverage": _cautious_share(own),
        "raw_coverage": share_of(shared),
        "coverage_of_longer": _cautious_share(left_of_longer),
        "words": len(left) * per_token,
        "longer_words": len(left_of_longer) * per_token,
        "shared_words": _count(left) * per_token,
        "own_words": _count(own) * per_token,
        "length_ratio": len(shorter) / len(longer),
        "boilerplate": share_of(habit),
        "common_text": share_of(common[shared]),
        "verbatim": bodies.verbatim,
        "passages": tokens_in_passages(shared & ~habit, shorter) / max(1, len(left)),
        "run_length": _count(shared) / max(1, runs) * per_token,
        "lead": max(leads),
        "both_leads": min(leads),
        "lead_of_new": share_of(bodies.alignment.shared_a[:lead]),
        "raw_leads": min(share_of(each[: lead // 2]) for each in (shared, bodies.shared_longer)),
        "opening": max(_share_of_terms(each[:opening]) for each in (terms, terms_of_longer)),
        "same_terms": _share_of_terms(terms[~habit[: len(terms)]]),
        "lead_terms": _share_of_terms(
            terms_of_longer[~habit_of_longer[: len(terms_of_longer)]][:lead]
        ),
    }


def _count(mask: Mask) -> int:
    return int(np.count_nonzero(mask))


def _cautious_share(mask: Mask) -> float:
    """Return the share that is true, pulled towards a half if there is too little to judge by."""
    return (_count(mask) + 1) / (len(mask) + 2)


def _terms_found(own: Sketch, other: Sketch) -> NDArray[np.int64]:
    """Return for each term of a body 1 if the other has it, -1 if not, or 0 for a stop word."""
    width = own.script.shingle_width // 2
    found = other.has_each(own.shingles(width), width)
    return np.where(found, 1, -1) * ~is_stop_word(own.codes[: len(found)])


def _share_of_terms(found: NDArray[np.int64]) -> float:
    return _count(found > 0) / max(1, _count(found != 0))


def _change_signals(bodies: AlignedBodies) -> Signals:
    """Measure the small changes within the shared text."""
    shorter, changes = bodies.shorter, bodies.alignment.changes
    kinds = Counter(change.kind for change in changes)
    replaced, facts = len(changes) - kinds["addition"], kinds["figure"] + kinds["name"]
    # The 20 extra words keep a single change in a very short text from giving a huge rate.
    per_ten_words = 10 / (shorter.words + 20)
    # Where many words are misprinted, figures and names will be too, so their conflicts count less.
    trust = 1 - kinds["misprint"] / (replaced + 1)
    figures = set(shorter.codes[shorter.codes < FIGURES.stop].tolist())
    same_figures = sum(chr(figure) in bodies.longer.body for figure in figures)
    is_nearly_the_same = share_of(bodies.shared_longer) > 0.7 and len(changes) <= 2
    return {
        "changes": len(changes),
        "lone_change": float(is_nearly_the_same and replaced > kinds["misprint"]),
        "rewording": kinds["wording"] * per_ten_words,
        "misprints": kinds["misprint"] * per_ten_words,
        "additions": kinds["addition"] * per_ten_words,
        "reversals": kinds["reversal"] / max(1, len(changes)) * per_ten_words,
        "figure_conflicts": sum(change.figures for change in changes) * per_ten_words * trust,
        "changed_facts": facts / (replaced + 2),
        "fact_count": facts * trust,
        "other_first_name": float(any(c.kind == "name" and not c.in_a.start for c in changes[:1])),
        "same_figures": (same_figures + 1) / (len(figures) + 2),
    }


def _headline_signals(pair: Pair, edit: HeadlineEdit) -> Signals:
    """Measure how alike the headlines are, and what each names that the other article lacks."""
    new, old = edit.new, edit.old
    in_both, fewest = new.terms & old.terms, min(len(new.terms), len(old.terms))
    # Each entry holds a headline, its article, and those of its terms that the other article has in
    # neither its headline nor its body.
    sides = [
        (own, side, own.missing_from(other.whole_headline, other.sketch.body) - in_both)
        for own, side, other in ((new, pair.new, pair.old), (old, pair.old, pair.new))
    ]
    strange = [len(absent) / len(own.terms) for own, _, absent in sides]
    in_old = share_found(new.terms, _headline_and_lead(pair.old))
    in_new = share_found(old.terms, _headline_and_lead(pair.new))
    habitual = len(pair.habits.in_headlines(in_both))
    return {
        "headline": len(in_both) / fewest,
        "own_headline": (len(in_both) - habitual + 0.5) / (fewest - habitual + 1),
        "headline_order": Indel.normalized_similarity(new.text, old.text),
        "headline_in_text": min(share_found(own.terms, side.sketch.body) for own, side, _ in sides),
        "headline_in_other": max(in_old, in_new),
        "common_topic": max(
            (share_found(in_both, other.whole_headline) for other in pair.context.other_stories),
            default=0,
        ),
        "headline_words": fewest * new.words_per_term,
        "swapped_words": (fewest - len(in_both)) * new.words_per_term,
        "swapped_figures": sum(any(ord(t[0]) in FIGURES for t in absent) for _, _, absent in sides),
        "swapped_names": min(len(own.capitalised() & absent) for own, _, absent in sides),
        "swapped_subject": sum(own.subject() <= absent for own, _, absent in sides),
        "strange_headline": max(strange),
        "both_strange": min(strange),
    }


def _headline_and_lead(article: Unpacked) -> str:
    return article.whole_headline + article.sketch.body[: article.sketch.tokens_in(_LEAD_WORDS)]


def _edit_signals(pair: Pair, edit: HeadlineEdit) -> Signals:
    """Describe the edit between the headlines, as a word or two often turn the news round."""
    new, old = pair.new, pair.old
    shorter, longer = sorted((new, old), key=lambda each: len(each.headline.text))
    # If only one has lost an outlet's name, the other probably goes on with such a name too.
    is_dressing = bool(shorter.dressing[1]) and not longer.dressing[1]
    is_addition = not (edit.only_new and edit.only_old)
    is_reversed = (
        new.article.reversals != old.article.reversals and new.whole_headline != old.whole_headline
    )
    has_label = _adds_before(new.whole_headline, old.whole_headline)
    return {
        "edit_words": edit.words,
        "edit_places": len(edit.gaps),
        "edit_figure": float(edit.is_small and edit.has_figure),
        "edit_name": float(edit.is_small and edit.replaces_a_name),
        "edit_in_other": min(
            share_found(set(own), other.sketch.body) if own else 1
            for own, other in ((edit.only_new, old), (edit.only_old, new))
        ),
        "added_before": float(has_label or _adds_before(edit.new.text, edit.old.text)),
        "added_after": float(edit.adds_after and not is_dressing),
        "late_label": float(has_label and _is_issued_anew(new, old)),
        "next_part": float(edit.may_count_a_part or pair.is_dressing_a_count),
        "exchanged_roles": float(edit.exchanges_roles),
        "reversed_headline": float(is_reversed and (is_addition or edit.is_small)),
    }


def _adds_before(one: str, other: str) -> bool:
    """Return whether either text is the other with something in front."""
    return one != other and (one.endswith(other) or other.endswith(one))


def _is_issued_anew(new: Unpacked, old: Unpacked) -> bool:
    """Return whether an outlet repeats an item hours later, with no text or a new opening."""
    ours, theirs = new.sketch.body, old.sketch.body
    is_later = (new.hours_from(old) or 0) > _HOURS_TO_A_FOLLOW_UP
    has_new_opening = ours != theirs and ours.endswith(theirs)
    return is_later and bool(new.is_from_outlet_of(old)) and (has_new_opening or not ours)


def _topic_signals(pair: Pair, bodies: AlignedBodies, edit: HeadlineEdit) -> Signals:
    """Measure whether the shared text, and its changes, are what the headlines are about.

    Shared text with few of a headline's terms is likely to be background or a footer, not the news.
    """
    new, old, changes = pair.new.sketch.body, pair.old.sketch.body, bodies.alignment.changes
    shared, headlines = as_string(bodies.shorter.codes[bodies.shared_shorter]), (edit.new, edit.old)
    lead = 2 * bodies.shorter.tokens_in(_LEAD_WORDS)
    about_new, about_old = (share_found(headline.terms, shared) for headline in headlines)

    def echoes_the_edit(change: Change) -> bool:
        sides = (edit.only_new, new[change.in_a]), (edit.only_old, old[change.in_b])
        return all(not in_headline or set(in_headline) & set(text) for in_headline, text in sides)

    echoes = list(filter(echoes_the_edit, changes)) if edit.gaps else []
    return {
        "about": max(about_new, about_old),
        "about_own": max(
            share_found(edit.new.terms, new) - about_new,
            share_found(edit.old.terms, old) - about_old,
        ),
        "about_lead": max(share_found(headline.terms, shared[:lead]) for headline in headlines),
        "edit_in_texts": float(edit.is_small and bool(echoes)),
        "named_changes": sum(change.kind in FACTS for change in echoes),
    }


def _label_signals(pair: Pair) -> Signals:
    new, old = pair.new, pair.old
    is_same_outlet, hours = new.is_from_outlet_of(old), new.hours_from(old)
    # An address with a number or a slug, as an article's has, counts double. So does an id, unless
    # the source may be using it again on another day.
    address = pair.is_at_same_address * (2 if address_of(new.article.url).is_specific else 1)
    is_version = new.article.has_id_beyond_address and new.article.is_version_of(old.article)
    return {
        "address": 2 if is_version and (hours or 0) < SERIES_HOURS else address,
        "other_post": float(pair.are_posts_on_a_page and not pair.shares_text),
        "other_page": float(pair.are_pages_of_a_site),
        "same_outlet": 0.5 if is_same_outlet is None else float(is_same_outlet),
        "hours": math.nan if hours is None else hours,
        "outlet_hours": hours if is_same_outlet and hours is not None else math.nan,
        "standing_title": float(pair.has_standing_title),
        "other_signs": float(new.article.has_other_signs_than(old.article)),
    }
