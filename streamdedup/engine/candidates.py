"""From what the look-up found to the few stories that are worth verifying."""

from collections.abc import Callable, Iterator

from streamdedup.fingerprint.fingerprint import Fingerprint, StoryText
from streamdedup.index.postings import Hits
from streamdedup.index.record_cache import RecordCache
from streamdedup.index.records import Record
from streamdedup.match.boilerplate import STORIES_THAT_MAKE_BOILERPLATE
from streamdedup.match.choice import Candidate, is_resent
from streamdedup.match.pair import Unpacked
from streamdedup.store.base import RecordId

_STORIES_VERIFIED = 4
_BOILERPLATE_WITNESSES = 8


def shortlist(
    new: Fingerprint, hits: Hits, records: RecordCache, unpack: Callable[[Record], Unpacked]
) -> list[Candidate]:
    found = _by_story(new, hits, records)
    witnesses = boilerplate_witnesses(hits, records) if found else []
    candidates = []
    for story, likeliest in found.items():
        head = records.head_of(likeliest)
        copies = [likeliest]
        if head.record_id != likeliest.record_id and records.is_live(head):
            copies.append(head)
        others = [unpack(other).sketch for other in witnesses if other.story != story]
        unpacked = [unpack(copy) for copy in copies]
        candidates.append(Candidate(unpacked, unpack(head), head.story_text or StoryText(), others))
    return candidates


def _by_story(new: Fingerprint, hits: Hits, records: RecordCache) -> dict[RecordId, Record]:
    found: dict[RecordId, Record] = {}
    for record in _likeliest_first(new, hits, records):
        if record.article.too_short:
            continue
        found.setdefault(record.story, record)
        if len(found) == _STORIES_VERIFIED or record.article.text_hash == new.text_hash:
            break
    return found


def _likeliest_first(new: Fingerprint, hits: Hits, records: RecordCache) -> Iterator[Record]:
    exact = records.get_all(reversed(hits.exact))
    yield from (record for record in exact if record.article.text_hash == new.text_hash)
    yield from [record for record in exact if is_resent(new, record.article)][:1]
    ranked = sorted(hits.promising, key=lambda s: (hits.promising[s], len(hits.anchored[s]), s))
    for story in reversed(ranked):
        yield from _most_anchored(story, hits, records)
    # A headline that recurs daily would fill the list, and a body is found by its anchors anyway.
    yield from exact[:1]
    yield from (record for record in exact if not (new.body and record.article.body))
    if not hits.is_form:
        yield from records.get_all(hits.near)


def boilerplate_witnesses(hits: Hits, records: RecordCache) -> list[Record]:
    if len(hits.anchored) < STORIES_THAT_MAKE_BOILERPLATE:
        return []
    stories = sorted(hits.anchored, key=lambda story: (len(hits.anchored[story]), story))
    return [
        record
        for story in stories[-_BOILERPLATE_WITNESSES:]
        for record in _most_anchored(story, hits, records)
    ]


def _most_anchored(story: RecordId, hits: Hits, records: RecordCache) -> list[Record]:
    # Ties go to the newest: a stored article with a single anchor may not have been read.
    record_ids = hits.anchored[story]
    return records.get_all(
        sorted(set(record_ids), key=lambda record_id: (record_ids.count(record_id), record_id))
    )[-1:]
