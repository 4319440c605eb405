"""The settings that belong to a store, and that any process may change for all of its users."""

import logging
from datetime import timedelta

from msgspec.structs import replace

from streamdedup.core.index.update import Update, write
from streamdedup.model.errors import SettingsError
from streamdedup.model.settings import Settings
from streamdedup.store.base import Store
from streamdedup.store.header import FOREVER_SECONDS, Header

log = logging.getLogger(__name__)


def with_settings(header: Header, settings: Settings) -> Header:
    """Give the header with those of the store's settings that `settings` do not leave to it."""
    if settings.as_reference:
        header = replace(header, window_seconds=FOREVER_SECONDS)
    elif settings.window:
        seconds = min(settings.window.total_seconds(), FOREVER_SECONDS)
        header = replace(header, window_seconds=seconds)
    if settings.keep_records is not None and settings.keep_records != header.keeps_records:
        # This shows or hides the record in every state, so a story topic needs all of them again.
        header = replace(
            header,
            keeps_records=bool(settings.keep_records),
            has_unpublished_stories=bool(header.story_topic),
        )
    if settings.prefer_sources is not None:
        header = replace(header, prefer_sources=tuple(map(str.casefold, settings.prefer_sources)))
    return header


def apply_to_store(store: Store, settings: Settings) -> None:
    """Write these settings to the store, if they are not its own already."""
    old, new = store.header, with_settings(store.header, settings)
    if new == old:
        return
    if old.is_reference and not new.is_forever:
        raise SettingsError("a reference store never expires: leave out the window")
    if new.window_seconds < old.window_seconds:
        before = "forever" if old.is_forever else timedelta(seconds=old.window_seconds)
        message = "the store's window shrinks from %s to %s for all its users: older articles go"
        log.warning(message, before, settings.window)
    if new.keeps_records and not old.keeps_records:
        log.warning("records are kept from now on; the articles that are stored already get none")

    def change(update: Update) -> None:
        update.header = with_settings(update.header, settings)

    write(store, change)
