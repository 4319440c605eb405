"""A table of records of the same kind. A row's `written` is the tick that it expires from."""

from collections.abc import Collection

from streamdedup.store.base import NAMES_PER_STEP
from streamdedup.store.sqlite_database import Database, as_json

# The cast gives bytes, whatever type damage has left in the column.
_DATA = "CAST(coalesce(data, '') AS BLOB)"
_PIECE_BYTES = 600
# A piece's row number is its record's number times this, plus its own position.
_MOST_PIECES = 2**14


class Table:
    """Has a row for each record. A record's `ref` is its record id as a number."""

    def __init__(self, database: Database, name: str) -> None:
        self._db, self.name = database, f"{{{name}}}"

    def read(self, refs: Collection[int]) -> dict[int, bytes]:
        """Give those of the records that exist."""
        query = f"SELECT ref, {_DATA} FROM json_each(?) CROSS JOIN {self.name} ON ref = value"
        return dict(self._db.run(query, as_json(list(refs))))

    def refs_after(self, last: int) -> list[int]:
        """Give the next few records' numbers, in order."""
        query = f"SELECT ref FROM {self.name} WHERE ref > ? ORDER BY ref LIMIT {NAMES_PER_STEP}"
        return [ref for (ref,) in self._db.run(query, last)]

    def write(self, records: dict[int, bytes], tick: int) -> None:
        """Store these records, and delete those that are empty."""
        rows = [(ref, tick, data) for ref, data in records.items() if data]
        self._db.run_many(f"REPLACE INTO {self.name} VALUES (?, ?, ?)", rows)
        deleted = [(ref,) for ref, data in records.items() if not data]
        self._db.run_many(f"DELETE FROM {self.name} WHERE ref = ?", deleted)

    def renew(self, refs: Collection[int], tick: int) -> None:
        """Let these records expire from this tick."""
        query = f"UPDATE {self.name} SET written = ? WHERE ref = ?"
        self._db.run_many(query, [(tick, ref) for ref in refs])


class TableInPieces(Table):
    """Cuts each record into several rows.

    SQLite starts a new page for a row that does not fit. With whole records of about half a page,
    a quarter of the table would be empty space.
    """

    def read(self, refs: Collection[int]) -> dict[int, bytes]:
        query = (
            f"SELECT value, {_DATA} FROM json_each(?) CROSS JOIN {self.name}"
            f" ON {_is_piece_of('value')} ORDER BY ref"
        )
        pieces: dict[int, list[bytes]] = {}
        for ref, piece in self._db.run(query, as_json(list(refs))):
            pieces.setdefault(ref, []).append(piece)
        return {ref: b"".join(own) for ref, own in pieces.items()}

    def refs_after(self, last: int) -> list[int]:
        rows = super().refs_after((last + 1) * _MOST_PIECES - 1)
        return sorted({row // _MOST_PIECES for row in rows})

    def write(self, records: dict[int, bytes], tick: int) -> None:
        delete = f"DELETE FROM {self.name} WHERE {_is_piece_of('?1')}"
        self._db.run_many(delete, [(ref,) for ref in records])
        pieces = {}
        for ref, data in records.items():
            size = max(_PIECE_BYTES, len(data) // _MOST_PIECES + 1)
            for position, start in enumerate(range(0, len(data), size)):
                pieces[ref * _MOST_PIECES + position] = data[start : start + size]
        super().write(dict(sorted(pieces.items())), tick)

    def renew(self, refs: Collection[int], tick: int) -> None:
        query = f"UPDATE {self.name} SET written = ?1 WHERE {_is_piece_of('?2')}"
        self._db.run_many(query, [(tick, ref) for ref in refs])


def _is_piece_of(ref: str) -> str:
    """Give the SQL condition for the rows of the record whose number is this SQL expression."""
    return f"ref >= {ref} * {_MOST_PIECES} AND ref < ({ref} + 1) * {_MOST_PIECES}"
