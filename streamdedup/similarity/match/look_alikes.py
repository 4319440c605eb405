"""Rules for three kinds of article that look like duplicates but are not.

They are the next item of a series, the same notice about another subject, and a form filled in with
other facts. A feed has thousands of these, so a model that is right 99 times in 100 would still
merge dozens every day.
"""

from rapidfuzz.distance import Postfix, Prefix

from streamdedup.similarity.match.pair import AlignedBodies, Context, Pair
from streamdedup.similarity.match.unpacked import Headline, Unpacked, distinct_terms_of, share_found
from streamdedup.similarity.text.addresses import address_of

# A text this short may be a blurb or a notice, which is repeated unchanged for different news.
_BLURB_WORDS = 100
# Articles with the same headline that are at least this far apart may be items of a series.
SERIES_HOURS = 12
# A headline with at most this many content words is short. It may be the title of a series, or a
# fixed frame in which only a name changes.
_SHORT_HEADLINE_WORDS = 6
# A correction changes a fact or two in a whole article, but a form changes one every few lines.
_WORDS_PER_CHANGED_FACT = 40


def is_next_of_a_series(new: Unpacked, old: Unpacked, context: Context) -> bool:
    """Return whether two articles with the same headline and text are separate items of a series.

    An example is a podcast whose episodes all have the same title and blurb. The articles must be
    short and come from the same outlet. If both are dated, they must be at least 12 hours apart,
    and must not be the same item listed again, with the same id or at an address that only its
    story has. If a date is missing, they must be at different addresses.
    """
    # A long headline describes a particular event, so it is not the title of a series.
    if not new.is_from_outlet_of(old) or new.headline.words > _SHORT_HEADLINE_WORDS:
        return False
    ours, theirs = address_of(new.article.url), address_of(old.article.url)
    is_at_same_address = ours.is_of(old.article.url)
    has_own_page = bool(ours.page and theirs.page) and not is_at_same_address
    # A page of its own is a further sign of a separate item, so the text may be twice as long.
    if new.article.words > _BLURB_WORDS * (1 + has_own_page):
        return False
    if (hours := new.hours_from(old)) is None:
        return has_own_page
    is_listed_again = (
        is_at_same_address and not context.is_address_shared
    ) or new.article.is_version_of(old.article)
    return hours >= SERIES_HOURS and not is_listed_again


def is_notice_on_other_subject(pair: Pair) -> bool:
    """Return whether the pair is the same standard notice, issued about two different subjects.

    If both articles have headlines, the bodies must be the same and the headlines must name
    different subjects. Otherwise the bodies must be short, be free of misprints, and open with
    different words. Articles at the same address, or whose headlines differ by a typo, never count.
    """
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
    """Return whether two headlines over the same body name different subjects.

    `ours` is the headline of `new`, and `theirs` that of `old`. Typically they share a short frame,
    such as "... declares dividend", and each fills it with a name that the body does not mention.
    """
    if ours.text == theirs.text:
        # Among thousands of companies, two names will get the same code, so the longer hashes
        # decide. They are compared only if both headlines or neither had dressing, such as an
        # outlet's name, removed.
        is_comparable = bool(new.article.core) == bool(old.article.core)
        names_differ = is_comparable and new.core_hash != old.core_hash
        return names_differ and ours.words <= _SHORT_HEADLINE_WORDS + 1
    # What is left between the common start and the common end is taken to be the name.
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
    if not frame:
        # With no frame in common, this may be a new headline for the same report. It counts as a
        # notice only if the body is very short and has the first word of neither headline.
        is_named = any(share_found(h.subject(), new.sketch.body) for h in (ours, theirs))
        return 0 < new.sketch.words <= _BLURB_WORDS / 2 and not is_named
    # Lower-case words that change within a headline which the body echoes are only a rewording.
    is_lower_case = ours.has_lower_case and not names[0] & ours.capitalised()
    is_reworded = is_lower_case and start > 0 and share_found(frame, new.sketch.body) > 0.5
    return len(frame) * ours.words_per_term <= _SHORT_HEADLINE_WORDS and not is_reworded


def is_refilled_form(bodies: AlignedBodies) -> bool:
    """Return whether two bodies are the same form, filled in with different figures or names.

    At least two facts must differ, and at least one for every 40 words of the shorter body. The
    changes must also outweigh the figures that agree, so that a corrected report does not count.
    """
    changes = bodies.changes
    facts = changes["figure"] + changes["name"]
    if facts < 2 or facts * _WORDS_PER_CHANGED_FACT < bodies.shorter.words:
        return False
    if facts > 2 * (changes.total() - facts):
        return 2 * facts > bodies.figures_in_both
    # With many other changes, as after OCR or a rewrite, only conflicting figures are trusted.
    return changes["figure"] > max(1, bodies.figures_in_both, 2 * changes["misprint"])
