"""Compares two texts that have the same source and id: which is later, and are they one article?"""

from datetime import UTC, datetime

from streamdedup.similarity.fingerprint.fingerprint import WITHHELD_HOLD, Fingerprint
from streamdedup.similarity.match.choice import is_much_shorter
from streamdedup.similarity.match.pair import SERIES_HOURS
from streamdedup.similarity.match.unpacked import Unpacked
from streamdedup.similarity.text.addresses import address_of
from streamdedup.similarity.text.dates import Order, compare_dates, hours_between, is_bare_date
from streamdedup.similarity.text.teasers import SUMMARY_WORDS

# No date lies in the future of this, so the order of two dates never depends on a clock.
_END_OF_TIME = datetime(9000, 1, 1, tzinfo=UTC)
# A bare date and a time may be this far apart on account of time zones alone.
_HOURS_AROUND_A_BARE_DATE = 48


def order_of(new: Fingerprint, old: Fingerprint) -> Order:
    """Tell how a version stands to another by their numbers, or else by their dates."""
    return order_by_number(new, old) or compare_dates(new.issued, old.issued, _END_OF_TIME)


def order_by_number(new: Fingerprint, old: Fingerprint) -> Order | None:
    if new.version is None or old.version is None or new.version == old.version:
        return None
    return "after" if new.version > old.version else "before"


def is_meant_to_replace(new: Fingerprint, old: Fingerprint) -> bool:
    """Tell whether a version, however short, is the source's later word and no mere teaser."""
    if (order := order_of(new, old)) == "before":
        return False
    if new.hold == WITHHELD_HOLD or order_by_number(new, old):
        return True
    if new.is_removal_notice and not are_related(new, old):  # It is no news of a removal.
        return True
    # A feed's teaser is often dated after its page, but it is made of that page's words.
    may_be_a_teaser = new.words <= SUMMARY_WORDS and (not new.body or are_related(new, old))
    return order == "after" and bool(new.updated) and not may_be_a_teaser


def is_correction_of(new: Fingerprint, old: Fingerprint) -> bool:
    """Tell whether a short text is a later wording of another from the same hours.

    By their texts alone, "3 died" and "30 died" are the same form filled in with other facts.
    """
    hours = hours_between(old.published, new.published)
    is_recent = hours is not None and abs(hours) < SERIES_HOURS and order_of(new, old) == "after"
    is_short = max(new.words, old.words) <= SUMMARY_WORDS
    return is_recent and is_short and new.has_id_beyond_address and are_related(new, old)


def may_reuse_the_id(new: Fingerprint, old: Fingerprint) -> bool:
    """Tell whether a text may be other news, so that the id alone must not tie it to the old one.

    Some sources give every edition of a briefing the same id and link, and others count their ids
    from 1 again each day.
    """
    if _is_only_a_notice(new) or is_correction_of(new, old) or is_correction_of(old, new):
        return False
    if _is_only_a_notice(old):
        return is_issued_long_after(new, old)
    short, full = sorted((new, old), key=lambda each: each.words)
    is_brief = short.words <= SUMMARY_WORDS and is_much_shorter(short, full)
    replaces = is_meant_to_replace(short, full) and not is_issued_long_after(full, short)
    if is_brief and (replaces or are_related(short, full)):
        return False
    if _are_issued_apart(new, old):
        return True
    if order_by_number(new, old) or not (new.body and old.body):
        return False
    # Two summaries of an article need have no words in common, so there the labels decide.
    has_same_label = address_of(new.url).is_of(old.url) or new.headline_hash == old.headline_hash
    return not (has_same_label and short.words <= SUMMARY_WORDS) and not are_related(short, full)


def are_related(one: Fingerprint, other: Fingerprint) -> bool:
    return Unpacked(one).has_the_words_of(Unpacked(other))


def is_issued_long_after(new: Fingerprint, old: Fingerprint) -> bool:
    """Tell whether a text comes so much later that it is no next version, unless numbered so."""
    is_next_version = order_by_number(new, old) == "after"
    is_later = compare_dates(new.issued, old.issued, _END_OF_TIME) == "after"
    return is_later and _are_issued_apart(new, old) and not is_next_version


def _is_only_a_notice(version: Fingerprint) -> bool:
    return version.is_removal_notice or (version.takes_down and not version.body)


def _are_issued_apart(new: Fingerprint, old: Fingerprint) -> bool:
    is_mixed = is_bare_date(new.issued) != is_bare_date(old.issued)
    hours = abs(hours_between(old.issued, new.issued) or 0)
    return hours >= (_HOURS_AROUND_A_BARE_DATE if is_mixed else SERIES_HOURS)
