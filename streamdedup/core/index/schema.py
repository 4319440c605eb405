"""What is stored: articles, stories, the change log, corrections, threads and dispatches.

Fields are stored by position, so a change here is a change of format: see migrations/. The logs
refer to articles by record ids and hashes, and never by their own ids, so that an erasure need not
look there.
"""

from collections.abc import Collection, Iterable
from datetime import datetime
from typing import Any, Literal, NamedTuple

import msgspec

from streamdedup.model.deliveries import Offset
from streamdedup.model.events import (
    Earliest,
    Evidence,
    Kind,
    NewsKind,
    Notice,
    Original,
    Pickup,
    Relation,
)
from streamdedup.similarity.fingerprint.fingerprint import Fingerprint, StoryText
from streamdedup.similarity.text.dates import DateSpan
from streamdedup.store import names
from streamdedup.store.header import Block
from streamdedup.store.names import RECORD_ID_BYTES, Name, RecordId, kind_of, time_of

# So many of the stories that were merged into another are read and renewed with it. See `Story`.
NEAR_PARTS = 16
FOR_GOOD = b"\xff" * RECORD_ID_BYTES  # No time is later than this.


class Link(msgspec.Struct, array_like=True, gc=False):
    """The earlier article that a duplicate matched, and how closely."""

    duplicate_of: str
    relation: Relation
    similarity: float
    hamming: int
    match: RecordId = b""  # This is the record of `duplicate_of`.


class Receipt(msgspec.Struct, array_like=True, gc=False):
    """What happened when an article arrived. It lets a redelivery get the same outcome."""

    came_withdrawn: bool = False
    is_later_version: bool = False  # Its story had another version of it.
    is_step_up: bool = False  # It took the lead as a better copy, and not as a mere correction.
    better_kinds: tuple[Kind, ...] = ()  # Its story had clearly better copies of these kinds.
    merged_story: bytes = b""  # It merged the story with this id into its own.
    left_story: bytes = b""  # It took its earlier versions out of the story with this id.


class Embargo(msgspec.Struct, array_like=True, frozen=True, gc=False):
    """The end of an embargo, with the date and the number of the version that gave it."""

    end: str
    issued: str | None
    version: int | None


class Dispatch(msgspec.Struct, array_like=True, frozen=True, gc=False):
    """What a reference store keeps of an article besides the usual."""

    rest_of_body: bytes = b""  # These are the codes that the fingerprint leaves out.
    quoted_tokens: bytes | None = None  # This has a bit for each token, unless that is not known.
    embargoes: tuple[Embargo, ...] = ()


class StoredArticle(msgspec.Struct, array_like=True, gc=False):
    """A version of an article, with its place in a story and what its event said.

    It keeps its record id for as long as it is stored, whatever is done to its story.
    """

    fingerprint: Fingerprint
    record_id: RecordId = b""
    # This is the key of the story that it joined, which may since have been merged into another.
    story: RecordId = b""

    # These fields repeat its event, so that a redelivery gets the same event.
    story_id: bytes = b""
    number: int | None = None  # It is 1 for a story's first article, 2 for the next, and so on.
    link: Link | None = None
    earliest: Earliest | None = None

    renewed: RecordId | None = None  # A redelivery or a split last kept it alive at this time.
    is_member: bool = True  # If false, it refers to its story without being one of its articles.

    ticket: bytes = b""  # This names the delivery that brought it: see outcome.py.
    receipt: Receipt = msgspec.field(default_factory=Receipt)
    pickups: tuple[Pickup, ...] | None = None
    dispatch: Dispatch | None = None
    # These three say how it stands among the versions of its article.
    outdated_by: RecordId | None = None  # This version stayed the current one when it arrived.
    is_replaced: bool = False  # A later version has become the current one.
    earlier_words: int = 0  # An older version of it was longer, with so many words.
    # The others say what editors, kills and dates have done to it.
    is_split_off: bool = False
    former_stories: tuple[RecordId, ...] = ()  # It was split off from the stories with these keys.
    is_withdrawn: bool = False
    killed_sources: tuple[str | None, ...] | None = None  # A kill withdraws these sources' article.
    is_hidden: bool = False  # An article with a distant date has replaced it in the simhash tables.
    held_until: RecordId = b""  # It must not lead before this time: see steps/holds.py.
    # This says where each stream first had this version. It is None for those of older formats.
    sent: dict[bytes, Offset] | None = None

    @property
    def last_seen(self) -> RecordId:
        """The record id that its postings have, and from which its window runs."""
        return self.renewed or self.record_id

    @property
    def is_current(self) -> bool:
        return not (self.is_replaced or self.outdated_by)

    @property
    def is_deleted(self) -> bool:
        """Whether it was a member until its row was deleted: see steps/rows.py."""
        return self.is_withdrawn and not (self.is_member or self.fingerprint.is_kill)

    @property
    def name(self) -> Original:
        return Original(self.fingerprint.id, self.fingerprint.source, self.fingerprint.url)

    @property
    def fullness(self) -> int:
        """Its number of words or, if that is greater, the number in an older version.

        Otherwise a reprint of the uncorrected text would pass for fuller than a correction.
        """
        return max(self.fingerprint.words, self.earlier_words)

    @property
    def story_alone(self) -> "Story":
        """Its story as that is while it has only this article."""
        size = int(self.is_member)
        return Story(self.story, self.story_id, self.record_id, size, articles=size)

    @property
    def arrived(self) -> datetime:
        return time_of(self.record_id)

    def is_whole(self) -> bool:
        """Tell whether the fields that were decoded can be used, as damage may leave them odd."""
        own, rest = self.fingerprint, self.dispatch.rest_of_body if self.dispatch else b""
        return (
            len(self.record_id) == len(self.story) == len(self.last_seen) == RECORD_ID_BYTES
            and not (len(own.headline) | len(own.body) | len(rest)) % 2
            and own.simhash >= 0
        )


class Member(msgspec.Struct, array_like=True, gc=False):
    """An article in its story's list, with enough to count and search without reading it."""

    record_id: RecordId
    last_seen: RecordId
    name_hashes: tuple[int, ...]  # These are short hashes of its id and its address.


class PageSummary(msgspec.Struct, array_like=True, gc=False):
    """Describes a page of members, which is a record of its own."""

    key: RecordId  # This is the record id of its last member, and the page is stored under it.
    count: int
    seen_first: RecordId  # These two are the least and the greatest of its members' `last_seen`.
    seen_last: RecordId


class Story(msgspec.Struct, array_like=True, gc=False):
    """The articles that are the same report. A story lives for as long as any of them does.

    It has no record while it is as its first article began it: see `Records.begin_story`.

    A story that is merged into another gives up its copies and counts, but its record stays. Its
    id must keep answering, and new articles that resemble its copies are compared with its text.

    Teasers can give a story thousands of such parts. Only the first few are *near*. The *far* ones
    are read when needed, and their first articles are listed as ordinary copies. They point to the
    last near part, the *hub*, so they need not be written when the story is merged in its turn.
    """

    key: RecordId  # The story is stored under this, which is the record id of when it began.
    id: bytes  # This is the `story_id` of its events.
    # Its first article stays stored past its window, as events name it. This is None only if
    # corrections have left nothing but the articles of stories that were merged into this one.
    first: RecordId | None
    size: int = 1  # This counts every article that has joined and not left, expired or not.
    version: int = 1  # This rises with every change that a user could see.

    # members.py keeps these three. They list and count every member but the near first articles.
    newest_copies: list[Member] = []
    pages: list[PageSummary] = []
    sources: dict[int, RecordId] = {}  # For each `source_hash`, this is when it was last seen.

    text: StoryText | None = None  # None stands for the whole body of the first article.
    earliest: Earliest | None = None  # It is set only if that is not the first article.
    merged: list[RecordId] = []  # These are the keys of the stories that were merged into it.
    merged_into: RecordId | None = None

    articles: int = 1  # This counts as `size` does, but all versions of an article only once.
    updated: RecordId = b""  # This is the time of its last change, if it has had any.
    # The lead stays stored past its window too. None stands for the first article: see leads.py.
    lead: RecordId | None = None
    was_merged_by_an_editor: bool = False  # So its articles stay together, whatever their texts.
    dates: DateSpan | None = None  # None stands for the date of the first article.
    far_parts_renewed: int = 0  # This is a tick: see filing.py.
    apart_from: tuple[RecordId, ...] = ()  # These are the `former_stories` of far first articles.
    thread: bytes = b""  # The thread with this id has a record, which lives as long as the story.

    @property
    def part_keys(self) -> list[RecordId]:
        """Its own key, and then those of the stories that were merged into it."""
        return [self.key, *self.merged]

    @property
    def began(self) -> RecordId:
        """The first article of a story that was split off is older than the story."""
        return min(self.key, self.first or self.key)

    @property
    def last_changed(self) -> RecordId:
        return max(self.key, self.updated)

    def is_whole(self) -> bool:
        """Tell whether the fields that were decoded can be used, as damage may leave them odd."""
        optional = (self.first, self.merged_into, self.lead, self.updated)
        keys = [self.key, *filter(None, optional), *self.merged]
        has_whole_codes = self.text is None or len(self.text.reference) % 2 == 0
        return has_whole_codes and set(map(len, keys)) == {RECORD_ID_BYTES}


class ChangedStory(NamedTuple):
    """Names a story that has changed in a way that users can see."""

    key: RecordId
    id: bytes
    was_emptied: bool = False  # This tells a story that was deleted from one that has expired.
    thread: bytes = b""  # A story that was deleted was in the thread with this id.


class LogEntry(msgspec.Struct, array_like=True, gc=False):
    """What a single write has changed. See change_log.py."""

    at: RecordId
    articles: list[RecordId]
    stories: list[ChangedStory]
    notices: list[RecordId]
    threads: list[ChangedStory] = []  # Each has a thread's id, and the key of a story in it.


class LogPosition(NamedTuple):
    """The place in the change log after so many entries of a page."""

    page: int
    entries: int
    at: RecordId  # This is the time of the entry before it, which tells this log from another.


class Cursor(NamedTuple):
    """How far a follower of the change log has got."""

    position: LogPosition
    needs_full_pass: bool  # The log does not have all that the follower has missed.


class LogPage(msgspec.Struct, array_like=True, gc=False):
    number: int
    follows: RecordId  # This is the time of the last entry on the page before.
    entries: list[LogEntry] = []
    cursors: dict[str, Cursor] = {}  # Only the newest page has any.


class Undoing(NamedTuple):
    at: RecordId
    note: str


class Place(NamedTuple):
    """Where a version of an article stood before it was split off, and what its event said."""

    record_id: RecordId
    story: RecordId
    story_id: bytes
    number: int | None
    link: Link | None  # Its `duplicate_of` is left empty.
    was_first: bool
    was_split_off: bool


class _Correction(msgspec.Struct, array_like=True, tag=str.lower):
    """What every correction has. It is stored under the record id of the time it was made."""

    note: str
    undone: Undoing | None


class Split(_Correction):
    """An article and its copies left these places, and began the story with the key `began`."""

    pair: tuple[RecordId, RecordId]  # These are the article, and one that it is no copy of.
    began: RecordId
    places: list[Place]


class Merge(_Correction):
    """The story that had these parts, and this size, was merged into an older one."""

    pair: tuple[RecordId, RecordId]  # These articles, one of each story, are the same report.
    part_keys: list[RecordId]
    size: int
    were_merged_before: tuple[bool, bool]  # An editor had merged the older, or the newer.
    # The pair was in these parts, of the older story and of the newer. Format 3 did not note them.
    ends: tuple[RecordId, RecordId] | None = None


class Outline(NamedTuple):
    """Lets an editor tell an erased article from others, without any of its names or words."""

    record_id: RecordId
    story: RecordId
    words: int


class Erasure(_Correction):
    """Articles were forgotten, and blocked too if there are `blocks`."""

    names: list[tuple[int, int]]  # These are the hashes of a name and of its source, or else 0.
    count: int
    blocks: list[Block]
    uses: list[RecordId] = []  # These articles' uses went too, though they may have expired.
    outline: Outline | None = None  # This describes the first of the articles.


class Unblock(_Correction):
    """The `lifted` blocks left the header. Those in `narrowed` took the place of some."""

    lifted: list[Block]
    narrowed: list[Block]


class Move(NamedTuple):
    """A story went from the thread with one id to that with another."""

    story_id: bytes
    left: bytes
    joined: bytes


class Rethreading(_Correction):
    """A story was taken out of its thread, or a thread was joined to another."""

    pair: tuple[RecordId, RecordId]  # The log shows these articles, one of each side.
    is_join: bool
    moves: list[Move]


Correction = Split | Merge | Erasure | Unblock | Rethreading


class HashedName(NamedTuple):
    """The hashes of an id or an address, and of its source. A source of 0 stands for any."""

    name: int
    source: int


class Span(NamedTuple):
    """Consecutive records of a worker's input topic."""

    partition: int
    first: int
    last: int


class Judged(msgspec.Struct, array_like=True, tag=True):
    """A worker judged `count` articles of these records, after the first `skipped` of them."""

    topic: str
    spans: list[Span]
    skipped: int
    count: int
    lane: int  # This is a hash of its group and its first partition. See `Step.lane`.


class Corrected(msgspec.Struct, array_like=True, tag=True):
    """An editor made the correction that is logged under `made`, or undid it."""

    made: RecordId
    correction: Correction
    event_ids: dict[RecordId, bytes] = {}  # These are the articles that it concerns.
    erased: list[HashedName] = []  # These are to be erased from story topics.


class TookKills(msgspec.Struct, array_like=True, tag=True):
    """The kills that the reference has under these record ids were applied."""

    record_ids: list[RecordId]


class Began(msgspec.Struct, array_like=True, tag=True):
    """The journal began, and the store's change log ended at this time then."""

    log_end: RecordId


# Kafka has no copy of "other articles", which are those that no worker has judged.
Deed = Judged | Corrected | TookKills | Began | Literal["embargoes", "other articles"]
OTHER_LANE = -1  # It has all steps but the workers' batches.


class Step(msgspec.Struct, array_like=True):
    """A write to the store, described so that it can be made again. See followers.py."""

    at: int  # This is the write's first tick, which no other write has.
    now: int
    deed: Deed | None
    settings: bytes = b""  # If they have changed, this is a header that has them, as JSON.
    blocks_added: list[Block] = []
    blocks_lifted: list[Block] = []

    @property
    def lane(self) -> int:
        """The steps of a lane are taken one after another, as a partition has a single reader."""
        return self.deed.lane if isinstance(self.deed, Judged) else OTHER_LANE


class Progress(msgspec.Struct, array_like=True, tag=True):
    """Which of a journal's steps the store has."""

    offset: int = 0  # It has all that lie before this offset,
    done: dict[int, int] = {}  # and for each lane all up to this tick,
    waiting: list[Step] = []  # and these, which may not have reached the journal yet.
    restated_at: int = 0  # At this tick, all blocks and settings were last written to the journal.
    restored_at: int = 0  # This changes whenever a lost step is repeated.
    # These were made while the store was behind, and must also reach what is being restored.
    early_erasures: list[Corrected] = []
    loss: str = ""  # A restore could not make this good, and nobody has accepted that yet.

    def has(self, step: Step) -> bool:
        is_done = step.at <= self.done.get(step.lane, 0)
        return is_done or any(each.at == step.at for each in self.waiting)

    def advance(self, offset: int, steps: Collection[Step]) -> None:
        """Note that the store has the journal up to this offset, and that has these steps."""
        self.offset, ticks = max(self.offset, offset), {step.at for step in steps}
        self.waiting = [each for each in self.waiting if each.at not in ticks]
        for step in steps:
            self.done[step.lane] = max(step.at, self.done.get(step.lane, 0))


class TopicErasures(msgspec.Struct, array_like=True, tag=True):
    """The erased articles that a story topic has still to be searched for."""

    names: list[HashedName] = []


class Followers(msgspec.Struct, array_like=True, tag=True):
    """Lists the records of the two kinds above. Thread topics count as story topics."""

    journals: list[Name] = []
    story_topics: list[Name] = []


class Strand(msgspec.Struct, array_like=True, gc=False):
    """What a thread knows of one of its stories. It stays when that story expires."""

    key: RecordId  # The story had this key when it was placed.
    source: int  # These two describe the story's first article: see threads/recent.py.
    hour: float
    support: float = 0  # This adds up its chances of being the same news as the others.

    # These are as of the story's last change. If it was merged, they may describe the other story.
    story_key: RecordId = b""
    story_id: bytes = b""
    version: int = 0
    articles: int = 0
    sources: list[int] = []
    began: RecordId = b""
    rank: int = 0  # This is its lead's place among the preferred sources.
    is_shown: bool = False  # If false, it has no lead or is counted in another strand.


class Thread(msgspec.Struct, array_like=True, gc=False):
    """The stories that report the same happening. See threads/membership.py."""

    id: bytes
    strands: list[Strand] = []
    version: int = 0
    updated: RecordId = b""

    @property
    def shown(self) -> list[Strand]:
        return [strand for strand in self.strands if strand.is_shown]

    @property
    def sources(self) -> set[int]:
        return {source for strand in self.shown for source in strand.sources}


class ThreadProgress(msgspec.Struct, array_like=True, tag=True):
    """How far threads have been made.

    If `placed_up_to` lies before the position's time, a pass through the store must fill that gap.
    """

    position: LogPosition
    placed_up_to: RecordId = b""  # Every story with a key up to this has been placed.
    counts: dict[NewsKind, int] = {}  # These are the articles so far, by the kind of their news.


class DeadLetter(msgspec.Struct, array_like=True):
    """Why a Kafka record was refused. It is stored under the hash of an id or address in it."""

    at: RecordId
    cause: str
    detail: str
    origin: str  # This is the record's topic, partition and offset.


class DispatchSentences(msgspec.Struct, array_like=True, gc=False):
    """A dispatch's sentences. The vectors are in the form of `wire.meaning.encoder.packed`."""

    sentences: list[str]
    vectors: bytes
    gist_number: int

    def is_whole(self, dimensions: int) -> bool:
        """Tell whether each sentence has a vector of this size, as damage may leave them odd."""
        return 0 < len(self.vectors) == dimensions * len(self.sentences)


class Uses(msgspec.Struct, array_like=True, gc=False):
    """The uses that a version of an article made of dispatches. They outlast that article."""

    record_id: RecordId  # This is the article's own.
    article: Fingerprint  # It has no codes.
    evidence: tuple[Evidence, ...]
    title: str = ""

    @classmethod
    def of(cls, record: StoredArticle, evidence: Iterable[Evidence]) -> "Uses":
        labels = msgspec.structs.replace(record.fingerprint, headline=b"", body=b"")
        return cls(record.record_id, labels, tuple(evidence))


class Gist(msgspec.Struct, array_like=True, gc=False):
    """A dispatch's gist. That of an erased dispatch stays in its place, with empty fields."""

    record_id: RecordId = b""
    vector: bytes = b""


_TYPES: dict[bytes, Any] = {
    names.ARTICLES: StoredArticle,
    names.STORIES: Story,
    names.MEMBER_PAGES: list[Member],
    # Postings expire by their record id. So an article that is kept alive is filed again under a
    # new id, and a renewal under that id gives the article's own.
    names.RENEWALS: RecordId,
    names.NOTICES: Notice,
    names.KEPT_RECORDS: bytes,  # These stay compressed until kept_records.py reads them.
    names.CHANGE_LOG: LogPage,
    names.CORRECTIONS: Correction,
    names.CORRECTION_LIST: list[RecordId],
    names.DEAD_LETTERS: DeadLetter,
    names.SENTENCES: DispatchSentences,
    names.GISTS: Gist,
    names.GIST_COUNTS: int,
    names.USES: Uses,
    names.TEXTS_OF_USES: bytes,  # These are packed as kept records are.
    names.THREADS: Thread,
    names.FOLLOWERS: Followers | Progress | TopicErasures | ThreadProgress,
}
_DECODERS = {kind: msgspec.msgpack.Decoder(type_).decode for kind, type_ in _TYPES.items()}
encode = msgspec.msgpack.Encoder().encode


def decode(name: Name, data: bytes) -> Any:
    """Give a record of the name's kind, or None if the bytes are damaged."""
    try:
        record = _DECODERS[kind_of(name)](data)
    except ValueError:
        return None
    return None if isinstance(record, StoredArticle | Story) and not record.is_whole() else record
