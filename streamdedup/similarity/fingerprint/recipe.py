"""Everything that shapes a fingerprint. Two fingerprints compare well only under the same one.

A store records its recipes, so rules and settings can change under it: see docs/stores.md. What
is code, and so cannot be recorded, is named by `VERSION`, and has its numbers in parameters.py.
"""

import unicodedata
from pathlib import Path

import msgspec

from streamdedup.model.errors import SettingsError
from streamdedup.model.settings import Matching, SegmenterName, Settings
from streamdedup.similarity.fingerprint.fingerprint import hash_of
from streamdedup.similarity.text.normalise import opencc_version
from streamdedup.similarity.text.rulebook import Rules, checked_rules, merged, shipped_rules

# Raise this for any change of code that gives a text other tokens or hashes, and keep the old
# behaviour in migrations/tokenisers.py.
VERSION = 3


class OwnSettings(msgspec.Struct, frozen=True):
    """The user's part of a recipe, in a form in which order does not matter."""

    matching: Matching
    segmenter: SegmenterName
    parts_of_speech: tuple[str, ...]
    jieba_dictionary: str  # This is the text of the file, and not its path.
    rules: Rules

    def summary(self) -> dict[str, str]:
        """Give each setting in a few words, for messages and `stats`."""
        rules = "" if self.rules == Rules() else msgspec.json.encode(self.rules).decode()
        return {
            "matching": self.matching,
            "segmenter": self.segmenter,
            "parts_of_speech": ",".join(self.parts_of_speech) or "all",
            "jieba_dictionary": in_short(self.jieba_dictionary),
            "rules": in_short(rules),
        }


class Recipe(msgspec.Struct, frozen=True):
    version: int
    own: OwnSettings
    shipped_rules: Rules
    libraries: dict[str, str] = {}  # These are the versions of the libraries that fold characters.
    number: int = 1  # Fingerprints name their recipe by this.
    replaced_at: int | None = None  # At this tick, an upgrade ended its use for new articles.

    @property
    def rules(self) -> Rules:
        return self.shipped_rules + self.own.rules

    def with_rules_only(self) -> "Recipe":
        """Give a recipe that makes the same tokens, without a dictionary that may be large."""
        own = msgspec.structs.replace(self.own, jieba_dictionary="", parts_of_speech=())
        return msgspec.structs.replace(self, own=own)

    def essence(self) -> tuple[object, ...]:
        """Give a value that is equal for two recipes only if they give the same fingerprints.

        The versions of the libraries are left out, as they are the same throughout a process.
        """
        return self.version, self.own, self.shipped_rules, self.number


def recipe_for(settings: Settings) -> Recipe:
    own = OwnSettings(
        settings.matching,
        settings.segmenter,
        tuple(sorted(set(settings.parts_of_speech))),
        _read_dictionary(settings.jieba_dictionary),
        merged(checked_rules(settings.rules)),
    )
    return Recipe(VERSION, own, merged(shipped_rules()))


def folding_libraries() -> dict[str, str]:
    return {"unicode": unicodedata.unidata_version, "opencc": opencc_version()}


def in_short(content: str) -> str:
    return f"custom {hash_of(content.encode())[:6].hex()}" if content else "built-in"


def _read_dictionary(path: str | Path | None) -> str:
    try:
        return Path(path).read_text(encoding="utf-8-sig") if path else ""
    except (OSError, UnicodeError) as error:
        raise SettingsError(f"jieba_dictionary: {error}") from error
