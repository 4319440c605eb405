"""A kill: an agency's word that a dispatch must no longer be used."""

from streamdedup.events import Notice
from streamdedup.fingerprint.fingerprint import Fingerprint
from streamdedup.index.outbox import new_notice
from streamdedup.index.record_cache import RecordCache
from streamdedup.index.records import Record, encode_record
from streamdedup.store.base import Changes


def is_killed_by(kill: Fingerprint, article: Fingerprint) -> bool:
    """A kill often has nothing but the id, so without a source it goes by that alone."""
    is_named = kill.has_own_id and article.has_own_id and kill.id == article.id
    return is_named and kill.source in (None, article.source)


def withdraw(
    kill: Record, named: list[Record], pickups: list[Record], records: RecordCache, changes: Changes
) -> Notice:
    """Mark every version of the dispatch, and list what copies of it are known."""
    versions = [record for record in named if is_killed_by(kill.article, record.article)]
    heads = [head for version in versions for head in records.heads_of(version)]
    copies = []
    for record in (*records.members(heads, changes), *pickups):
        if not is_killed_by(kill.article, record.article):
            copies.append(record.name)
        elif record.pinned != "withdrawn":
            record.pinned = "withdrawn"
            changes.records[record.record_id] = encode_record(record)
    for head in heads:  # one that took a removed article's place is stored twice
        if head.record_id != head.story and is_killed_by(kill.article, head.article):
            head.pinned = "withdrawn"
            changes.records[head.story] = encode_record(head)
    listed = list(dict.fromkeys(copies))
    return new_notice("withdrawn", kill.story_id, kill.article.event_id, kill.name, copies=listed)
