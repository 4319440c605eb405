"""What a store records about itself: its format, its settings and its blocks."""

from functools import cached_property

import msgspec
from msgspec.structs import replace

from streamdedup.model.errors import SettingsError
from streamdedup.model.sources import Aliases, AliasGroups
from streamdedup.similarity.fingerprint.recipe import Recipe
from streamdedup.store.clock import TICKS_PER_SECOND

FORMAT_VERSION = 4
# A window of `forever` is stored as a century, which still fits in a record id.
FOREVER_SECONDS = 36_500 * 86_400


class EarlierCapacity(msgspec.Struct, frozen=True):
    """A capacity that an upgrade replaced, with the tick at which it did."""

    capacity: int
    replaced_at: int


class Block(msgspec.Struct, frozen=True, omit_defaults=True):
    """The hashes by which a blocked article is known again. See core/steps/blocks.py."""

    keys: frozenset[int]  # An article that has any of these keys is blocked.
    recipes: tuple[int, ...]  # The hashes of its text were made under these recipes.
    source: int | None = None
    page: int | None = None
    simhash: int | None = None  # A similar text on the same page is blocked.
    own_address: int | None = None  # No other story had this address, so it is blocked as a whole.
    has_id_of_its_own: bool = False  # Its source gave it an id other than its address.
    names: frozenset[int] = frozenset()  # `unblock` finds it by these hashes of its names.
    exceptions: frozenset[int] = frozenset()  # An article with any of these keys is let through.


class CarriedSplit(msgspec.Struct, frozen=True):
    """The hashes of a split that another store had. See core/steps/splits.py."""

    own: frozenset[int]  # An article that has any of these keys was split off.
    others: frozenset[int]  # These are the keys of the articles in the story that it left.


class VerdictSettings(msgspec.Struct, frozen=True, omit_defaults=True):
    """The settings by which a writer has judged articles. See core/store_settings.py."""

    threshold: float
    published_within_seconds: float | None = None
    exempt_sources: tuple[str, ...] = ()
    model: bytes = b""  # This is a model of the user's own, as compressed JSON.


class SentenceModel(msgspec.Struct, frozen=True):
    """The model that encodes a reference's sentences. See wire/meaning/encoder.py."""

    name: str
    probe: bytes

    @property
    def dimensions(self) -> int:
        """The size of each of its vectors, which are stored with a byte for each number."""
        return len(self.probe)


class Format(msgspec.Struct):
    """The part of a header that is the same in every format."""

    format_version: int
    migrating_from: int | None = None  # A migration from this format has begun, and not ended.


class OutdatedStoreError(SettingsError):
    """The store has an older format, in whole or in part."""


class Header(msgspec.Struct, frozen=True, omit_defaults=True, dict=True):
    """The settings that all users of a store share."""

    format_version: int
    window_seconds: float
    capacity: int
    recipes: tuple[Recipe, ...] = ()  # The newest comes first.
    earlier_capacities: tuple[EarlierCapacity, ...] = ()  # The oldest comes first.
    is_reference: bool = False  # The store holds dispatches, and files their passages too.
    is_incomplete: bool = False  # `copy` has begun to fill the store, and has not finished.
    blocks: tuple[Block, ...] = ()
    # No article is stored under these recipes any more, but blocks were made under them.
    recipes_of_blocks: tuple[Recipe, ...] = ()
    # The summaries of recipes that were dropped. A worker that still has such settings may run.
    retired_settings: tuple[dict[str, str], ...] = ()
    keeps_records: bool = False
    prefer_sources: tuple[str, ...] = ()  # They are in lower case, and the best comes first.
    sentence_model: SentenceModel | None = None  # Only a reference store can have one.
    verdict_settings: VerdictSettings | None = None  # They only inform, and bind no writer.
    corrections_from: str | None = None  # It began with the blocks and splits of this namespace.
    carried_splits: tuple[CarriedSplit, ...] = ()
    source_aliases: AliasGroups = ()
    keeps_records_since: int = 0  # This is a tick, unless the store has kept them from its start.
    uses_seconds: float = 400 * 86_400  # An agency can compare a month with that of last year.

    @cached_property
    def aliases(self) -> Aliases:
        return Aliases(self.source_aliases)

    @property
    def settings(self) -> dict[str, str]:
        """The settings that shape new fingerprints, each in a few words."""
        return self.recipes[0].own.summary()

    @property
    def state_settings(self) -> bytes:
        """The settings whose change alters every state at once, in a form to compare."""
        return msgspec.json.encode([self.keeps_records, self.source_aliases])

    @property
    def window_ticks(self) -> int:
        return round(self.window_seconds * TICKS_PER_SECOND)

    @property
    def uses_ticks(self) -> int:
        """How long the uses of dispatches are kept, which is at least a window."""
        return max(self.window_ticks, round(self.uses_seconds * TICKS_PER_SECOND))

    @property
    def is_forever(self) -> bool:
        return self.window_seconds >= FOREVER_SECONDS

    @property
    def is_current(self) -> bool:
        """If false, the store is still to be migrated, and its index may lack some names."""
        return self.format_version == FORMAT_VERSION

    def live_recipes(self, now: int) -> tuple[Recipe, ...]:
        """Give the recipe for new articles, and then the earlier ones that are still needed."""
        return tuple(r for r in self.recipes if self.is_still_needed(r.replaced_at, now))

    def is_still_needed(self, replaced_at: int | None, now: int) -> bool:
        """Tell whether live articles may have been stored under what an upgrade replaced then."""
        return replaced_at is None or now <= replaced_at + self.window_ticks

    def without_expired_recipes(self, now: int) -> "Header":
        """Give a header without the recipes that no live article has, or this header if none.

        A block never expires, so its recipe is kept apart. It needs only the rules.
        """
        expired = [r for r in self.recipes if not self.is_still_needed(r.replaced_at, now)]
        if not expired:
            return self
        of_blocks = {number for block in self.blocks for number in block.recipes}
        kept = [recipe.with_rules_only() for recipe in expired if recipe.number in of_blocks]
        return replace(
            self,
            recipes=self.recipes[: -len(expired)],
            recipes_of_blocks=(*self.recipes_of_blocks, *kept),
            retired_settings=(*self.retired_settings, *(r.own.summary() for r in expired)),
        )

    def to_json(self) -> bytes:
        return msgspec.json.encode(self)


def decode_header(stored: bytes) -> Header:
    """Raises OutdatedStoreError for an older format, and SettingsError for any other fault."""
    try:
        found = msgspec.json.decode(stored, type=Format)
        if found.format_version > FORMAT_VERSION:
            raise SettingsError(
                f"the store has format version {found.format_version}, and this release reads"
                f" up to version {FORMAT_VERSION}: upgrade streamdedup"
            )
        if found != Format(FORMAT_VERSION):
            raise OutdatedStoreError("the store has gone back to an older format: start again")
        header = msgspec.json.decode(stored, type=Header)
    except msgspec.DecodeError as error:
        raise damaged_header(error) from error
    if not header.recipes:
        raise damaged_header("it names no settings")
    return header


def damaged_header(problem: object) -> SettingsError:
    return SettingsError(f"the store's header is damaged: {problem}")


def no_index_in(namespace: str) -> SettingsError:
    return SettingsError(f"the store has no index in the namespace {namespace}")
