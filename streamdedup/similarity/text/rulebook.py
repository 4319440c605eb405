"""Cleaning rules: those shipped in rules/, and the user's own on top."""

import re
import tomllib
from collections.abc import Iterable, Mapping
from functools import cache
from importlib.resources import files

import msgspec

from streamdedup.model.errors import SettingsError


class Rules(msgspec.Struct, frozen=True, forbid_unknown_fields=True):
    """One language's rules. docs/settings.md describes each list."""

    drop_lines: tuple[str, ...] = ()
    drop_endings: tuple[str, ...] = ()
    cut_after: tuple[str, ...] = ()
    stop_words: tuple[str, ...] = ()
    aliases: dict[str, str] = {}

    def __add__(self, other: "Rules") -> "Rules":
        return Rules(
            self.drop_lines + other.drop_lines,
            self.drop_endings + other.drop_endings,
            self.cut_after + other.cut_after,
            self.stop_words + other.stop_words,
            self.aliases | other.aliases,
        )


def load_rules(user_rules: Mapping[str, Mapping[str, object]]) -> dict[str, Rules]:
    by_language = dict(shipped_rules())
    for language, rules in checked_rules(user_rules).items():
        by_language[language] = by_language.get(language, Rules()) + rules
    return by_language


def checked_rules(user_rules: Mapping[str, Mapping[str, object]]) -> dict[str, Rules]:
    """Give the user's rules by language. Raises SettingsError for one that cannot be used."""
    return {language: _checked(language, table) for language, table in user_rules.items()}


def merged(by_language: Mapping[str, Rules]) -> Rules:
    """Join all languages' rules, so that a wrong `lang` cannot change a fingerprint.

    The lists are sorted, so that the order in which they were typed is no difference.
    """
    rules = sum((by_language[language] for language in sorted(by_language)), Rules())
    lists = (rules.drop_lines, rules.drop_endings, rules.cut_after, rules.stop_words)
    lines, endings, markers, stop_words = (tuple(sorted(set(each))) for each in lists)
    return Rules(lines, endings, markers, stop_words, dict(sorted(rules.aliases.items())))


def any_of(patterns: Iterable[str]) -> str:
    return "|".join(f"(?:{pattern})" for pattern in sorted(patterns))


@cache
def shipped_rules() -> dict[str, Rules]:
    return {
        file.name.removesuffix(".toml"): msgspec.convert(
            tomllib.loads(file.read_text(encoding="utf-8")), Rules
        )
        for file in (files(__package__) / "rules").iterdir()
    }


def _checked(language: str, table: Mapping[str, object]) -> Rules:
    try:
        rules = msgspec.convert(table, Rules)
    except msgspec.ValidationError as error:
        raise SettingsError(f"rules.{language}: {error}") from error
    for pattern in rules.drop_lines + rules.drop_endings:
        try:
            re.compile(any_of((pattern,)))
        except re.error as error:
            raise SettingsError(f"rules.{language}: bad pattern {pattern!r}: {error}") from error
    if not all(map(str.strip, (*rules.cut_after, *rules.aliases, *rules.aliases.values()))):
        raise SettingsError(f"rules.{language}: a marker or alias is empty")
    return rules
