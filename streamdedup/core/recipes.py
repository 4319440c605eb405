"""Says which recipes a process works under on a store, and changes them for `upgrade`."""

import logging
from collections.abc import Collection

from msgspec.structs import asdict, replace

from streamdedup.core.index.update import Update, write
from streamdedup.core.store_settings import with_settings
from streamdedup.model.errors import SettingsError
from streamdedup.model.settings import DEFAULT_CAPACITY, DEFAULT_WINDOW, Settings
from streamdedup.similarity.fingerprint.recipe import (
    OwnSettings,
    Recipe,
    folding_libraries,
    recipe_for,
)
from streamdedup.store.base import Store
from streamdedup.store.header import FORMAT_VERSION, EarlierCapacity, Header

log = logging.getLogger(__name__)


def new_header(settings: Settings, recipe: Recipe) -> Header:
    """Make the header for a store that does not exist yet."""
    if settings.store:
        recipe = replace(recipe, libraries=folding_libraries())
    window, capacity = DEFAULT_WINDOW.total_seconds(), settings.capacity or DEFAULT_CAPACITY
    header = Header(
        FORMAT_VERSION, window, capacity, recipes=(recipe,), is_reference=settings.as_reference
    )
    return with_settings(header, settings)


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
    if settings.capacity not in (
        None,
        header.capacity,
        *(e.capacity for e in header.earlier_capacities),
    ):
        clashes["capacity"] = str(settings.capacity)
    if clashes:
        theirs = header.settings | {"capacity": str(header.capacity)}
        listed = "; ".join(f"{name} = {theirs.get(name)}, not {v}" for name, v in clashes.items())
        cure = (
            "another store or namespace"
            if "matching" in clashes
            else "run `streamdedup upgrade` with yours"
        )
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
    """Give the header after an upgrade at the tick `now`. Its arguments are `upgrade_store`'s."""
    recipe = replace(recipe_for(settings), libraries=folding_libraries())
    recipes = header.recipes
    current, *earlier = recipes
    chosen = {name: value for name, value in asdict(recipe.own).items() if name in given}
    own = replace(current.own, **chosen)
    if own.segmenter != "jieba":
        own = replace(own, jieba_dictionary="", parts_of_speech=())
    recipe = replace(recipe, own=own, number=current.number)
    if recipe != current:
        newest = replace(recipe, number=current.number + 1)
        recipes = (newest, replace(current, replaced_at=now), *earlier)
    new = replace(header, recipes=recipes)
    if settings.capacity not in (None, header.capacity):
        capacities = (*header.earlier_capacities, EarlierCapacity(header.capacity, now))
        new = replace(new, capacity=settings.capacity, earlier_capacities=capacities)
    return new
