"""The errors that are shown to users as one line, without a traceback."""

from collections.abc import Iterator
from contextlib import contextmanager
from typing import Literal

Cause = Literal[
    "encoding",
    "syntax",
    "shape",
    "no-text",
    "too-large",
    "too-deep",
    "unreadable",
    "avro-or-protobuf",
    "kills-worker",
]


class StreamdedupError(Exception):
    """The base of every error raised on purpose."""


class SettingsError(StreamdedupError):
    """A setting is wrong, or disagrees with the store."""


class MissingSettingError(SettingsError):
    """A setting should have been given. The command line adds `flags`, which a program has not."""

    def __init__(self, message: str, flags: str) -> None:
        super().__init__(message, flags)
        self.message, self.flags = message, flags

    def __str__(self) -> str:
        return self.message


class ServiceError(StreamdedupError):
    """The store or the broker failed. The same call may be made again."""


class UnconfirmedWriteError(ServiceError):
    """The store failed during a write, and may have all of that write or none."""


class NotFoundError(StreamdedupError):
    """A store has no article or story of the name that was given."""


class InvalidArticleError(StreamdedupError):
    """An input cannot be judged. `cause` is from a fixed list; `field` names the culprit."""

    def __init__(self, cause: Cause, detail: str, field: str | None = None) -> None:
        super().__init__(cause, detail, field)
        self.cause = cause
        self.detail = detail
        self.field = field

    def __str__(self) -> str:
        return self.detail


@contextmanager
def needs_extra(extra: str) -> Iterator[None]:
    """Turn a failed import of an optional dependency into advice."""
    try:
        yield
    except ImportError as error:
        raise SettingsError(
            f"{error.name} is missing: run pip install '.[{extra}]' in streamdedup's folder,"
            f" or install its wheel or git URL again with the extra [{extra}]"
        ) from error
