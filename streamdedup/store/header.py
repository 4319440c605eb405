"""What a store records about itself."""

import msgspec

from streamdedup.errors import SettingsError
from streamdedup.fingerprint.recipe import Recipe
from streamdedup.store.clock import TICKS_PER_SECOND

FORMAT_VERSION = 2
# Stands for `forever`: a century, which still fits in a record id.
FOREVER_SECONDS = 36_500 * 86_400


class EarlierCapacity(msgspec.Struct, frozen=True):
    capacity: int
    replaced_at: int  # a tick


class _Versioned(msgspec.Struct, frozen=True):
    format_version: int


class Header(_Versioned, frozen=True, omit_defaults=True):
    window_seconds: float
    capacity: int
    # Format 1 had no recipes, only this summary of the user's settings.
    format_1_settings: dict[str, str] = msgspec.field(default={}, name="shaping")
    recipes: tuple[Recipe, ...] = ()  # newest first
    earlier_capacities: tuple[EarlierCapacity, ...] = ()  # oldest first
    is_reference: bool = False  # it holds dispatches, and files their passages too
    blocked: frozenset[int] = frozenset()  # keys of articles that must not come back
    is_incomplete: bool = False  # `copy` has begun to fill it, and not finished

    @property
    def settings(self) -> dict[str, str]:
        """Those that shape new fingerprints, each in a few words."""
        return self.format_1_settings or self.recipes[0].own.summary()

    @property
    def window_ticks(self) -> int:
        return round(self.window_seconds * TICKS_PER_SECOND)

    @property
    def is_forever(self) -> bool:
        return self.window_seconds >= FOREVER_SECONDS

    def is_still_needed(self, replaced_at: int | None, now: int) -> bool:
        """What an upgrade replaced is needed until all that was stored under it has expired."""
        return replaced_at is None or now <= replaced_at + self.window_ticks

    def require_format_2(self, feature: str) -> None:
        if self.format_version < 2:
            raise SettingsError(f"{feature} needs a newer store: run `streamdedup upgrade` on it")

    def to_json(self) -> bytes:
        return msgspec.json.encode(self)


def decode_header(stored: bytes) -> Header:
    try:
        version = msgspec.json.decode(stored, type=_Versioned).format_version
        if version > FORMAT_VERSION:
            raise SettingsError(
                f"the store has format version {version}, and this release reads"
                f" up to version {FORMAT_VERSION}: upgrade streamdedup"
            )
        header = msgspec.json.decode(stored, type=Header)
    except msgspec.DecodeError as error:
        raise SettingsError(f"the store's header is damaged: {error}") from error
    if not (header.recipes or header.format_1_settings):
        raise SettingsError("the store's header is damaged: it names no settings")
    return header


def no_index_in(namespace: str) -> SettingsError:
    return SettingsError(f"the store has no index in the namespace {namespace}")
