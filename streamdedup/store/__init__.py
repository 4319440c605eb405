"""Where articles are kept, and how candidates are found among them."""

import re

from streamdedup.settings import Settings
from streamdedup.store.base import Store
from streamdedup.store.sqlite import SqliteStore
from streamdedup.store.temporary import TemporaryStore


def open_store(settings: Settings, shaping: dict[str, str] | None) -> Store:
    """With `shaping`, a missing store is created and a mismatching one refused."""
    if not settings.store:
        return TemporaryStore(settings, shaping)
    if not re.match(r"\w[\w+]*://|rediss?(?:\+\w+)?(?::|//)", str(settings.store)):
        return SqliteStore(settings, shaping)
    # Imported here, as scanning files should not wait for a Redis client to load.
    from streamdedup.store.redis import RedisStore

    return RedisStore(settings, shaping)
