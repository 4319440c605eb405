"""Which recipes a process works under on a store, and how `upgrade` changes them."""

import logging
from collections.abc import Collection

from msgspec.structs import asdict, replace

from streamdedup.errors import SettingsError
from streamdedup.fingerprint.recipe import (
    OwnSettings,
    Recipe,
    folding_libraries,
    recipe_for,
    recipe_of_format_1,
    summary_in_format_1,
)
from streamdedup.settings import DEFAULT_CAPACITY, DEFAULT_WINDOW, Settings
from streamdedup.store.base import Changes, Store
from streamdedup.store.clock import Times
from streamdedup.store.header import FOREVER_SECONDS, FORMAT_VERSION, EarlierCapacity, Header
from streamdedup.text.rulebook import Rules

log = logging.getLogger(__name__)


def new_header(settings: Settings, recipe: Recipe) -> Header:
    if settings.store:
        recipe = replace(recipe, libraries=folding_libraries())
    window = window_seconds(settings) or DEFAULT_WINDOW.total_seconds()
    capacity = settings.capacity or DEFAULT_CAPACITY
    return Header(
        FORMAT_VERSION, window, capacity, recipes=(recipe,), is_reference=settings.as_reference
    )


def window_seconds(settings: Settings) -> float | None:
    if settings.as_reference:
        return FOREVER_SECONDS
    return min(settings.window.total_seconds(), FOREVER_SECONDS) if settings.window else None


def live_recipes(header: Header, own: OwnSettings, now: int) -> tuple[Recipe, ...]:
    """The one for new records, then the earlier ones that live records may have."""
    if header.format_version == 1:
        return (recipe_of_format_1(own),)
    return tuple(r for r in header.recipes if header.is_still_needed(r.replaced_at, now))


def check_agreement(header: Header, settings: Settings, own: OwnSettings) -> None:
    """Settings that the store had before an upgrade are accepted, so that workers can restart."""
    if header.is_incomplete:
        raise SettingsError("the store is an unfinished copy: run `streamdedup copy` again")
    if settings.as_reference and not header.is_reference:
        raise SettingsError("the store was not made with --as-reference: give a new one")
    ours, clashes = own.summary(), {}
    if header.format_version == 1:
        ours = summary_in_format_1(settings, own)
    if all(recipe.own != own for recipe in header.recipes):
        clashes = {
            name: value for name, value in ours.items() if header.settings.get(name) != value
        }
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
    if not header.recipes:
        return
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
    """One write of the header, so it is done whole or not at all. False if nothing changes."""

    def decide(times: Times) -> tuple[Changes | None, bool]:
        header = _upgraded(store.header, settings, given, times.next_tick)
        is_changed = header != store.header
        return Changes(times.next_tick, header=header) if is_changed else None, is_changed

    return store.update(decide)


def _upgraded(header: Header, settings: Settings, given: Collection[str], now: int) -> Header:
    """The header for this release's recipe. Of `settings` only the `given` ones are taken."""
    recipe = replace(recipe_for(settings), libraries=folding_libraries())
    recipes = header.recipes or (
        recipe_of_format_1(_own_of_format_1(header, settings, recipe.own)),
    )
    current, *earlier = recipes
    chosen = {name: value for name, value in asdict(recipe.own).items() if name in given}
    own = replace(current.own, **chosen)
    if own.segmenter != "jieba":
        own = replace(own, jieba_dictionary="", parts_of_speech=())
    recipe = replace(recipe, own=own, number=current.number)
    if recipe != current:
        newest = replace(recipe, number=current.number + 1)
        recipes = (newest, replace(current, replaced_at=now), *earlier)
    new = replace(header, format_version=FORMAT_VERSION, format_1_settings={}, recipes=recipes)
    if settings.capacity not in (None, header.capacity):
        capacities = (*header.earlier_capacities, EarlierCapacity(header.capacity, now))
        new = replace(new, capacity=settings.capacity, earlier_capacities=capacities)
    return new


def _own_of_format_1(header: Header, settings: Settings, own: OwnSettings) -> OwnSettings:
    """Format 1 kept only a hash of a user's rules and dictionary, so those must be given."""
    stored, ours = header.format_1_settings, summary_in_format_1(settings, own)
    for name in ("rules", "jieba_dictionary"):
        if stored[name] not in ("built-in", ours[name]):
            raise SettingsError(
                f"the store was made with {name} of its own. Give those to this first upgrade;"
                " a second can then change them"
            )
    tags = stored["parts_of_speech"]
    return replace(
        own,
        matching=stored["matching"],
        segmenter=stored["segmenter"],
        parts_of_speech=() if tags == "all" else tuple(sorted(set(tags.split(",")))),
        jieba_dictionary="" if stored["jieba_dictionary"] == "built-in" else own.jieba_dictionary,
        rules=Rules() if stored["rules"] == "built-in" else own.rules,
    )
