"""Handles kills. A kill is an agency's word that one of its dispatches must no longer be used.

A kill is stored like an article, so that it can be redelivered and can catch versions that come
later. But it is no member of the story that it refers to.
"""

import logging

from streamdedup.core.index.dispatches import uses_of
from streamdedup.core.index.filing import deleted_key, extra_keys, post_extra_keys
from streamdedup.core.index.members import Members
from streamdedup.core.index.schema import StoredArticle
from streamdedup.core.index.story_changes import dismiss, withdraw
from streamdedup.core.outcome import new_notice
from streamdedup.core.steps.arrival import Arrival
from streamdedup.model.events import Notice
from streamdedup.similarity.fingerprint.fingerprint import Fingerprint
from streamdedup.similarity.fingerprint.keys import identity_key, lead_key
from streamdedup.similarity.match.versions import (
    are_related,
    is_issued_long_after,
    may_reuse_the_id,
)
from streamdedup.similarity.text.addresses import address_of

Sources = tuple[str | None, ...]

log = logging.getLogger(__name__)


def find_withdrawal(arrival: Arrival) -> StoredArticle | None:
    """Mark the new record if it is a kill or a killed dispatch, and give the other of the two."""
    record = arrival.record
    found = _dispatch_of_kill(arrival) if record.fingerprint.is_kill else _kill_of_dispatch(arrival)
    record.is_withdrawn = record.receipt.came_withdrawn = record.fingerprint.is_kill or bool(found)
    return found


def _kill_of_dispatch(arrival: Arrival) -> StoredArticle | None:
    """If the new article is withdrawn already, give its latest version, or else its kill.

    A kill that named no source, and found nothing, takes the first article that has its id.
    """
    new, update, found = arrival.record.fingerprint, arrival.update, []
    for old in arrival.named():
        if not (old.is_withdrawn and new.has_same_id_as(old.fingerprint)) or _is_over(old):
            continue
        is_waiting = old.fingerprint.is_kill and old.killed_sources is None
        if is_waiting and not _contradicts(old.fingerprint, new):
            old.killed_sources = (new.source,)
            update.records.save(old)
            post_extra_keys(update, old, extra_keys(update.header, old))
        if new.source in _sources_of(old):
            found.append(old)
    return None if not found or _has_taken_the_id(arrival, found) else _latest(found)


def _has_taken_the_id(arrival: Arrival, withdrawn: list[StoredArticle]) -> bool:
    """Tell whether the new article is other news than the dispatch of these versions and kills."""
    new = arrival.record.fingerprint
    kills = [old.fingerprint for old in withdrawn if not old.is_member]
    versions = [old for old in withdrawn if old.is_member]
    # In doubt it stays withdrawn, so a rewrite counts although it is no duplicate.
    if any(are_related(new, old.fingerprint) or arrival.is_duplicate_of(old) for old in versions):
        return False
    if (current := arrival.current_version()) and not current.is_withdrawn:
        return True
    if any(is_issued_long_after(new, kill) for kill in kills):
        return True
    return bool(versions) and all(may_reuse_the_id(new, old.fingerprint) for old in versions)


def _dispatch_of_kill(arrival: Arrival) -> StoredArticle | None:
    """Settle whose article a new kill means, and give its latest stored version."""
    kill = arrival.record
    source = kill.fingerprint.source
    kill.killed_sources = (source,) if source else _sources_meant(arrival)
    return _latest(_killed_by(arrival))


def _sources_meant(arrival: Arrival) -> Sources | None:
    """Give the sources whose article a kill without a source means.

    It is None if the store knows nothing with that id. It is empty if unrelated articles have the
    id and nothing tells them apart, because withdrawing the wrong one would hide news.
    """
    kill, records = arrival.record.fingerprint, arrival.update.records
    same_id = arrival.with_the_same_id(arrival.named())
    same_id = [a for a in same_id if not (_is_over(a) or _contradicts(kill, a.fingerprint))]
    stored = [(a, source, records.story_of(a).key) for a in same_id for source in _sources_of(a)]
    best_evidence_first: tuple[list[tuple[str | None, object]], ...] = (
        [(source, story) for old, source, story in stored if _repeats(kill, old.fingerprint)],
        [(source, source) for source, _ in uses_of(kill.id, arrival.update)],
        [(source, story) for _, source, story in stored if source is None and not kill.is_deletion],
        [(source, story) for _, source, story in stored],
    )
    if not (candidates := next((each for each in best_evidence_first if each), None)):
        return None
    sources = tuple(dict.fromkeys(source for source, _ in candidates))
    if len(sources) == 1 or len({story for _, story in candidates}) == 1:
        return sources
    log.warning(
        "a kill of %r names no source, and several use that id, such as %r and %r. Nothing is"
        " withdrawn: send the kill again with its source",
        *(kill.id, *sources[:2]),
    )
    return ()


def withdraw_dispatch(arrival: Arrival) -> Notice:
    """Mark every version of a kill's dispatch, and give a notice with the copies that are known."""
    kill, records = arrival.record, arrival.update.records
    versions = {v.record_id: v for v in _killed_by(arrival) if v.is_member or v.is_deleted}
    # A redelivered kill spares the articles that have taken the id since.
    versions = {at: v for at, v in versions.items() if v.is_withdrawn or at < kill.record_id}
    newly_withdrawn = [version for version in versions.values() if not version.is_withdrawn]
    for story in records.stories_of(newly_withdrawn):
        withdraw(records, story, [v for v in newly_withdrawn if records.story_of(v) is story])
    for version in newly_withdrawn if kill.fingerprint.is_deletion else ():
        if version.is_member:
            dismiss(records, records.story_of(version), version)
        post_extra_keys(arrival.update, version, [deleted_key(version)])
    stories = records.stories_of(versions.values())
    copies = [member for story in stories for member in Members(records, story).all()]
    for source, article in uses_of(kill.fingerprint.id, arrival.update):
        if source is None or source in _sources_of(kill):
            copies.append(article)
    names = [each.name for each in copies if each.is_member and each.record_id not in versions]
    occasion, listed = kill.fingerprint.event_id, list(dict.fromkeys(names))
    return new_notice("withdrawn", kill.story_id, occasion, kill.name, copies=listed)


def _killed_by(arrival: Arrival) -> list[StoredArticle]:
    """Give the stored versions of a kill's dispatch, and the other kills of it, oldest first."""
    kill, update = arrival.record, arrival.update
    sources, own_id = _sources_of(kill), kill.fingerprint.id
    keys = [key(source, own_id) for key in (identity_key, lead_key) for source in sources]
    update.postings.read(keys)
    found = arrival.named() + update.records.load(update.postings.under(keys))
    return [old for old in arrival.with_the_same_id(found) if {*sources} & {*_sources_of(old)}]


def _is_over(record: StoredArticle) -> bool:
    """Tell whether this is a deleted row or its deletion. Neither has any say over a later one."""
    return record.is_deleted or record.fingerprint.is_deletion


def _sources_of(record: StoredArticle) -> Sources:
    """Give an article's own source or, for a kill, the sources whose article it withdraws."""
    if record.fingerprint.is_kill:
        return record.killed_sources or ()
    return (record.fingerprint.source,)


def _latest(found: list[StoredArticle]) -> StoredArticle | None:
    """Give the newest version. A kill counts only if there is none, as a split leaves it behind."""
    return max(found, key=lambda each: (each.is_member, each.record_id), default=None)


def _repeats(kill: Fingerprint, old: Fingerprint) -> bool:
    return not old.is_kill and (
        address_of(kill.url).is_of(old.url)
        or b"" != kill.headline_hash == old.headline_hash
        or b"" != kill.body == old.body
    )


def _contradicts(kill: Fingerprint, old: Fingerprint) -> bool:
    """Tell whether a kill comes from another site than an article, and repeats nothing of it."""
    ours, theirs = (address_of(each.url).site.split(".")[-2:] for each in (kill, old))
    return all(ours) and all(theirs) and ours != theirs and not _repeats(kill, old)
