"""How records are named in a store. All of this is stored format."""

from datetime import datetime

from streamdedup.store.clock import datetime_at
from streamdedup.store.header import Header

# A record id is the tick at which something arrived, made unique, as six big-endian bytes. So
# record ids sort by time.
RecordId = bytes
RECORD_ID_BYTES = 6

# A record's name is the letter of its kind followed by a record id. Articles have no letter, so an
# article's record id is its name.
Name = bytes
ARTICLES = b""
STORIES = b"S"
MEMBER_PAGES = b"M"
RENEWALS = b"R"
NOTICES = b"N"
KEPT_RECORDS = b"K"
CHANGE_LOG = b"X"  # Its pages have a plain number in place of a record id.
CORRECTIONS = b"C"
CORRECTION_LIST = b"L"
DEAD_LETTERS = b"D"  # These have the hash of an id or an address in place of a record id.
SENTENCES = b"T"
GISTS = b"G"  # These two have a plain number in place of a record id.
GIST_COUNTS = b"H"
USES = b"P"  # These two live for the header's `uses_ticks`, and not just for a window.
TEXTS_OF_USES = b"V"
THREADS = b"W"  # These have the start of their id in place of a record id.
FOLLOWERS = b"F"  # These have a hash in place of a record id, and they alone never expire.
KINDS_OF_USES = (USES, TEXTS_OF_USES)

# Each kind, with the name of its table in SQLite.
KINDS = {
    ARTICLES: "records",
    STORIES: "stories",
    MEMBER_PAGES: "member_pages",
    RENEWALS: "renewals",
    NOTICES: "notices",
    KEPT_RECORDS: "kept_records",
    CHANGE_LOG: "change_log",
    CORRECTIONS: "corrections",
    CORRECTION_LIST: "correction_list",
    DEAD_LETTERS: "dead_letters",
    SENTENCES: "sentences",
    GISTS: "gists",
    GIST_COUNTS: "gist_counts",
    USES: "uses",
    TEXTS_OF_USES: "texts_of_uses",
    THREADS: "threads",
    FOLLOWERS: "followers",
}


def kind_of(name: Name) -> bytes:
    return name[:-RECORD_ID_BYTES]


def record_id_of(name: Name) -> RecordId:
    return name[-RECORD_ID_BYTES:]


def name_of_thread(thread_id: bytes) -> Name:
    return THREADS + thread_id[:RECORD_ID_BYTES]


def spelled_out(name: Name) -> bytes:
    """Give a record's name in ASCII: the letter of its kind, and then its record id in hex."""
    return kind_of(name) + record_id_of(name).hex().encode()


def record_id_at(tick: int) -> RecordId:
    return max(0, tick).to_bytes(RECORD_ID_BYTES)


def time_of(record_id: RecordId) -> datetime:
    return datetime_at(int.from_bytes(record_id))


def horizon_at(tick: int, header: Header) -> RecordId:
    """Give the record id that lies a window before this tick. All before it has expired."""
    return record_id_at(tick - header.window_ticks)
