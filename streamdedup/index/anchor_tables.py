"""Finds the stories that share passages with an article, by the anchors that both have picked."""

import struct
from collections import Counter, defaultdict
from typing import NamedTuple

from streamdedup.fingerprint.anchors import QUOTAS, Anchors
from streamdedup.fingerprint.parameters import BODY_ANCHORS
from streamdedup.index.postings import CROWDED_BYTES, Postings, postings_in
from streamdedup.store.base import POSTING_BYTES
from streamdedup.store.names import RecordId

_CROWDED_ANCHORS_OF_A_FORM = 10

_marks_in = struct.Struct("6x6s").iter_unpack


class Anchored(NamedTuple):
    """The stories that share at least two anchors with an article, by their keys."""

    articles: dict[RecordId, list[RecordId]]  # Each story has an article for each shared anchor.
    promising: dict[RecordId, int]  # These are worth verifying, and have so many uncrowded anchors.
    is_form: bool  # Many of the article's anchors are crowded, as those of a filled-in form are.


def find_anchored(postings: Postings, anchors: Anchors) -> Anchored:
    """Look up all of an article's anchors."""
    searched = {*anchors.body, *anchors.lead, *anchors.headline}
    found = [postings.lists[key] for key in postings.lists.keys() & searched]
    uncrowded = [each for each in found if len(each) < CROWDED_BYTES]
    crowded = len(found) - len(uncrowded)
    is_form = crowded >= _CROWDED_ANCHORS_OF_A_FORM
    if not (articles := _stories_met_twice(b"".join(found))):
        return Anchored({}, {}, is_form)
    # For a filled-in form, a candidate must share over half of the uncrowded anchors.
    needed = min(len(searched) - crowded, BODY_ANCHORS.written) // 2 + 1 if is_form else 1
    stories = [story for _, story in postings_in(b"".join(uncrowded)) if story in articles]
    promising = {story: count for story, count in Counter(stories).items() if count >= needed}
    return Anchored(articles, promising, is_form)


def file_anchors(
    postings: Postings, anchors: Anchors, record_id: RecordId, story: RecordId
) -> bool:
    """File an article under its first few anchors. Gives true if crowded ones were passed over.

    Passing them over means that a filled-in form is filed under what sets it apart.
    """
    chosen, has_passed_over = set(), False
    for searched, quota in zip(anchors, QUOTAS, strict=True):
        wanted = searched[: quota.written]
        if _closed_to(story, wanted, postings.lists):
            closed = _closed_to(story, searched, postings.lists)
            wanted = [key for key in searched if key not in closed][: quota.written]
            has_passed_over = True
        chosen.update(wanted)
    in_use = postings.lists.keys() & chosen
    for key in in_use:
        postings.post(key, record_id + story)
    postings.overwrite(chosen - in_use, record_id + story)
    return has_passed_over


def _closed_to(story: RecordId, keys: list[int], lists: dict[int, bytes]) -> list[int]:
    """Give the keys that are crowded with other stories."""
    in_use = lists.keys() & keys
    return [key for key in in_use if len(lists[key]) >= CROWDED_BYTES and story not in lists[key]]


def _stories_met_twice(postings: bytes) -> dict[RecordId, list[RecordId]]:
    """Group the postings by story. A story that has only one is left out, as that is chance."""
    if len(set(_marks_in(postings))) == len(postings) // POSTING_BYTES:
        return {}
    by_story = defaultdict(list)
    for record_id, story in postings_in(postings):
        by_story[story].append(record_id)
    return {story: record_ids for story, record_ids in by_story.items() if len(record_ids) > 1}
