"""Makes a correction again, or a change of settings, after the store has lost it."""

from streamdedup.core.corrections.forgetting import forget_again
from streamdedup.core.corrections.regrouping import merge_in, split_in
from streamdedup.core.corrections.undoing import unblock_in, undo_in
from streamdedup.core.index import change_log, followers
from streamdedup.core.index.leads import identity_of
from streamdedup.core.index.records import Records
from streamdedup.core.index.schema import (
    Corrected,
    Erasure,
    HashedName,
    LogPosition,
    Merge,
    Split,
    Step,
    StoredArticle,
    Unblock,
)
from streamdedup.core.index.search import Search, with_namesakes
from streamdedup.core.index.update import Update
from streamdedup.core.steps.blocks import exchange_blocks, source_key
from streamdedup.similarity.fingerprint.keys import name_key
from streamdedup.similarity.text.addresses import address_of
from streamdedup.store.names import RecordId


def repeat_correction(update: Update, lost: Corrected, since: LogPosition) -> None:
    """Raises SettingsError or NotFoundError if it no longer applies. See also `forget_again`."""
    done, articles = lost.correction, _stored(update.records, lost.event_ids)
    if done.undone:
        undo_in(update, lost.made, done.undone.note)
    elif isinstance(done, Erasure):
        named = _with_names(update, lost.erased)
        forget_again(update, lost, list({a.record_id: a for a in articles + named}.values()), since)
    elif isinstance(done, Split):
        if articles:
            split_in(update, articles, done.pair[1], done.note)
    elif isinstance(done, Merge):
        if len(articles) == len(done.pair):
            merge_in(update, articles, done.note)
    elif isinstance(done, Unblock):
        unblock_in(update, done)


def repeat_header_change(update: Update, lost: Step) -> None:
    if lost.settings:
        kept_before = update.header.keeps_records
        update.header = followers.with_settings(update.header, lost.settings)
        if update.header.keeps_records != kept_before:
            change_log.ask_for_full_passes(update.records)
    if lost.blocks_added or lost.blocks_lifted:
        exchange_blocks(update, lost.blocks_lifted, lost.blocks_added)


def _stored(records: Records, event_ids: dict[RecordId, bytes]) -> list[StoredArticle]:
    """Find articles where they were or, if they were restored under other record ids, by index."""
    names = [event_id.hex() for event_id in event_ids.values()]
    search = Search(names, None)
    search.in_index(records, beginning_with=records.load(event_ids))
    return list({each.record_id: each for name in names for each in search.named(name)}.values())


def _with_names(update: Update, names: list[HashedName]) -> list[StoredArticle]:
    """Find the versions of articles that an erasure missed, as the store had just lost them."""
    update.postings.read(each.name for each in names)
    found: list[StoredArticle] = []
    for name, source in names:
        own = update.records.load(update.postings.under([name]))
        own = [each for each in own if source in (0, source_key(each.name.source))]
        ids = [
            a.name for a in own if name_key(a.name.id) == name and not address_of(a.name.id).page
        ]
        if len({each.source for each in ids}) <= 1:  # `forget` refuses an id of several sources.
            found += own
    identities = set(map(identity_of, found))
    namesakes = with_namesakes(update.records, found, [each.name.id for each in found])
    return [each for each in namesakes if identity_of(each) in identities]
