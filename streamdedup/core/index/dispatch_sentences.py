"""What a reference store keeps of a dispatch for the search by meaning.

A dispatch's sentences and their vectors lie under its record id. Its gist, a single vector by which
it is found, lies under a running number. So a reader can fetch just the gists that are new to it.
"""

from collections.abc import Iterable

import msgspec

from streamdedup.store.names import GIST_COUNTS, GISTS, SENTENCES, Name, RecordId, record_id_at

# This record holds the number of the newest gist. The first has the number 1.
GIST_COUNT = GIST_COUNTS + record_id_at(0)


class DispatchSentences(msgspec.Struct, array_like=True, gc=False):
    """A dispatch's sentences. The vectors are in the form of `meaning.vectors.packed`."""

    sentences: list[str]
    vectors: bytes
    gist_number: int

    def is_whole(self, dimensions: int) -> bool:
        """Tell whether each sentence has a vector of this size, as damage may leave them odd."""
        return 0 < len(self.vectors) == dimensions * len(self.sentences)


class Gist(msgspec.Struct, array_like=True, gc=False):
    """A dispatch's gist. That of an erased dispatch stays in its place, with empty fields."""

    record_id: RecordId = b""
    vector: bytes = b""


def name_of_gist(number: int) -> Name:
    return GISTS + record_id_at(number)


def names_of_sentences(record_ids: Iterable[RecordId]) -> list[Name]:
    return [SENTENCES + each for each in record_ids]
