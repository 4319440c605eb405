"""Three kinds of look-alike that a rule tells apart, because a feed has them by the thousand.

A fitted score that is right 99 times in 100 would still merge dozens of them every day.
"""

from rapidfuzz.distance import Postfix, Prefix

from streamdedup.match.pair import AlignedBodies, Context, Pair
from streamdedup.match.terms import Headline, distinct_terms_of, share_found
from streamdedup.match.unpacked import Unpacked
from streamdedup.text.addresses import address_of

# A text this short may be a blurb or a notice, which says the same on every occasion.
_BLURB_WORDS = 100
SERIES_HOURS = 12
# In a headline with no more than this around a word, that word is the news.
_SHORT_HEADLINE_WORDS = 6
# A correction changes a fact or two in a story; a form has one in every few lines.
_WORDS_PER_CHANGED_FACT = 40


def is_next_of_a_series(new: Unpacked, old: Unpacked, context: Context) -> bool:
    """For two articles with the same headline and text, such as episodes of a podcast."""
    # A series has a short title.
    if not new.is_from_outlet_of(old) or new.headline.words > _SHORT_HEADLINE_WORDS:
        return False
    ours, theirs = address_of(new.article.url), address_of(old.article.url)
    is_at_same_address = ours.is_of(old.article.url)
    has_own_page = bool(ours.page and theirs.page) and not is_at_same_address
    if new.article.words > _BLURB_WORDS * (1 + has_own_page):
        return False
    if (hours := new.hours_from(old)) is None:
        return has_own_page
    is_listed_again = (
        is_at_same_address and not context.is_address_shared
    ) or new.article.is_version_of(old.article)
    return hours >= SERIES_HOURS and not is_listed_again


def is_notice_on_other_subject(pair: Pair) -> bool:
    """One short text whose headlines or, without headlines, first words name other subjects."""
    if pair.is_at_same_address or pair.has_typo_in_headline:
        return False
    if pair.headlines:
        is_same_text = pair.new.sketch.body == pair.old.sketch.body
        return is_same_text and _subjects_differ(pair.new, pair.old, *pair.headlines)
    bodies = pair.bodies
    if bodies is None or bodies.longer.words > _BLURB_WORDS or bodies.changes["misprint"]:
        return False
    return bodies.opening_found <= 0.5


def _subjects_differ(new: Unpacked, old: Unpacked, ours: Headline, theirs: Headline) -> bool:
    """Whether short headlines differ in a name that the text does not have."""
    if ours.text == theirs.text:  # among thousands of companies, two names will have one code
        is_comparable = bool(new.article.core) == bool(old.article.core)
        names_differ = is_comparable and new.core_hash != old.core_hash
        return names_differ and ours.words <= _SHORT_HEADLINE_WORDS + 1
    start = Prefix.similarity(ours.text, theirs.text)
    end = Postfix.similarity(ours.text[start:], theirs.text[start:])
    names = [distinct_terms_of(h.text[start : len(h.text) - end]) for h in (ours, theirs)]
    if (
        not all(names)
        or names[0] & names[1]
        or any(share_found(name, new.sketch.body) > 0.5 for name in names)
    ):
        return False
    frame = ours.terms - names[0]
    if not frame:  # all of it differs, so the first words must tell
        is_named = any(share_found(h.subject(), new.sketch.body) for h in (ours, theirs))
        return 0 < new.sketch.words <= _BLURB_WORDS / 2 and not is_named
    is_lower_case = ours.has_lower_case and not names[0] & ours.capitalised()
    is_reworded = is_lower_case and start > 0 and share_found(frame, new.sketch.body) > 0.5
    return len(frame) * ours.words_per_term <= _SHORT_HEADLINE_WORDS and not is_reworded


def is_refilled_form(bodies: AlignedBodies) -> bool:
    """Figures or names differ every few lines, and little else does."""
    changes = bodies.changes
    facts = changes["figure"] + changes["name"]
    if facts < 2 or facts * _WORDS_PER_CHANGED_FACT < bodies.shorter.words:
        return False
    if facts > 2 * (changes.total() - facts):
        return 2 * facts > bodies.figures_in_both
    return changes["figure"] > max(1, bodies.figures_in_both, 2 * changes["misprint"])
