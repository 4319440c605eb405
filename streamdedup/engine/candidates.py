"""From what the look-up found to the few stories that are worth verifying."""

from collections.abc import Iterator
from itertools import chain
from typing import NamedTuple

from streamdedup.fingerprint.fingerprint import Fingerprint
from streamdedup.index.postings import Hits
from streamdedup.index.record_cache import RecordCache
from streamdedup.index.records import Record
from streamdedup.match.boilerplate import STORIES_THAT_MAKE_BOILERPLATE
from streamdedup.store.base import RecordId
from streamdedup.text.addresses import address_of

_STORIES_VERIFIED = 4
_COPIES_VERIFIED = 2  # of one story, beside its head
_BOILERPLATE_WITNESSES = 8


class Shortlist(NamedTuple):
    stories: list[list[Record]]  # of each: the likeliest copies, then the head
    witnesses: list[Record]  # of stories that share passages with it, and so may show boilerplate
    is_address_shared: bool  # several stories have its address, which then proves nothing


def shortlist(forms: list[Fingerprint], hits: Hits, records: RecordCache) -> Shortlist:
    """`forms` are one article under each of the store's recipes."""
    new, text_hashes = forms[0], {form.text_hash for form in forms}
    named = records.get_all(reversed(hits.named))
    at_address = [record for record in named if address_of(new.url).is_of(record.article.url)]
    is_address_shared = len({record.story for record in at_address}) > 1
    versions = [record for record in named if new.is_version_of(record.article)]
    named = [] if is_address_shared else at_address[:1]
    found: dict[RecordId, dict[RecordId, Record]] = {}
    for record in chain(versions[:1], _likeliest_first(new, text_hashes, named, hits, records)):
        if not record.article.too_short:
            found.setdefault(record.story, {}).setdefault(record.record_id, record)
            if len(found) == _STORIES_VERIFIED:
                break
    stories = []
    for by_id in found.values():
        copies = list(by_id.values())[:_COPIES_VERIFIED]
        head = records.head_of(copies[0])
        others = [copy for copy in copies if copy.record_id != head.record_id]
        stories.append([*others, head] if records.is_live(head) else copies)
    return Shortlist(stories, _witnesses(hits, records) if found else [], is_address_shared)


def _likeliest_first(
    new: Fingerprint, text_hashes: set[bytes], named: list[Record], hits: Hits, records: RecordCache
) -> Iterator[Record]:
    exact = records.get_all(reversed(hits.exact))
    # Articles that were split off come last, so an identical copy joins the original story.
    equal = sorted(
        (r for r in exact if r.article.text_hash in text_hashes), key=lambda r: r.pinned == "split"
    )
    yield from equal[:2]
    yield from named
    ranked = sorted(hits.promising, key=lambda s: (hits.promising[s], len(hits.anchored[s]), s))
    for story in reversed(ranked):
        yield from _most_anchored(story, hits, records)[:_COPIES_VERIFIED]
    # A headline that recurs daily would fill the list, and a body is found by its anchors anyway.
    yield from exact[:1]
    yield from (record for record in exact if not (new.body and record.article.body))
    if not hits.is_form:
        yield from records.get_all(hits.near)


def _witnesses(hits: Hits, records: RecordCache) -> list[Record]:
    if len(hits.anchored) < STORIES_THAT_MAKE_BOILERPLATE:
        return []
    stories = sorted(hits.anchored, key=lambda story: (len(hits.anchored[story]), story))
    return [
        record
        for story in stories[-_BOILERPLATE_WITNESSES:]
        for record in _most_anchored(story, hits, records)[:1]
    ]


def _most_anchored(story: RecordId, hits: Hits, records: RecordCache) -> list[Record]:
    """The story's articles by the anchors that they share, and then the newest first."""
    ids = hits.anchored[story]
    return records.get_all(sorted(set(ids), key=lambda each: (ids.count(each), each), reverse=True))
