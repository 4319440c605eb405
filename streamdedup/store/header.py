"""What a store records about itself, and the check that we may use it."""

import logging
from datetime import timedelta

import msgspec

from streamdedup.errors import SettingsError
from streamdedup.settings import DEFAULT_CAPACITY, DEFAULT_WINDOW, Settings

FORMAT_VERSION = 1

log = logging.getLogger(__name__)


class _Versioned(msgspec.Struct, frozen=True):
    format_version: int


class Header(_Versioned, frozen=True):
    window_seconds: float
    capacity: int
    shaping: dict[str, str]

    def to_json(self) -> bytes:
        return msgspec.json.encode(self)


def agreed_header(
    stored: bytes | None, settings: Settings, shaping: dict[str, str] | None
) -> Header:
    """The header to work under: a new one, or the stored one with the window that was asked for.

    Without `shaping` the caller makes no fingerprints, and takes an existing store as it is.
    """
    if stored is None:
        if shaping is None:
            raise SettingsError(f"the store has no index in the namespace {settings.namespace}")
        window = (settings.window or DEFAULT_WINDOW).total_seconds()
        return Header(FORMAT_VERSION, window, settings.capacity or DEFAULT_CAPACITY, shaping)
    header = _decode(stored)
    if shaping is None:
        return header
    theirs = header.shaping | {"capacity": str(header.capacity)}
    ours = shaping | {"capacity": str(settings.capacity or header.capacity)}
    if clashes := [
        f"{n} = {theirs.get(n)}, not {v}" for n, v in ours.items() if theirs.get(n) != v
    ]:
        raise SettingsError(
            f"the store was made with {'; '.join(clashes)}."
            " Use its settings, or another store or namespace"
        )
    if settings.window is None:
        return header
    if settings.window < (before := timedelta(seconds=header.window_seconds)):
        log.warning(
            "the store's window shrinks from %s to %s, for all its users: older articles will go",
            *(before, settings.window),
        )
    return msgspec.structs.replace(header, window_seconds=settings.window.total_seconds())


def _decode(stored: bytes) -> Header:
    try:
        version = msgspec.json.decode(stored, type=_Versioned).format_version
        if version != FORMAT_VERSION:
            raise SettingsError(
                f"the store has format version {version}, and this release reads"
                f" version {FORMAT_VERSION}: upgrade streamdedup"
            )
        return msgspec.json.decode(stored, type=Header)
    except msgspec.DecodeError as error:
        raise SettingsError(f"the store's header is damaged: {error}") from error
