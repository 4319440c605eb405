"""`unblock`, which lets a blocked article be stored again the next time that it arrives."""

from collections.abc import Collection, Iterable

from msgspec.structs import replace

from streamdedup.core.index.kinds import Erasure, Unblock, Undoing
from streamdedup.core.index.logbook import logged_corrections, save_correction
from streamdedup.core.index.states import is_event_id
from streamdedup.core.index.update import Update, write
from streamdedup.core.steps.blocks import source_key
from streamdedup.model.errors import NotFoundError, SettingsError
from streamdedup.similarity.fingerprint.keys import (
    address_key,
    delivery_key,
    identity_key,
    name_key,
)
from streamdedup.similarity.text.addresses import address_of
from streamdedup.store.base import Store
from streamdedup.store.header import Block, Header


def unblock(store: Store, name: str, source: str | None = None, note: str = "") -> None:
    """Lift the blocks on the article with this id, address or event id.

    Raises NotFoundError if there are none, and SettingsError if several sources' ids are blocked.
    """

    def change(update: Update) -> None:
        if not (lifted := blocks_on(update.header, name, source)):
            hint = source_hint(update.header, name, source)
            raise NotFoundError(f"no block is known for {name}{hint}")
        if len({block.source for block in lifted} - {None}) > 1 and not address_of(name).page:
            raise SettingsError(f"{name} is blocked for several sources: give --source")
        # A block of a whole page, or one that has no names, stands for other articles too.
        narrowed = [
            replace(block, exceptions=block.exceptions | {_own_key(name, source)})
            for block in lifted
            if not _is_named(block, name, source)
        ]
        exchange_blocks(update, lifted, narrowed)
        _close_lifted_erasures(update, note)
        update.log(Unblock(note, None, lifted, narrowed))

    write(store, change)


def blocks_on(header: Header, name: str, source: str | None) -> list[Block]:
    """Give the blocks that are known to keep out the article with this name."""
    own = _own_key(name, source)
    keys = {own, name_key(name)}
    return [
        block
        for block in header.blocks
        if own not in block.exceptions
        and (_is_named(block, name, source) or not block.keys.isdisjoint(keys))
    ]


def source_hint(header: Header, name: str, source: str | None) -> str:
    """Give advice for a message, if a block without names may hide behind a missing source."""
    if source is None and not address_of(name).page and any(not b.names for b in header.blocks):
        return "; some blocks know an id only with its source, so try --source"
    return ""


def exchange_blocks(update: Update, old: Collection[Block], new: Iterable[Block]) -> None:
    """Take the `old` blocks out of the header, and add those of the `new` that it lacks."""
    kept = (block for block in update.header.blocks if block not in old)
    update.header = replace(update.header, blocks=tuple(dict.fromkeys([*kept, *new])))


def _close_lifted_erasures(update: Update, note: str) -> None:
    """Mark the logged blocks that are gone as undone, or they could lift a later, equal block."""
    standing = set(update.header.blocks)
    for made, done in logged_corrections(update.records).items():
        blocks = done.blocks if isinstance(done, Erasure) and not done.undone else []
        if blocks and standing.isdisjoint(blocks):
            done.undone = Undoing(update.new_record_id(), note)
            save_correction(update.records, made, done)


def _is_named(block: Block, name: str, source: str | None) -> bool:
    """Tell whether a block was made for this very article. A bare address names all on its page."""
    is_of_source = source is None or block.source in (None, source_key(source))
    return is_of_source and (address_key(name) in block.names or address_key(name) == block.page)


def _own_key(name: str, source: str | None) -> int:
    """Give a key that an arriving article has if it has this name."""
    if address_of(name).page:
        return address_key(name)
    is_event = is_event_id(name) and source is None
    return delivery_key(bytes.fromhex(name)) if is_event else identity_key(source, name)
