"""The three kinds of store: a SQLite file, a temporary store and Redis.

A store holds bytes and does not look into them. The package `index` gives them their meaning.
"""

import re
from dataclasses import replace
from pathlib import Path

from streamdedup.model.errors import SettingsError
from streamdedup.model.settings import Settings
from streamdedup.store.base import Store
from streamdedup.store.clock import Clock
from streamdedup.store.header import Header
from streamdedup.store.sqlite import SqliteStore
from streamdedup.store.temporary import TemporaryStore

_IS_URL = re.compile(r"\w[\w+]*://|rediss?(?:\+\w+)?(?::|//)", re.I).match
# This matches a mistyped URL, a login, or a list of hosts and ports.
_IS_LIKE_AN_ADDRESS = re.compile(r"[:;]//|//:|:.*@|^[\w.:,@\[\]-]*:\d+(?:/\d*)?$").search


def open_store(settings: Settings, new_header: Header | None, clock: Clock | None = None) -> Store:
    """Open the store that the settings name. Opening changes nothing in a store that exists.

    A store that does not exist yet is made with `new_header`, and refused if that is None. An
    unfinished copy is refused too, except to `copy` itself, whose header says that it is one.
    Tests pass a `clock` to replace the store's own.
    """
    store = _connect(settings, new_header, clock)
    if store.header.is_incomplete and not (new_header and new_header.is_incomplete):
        store.close()
        raise SettingsError("the store is an unfinished copy: run `streamdedup copy` again")
    return store


def is_server(settings: Settings) -> bool:
    """Tell whether the settings name a store on Redis."""
    return bool(_IS_URL(_address_in(settings)))


def _address_in(settings: Settings) -> str:
    # An env file or a copied line often leaves these characters around a value.
    return str(settings.store or "").strip(" \t\r\n'\"“”‘’")


def _connect(settings: Settings, new_header: Header | None, clock: Clock | None) -> Store:
    if not settings.store:
        return TemporaryStore(settings, new_header, clock)
    address = _address_in(settings)
    if is_server(settings):
        # The import is here so that a scan of files does not wait for a Redis client to load.
        from streamdedup.store.redis.store import RedisStore

        return RedisStore(replace(settings, store=address), new_header, clock)
    is_path = address.startswith(("/", "./", "../"))
    if _IS_LIKE_AN_ADDRESS(address) and not is_path and not Path(settings.store).is_file():
        # The message does not show the value, because it may hold a password.
        raise SettingsError(
            "store: this looks like a server's address, but a URL starts with redis://."
            " For a file of this name, put ./ before it"
        )
    return SqliteStore(settings, new_header, clock)
