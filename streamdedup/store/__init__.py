"""Stores of opaque bytes: SQLite, temporary and Redis. `index` gives the bytes their meaning."""

import re
from dataclasses import replace
from pathlib import Path

from streamdedup.errors import SettingsError
from streamdedup.settings import Settings
from streamdedup.store.base import Store
from streamdedup.store.clock import Clock
from streamdedup.store.header import Header
from streamdedup.store.sqlite import SqliteStore
from streamdedup.store.temporary import TemporaryStore

_IS_URL = re.compile(r"\w[\w+]*://|rediss?(?:\+\w+)?(?::|//)", re.I).match
# A URL gone wrong, a login, or hosts and ports.
_IS_LIKE_AN_ADDRESS = re.compile(r"[:;]//|//:|:.*@|^[\w.:,@\[\]-]*:\d+(?:/\d*)?$").search


def open_store(settings: Settings, new_header: Header | None, clock: Clock | None = None) -> Store:
    """A store that does not exist yet is made with `new_header`, or else refused.

    `clock` replaces the store's own, for tests.
    """
    if not settings.store:
        return TemporaryStore(settings, new_header, clock)
    # An env file or a copied line often leaves these around a value.
    address = str(settings.store).strip(" \t\r\n'\"“”‘’")
    if _IS_URL(address):
        # Imported here, as scanning files should not wait for a Redis client to load.
        from streamdedup.store.redis.store import RedisStore

        return RedisStore(replace(settings, store=address), new_header, clock)
    is_path = address.startswith(("/", "./", "../"))
    if _IS_LIKE_AN_ADDRESS(address) and not is_path and not Path(settings.store).is_file():
        # The value is not shown: it may hold a password.
        raise SettingsError(
            "store: this looks like a server's address, but a URL starts with redis://."
            " For a file of this name, put ./ before it"
        )
    return SqliteStore(settings, new_header, clock)
