"""Everything that configures a detector."""

import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from datetime import timedelta
from pathlib import Path
from typing import Literal, cast, get_args

from streamdedup.model.errors import SettingsError
from streamdedup.model.sources import GivenAliases, alias_groups

Matching = Literal["verified", "simhash"]
SegmenterName = Literal["jieba", "rjieba"]

DEFAULT_WINDOW = timedelta(days=7)
DEFAULT_CAPACITY = 1_000_000
FOREVER = timedelta.max

_SECONDS_IN = {"s": 1, "m": 60, "h": 3600, "d": 86_400, "w": 604_800}
_IS_NAMESPACE = re.compile(r"[a-z0-9_.-]{1,64}").fullmatch


@dataclass(frozen=True, kw_only=True)
class Settings:
    """The settings of a detector. docs/settings.md describes each field.

    `window`, `capacity`, `keep_records`, `keep_uses`, `prefer_sources` and `source_aliases` belong
    to the store: None means its own value, or the default if it is new. A length of time may be
    written as on the command line, such as "7d" or "forever". It is kept as a timedelta, the
    greatest for ever.
    """

    store: str | Path | None = field(default=None, repr=False)  # A URL may hold a password.
    store_password: str | None = field(default=None, repr=False)
    namespace: str = "streamdedup"
    window: timedelta | str | None = None
    capacity: int | None = None
    keep_records: bool | None = None
    keep_uses: timedelta | str | None = None
    prefer_sources: Sequence[str] | None = None
    source_aliases: GivenAliases | None = None
    matching: Matching = "verified"
    threshold: float = 0.5
    model: str | Path | None = None
    exempt_sources: Sequence[str] = ()
    published_within: timedelta | str | None = None
    corrections_from: str | None = None
    reference: str | Path | None = field(default=None, repr=False)
    reference_password: str | None = field(default=None, repr=False)
    reference_namespace: str = "streamdedup"
    agency: Sequence[str] = ()
    as_reference: bool = False
    semantic: bool = False
    sentence_model: str | Path | None = None
    segmenter: SegmenterName = "jieba"
    jieba_dictionary: str | Path | None = None
    parts_of_speech: Sequence[str] = ()
    rules: Mapping[str, Mapping[str, object]] = field(default_factory=dict)

    def __post_init__(self) -> None:
        for name in ("window", "keep_uses", "published_within"):
            object.__setattr__(self, name, _as_duration(name, getattr(self, name)))
        if self.source_aliases is not None:
            object.__setattr__(self, "source_aliases", alias_groups(self.source_aliases))
        if not _IS_NAMESPACE(self.namespace):
            raise SettingsError("namespace takes 1 to 64 lower-case letters, digits, _ . or -")
        if (source := self.corrections_from) is not None and not (
            self.store and _IS_NAMESPACE(source) and source != self.namespace
        ):
            raise SettingsError("corrections_from needs a store, and another of its namespaces")
        if self.date_limit is not None and self.date_limit < timedelta(seconds=1):
            raise SettingsError("published_within must be a second or more")
        expiry = None if self.lifetime == FOREVER else self.lifetime
        if expiry is not None and not timedelta(seconds=1) <= expiry <= timedelta(3650):
            raise SettingsError("window must be between 1 second and 3650 days, or forever")
        if self.as_reference and (expiry is not None or self.matching != "verified"):
            raise SettingsError("a reference store never expires, and needs verified matching")
        if self.sentence_model and not self.semantic:
            raise SettingsError("a sentence model is used only with semantic, which is off")
        for name in ("exempt_sources", "prefer_sources", "agency"):
            if isinstance(getattr(self, name), str):
                raise SettingsError(f"{name} takes a list of names")
        if self.capacity is not None and not 1 <= self.capacity <= 10**9:
            raise SettingsError("capacity must be between 1 and 1,000,000,000 articles")
        if not 0 < self.threshold <= 1:
            raise SettingsError("threshold must be above 0 and at most 1")
        for name, choices in (("matching", Matching), ("segmenter", SegmenterName)):
            if getattr(self, name) not in get_args(choices):
                raise SettingsError(f"{name} must be {' or '.join(get_args(choices))}")
        if self.segmenter != "jieba" and (self.jieba_dictionary or self.parts_of_speech):
            raise SettingsError("jieba_dictionary and parts_of_speech need segmenter = jieba")

    @property
    def lifetime(self) -> timedelta | None:
        """The `window`, with the type that it has once the settings are made."""
        return cast(timedelta | None, self.window)

    @property
    def date_limit(self) -> timedelta | None:
        """The same for `published_within`."""
        return cast(timedelta | None, self.published_within)


def _as_duration(name: str, given: object) -> timedelta | None:
    try:
        return given if isinstance(given, timedelta | None) else window_from(str(given))
    except ValueError as error:
        raise SettingsError(f"{name}: {error}") from None


def window_from(text: str) -> timedelta:
    """Read what `duration_from` reads, or `forever`."""
    return FOREVER if text.strip().lower() == "forever" else duration_from(text)


def duration_from(text: str) -> timedelta:
    """Read a length of time such as `36h`. Raises ValueError, with advice, for anything else."""
    if text.strip().endswith("M"):
        raise ValueError("M could be minutes or months: write 90m for minutes, or 30d for a month")
    if not (found := re.fullmatch(r"(\d{1,8}(?:\.\d+)?) ?([smhdw])", text.strip().lower())):
        raise ValueError("give a number and a unit, such as 90m, 36h or 7d")
    return timedelta(seconds=float(found[1]) * _SECONDS_IN[found[2]])


def duration_in_words(duration: timedelta) -> str:
    """Write a length of time as it could be typed, such as `36h`."""
    seconds = duration.total_seconds()
    unit = next((unit for unit in "dhm" if seconds % _SECONDS_IN[unit] == 0), "s")
    return f"{seconds / _SECONDS_IN[unit]:.12g}{unit}"
