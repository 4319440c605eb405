"""What is stored of an article. Fields are stored by position, so add new ones at the end."""

from datetime import datetime

import msgspec

from streamdedup.model.events import Earliest, Kind, Original, Pickup, Relation
from streamdedup.similarity.fingerprint.fingerprint import Fingerprint
from streamdedup.store.names import RECORD_ID_BYTES, RecordId, time_of


class Link(msgspec.Struct, array_like=True, gc=False):
    """The earlier article that a duplicate matched, and how closely."""

    duplicate_of: str
    relation: Relation
    similarity: float
    hamming: int
    match: RecordId = b""  # This is the record of `duplicate_of`. Release 0.1.0 did not note it.


class Embargo(msgspec.Struct, array_like=True, frozen=True, gc=False):
    """The end of an embargo, with the date and the number of the version that gave it."""

    end: str
    issued: str | None
    version: int | None


class StoredArticle(msgspec.Struct, array_like=True, omit_defaults=True, gc=False):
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

    # The fields from here on belong to the modules of engine/features/.
    ticket: bytes = b""
    pickups: tuple[Pickup, ...] | None = None
    is_split_off: bool = False
    former_stories: tuple[RecordId, ...] = ()  # It was split off from the stories with these keys.
    is_withdrawn: bool = False
    came_withdrawn: bool = False  # It was withdrawn when it arrived, so its event says so.
    killed_sources: tuple[str | None, ...] | None = None  # A kill withdraws these sources' article.
    rest_of_body: bytes = b""  # A reference store keeps the codes that the fingerprint leaves out.
    is_later_version: bool = False  # Its story had another version of it when it arrived.
    is_step_up: bool = False  # It took the lead as a better copy, and not as a mere correction.
    is_replaced: bool = False  # It is a first article, and a later version has become the current.
    better_kinds: tuple[Kind, ...] = ()  # Its story had clearly better copies of these kinds.
    outdated_by: RecordId | None = None  # This version stayed the current one when it arrived.
    earlier_words: int = 0  # An older version of it was longer, with so many words.
    merged_story: bytes = b""  # Its arrival merged the story with this id into its own.
    left_story: bytes = b""  # Its arrival took its earlier versions out of the story with this id.
    # Only a reference store has these two. The first has a bit for each token of the body.
    quoted_tokens: bytes | None = None
    embargoes: tuple[Embargo, ...] = ()
    is_hidden: bool = False  # An article with a distant date has replaced it in the simhash tables.

    @property
    def last_seen(self) -> RecordId:
        """The record id that its postings have, and from which its window runs."""
        return self.renewed or self.record_id

    @property
    def name(self) -> Original:
        """The article as events and notices name it."""
        return Original(self.fingerprint.id, self.fingerprint.source, self.fingerprint.url)

    @property
    def fullness(self) -> int:
        """Its number of words or, if that is greater, the number in an older version.

        Otherwise a reprint of the uncorrected text would pass for fuller than a correction.
        """
        return max(self.fingerprint.words, self.earlier_words)

    @property
    def arrived(self) -> datetime:
        return time_of(self.record_id)

    def is_whole(self) -> bool:
        """Tell whether the fields that were decoded can be used, as damage may leave them odd."""
        own = self.fingerprint
        return (
            len(self.record_id) == len(self.story) == len(self.last_seen) == RECORD_ID_BYTES
            and not (len(own.headline) | len(own.body) | len(self.rest_of_body)) % 2
            and own.simhash >= 0
        )
