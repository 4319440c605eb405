"""The headers of formats 1 to 3."""

import json
from contextlib import suppress
from importlib.resources import files

import msgspec
from msgspec.structs import replace

from streamdedup.model.errors import SettingsError
from streamdedup.model.settings import Settings
from streamdedup.similarity.fingerprint.recipe import OwnSettings, Recipe, in_short, recipe_for
from streamdedup.similarity.text.rulebook import Rules, merged
from streamdedup.store.header import (
    FORMAT_VERSION,
    Block,
    Header,
    OutdatedStoreError,
    damaged_header,
    decode_header,
)


class OldHeader(Header, frozen=True, omit_defaults=True):
    """An older header, with today's fields filled in. `format_version` is the older format's."""

    # Format 1 had only this summary of its settings, and it stayed until the first `upgrade`. After
    # decoding, it is left only if it names rules or a dictionary that are not at hand.
    shaping: dict[str, str] = msgspec.field(default_factory=dict)
    blocked: frozenset[int] = frozenset()  # Format 2 had the keys of all blocks in a single set.
    relisting_since: int | None = None  # Release 0.3.0 had not finished mending lists of copies.
    story_topic: str | None = None
    has_unpublished_stories: bool = False
    migrating_from: int | None = None

    @property
    def settings(self) -> dict[str, str]:
        return self.shaping or super().settings

    def plain(self, format_version: int) -> Header:
        """Give only today's fields, unless that would pass over settings that are missing."""
        own = {name: getattr(self, name) for name in Header.__struct_fields__}
        return replace(self if self.shaping else Header(**own), format_version=format_version)

    def to_json(self) -> bytes:
        """Give a header that older releases refuse, and that this one opens through migrations/.

        A store whose settings are missing keeps it after its migration, until a writer brings them.
        """
        if self.shaping and len(self.recipes) > 1:
            raise SettingsError(
                "the store was made with rules or a dictionary of its own, and has only their hash."
                " Give the very same ones to this first upgrade; a second can then change them"
            )
        locked = replace(self, format_version=FORMAT_VERSION, migrating_from=self.format_version)
        if self.shaping:
            locked = replace(locked, recipes=())  # Its recipe only stood in for the real one.
        return msgspec.json.encode(locked)


def decode_any_header(stored: bytes, settings: Settings) -> Header:
    """Give an OldHeader if anything is left to migrate. Format 1 needs the settings."""
    with suppress(OutdatedStoreError):
        return decode_header(stored)
    try:
        old = msgspec.json.decode(stored, type=OldHeader)
    except msgspec.DecodeError as error:
        raise damaged_header(error) from error
    old = replace(old, format_version=old.migrating_from or old.format_version)
    if old.blocked:
        block = Block(old.blocked, tuple(recipe.number for recipe in old.recipes))
        old = replace(old, blocks=(block,), blocked=frozenset())
    if old.recipes:
        return replace(old, shaping={})
    if not old.shaping:
        raise damaged_header("it names no settings")
    old = _with_recipe(old, settings)
    return old.plain(FORMAT_VERSION) if old.is_current else old


def recipe_of_format_1(own: OwnSettings) -> Recipe:
    """That format recorded no rules, so those that it was released with are kept in a file."""
    frozen = (files(__package__) / "rules-of-format-1.json").read_bytes()
    return Recipe(1, own, merged(msgspec.json.decode(frozen, type=dict[str, Rules])), number=0)


def _with_recipe(old: OldHeader, settings: Settings) -> OldHeader:
    """Turn the summary of format 1 into a recipe. The user's own files come from the settings."""
    stored, given = old.shaping, recipe_for(settings).own
    # In that summary, the order of the rules counted.
    rules = json.dumps(settings.rules, sort_keys=True, default=dict) if settings.rules else ""
    hashes = {"rules": in_short(rules), "jieba_dictionary": in_short(given.jieba_dictionary)}
    is_whole = all(stored[name] in ("built-in", ours) for name, ours in hashes.items())
    tags = stored["parts_of_speech"]
    own = replace(
        given,
        matching=stored["matching"],
        segmenter=stored["segmenter"],
        parts_of_speech=() if tags == "all" else tuple(sorted(set(tags.split(",")))),
        jieba_dictionary="" if stored["jieba_dictionary"] == "built-in" else given.jieba_dictionary,
        rules=Rules() if stored["rules"] == "built-in" else given.rules,
    )
    return replace(old, recipes=(recipe_of_format_1(own),), shaping={} if is_whole else stored)
