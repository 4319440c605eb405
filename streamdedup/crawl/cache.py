"""The file that remembers what each link led to, so that no page is fetched twice."""

import os
import time
from collections.abc import Iterable
from contextlib import closing, suppress
from pathlib import Path

import brotli
import msgspec
from platformdirs import user_cache_path

from streamdedup.core.index.logbook import logged_corrections
from streamdedup.core.index.records import Records
from streamdedup.core.index.schema import Erasure
from streamdedup.core.outcome import Outcome
from streamdedup.crawl.walls import Page
from streamdedup.inputs.items import Item
from streamdedup.model.article import FROM_PAGE
from streamdedup.model.errors import ServiceError, SettingsError
from streamdedup.similarity.fingerprint.keys import address_key
from streamdedup.store.base import Store
from streamdedup.store.sqlite_database import Database, as_json

_DAY_SECONDS = 86_400
# A page is dropped once no feed has listed it for this long.
_KEPT_SECONDS = 45 * _DAY_SECONDS
_IS_LISTED = "IN (SELECT value FROM json_each(?1))"
_IS_AT_THE_ADDRESSES = f"link {_IS_LISTED} OR page {_IS_LISTED}"


class Visit(msgspec.Struct, array_like=True):
    page: Page
    at: float
    is_final: bool  # If false, another attempt may well succeed.
    teasers: list[bytes]  # For each attempt, this has the hash of the teaser that caused it.


class PageCache:
    """Only one thread may use it at a time, but processes can share the file."""

    def __init__(self, path: Path) -> None:
        try:
            path.parent.mkdir(parents=True, exist_ok=True)
            with suppress(FileExistsError):
                path.touch(0o600, exist_ok=False)
            self._db = Database(str(path), "crawl", "page cache")
            with self._db.errors():
                self._db.run("PRAGMA synchronous = NORMAL")
                # An article has the address of its link or of its page. These are their keys.
                addresses = "link INTEGER, page INTEGER"
                columns = f"(key BLOB PRIMARY KEY, listed REAL, {addresses}, visit BLOB)"
                self._db.run(f"CREATE TABLE IF NOT EXISTS {{pages}} {columns}")
                self._db.run("CREATE INDEX IF NOT EXISTS {pages_by_age} ON {pages} (listed)")
            self.sweep()
        except (OSError, ServiceError) as error:
            advice = "delete it if it is damaged, or give --page-cache a file that can be written"
            raise SettingsError(f"cannot open the page cache ({error}): {advice}") from error

    def get(self, key: bytes) -> Visit | None:
        """Give what is known of a link, and keep that for longer."""
        with self._db.errors():
            row = self._db.run("SELECT listed, visit FROM {pages} WHERE key = ?", key).fetchone()
            if row is None:
                return None
            listed, packed = row
            if listed < (now := time.time()) - _DAY_SECONDS:
                self._db.run("UPDATE {pages} SET listed = ? WHERE key = ?", now, key)
        try:
            return msgspec.json.decode(brotli.decompress(packed), type=Visit)
        except (brotli.error, ValueError):
            return None

    def put(self, key: bytes, link: str, visit: Visit) -> None:
        addresses = address_key(link), address_key(visit.page.url or link)
        row = key, time.time(), *addresses, _packed(visit)
        with self._db.errors():
            self._db.run("REPLACE INTO {pages} VALUES (?, ?, ?, ?, ?)", *row)

    def replace(self, address_keys: set[int], visit: Visit) -> None:
        statement = f"UPDATE {{pages}} SET visit = ?2 WHERE {_IS_AT_THE_ADDRESSES}"
        with self._db.errors():
            self._db.run(statement, as_json(address_keys), _packed(visit))

    def erase(self, address_keys: set[int]) -> None:
        with self._db.errors():
            self._db.run(
                f"DELETE FROM {{pages}} WHERE {_IS_AT_THE_ADDRESSES}", as_json(address_keys)
            )

    def sweep(self) -> None:
        with self._db.errors():
            self._db.run("DELETE FROM {pages} WHERE listed < ?", time.time() - _KEPT_SECONDS)

    def close(self) -> None:
        self._db.close()


def _packed(visit: Visit) -> bytes:
    return bytes(brotli.compress(msgspec.json.encode(visit), quality=5))


def erase_pages(path: Path, store: Store, names: Iterable[str] = ()) -> None:
    """Delete the pages of the articles that were erased from a store, if there is a cache.

    A page can outlast its article, so those at the addresses in `names` go too.
    """
    if path.exists():
        logged = logged_corrections(Records(store)).values()
        erased = {key for done in logged if isinstance(done, Erasure) for key, _ in done.names}
        with closing(PageCache(path)) as cache:
            cache.erase(erased.union(map(address_key, names)))


def erase_blocked_pages(path: Path, judged: Iterable[tuple[Item, Outcome]]) -> None:
    """Drop the pages that were fetched for articles which the store then found to be blocked.

    Each counts as a failed attempt, so it is not fetched at every poll, but is after an `unblock`.
    """
    blocked = (item.article for item, outcome in judged if outcome.event.reason == "blocked")
    urls = [each.url for each in blocked if each.url and each.text_from == FROM_PAGE]
    if urls and path.exists():
        visit = Visit(Page("forbidden", "the article is blocked"), time.time(), False, [])
        with closing(PageCache(path)) as cache:
            cache.replace(set(map(address_key, urls)), visit)


def usual_place(store: str | None) -> Path:
    """Give a path beside a store that is a file, and else one in the user's cache folder."""
    if store and os.path.isfile(store):  # noqa: PTH113 (a Path fails on a very long address)
        return Path(f"{store}.pages")
    return user_cache_path("streamdedup") / "pages.db"
