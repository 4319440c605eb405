"""Narrows what a look-up found to the few stories that are worth verifying."""

from collections.abc import Callable, Container, Iterator
from datetime import timedelta
from functools import partial
from itertools import chain
from typing import NamedTuple

from streamdedup.core.index.lookup import Hits
from streamdedup.core.index.records import Records
from streamdedup.core.index.schema import StoredArticle, Story
from streamdedup.core.index.story_changes import dates_of
from streamdedup.model.settings import DEFAULT_WINDOW
from streamdedup.similarity.fingerprint.fingerprint import Fingerprint
from streamdedup.similarity.match.alignment import STORIES_THAT_MAKE_BOILERPLATE
from streamdedup.similarity.match.pair import Context
from streamdedup.similarity.match.unpacked import Unpacked
from streamdedup.similarity.text.addresses import address_of
from streamdedup.similarity.text.dates import are_published_apart, date_span_of, joint_span
from streamdedup.store.names import RecordId

_STORIES_VERIFIED = 4
# This many copies of each story are verified, besides its first article.
_COPIES_VERIFIED = 2
_BOILERPLATE_WITNESSES = 8


class DateLimit:
    """Applies `published_within`. Without that setting, it allows everything.

    The limit holds against every article that a story has had. Otherwise a chain of copies, or an
    undated one, could tie dates together that lie any distance apart.
    """

    def __init__(self, limit: timedelta | None) -> None:
        self._limit = limit

    def lets_join(self, new: Fingerprint, old: StoredArticle, records: Records) -> bool:
        """Tell whether dates allow a new article to join a stored one in its story."""
        if not (self._limit and (own := date_span_of(new.published))):
            return True
        story = records.story_of(old)
        # An editor may have merged any dates, and that must not close the story to its copies.
        of_story = None if story.was_merged_by_an_editor else dates_of(records, story)
        theirs = joint_span([of_story, date_span_of(old.fingerprint.published)])
        return not own.lies_apart_from(theirs, self._limit)

    def lets_witness(self, new: Fingerprint, old: StoredArticle) -> bool:
        """Tell whether a stored article may show that a new one's text or address is common.

        If any could, a report that was reprinted in three other years would pass for boilerplate.
        But a short limit must not hide the forms of the last few days.
        """
        limit = self._limit and max(self._limit, DEFAULT_WINDOW)
        return not are_published_apart(new.published, old.fingerprint.published, limit)

    def lets_merge(self, story: Story, other: Story, records: Records) -> bool:
        """Tell whether dates allow two stories to become a single one."""
        if not (self._limit and (own := dates_of(records, story))):
            return True
        return not own.lies_apart_from(dates_of(records, other), self._limit)


NO_LIMIT = DateLimit(None)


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
    same_wording = list(filter(may_join, records.articles(reversed(hits.same_wording))))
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


def context_for(
    pair: list[StoredArticle],
    listed: Shortlist,
    records: Records,
    unpack: Callable[[Fingerprint], Unpacked] = Unpacked,
) -> Context:
    """Give what other stories show about boilerplate and shared addresses.

    `pair` has those of the two compared articles that are stored, whose own stories prove nothing.
    """
    own = {records.story_of(article).key for article in pair}
    # Stories that were merged count as a single one.
    by_story = {records.story_of(w).key: w for w in listed.witnesses if w.is_member}
    others = [unpack(witness.fingerprint) for key, witness in by_story.items() if key not in own]
    return Context(tuple(others), listed.is_address_shared)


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
