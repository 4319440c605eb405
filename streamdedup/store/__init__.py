"""The three kinds of store: a SQLite file, a temporary store and Redis.

A store holds bytes and does not look into them. `core.index` gives them their meaning.
"""

import re
from collections.abc import Callable
from contextlib import suppress
from dataclasses import replace
from pathlib import Path
from typing import cast

from streamdedup.model.errors import SettingsError
from streamdedup.model.logins import NAMED_SECRET, are_hosts
from streamdedup.model.settings import Settings
from streamdedup.store.base import Store
from streamdedup.store.clock import Clock
from streamdedup.store.header import Header, OutdatedStoreError
from streamdedup.store.sqlite import SqliteStore
from streamdedup.store.temporary import TemporaryStore

_IS_URL = re.compile(r"\w[\w+]*://|rediss?(?:\+\w+)?(?::|//)", re.I).match
# This matches a mistyped URL, a login, or a list of hosts and ports.
_IS_LIKE_AN_ADDRESS = re.compile(r"[:;]//|//:|:.*@|^[\w.:,@\[\]-]*:\d+(?:/\d*)?$").search
# This matches the rest of a connection string, but not `seen-10:30.db` or `day=1/seen`.
_ENDS_UNLIKE_A_FILE = re.compile(r"[:=@][^/\\]*(?<!\.db)(?<!\.sqlite)(?<!\.sqlite3)$").search


def open_store(settings: Settings, new_header: Header | None, clock: Clock | None = None) -> Store:
    """Open the store that the settings name. Opening changes nothing in a store that exists.

    A store that does not exist yet is made with `new_header`, and refused if that is None. An
    unfinished copy is refused too, except to `copy` itself, whose header says that it is one.
    Tests pass a `clock` to replace the store's own.
    """
    settings = _checked(settings)
    try:
        store = _connect(settings, new_header, clock)
    except OutdatedStoreError:
        from streamdedup.migrations.outdated import OutdatedStore

        store = OutdatedStore(settings, new_header, clock)
    if store.header.is_incomplete and not (new_header and new_header.is_incomplete):
        store.close()
        raise SettingsError("the store is an unfinished copy: run `streamdedup copy` again")
    return store


def migrate(store: Store, on_progress: Callable[[], None] = lambda: None) -> None:
    """Move a store of an older format to today's now. Otherwise its first write would do that."""
    if not store.header.is_current:
        from streamdedup.migrations.outdated import OutdatedStore

        cast(OutdatedStore, store).migrate(on_progress)


def is_server(settings: Settings) -> bool:
    return bool(_IS_URL(_address_in(settings)))


def _address_in(settings: Settings) -> str:
    # An env file or a copied line often leaves these characters around a value.
    return str(settings.store or "").strip(" \t\r\n'\"“”‘’")


def _checked(settings: Settings) -> Settings:
    """Tidy a server's address, and refuse a mistyped one that would become the name of a file.

    The messages do not show the value, because it may hold a password.
    """
    address = _address_in(settings)
    if is_server(settings):
        place = address.partition("//")[2].rpartition("@")[2].partition("?")[0]
        if NAMED_SECRET.search(place) or not are_hosts(place.partition("/")[0]):
            raise SettingsError("store: the URL has a bad host or port, or a misplaced password")
        return replace(settings, store=address)
    with suppress(OSError):  # A name with a long token in it is too long for a file.
        if Path(settings.store or "").is_file():
            return settings
    is_a_path = address.startswith(("/", "./", "../"))
    is_odd = _IS_LIKE_AN_ADDRESS(address) or _ENDS_UNLIKE_A_FILE(address)
    if (is_odd and not is_a_path) or (NAMED_SECRET.search(address) and address[:2] != "./"):
        raise SettingsError(
            "store: this looks like a server's address, but a URL starts with redis://."
            " For a file of this name, put ./ before it"
        )
    return settings


def _connect(settings: Settings, new_header: Header | None, clock: Clock | None) -> Store:
    if not settings.store:
        return TemporaryStore(settings, new_header, clock)
    if is_server(settings):
        # The import is here so that a scan of files does not wait for a Redis client to load.
        from streamdedup.store.redis import RedisStore

        return RedisStore(settings, new_header, clock)
    return SqliteStore(settings, new_header, clock)
