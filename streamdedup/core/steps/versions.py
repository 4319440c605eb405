"""Tells a source's later word on an article from a redelivery, and from a reuse of the id.

Content that is stored already is a new version if it corrects the URL or the hold, or returns to an
earlier text. It must then be later than the current version. Numbers and dates show that best.
Without them it is shown by where the delivery was sent: see `model/deliveries.py`.
"""

from msgspec.structs import replace

from streamdedup.core.index.leads import current_of
from streamdedup.core.index.schema import StoredArticle
from streamdedup.core.outcome import SCAN_TICKET
from streamdedup.core.steps import holds
from streamdedup.core.steps.arrival import Arrival
from streamdedup.model.deliveries import JUST_NOW, Sent
from streamdedup.similarity.fingerprint.fingerprint import Fingerprint
from streamdedup.similarity.fingerprint.keys import lead_key
from streamdedup.similarity.match.versions import (
    is_correction_of,
    is_meant_to_replace,
    may_reuse_the_id,
    order_by_number,
    order_of,
)
from streamdedup.similarity.text.addresses import address_of
from streamdedup.store.names import record_id_at

# Two crawlers may take turns with their own texts of an article for ever. So without a later date
# or number, the same content is stored only this often.
_MOST_UNPROVEN_VERSIONS = 8
_MOST_STREAMS_NOTED = 64


def with_the_same_content(arrival: Arrival) -> list[StoredArticle]:
    """Give the article's stored versions that have its content, oldest first."""
    records, hits = arrival.update.records, arrival.hits
    # A story's first article stays stored when its keys have expired.
    firsts = [story.first for story in records.stories(hits.own_stories) if story.first]
    found = records.articles(hits.same_event_id + firsts + hits.named)
    wanted = arrival.record.fingerprint.event_id
    same = {old.record_id: old for old in found if wanted in old.fingerprint.event_ids}
    return [same[record_id] for record_id in sorted(same)]


def find_replaced(arrival: Arrival, repeated: list[StoredArticle]) -> StoredArticle | None:
    """If known content is a new version all the same, give the version that it replaces."""
    new, last = arrival.record.fingerprint, repeated[-1]
    if not (last.is_member or new.is_kill):
        return None
    # A kill that is sent again may mean a later article that has taken the id.
    story = None if new.is_kill else arrival.update.records.story_of(last)
    current = arrival.current_version(story)
    same = [old for old in repeated if has_the_labels_of(new, old.fingerprint)]
    if current is None or current.is_withdrawn or any(old is current for old in same):
        return None
    if _is_read_again(arrival, [*repeated, current]):
        return None
    if current.sent is None and not current.fingerprint.updated:
        new = replace(new, updated=None)  # The oldest formats did not keep this date.
    order = order_of(new, current.fingerprint)
    draft = StoredArticle(new, record_id_at(arrival.update.tick + 1))
    if order == "before" or not (new.is_kill or current_of([current, draft]) is draft):
        return None
    if order == "after":
        return current
    changes_hold = new.hold != current.fingerprint.hold
    if len(repeated) >= _MOST_UNPROVEN_VERSIONS and not changes_hold:
        return None
    if same:
        return current if was_sent_after(arrival.article.sent, current, same) else None
    # An older format took other labels for a redelivery, so it may well have had these.
    return current if last.sent is not None or current.fingerprint.hold else None


def note_redelivery(arrival: Arrival, repeated: list[StoredArticle]) -> StoredArticle:
    """Give the version that is delivered again, and note on it what the delivery adds."""
    article, records = arrival.article, arrival.update.records
    new, sent = article.fingerprint, article.sent
    known = max(repeated, key=lambda old: _likeness(arrival, old))
    old = known.fingerprint
    if not new.has_own_id:
        return known
    if sent and sent != JUST_NOW and _has_room_for(sent, known):
        known.sent = dict([*(known.sent or {}).items(), sent])
        records.save(known)
    # The source still stands by this text, so a version from before that must not replace it.
    if known.is_member and (new.updated or new.version) and order_of(new, old) == "after":
        version = new.version or old.version
        known.fingerprint = replace(old, updated=new.updated or old.updated, version=version)
        records.save(known)
    if known.is_member and known.sent is None and new.hold and not old.hold:
        holds.add_to_older_record(arrival, known, new.hold)
    return known


def find_superseded(arrival: Arrival) -> StoredArticle | None:
    """Give the current version if the source says that it replaces the new one, or the reverse."""
    new, update, matcher = arrival.record.fingerprint, arrival.update, arrival.matcher
    old = arrival.current_version()
    if old is None and new.takes_down and new.has_own_id:  # A lead outlives its own keys.
        update.postings.read(keys := [lead_key(new.source, new.id)])
        stories = update.records.stories_of(update.records.load(update.postings.under(keys)))
        old = next(filter(None, map(arrival.current_version, stories)), None)
    if old is None:
        return None
    earlier, later = old.fingerprint, new
    if order_of(new, earlier) == "before":
        earlier, later = later, earlier
    # A later date alone is no reason to tie an equally long text to the earlier one.
    is_said = order_by_number(later, earlier) or later.words < earlier.words
    may_join = not matcher.is_exempt(new) and matcher.date_limit.lets_join(new, old, update.records)
    is_correction = matcher.allows_edits and is_correction_of(later, earlier)
    replaces = is_correction or (is_said and is_meant_to_replace(later, earlier))
    follows = later.takes_down or (replaces and may_join)
    return old if follows and not is_other_news(arrival, old) else None


def is_other_news(arrival: Arrival, old: StoredArticle) -> bool:
    """Tell whether the new article only reuses the id of this stored one."""
    may_be = may_reuse_the_id(arrival.record.fingerprint, old.fingerprint)
    return may_be and not arrival.is_duplicate_of(old)


def has_the_labels_of(new: Fingerprint, old: Fingerprint) -> bool:
    """Tell whether the hold is the same, and the URL is, apart from its tracking or absence."""
    ours, theirs = (address_of(each.url).page or each.url for each in (new, old))
    is_same_address = not new.url or ours == theirs
    return new.is_kill or (is_same_address and new.hold == old.hold)


def _is_read_again(arrival: Arrival, versions: list[StoredArticle]) -> bool:
    """Tell whether a Kafka record was read before. Unlike a file, a log is never rewritten."""
    ticket, sent = arrival.article.ticket, arrival.article.sent
    if ticket in (b"", SCAN_TICKET):
        return False
    return any(old.ticket == ticket or is_ahead_of(sent, old) for old in versions)


def is_ahead_of(sent: Sent | None, version: StoredArticle) -> bool:
    """Tell whether a delivery stands in its stream before the first one of this version."""
    first = sent and (version.sent or {}).get(sent.stream)
    return bool(sent and first and sent.position < first)


def was_sent_after(sent: Sent | None, current: StoredArticle, same: list[StoredArticle]) -> bool:
    """Tell whether a text that these versions had comes back after the current one."""
    if sent is None or current.sent is None:
        return False
    if sent == JUST_NOW or sent.stream in current.sent:
        return not is_ahead_of(sent, current)
    # A stream that never had the current version says something new only when it first has this.
    return all(_has_room_for(sent, old) for old in same)


def _has_room_for(sent: Sent, version: StoredArticle) -> bool:
    """Tell whether a stream is new to a version, which would have noted it otherwise."""
    noted = version.sent
    return noted is not None and sent.stream not in noted and len(noted) < _MOST_STREAMS_NOTED


def _likeness(arrival: Arrival, old: StoredArticle) -> tuple[bool, bool, bool, int]:
    """Give a sort key that is highest for the version which the delivery gave, or last repeated."""
    article, arrived = arrival.article, int.from_bytes(old.record_id)
    new = article.fingerprint
    has_ticket = article.ticket not in (b"", SCAN_TICKET) and article.ticket == old.ticket
    is_later = order_of(new, old.fingerprint) == "before" or is_ahead_of(article.sent, old)
    has_labels = has_the_labels_of(new, old.fingerprint)
    return has_ticket, has_labels, not is_later, -arrived if is_later else arrived
