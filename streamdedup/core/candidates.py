"""Narrows what a look-up found to the few stories that are worth verifying."""

from collections.abc import Callable, Container, Iterator
from functools import partial
from itertools import chain
from typing import NamedTuple

from streamdedup.core.date_limit import NO_LIMIT, DateLimit
from streamdedup.core.index.articles import StoredArticle
from streamdedup.core.index.lookup import Hits
from streamdedup.core.index.records import Records
from streamdedup.similarity.fingerprint.fingerprint import Fingerprint
from streamdedup.similarity.fingerprint.keys import WORDING
from streamdedup.similarity.match.alignment import STORIES_THAT_MAKE_BOILERPLATE
from streamdedup.similarity.text.addresses import address_of
from streamdedup.store.names import RecordId

_STORIES_VERIFIED = 4
# This many copies of each story are verified, besides its first article.
_COPIES_VERIFIED = 2
_BOILERPLATE_WITNESSES = 8


class Shortlist(NamedTuple):
    """What a new article is to be compared with. Merged stories count as separate ones here."""

    stories: list[list[StoredArticle]]  # Each has its likeliest copies, and then its first article.
    witnesses: list[StoredArticle]  # These share passages with it, which may be boilerplate.
    is_address_shared: bool  # Several stories have its address, which therefore proves nothing.


def shortlist(
    forms: list[Fingerprint],
    hits: Hits,
    records: Records,
    passed_over: Container[RecordId] = (),
    dates: DateLimit = NO_LIMIT,
) -> Shortlist:
    """Pick the likeliest stories, but none whose key is in `passed_over` or that `dates` rule out.

    `forms` are the same article under each recipe in use.
    """
    new = forms[0]
    may_join = partial(dates.lets_join, new, records=records)
    may_witness = partial(dates.lets_witness, new)
    named = [
        old for old in records.articles(reversed(hits.named)) if old.is_member and may_witness(old)
    ]
    at_address = [old for old in named if address_of(new.url).is_of(old.fingerprint.url)]
    is_address_shared = len({old.story for old in at_address}) > 1
    versions = [old for old in named if new.is_version_of(old.fingerprint) and may_join(old)]
    by_address = [] if is_address_shared else at_address[:1]
    same_wording = list(filter(may_join, records.articles(reversed(hits.by_kind[WORDING]))))
    likeliest = _likeliest_first(forms, same_wording, by_address, hits, records)
    found: dict[RecordId, dict[RecordId, StoredArticle]] = {}
    for old in filter(may_join, chain(versions[:1], likeliest)):
        if old.is_member and not old.fingerprint.too_short and old.story not in passed_over:
            found.setdefault(old.story, {}).setdefault(old.record_id, old)
            if len(found) == _STORIES_VERIFIED:
                break
    stories = []
    for by_id in found.values():
        copies = list(by_id.values())[:_COPIES_VERIFIED]
        first = records.first_beside(copies[0])
        others = [copy for copy in copies if copy is not first]
        stories.append([*others, first] if first.is_member and records.is_live(first) else copies)
    return Shortlist(
        stories,
        _witnesses(hits, records, passed_over, may_witness) if found else [],
        is_address_shared,
    )


def _likeliest_first(
    forms: list[Fingerprint],
    same_wording: list[StoredArticle],
    by_address: list[StoredArticle],
    hits: Hits,
    records: Records,
) -> Iterator[StoredArticle]:
    """Give the articles that were found, those with the strongest evidence first."""
    new, text_hashes = forms[0], {form.text_hash for form in forms}
    identical = [old for old in same_wording if old.fingerprint.text_hash in text_hashes]
    # Articles that were split off come last, so that an identical copy joins the original story.
    yield from sorted(identical, key=lambda old: old.is_split_off)[:2]
    yield from by_address
    articles, promising, is_form = hits.anchored
    ranked = sorted(promising, key=lambda story: (promising[story], len(articles[story]), story))
    for story in reversed(ranked):
        yield from _most_anchored(articles[story], records)[:_COPIES_VERIFIED]
    # A headline that recurs daily would fill the list, and a body is found by its anchors anyway.
    yield from same_wording[:1]
    yield from (old for old in same_wording if not (new.body and old.fingerprint.body))
    for kind, record_ids in hits.by_kind.items():
        if kind.always_suggests:
            yield from records.articles(reversed(record_ids))
    if not is_form:
        yield from records.articles(hits.near)


def _witnesses(
    hits: Hits,
    records: Records,
    passed_over: Container[RecordId],
    may_witness: Callable[[StoredArticle], bool],
) -> list[StoredArticle]:
    """Give an article from each of the stories that share the most anchors, if there are enough."""
    articles = {
        key: found
        for key, found in hits.anchored.articles.items()
        if key not in passed_over and all(map(may_witness, records.articles(found[-1:])))
    }
    if len(articles) < STORIES_THAT_MAKE_BOILERPLATE:
        return []
    stories = sorted(articles, key=lambda story: (len(articles[story]), story))
    return [
        article
        for story in stories[-_BOILERPLATE_WITNESSES:]
        for article in _most_anchored(articles[story], records)[:1]
    ]


def _most_anchored(found: list[RecordId], records: Records) -> list[StoredArticle]:
    """Order a story's articles by how often they were found, and then the newest first."""
    ranked = sorted(set(found), key=lambda each: (found.count(each), each), reverse=True)
    return records.articles(ranked)
