"""From what the look-up found to the few stories that are worth verifying."""

from collections.abc import Iterator

from streamdedup.fingerprint.fingerprint import Fingerprint
from streamdedup.match.choice import Candidate, is_resent
from streamdedup.match.drift import Outline
from streamdedup.match.furniture import STORIES_THAT_MAKE_FURNITURE
from streamdedup.store.base import Ref
from streamdedup.store.index import Hits
from streamdedup.store.records import Record
from streamdedup.store.shelf import Shelf

_STORIES_VERIFIED = 4
_FURNITURE_WITNESSES = 8


def shortlist(new: Fingerprint, hits: Hits, shelf: Shelf) -> list[Candidate]:
    found = _by_story(new, hits, shelf)
    witnesses = furniture_witnesses(hits, shelf) if found else []
    candidates = []
    for story, likeliest in found.items():
        head = shelf.head_of(likeliest)
        copies = [likeliest]
        if head.ref != likeliest.ref and shelf.is_live(head):
            copies.append(head)
        others = [shelf.side(other).sketch for other in witnesses if other.story != story]
        sides = [shelf.side(copy) for copy in copies]
        candidates.append(Candidate(sides, shelf.side(head), head.outline or Outline(), others))
    return candidates


def _by_story(new: Fingerprint, hits: Hits, shelf: Shelf) -> dict[Ref, Record]:
    found: dict[Ref, Record] = {}
    for record in _likeliest_first(new, hits, shelf):
        if record.article.too_short:
            continue
        found.setdefault(record.story, record)
        if len(found) == _STORIES_VERIFIED or record.article.digest == new.digest:
            break
    return found


def _likeliest_first(new: Fingerprint, hits: Hits, shelf: Shelf) -> Iterator[Record]:
    exact = shelf.get_all(reversed(hits.exact))
    yield from (record for record in exact if record.article.digest == new.digest)
    yield from [record for record in exact if is_resent(new, record.article)][:1]
    ranked = sorted(hits.telling, key=lambda s: (hits.telling[s], len(hits.anchored[s]), s))
    for story in reversed(ranked):
        yield from _most_anchored(story, hits, shelf)
    # A headline that recurs daily would fill the list, and a body is found by its anchors anyway.
    yield from exact[:1]
    yield from (record for record in exact if not (new.body and record.article.body))
    if not hits.is_form:
        yield from shelf.get_all(hits.near)


def furniture_witnesses(hits: Hits, shelf: Shelf) -> list[Record]:
    if len(hits.anchored) < STORIES_THAT_MAKE_FURNITURE:
        return []
    stories = sorted(hits.anchored, key=lambda story: (len(hits.anchored[story]), story))
    return [
        record
        for story in stories[-_FURNITURE_WITNESSES:]
        for record in _most_anchored(story, hits, shelf)
    ]


def _most_anchored(story: Ref, hits: Hits, shelf: Shelf) -> list[Record]:
    # Ties go to the newest: a stored article with a single anchor may not have been read.
    refs = hits.anchored[story]
    return shelf.get_all(sorted(set(refs), key=lambda ref: (refs.count(ref), ref)))[-1:]
