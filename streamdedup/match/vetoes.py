"""Look-alikes that no amount of shared text makes duplicates.

These hold from the first two articles on, before any boilerplate has been seen to recur.
"""

from rapidfuzz.distance import Postfix, Prefix

from streamdedup.fingerprint.codes import FIGURES
from streamdedup.fingerprint.sketch import Sketch, as_string
from streamdedup.match.pair import Pair, Unpacked
from streamdedup.match.terms import share_found, terms_of

# A correction changes a fact or two in a story; a form has one in every few lines.
_WORDS_PER_CHANGED_FACT = 40
# Forms and notices are no longer than this.
_NOTICE_WORDS = 150
_BRIEF_WORDS = 60
_OPENING_WORDS = 15
_NAME_TERMS = 4
# Headlines that begin with this many words of one name are about one subject.
_WHOLE_NAME_WORDS = 3
_FIGURES_OF_A_TABLE = 4


def veto_of(pair: Pair) -> str | None:
    """Why the two are distinct, in plain words; None if the score is to decide."""
    if _is_refilled_form(pair):
        return "the same form, filled in with other figures or names"
    if pair.has_headlines:
        if _headlines_swap_names(pair):
            return "the headlines are about different subjects"
        if _headlines_are_unrelated(pair):
            return "the headlines differ, and the shared text is about neither"
    elif _opens_on_another_subject(pair):
        return "they open on different subjects"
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
    new, old = pair.new.headline, pair.old.headline
    is_notice = pair.longer.words <= _NOTICE_WORDS
    if new.text == old.text:
        # Among thousands of companies on one form, two names will have the same code.
        return is_notice and pair.new.article.headline_hash != pair.old.article.headline_hash
    same_frame = _overlap(new.terms, old.terms) >= 0.4
    if all(side.headline.subject() <= absent for side, absent in pair.unmatched):
        is_one_body = pair.shorter.body == pair.longer.body
        return pair.longer.words <= _BRIEF_WORDS or (same_frame and (is_notice or is_one_body))
    if not (same_frame and is_notice):
        return False
    return _differ_in_one_possible_name(pair) or all(
        side.headline.capitalised() & absent or any(_is_own_word(term, side) for term in absent)
        for side, absent in pair.unmatched
    )


def _differ_in_one_possible_name(pair: Pair) -> bool:
    """Where capitals tell nothing, any one stretch that the body never mentions may be a name."""
    new, old = pair.new.headline, pair.old.headline
    if new.has_lower_case or old.has_lower_case or pair.shorter.body != pair.longer.body:
        return False
    start = Prefix.similarity(new.text, old.text)
    end = Postfix.similarity(new.text[start:], old.text[start:])
    common_name = [term for term in terms_of(new.text[:start]) if term not in pair.shorter.body]
    if len(common_name) >= pair.shorter.tokens_in(_WHOLE_NAME_WORDS):
        return False
    stretches = [terms_of(text[start : len(text) - end]) for text in (new.text, old.text)]
    return all(
        0 < len(terms) <= _NAME_TERMS and not share_found(set(terms), pair.shorter.body)
        for terms in stretches
    )


def _is_own_word(term: str, side: Unpacked) -> bool:
    # Not a figure: a correction changes one in headline and body alike.
    return ord(term[0]) not in FIGURES and term in side.sketch.body


def _headlines_are_unrelated(pair: Pair) -> bool:
    headlines = (pair.new.headline.terms, pair.old.headline.terms)
    if pair.longer.words > _NOTICE_WORDS or not _is_about_neither(pair, *headlines):
        return False
    # A table says nothing of its subject either, but its figures are its own.
    is_table = pair.figures_in_both >= min(_FIGURES_OF_A_TABLE, pair.shorter.words / 5)
    return _overlap(*headlines) < 0.5 or (not is_table and all(a for _, a in pair.unmatched))


def _opens_on_another_subject(pair: Pair) -> bool:
    """Without headlines, the first words have to tell."""
    if pair.longer.words > _NOTICE_WORDS or pair.changes["misprint"]:
        return False
    first = next(iter(pair.alignment.substitutions), None)
    if first and first.kind == "name" and first.in_a.start == 0:
        return pair.longer.words <= _BRIEF_WORDS
    return _opens_unlike(pair.shorter, pair.longer) and _opens_unlike(pair.longer, pair.shorter)


def _opens_unlike(own: Sketch, other: Sketch) -> bool:
    terms = set(terms_of(own.body[: own.tokens_in(_OPENING_WORDS // 2)]))
    return len(terms) > 2 and share_found(terms, other.body) < 0.5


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
