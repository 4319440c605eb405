"""Finds the stories that share passages with an article, by the anchors that both have picked."""

import struct
from collections import Counter, defaultdict
from typing import NamedTuple

from streamdedup.core.index.postings import CROWDED_BYTES, Postings, postings_in
from streamdedup.similarity.fingerprint.anchors import QUOTAS, Anchors
from streamdedup.similarity.fingerprint.parameters import BODY_ANCHORS
from streamdedup.store.base import POSTING_BYTES
from streamdedup.store.names import RecordId

# An article with this many crowded anchors is taken for a filled-in form.
_CROWDED_ANCHORS_OF_A_FORM = 10

_marks_in = struct.Struct("6x6s").iter_unpack


class Anchored(NamedTuple):
    """The stories that share at least two anchors with an article, by their keys."""

    articles: dict[RecordId, list[RecordId]]  # Each story has an article for each shared anchor.
    promising: dict[RecordId, int]  # These are worth verifying, and have so many uncrowded anchors.
    is_form: bool  # Many of the article's anchors are crowded, as those of a filled-in form are.


_NOTHING = Anchored({}, {}, is_form=False)


def find_anchored(postings: Postings, anchors: Anchors) -> Anchored:
    """Look up all of an article's anchors."""
    searched = {*anchors.body, *anchors.lead, *anchors.headline}
    found = [postings.lists[key] for key in postings.lists.keys() & searched]
    if len(found) < 2:
        return _NOTHING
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
    lists, quotas = postings.lists, list(zip(anchors, QUOTAS, strict=True))
    chosen = set().union(*[searched[: quota.written] for searched, quota in quotas])
    in_use = lists.keys() & chosen
    if has_passed_over := any(_is_closed_to(story, lists[key]) for key in in_use):
        chosen = set()
        for searched, quota in quotas:
            usable = [key for key in searched if not _is_closed_to(story, lists.get(key, b""))]
            chosen.update(usable[: quota.written])
        in_use = lists.keys() & chosen
    for key in in_use:
        postings.post(key, record_id + story)
    postings.overwrite(chosen - in_use, record_id + story)
    return has_passed_over


def _is_closed_to(story: RecordId, postings: bytes) -> bool:
    """Tell whether a key with these postings is crowded with other stories."""
    return len(postings) >= CROWDED_BYTES and story not in postings


def _stories_met_twice(postings: bytes) -> dict[RecordId, list[RecordId]]:
    """Group the postings by story. A story that has only one is left out, as that is chance."""
    if len(set(_marks_in(postings))) == len(postings) // POSTING_BYTES:
        return {}
    by_story = defaultdict(list)
    for record_id, story in postings_in(postings):
        by_story[story].append(record_id)
    return {story: record_ids for story, record_ids in by_story.items() if len(record_ids) > 1}
