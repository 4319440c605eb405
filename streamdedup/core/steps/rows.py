"""Follows the changes to a database's rows, which say less than an article does.

An update may leave out a body that has not changed. A deletion is a kill that takes the article out
of its story, and that does not stop the row from being inserted again. What either means depends on
what the row was when it was sent, so a replay must pass over all that was sent later.
"""

from msgspec.structs import replace

from streamdedup.core.index import kept_records
from streamdedup.core.index.filing import deleted_key
from streamdedup.core.index.leads import current_of
from streamdedup.core.index.members import by_arrival
from streamdedup.core.index.schema import StoredArticle
from streamdedup.core.steps import versions
from streamdedup.core.steps.arrival import Arrival
from streamdedup.model.deliveries import noted
from streamdedup.similarity.fingerprint.fingerprint import Fingerprint, Prepared, hash_of
from streamdedup.similarity.fingerprint.keys import keys_of_stored
from streamdedup.similarity.text.addresses import address_of

_OF_A_HEADLINE = ("headline", "headline_hash", "headline_letters", "core", "reversals")
_LABELS = ("source", "url", "published", "updated", "version", "hold")


def version_updated(arrival: Arrival) -> StoredArticle | None:
    """Give the stored version whose body an update has left out."""
    new = arrival.record.fingerprint
    earlier = _sent_before(arrival)
    began = max((old.record_id for old in earlier if old.fingerprint.is_deletion), default=b"")
    since = (old for old in earlier if old.record_id > began and not old.fingerprint.is_kill)
    own = [old for old in since if _is_the_same_row(new, old.fingerprint)]
    return current_of(own) if own else None


def changes_nothing(arrival: Arrival, old: StoredArticle) -> bool:
    """Tell whether an update was to other columns, such as a count of views."""
    new, title = arrival.record.fingerprint, arrival.article.title
    [kept] = kept_records.read(arrival.update.records, [old.record_id])
    is_retitled = kept.title != title if kept else new.headline != old.fingerprint.headline
    is_same = not is_retitled and new.source == old.fingerprint.source
    return is_same and versions.has_the_labels_of(new, old.fingerprint)


def completed(arrival: Arrival, old: StoredArticle) -> Prepared:
    """Give the update as a whole article, with the body of that stored version."""
    article, new, body = arrival.article, arrival.record.fingerprint, old.fingerprint
    whole = replace(
        body,
        **{name: getattr(new, name) for name in (*_OF_A_HEADLINE, *_LABELS)},
        event_id=hash_of(new.event_id, body.event_id),
        content_id=body.event_ids[-1] if new.headline == body.headline else b"",
        text_hash=hash_of(new.text_hash, body.text_hash)[: len(body.text_hash)],
    )
    [keys] = keys_of_stored([whole])
    return replace(
        kept_records.with_body_of(arrival.update.records, old.record_id, article),
        fingerprint=whole,
        anchors=keys.anchors,
        keys=keys,
        rest=old.dispatch.rest_of_body if old.dispatch else b"",
        earlier=[],
        pickups=old.pickups,
        evidence=(),
        lacks_body=False,
    )


def last_word_before(arrival: Arrival) -> StoredArticle | None:
    """Give what a deletion follows, which is a version of its row or another deletion.

    After another it is a repeat, as the tombstone is that Debezium sends after each delete.
    """
    source = arrival.record.fingerprint.source
    earlier = [
        old
        for old in _sent_before(arrival)
        if source in (None, old.fingerprint.source, *(old.killed_sources or ()))
    ]
    standing = [old for old in earlier if old.is_member and not old.is_withdrawn]
    deletions = [old for old in earlier if old.fingerprint.is_deletion]
    # If this very deletion is read again, it must spare a row that another stream has added since.
    is_again = any(old.sent and old.sent == noted(arrival.article.sent) for old in deletions)
    return max(deletions if is_again else standing + deletions, key=by_arrival, default=None)


def deletion_undone(arrival: Arrival, repeated: list[StoredArticle]) -> StoredArticle | None:
    """If a row is inserted again just as it was, give the deletion that came between."""
    last = repeated[-1]
    deletions = [old for old in _sent_before(arrival) if old.fingerprint.is_deletion]
    latest = max(deletions, key=by_arrival, default=None)
    if latest is None or latest.record_id < last.record_id:
        return None
    return latest if versions.was_sent_after(arrival.article.sent, latest, repeated) else None


def _is_the_same_row(new: Fingerprint, old: Fingerprint) -> bool:
    """Another source may use the same id, but the row's own `source` may have been edited too."""
    has_its_headline = b"" != new.headline_hash == old.headline_hash
    return new.source == old.source or has_its_headline or address_of(new.url).is_of(old.url)


def _sent_before(arrival: Arrival) -> list[StoredArticle]:
    """Give the versions and kills with the arrival's id, but none that came later in its stream."""
    update, sent = arrival.update, arrival.article.sent
    update.postings.read(keys := [deleted_key(arrival.record).key])
    gone = update.records.load(update.postings.under(keys))
    namesakes = arrival.with_the_same_id(arrival.named() + gone)
    return [old for old in namesakes if not versions.is_ahead_of(sent, old)]
