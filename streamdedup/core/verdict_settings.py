"""Notes in a store by which settings its articles are judged, for `what-if` and `explain`.

Each writer judges by its own settings. The store has those of the writer that noted them last.
"""

import time
from datetime import timedelta

import brotli
import msgspec
from msgspec.structs import replace

from streamdedup.core.index.update import Update
from streamdedup.model.settings import FOREVER, Settings
from streamdedup.similarity.match.model import Model, load_model
from streamdedup.store.header import Header, VerdictSettings

# A worker puts its settings back after a single scan with others, but not at every batch, as two
# workers that disagree would then rewrite the header all the time.
_SECONDS_BETWEEN_NOTES = 600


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
