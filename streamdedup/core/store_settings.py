"""The settings in a store's header that any process may change.

The window, the keeping of records and the preferred sources hold for all of a store's users. But
each writer judges by its own settings, and only notes them there for `what-if` and `explain`.
"""

import logging
import time
from datetime import timedelta

import brotli
import msgspec
from msgspec.structs import replace

from streamdedup.core.index import change_log
from streamdedup.core.index.update import Update, write
from streamdedup.model.errors import SettingsError
from streamdedup.model.settings import FOREVER, Settings
from streamdedup.similarity.match.model import Model, load_model
from streamdedup.store.base import Store
from streamdedup.store.header import FOREVER_SECONDS, Header, VerdictSettings

log = logging.getLogger(__name__)

# A worker puts its settings back after a single scan with others, but not at every batch, as two
# workers that disagree would then rewrite the header all the time.
_SECONDS_BETWEEN_NOTES = 600


def with_settings(header: Header, settings: Settings) -> Header:
    """Give the header with those of the store's settings that `settings` do not leave to it."""
    if settings.as_reference:
        header = replace(header, window_seconds=FOREVER_SECONDS)
    elif settings.window:
        seconds = min(settings.window.total_seconds(), FOREVER_SECONDS)
        header = replace(header, window_seconds=seconds)
    if settings.keep_records is not None:
        header = replace(header, keeps_records=bool(settings.keep_records))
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
        kept_before = update.header.keeps_records
        update.header = with_settings(update.header, settings)
        if update.header.keeps_records != kept_before:  # Every state gains or loses its record.
            change_log.ask_for_full_passes(update.records)

    write(store, change)


def verdict_settings_of(settings: Settings, model: Model) -> VerdictSettings:
    """Give those of the settings that shape verdicts, in the form that a header has them."""
    limit = settings.published_within
    return VerdictSettings(
        settings.threshold,
        limit.total_seconds() if limit and limit != FOREVER else None,
        tuple(sorted({source.casefold() for source in settings.exempt_sources})),
        brotli.compress(model.to_json(), quality=4) if settings.model else b"",
    )


def settings_noted_in(header: Header) -> Settings:
    """Give the settings that a store's verdicts came from, or the defaults if it does not say."""
    noted = header.verdict_settings or VerdictSettings(Settings.threshold)
    seconds = noted.published_within_seconds
    return Settings(
        matching="simhash" if header.settings["matching"] == "simhash" else "verified",
        threshold=noted.threshold,
        published_within=timedelta(seconds=seconds) if seconds else None,
        exempt_sources=noted.exempt_sources,
    )


def model_noted_in(header: Header) -> Model:
    """Give the user's model that a store's verdicts came from, or else the shipped model."""
    if packed := header.verdict_settings and header.verdict_settings.model:
        return msgspec.json.decode(brotli.decompress(packed), type=Model)
    return load_model(None)


class SettingsNote:
    """Writes a writer's settings to the header of its store, if that has others."""

    def __init__(self, settings: Settings, model: Model) -> None:
        self.own = verdict_settings_of(settings, model)
        self._due_at = time.monotonic()

    def add_to(self, update: Update) -> None:
        """Note the settings along with an update that judges articles, if they are due."""
        if update.header.verdict_settings != self.own and time.monotonic() >= self._due_at:
            update.header = replace(update.header, verdict_settings=self.own)

    def follow(self, before: Header, after: Header) -> None:
        """Put off the next note if the header took these settings during the last write."""
        if before.verdict_settings != after.verdict_settings == self.own:
            self._due_at = time.monotonic() + _SECONDS_BETWEEN_NOTES
