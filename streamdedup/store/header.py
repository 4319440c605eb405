"""What a store records about itself: its format, its settings and its blocks."""

import msgspec
from msgspec.structs import replace

from streamdedup.model.errors import SettingsError
from streamdedup.similarity.fingerprint.recipe import Recipe
from streamdedup.store.clock import TICKS_PER_SECOND

FORMAT_VERSION = 3
# A window of `forever` is stored as a century, which still fits in a record id.
FOREVER_SECONDS = 36_500 * 86_400


class EarlierCapacity(msgspec.Struct, frozen=True):
    """A capacity that an upgrade replaced, with the tick at which it did."""

    capacity: int
    replaced_at: int


class Block(msgspec.Struct, frozen=True, omit_defaults=True):
    """The hashes by which a blocked article is known again. See engine/features/blocks.py."""

    keys: frozenset[int]  # An article that has any of these keys is blocked.
    recipes: tuple[int, ...]  # The hashes of its text were made under these recipes.
    source: int | None = None  # Format 2 did not record this or any later field.
    page: int | None = None
    simhash: int | None = None  # A similar text on the same page is blocked.
    own_address: int | None = None  # No other story had this address, so it is blocked as a whole.
    has_id_of_its_own: bool = False  # Its source gave it an id other than its address.
    names: frozenset[int] = frozenset()  # `unblock` finds it by these hashes of its names.
    exceptions: frozenset[int] = frozenset()  # An article with any of these keys is let through.


class CarriedSplit(msgspec.Struct, frozen=True):
    """The hashes of a split that another store had. See engine/features/carried_splits.py."""

    own: frozenset[int]  # An article that has any of these keys was split off.
    others: frozenset[int]  # These are the keys of the articles in the story that it left.


class VerdictSettings(msgspec.Struct, frozen=True, omit_defaults=True):
    """The settings by which a writer has judged articles. See engine/verdict_settings.py."""

    threshold: float
    published_within_seconds: float | None = None
    exempt_sources: tuple[str, ...] = ()
    model: bytes = b""  # This is a model of the user's own, as compressed JSON.


class SentenceModel(msgspec.Struct, frozen=True):
    """The model that encodes a reference's sentences. See engine/semantic/store_model.py."""

    name: str
    probe: bytes

    @property
    def dimensions(self) -> int:
        """The size of each of its vectors, which are stored with a byte for each number."""
        return len(self.probe)


class _Versioned(msgspec.Struct, frozen=True):
    format_version: int


class Header(_Versioned, frozen=True, omit_defaults=True):
    """The settings that all users of a store share."""

    window_seconds: float
    capacity: int
    # A store that release 0.1.0 made has this summary in place of recipes, until its first upgrade.
    format_1_settings: dict[str, str] = msgspec.field(default={}, name="shaping")
    recipes: tuple[Recipe, ...] = ()  # The newest comes first.
    earlier_capacities: tuple[EarlierCapacity, ...] = ()  # The oldest comes first.
    is_reference: bool = False  # The store holds dispatches, and files their passages too.
    is_incomplete: bool = False  # `copy` has begun to fill the store, and has not finished.
    blocks: tuple[Block, ...] = ()
    # No article is stored under these recipes any more, but blocks were made under them.
    recipes_of_blocks: tuple[Recipe, ...] = ()
    # The summaries of recipes that were dropped. A worker that still has such settings may run.
    retired_settings: tuple[dict[str, str], ...] = ()
    # This is the tick of a migration, until index/relisting.py has finished its part of it.
    relisting_since: int | None = None
    keeps_records: bool = False
    prefer_sources: tuple[str, ...] = ()  # They are in lower case, and the best comes first.
    # Once a worker has named a story topic, every writer queues the stories that it changes.
    story_topic: str | None = None
    has_unpublished_stories: bool = False  # The topic may lack stories from before that.
    sentence_model: SentenceModel | None = None  # Only a reference store can have one.
    verdict_settings: VerdictSettings | None = None  # They only inform, and bind no writer.
    corrections_from: str | None = None  # It began with the blocks and splits of this namespace.
    carried_splits: tuple[CarriedSplit, ...] = ()

    @property
    def settings(self) -> dict[str, str]:
        """The settings that shape new fingerprints, each in a few words."""
        return self.format_1_settings or self.recipes[0].own.summary()

    @property
    def window_ticks(self) -> int:
        return round(self.window_seconds * TICKS_PER_SECOND)

    @property
    def is_forever(self) -> bool:
        return self.window_seconds >= FOREVER_SECONDS

    @property
    def has_older_format(self) -> bool:
        return self.format_version < FORMAT_VERSION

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

    def in_current_format(self, now: int) -> "Header":
        """Give the header that this store has once it is migrated, at the tick `now`."""
        since = now if self.has_older_format else self.relisting_since
        return replace(self, format_version=FORMAT_VERSION, relisting_since=since)

    def to_json(self) -> bytes:
        return msgspec.json.encode(self)


class _BlocksOfFormat2(msgspec.Struct):
    blocked: frozenset[int] = frozenset()


def decode_header(stored: bytes) -> Header:
    """Read a header of any released format. Raises SettingsError for a later or a damaged one."""
    try:
        version = msgspec.json.decode(stored, type=_Versioned).format_version
        if version > FORMAT_VERSION:
            raise SettingsError(
                f"the store has format version {version}, and this release reads"
                f" up to version {FORMAT_VERSION}: upgrade streamdedup"
            )
        header = msgspec.json.decode(stored, type=Header)
        if version == 2 and (keys := msgspec.json.decode(stored, type=_BlocksOfFormat2).blocked):
            numbers = tuple(recipe.number for recipe in header.recipes)
            header = replace(header, blocks=(Block(keys, numbers),))
    except msgspec.DecodeError as error:
        raise SettingsError(f"the store's header is damaged: {error}") from error
    if not (header.recipes or header.format_1_settings):
        raise SettingsError("the store's header is damaged: it names no settings")
    return header


def no_index_in(namespace: str) -> SettingsError:
    """Make the error for a store that exists, but has nothing under this namespace."""
    return SettingsError(f"the store has no index in the namespace {namespace}")
