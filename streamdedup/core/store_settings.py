"""The settings in a store's header, and how a process's own are held against them.

A writer must agree with the recipe and the capacity, which only `upgrade` changes. Any process may
change the window, the keeping of records, and the preferred sources and aliases, for all of its
users. Each writer judges by its own settings, and only notes them for `what-if` and `explain`.
"""

import logging
import time
from collections.abc import Collection
from datetime import timedelta

import brotli
import msgspec
from msgspec.structs import asdict, replace

from streamdedup.core.index import change_log
from streamdedup.core.index.update import Update, write
from streamdedup.model.errors import SettingsError
from streamdedup.model.settings import DEFAULT_CAPACITY, DEFAULT_WINDOW, FOREVER, Settings
from streamdedup.model.sources import alias_groups
from streamdedup.similarity.fingerprint.recipe import (
    OwnSettings,
    Recipe,
    folding_libraries,
    recipe_for,
)
from streamdedup.similarity.match.model import Model, load_model
from streamdedup.store.base import Store
from streamdedup.store.header import (
    FOREVER_SECONDS,
    FORMAT_VERSION,
    EarlierCapacity,
    Header,
    VerdictSettings,
)

log = logging.getLogger(__name__)

# A worker puts its settings back after a single scan with others, but not at every batch, as two
# workers that disagree would then rewrite the header all the time.
_SECONDS_BETWEEN_NOTES = 600


def new_header(settings: Settings, recipe: Recipe) -> Header:
    if settings.store:
        recipe = replace(recipe, libraries=folding_libraries())
    window, capacity = DEFAULT_WINDOW.total_seconds(), settings.capacity or DEFAULT_CAPACITY
    header = Header(
        FORMAT_VERSION, window, capacity, recipes=(recipe,), is_reference=settings.as_reference
    )
    return _with_settings(header, settings)


def check_agreement(header: Header, settings: Settings, own: OwnSettings) -> None:
    """Raise SettingsError if these settings would give other fingerprints than the store's.

    Settings that the store had before an upgrade are accepted, so that workers can restart.
    """
    if settings.as_reference and not header.is_reference:
        raise SettingsError("the store was not made as a reference: give a new one")
    ours, clashes = own.summary(), {}
    earlier = (*(recipe.own.summary() for recipe in header.recipes[1:]), *header.retired_settings)
    if ours not in earlier:
        clashes = {name: value for name, value in ours.items() if header.settings[name] != value}
    capacities = (header.capacity, *(each.capacity for each in header.earlier_capacities))
    if settings.capacity not in (None, *capacities):
        clashes["capacity"] = str(settings.capacity)
    if clashes:
        theirs = header.settings | {"capacity": str(header.capacity)}
        listed = "; ".join(f"{name} = {theirs.get(name)}, not {v}" for name, v in clashes.items())
        cure = "run `streamdedup upgrade` with yours"
        if "matching" in clashes:
            cure = "another store or namespace"
        raise SettingsError(f"the store was made with {listed}. Use its settings, or {cure}")


def warn_of_differences(header: Header, own: OwnSettings) -> None:
    """Log if the store overrides this process's settings, or knew other library versions."""
    current = header.recipes[0]
    if current.own != own:
        log.warning("the store was upgraded to other settings than these, and its own are used")
    installed = folding_libraries() if current.libraries else {}
    for name, version in current.libraries.items():
        if installed.get(name) != version:
            log.warning(
                "the store was filled under %s %s, and this is %s, which may fold a few characters"
                " otherwise. Use one version everywhere; `streamdedup upgrade` records it",
                *(name, version, installed.get(name)),
            )


def upgrade_store(store: Store, settings: Settings, given: Collection[str]) -> bool:
    """Move the store to this release's recipe, and tell whether that changed anything.

    Of the settings, only those whose names are `given` are taken over. It is a single write, so it
    is done whole or not at all.
    """

    def change(update: Update) -> bool:
        header = _upgraded(update.header, settings, given, update.tick)
        if is_changed := header != update.header:
            update.header = header
        return is_changed

    return write(store, change)


def _upgraded(header: Header, settings: Settings, given: Collection[str], now: int) -> Header:
    recipe = replace(recipe_for(settings), libraries=folding_libraries())
    current, *earlier = header.recipes
    chosen = {name: value for name, value in asdict(recipe.own).items() if name in given}
    own = replace(current.own, **chosen)
    if own.segmenter != "jieba":
        own = replace(own, jieba_dictionary="", parts_of_speech=())
    recipe = replace(recipe, own=own, number=current.number)
    if recipe != current:
        newest = replace(recipe, number=current.number + 1)
        header = replace(header, recipes=(newest, replace(current, replaced_at=now), *earlier))
    if settings.capacity not in (None, header.capacity):
        capacities = (*header.earlier_capacities, EarlierCapacity(header.capacity, now))
        header = replace(header, capacity=settings.capacity, earlier_capacities=capacities)
    return header


def apply_to_store(store: Store, settings: Settings) -> None:
    old, new = store.header, _with_settings(store.header, settings)
    if new == old:
        return
    if old.is_reference and not new.is_forever:
        raise SettingsError("a reference store never expires: leave out the window")
    if new.window_seconds < old.window_seconds:
        before = "forever" if old.is_forever else timedelta(seconds=old.window_seconds)
        message = "the store's window shrinks from %s to %s for all its users: older articles go"
        log.warning(message, before, settings.lifetime)
    if new.uses_seconds < old.uses_seconds:
        log.warning(
            "the store keeps uses for only %s from now on: older ones go", settings.keep_uses
        )
    if new.keeps_records and not old.keeps_records:
        log.warning("records are kept from now on; a stored article gets one if it comes again")

    def change(update: Update) -> None:
        before, after = update.header, _with_settings(update.header, settings)
        if after.keeps_records and not before.keeps_records:
            after = replace(after, keeps_records_since=update.tick)
        update.header = after
        if after.state_settings != before.state_settings:
            change_log.ask_for_full_passes(update.records)

    write(store, change)


def _with_settings(header: Header, settings: Settings) -> Header:
    """Give the header with those of the store's settings that `settings` do not leave to it."""
    if settings.as_reference:
        header = replace(header, window_seconds=FOREVER_SECONDS)
    elif settings.lifetime:
        seconds = min(settings.lifetime.total_seconds(), FOREVER_SECONDS)
        header = replace(header, window_seconds=seconds)
    if settings.keep_records is not None:
        header = replace(header, keeps_records=bool(settings.keep_records))
    if isinstance(settings.keep_uses, timedelta):
        seconds = min(settings.keep_uses.total_seconds(), FOREVER_SECONDS)
        header = replace(header, uses_seconds=seconds)
    if settings.prefer_sources is not None:
        header = replace(header, prefer_sources=tuple(map(str.casefold, settings.prefer_sources)))
    if settings.source_aliases is not None:
        header = replace(header, source_aliases=alias_groups(settings.source_aliases))
    return header


class SettingsNote:
    """Writes those of a writer's settings that shape verdicts to a header that has others."""

    def __init__(self, settings: Settings, model: Model) -> None:
        limit = settings.date_limit
        self.own = VerdictSettings(
            settings.threshold,
            limit.total_seconds() if limit and limit != FOREVER else None,
            tuple(sorted({source.casefold() for source in settings.exempt_sources})),
            brotli.compress(model.to_json(), quality=4) if settings.model else b"",
        )
        self._due_at = time.monotonic()

    def add_to(self, update: Update) -> None:
        """Note the settings along with an update that judges articles, if they are due."""
        if update.header.verdict_settings != self.own and time.monotonic() >= self._due_at:
            update.header = replace(update.header, verdict_settings=self.own)

    def follow(self, before: Header, after: Header) -> None:
        """Put off the next note if the header took these settings during the last write."""
        if before.verdict_settings != after.verdict_settings == self.own:
            self._due_at = time.monotonic() + _SECONDS_BETWEEN_NOTES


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
    """Give the user's model that a store's verdicts came from, or else the shipped model.

    The shipped one also stands in for a model of an older release that can no longer be run.
    """
    if packed := header.verdict_settings and header.verdict_settings.model:
        model = msgspec.json.decode(brotli.decompress(packed), type=Model)
        if not model.unknown_signals():
            return model
    return load_model(None)
