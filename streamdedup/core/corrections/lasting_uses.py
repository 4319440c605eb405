"""Lets an erasure reach the uses of dispatches, which a store keeps for longer than articles."""

from collections import defaultdict
from collections.abc import Iterable

from streamdedup.core.index.records import Records
from streamdedup.core.index.schema import StoredArticle, Uses
from streamdedup.core.index.search import Identity
from streamdedup.core.index.walk import every_record
from streamdedup.model.errors import SettingsError
from streamdedup.similarity.fingerprint.keys import address_key, keys_of_names
from streamdedup.similarity.text.addresses import address_of
from streamdedup.store.base import Store
from streamdedup.store.names import KINDS_OF_USES, USES, RecordId


def uses_named(
    store: Store, found: dict[str, list[StoredArticle]], source: str | None
) -> dict[str, list[RecordId]]:
    """Give, for each name, the versions of that article whose uses are kept.

    `found` has the versions that are still stored. Raises SettingsError for an ambiguous name.
    """
    names = {address_key(name): name for name in found}
    named: dict[str, list[StoredArticle | Uses]] = {name: list(found[name]) for name in found}
    by_identity: dict[Identity, list[RecordId]] = defaultdict(list)
    for _, uses in every_record(store, USES):
        if uses and source in (None, uses.article.source or ""):
            by_identity[_identity_in(uses)].append(uses.record_id)
            for key in keys_of_names(uses.article) & names.keys():
                named[names[key]].append(uses)
    record_ids = {}
    for name, articles in named.items():
        # An id that a stored article has means that one, and not those of other sources.
        is_address = bool(address_of(name).page)
        identities = set(map(_identity_in, articles if is_address else found[name] or articles))
        if len(identities) > 1 and not (is_address or found[name]):
            sources = sorted(each or "" for each, _ in identities)
            raise SettingsError(f"several articles have had that id; give --source: {sources}")
        record_ids[name] = sorted(each for own in identities for each in by_identity[own])
    return record_ids


def _identity_in(record: StoredArticle | Uses) -> Identity:
    own = record.article if isinstance(record, Uses) else record.fingerprint
    return own.source, own.id if own.has_own_id else own.event_id.hex()


def erase_uses(records: Records, record_ids: Iterable[RecordId]) -> None:
    for record_id in record_ids:
        for kind in KINDS_OF_USES:
            records.put(kind + record_id, None)
