"""Look-alikes that no amount of shared text makes duplicates.

These hold from the first two articles on, before any furniture has been seen to recur.
"""

from streamdedup.fingerprint.codes import FIGURES
from streamdedup.fingerprint.sketch import as_string
from streamdedup.match.pair import Pair, Side
from streamdedup.match.terms import share_found, terms_of

# A correction changes a fact or two in a story; a form has one in every few lines.
_WORDS_PER_CHANGED_FACT = 40
# Forms and notices are no longer than this.
_NOTICE_WORDS = 150
_OPENING_WORDS = 15


def veto_of(pair: Pair) -> str | None:
    """Why the two are distinct, in plain words; None if the score is to decide."""
    if _is_refilled_form(pair):
        return "the same form, filled in with other figures or names"
    if pair.has_headlines and pair.longer.words <= _NOTICE_WORDS:
        if _headlines_swap_names(pair):
            return "the headlines are about different subjects"
        if _headlines_are_unrelated(pair):
            return "the headlines differ, and the shared text is about neither"
    if _shares_only_a_footer(pair):
        return "they open differently, and the shared text is about neither"
    return None


def _is_refilled_form(pair: Pair) -> bool:
    facts = pair.changes["figure"] + pair.changes["name"]
    if facts < 2 or facts * _WORDS_PER_CHANGED_FACT < pair.shorter.words:
        return False
    if facts > 2 * (pair.changes.total() - facts):
        return 2 * facts > pair.figures_in_both
    return pair.changes["figure"] > max(1, pair.figures_in_both, 2 * pair.changes["misprint"])


def _headlines_swap_names(pair: Pair) -> bool:
    if pair.new.headline.text == pair.old.headline.text:
        # Among thousands of companies on one form, two names will have the same code.
        return pair.new.article.headline_digest != pair.old.article.headline_digest
    same_frame = _overlap(pair.new.headline.terms, pair.old.headline.terms) >= 0.4
    return same_frame and all(
        side.headline.names() & absent or any(_is_own_word(term, side) for term in absent)
        for side, absent in pair.unmatched
    )


def _is_own_word(term: str, side: Side) -> bool:
    # Not a figure: a correction changes one in headline and body alike.
    return ord(term[0]) not in FIGURES and term in side.sketch.body


def _headlines_are_unrelated(pair: Pair) -> bool:
    headlines = (pair.new.headline.terms, pair.old.headline.terms)
    return _overlap(*headlines) < 0.5 and _is_about_neither(pair, *headlines)


def _shares_only_a_footer(pair: Pair) -> bool:
    length = pair.shorter.tokens_in(_OPENING_WORDS)
    if pair.shared_shorter[: length // 2].all() or pair.shared_longer[: length // 2].all():
        return False
    subjects = [
        side.headline.terms | set(terms_of(side.sketch.body[:length]))
        for side in (pair.new, pair.old)
    ]
    return _overlap(*subjects) < 0.2 and _is_about_neither(pair, *subjects)


def _is_about_neither(pair: Pair, *subjects: set[str]) -> bool:
    shared = as_string(pair.shorter.codes[pair.shared_shorter])
    return all(share_found(terms, shared) <= 0.3 for terms in subjects)


def _overlap(a: set[str], b: set[str]) -> float:
    return len(a & b) / max(1, min(len(a), len(b)))
