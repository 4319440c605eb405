from contextlib import closing

import msgspec
import numpy as np
from hypothesis import given
from hypothesis import strategies as st

from streamdedup import Settings
from streamdedup.core.index.filing import file_simhash
from streamdedup.core.index.postings import Postings, find_near
from streamdedup.core.index.records import Records
from streamdedup.core.store_settings import new_header
from streamdedup.similarity.fingerprint import parameters
from streamdedup.similarity.fingerprint.fingerprinter import Fingerprinter
from streamdedup.similarity.fingerprint.keys import keys_of
from streamdedup.similarity.fingerprint.ragged import Ragged
from streamdedup.similarity.fingerprint.recipe import recipe_for
from streamdedup.similarity.fingerprint.simhash import simhashes, split_blocks
from streamdedup.store import open_store
from streamdedup.store.names import record_id_at
from tests.texts import made_up

hashes = st.integers(0, 2**64 - 1)
few_bits = st.sets(st.integers(0, 63), max_size=5).map(lambda bits: sum(1 << bit for bit in bits))
FINGERPRINTER = Fingerprinter(recipe_for(Settings(matching="simhash")))


@given(st.lists(st.lists(hashes, max_size=30), min_size=1, max_size=4))
def test_each_bit_is_a_majority_vote(rows):
    expected = [
        sum(1 << bit for bit in range(64) if 2 * sum(h >> bit & 1 for h in row) > len(row))
        for row in rows
    ]
    assert simhashes(Ragged.of([np.array(row, np.uint64) for row in rows])) == expected


def test_the_vote_holds_for_as_many_features_as_an_article_can_have():
    half, winner = (
        (parameters.BODY_CHARACTERS + parameters.TITLE_CHARACTERS) // 2,
        0xFFFF_0000_0123_4567,
    )
    row = np.array([winner] * (half + 1) + [winner ^ (2**64 - 1)] * half, np.uint64)
    assert simhashes(Ragged.of([row, ~row])) == [winner, winner ^ (2**64 - 1)]


@given(hashes, st.sets(few_bits, max_size=80), st.sets(hashes, max_size=5))
def test_the_tables_find_exactly_what_brute_force_finds(query, flips, strangers):
    stored = {
        record_id_at(n): h for n, h in enumerate({query ^ bits for bits in flips} | strangers, 1)
    }
    with closing(open_store(Settings(), new_header(Settings(), FINGERPRINTER.recipes[0]))) as store:
        postings = Postings(Records(store))
    for record_id, simhash in stored.items():
        file_simhash(postings, split_blocks(simhash), record_id, store.header.capacity)
    found = find_near(postings, split_blocks(query))
    assert set(found) == {
        record_id for record_id, simhash in stored.items() if (simhash ^ query).bit_count() <= 3
    }


def test_the_tables_of_two_recipes_are_searched_in_a_fixed_order():
    """The first of two equally near articles wins, so the order must not depend on the process."""
    [article] = FINGERPRINTER.prepare_all([made_up(1)])
    own = keys_of(article.fingerprint, article.anchors)
    older = msgspec.structs.replace(own, tables=split_blocks(~article.fingerprint.simhash % 2**64))
    assert own.joined_with(older).tables == own.tables + older.tables
