"""Finds the stored article that is closest to a new one.

What the look-up found is narrowed to a shortlist of a few stories, and only those are verified.
"""

from collections.abc import Callable, Container, Iterator
from datetime import timedelta
from functools import partial
from itertools import chain
from typing import NamedTuple

from streamdedup.core.index.postings import Hits
from streamdedup.core.index.records import Records
from streamdedup.core.index.schema import StoredArticle, Story
from streamdedup.core.index.story_changes import dates_of
from streamdedup.model.settings import DEFAULT_WINDOW, Settings
from streamdedup.model.sources import Aliases
from streamdedup.similarity.fingerprint.fingerprint import Fingerprint, Prepared, StoryText
from streamdedup.similarity.match.choice import (
    Candidate,
    Match,
    best_match,
    judge_pair,
    nearest_simhash,
)
from streamdedup.similarity.match.habits import Context
from streamdedup.similarity.match.model import Model
from streamdedup.similarity.match.unpacked import Unpacked
from streamdedup.similarity.text.addresses import address_of
from streamdedup.similarity.text.dates import are_published_apart, date_span_of, joint_span
from streamdedup.store.names import RecordId

_STORIES_VERIFIED = 4
# This many copies of each story are verified, besides its first article.
_COPIES_VERIFIED = 2
# So many stories that share passages, and so many with the same headline, may show a habit.
_WITNESSES_BY_TEXT, _WITNESSES_BY_HEADLINE = 8, 3


class Closest(NamedTuple):
    """A stored article, and the verdict on it. The match says whether its story is to be joined."""

    article: StoredArticle
    match: Match


class Shortlist(NamedTuple):
    """What a new article is to be compared with. Merged stories count as separate ones here."""

    stories: list[list[StoredArticle]]  # Each has its likeliest copies, and then its first article.
    witnesses: list[StoredArticle]  # These share wording with it, which may be a habit.
    is_address_shared: bool  # Several stories have its address, which therefore proves nothing.


class Matcher:
    """Serves a single batch, and remembers its verdicts.

    So if the batch is decided again, only the articles whose candidates have changed are verified.
    """

    def __init__(self, settings: Settings, model: Model, aliases: Aliases) -> None:
        self._settings, self._aliases = settings, aliases
        self._model = model
        self.date_limit = DateLimit(settings.date_limit)
        self.allows_edits = settings.threshold < 1  # Only identical texts score 1.
        self._exempt = set(map(aliases.outlet_of, settings.exempt_sources))
        self._unpacked: dict[tuple[bytes, int], Unpacked] = {}
        self._matches: dict[object, Match | None] = {}

    def closest(
        self, article: Prepared, hits: Hits, records: Records, passed_over: Container[RecordId] = ()
    ) -> Closest | None:
        """Give the closest of the articles that were found, or None if none is worth comparing.

        No story whose key is in `passed_over` is considered.
        """
        new = article.fingerprint
        if new.too_short or not hits.record_ids() or self.is_exempt(new):
            return None
        forms = [each.fingerprint for each in article.under_each_recipe()]
        if self._settings.matching == "simhash":
            near = (old for old in records.articles(hits.near) if old.story not in passed_over)
            found = [o for o in near if o.is_member and self.date_limit.lets_join(new, o, records)]
            match = nearest_simhash(forms, [old.fingerprint for old in found])
        else:
            listed = shortlist(forms, hits, records, passed_over, self.date_limit)
            found = [copy for story in listed.stories for copy in story]
            candidates = [candidate_of(c, listed, records, self._unpack) for c in listed.stories]
            match = self._verified_once(forms, candidates) if candidates else None
        if match is None:
            return None
        old = next(old for old in found if old.fingerprint.event_id == match.article.event_id)
        return Closest(old, match)

    def is_exempt(self, article: Fingerprint) -> bool:
        """Tell whether the article's source must never be marked as a duplicate."""
        return bool(self._exempt) and self._aliases.outlet_of(article.source) in self._exempt

    def match_with(
        self, article: Prepared, old: StoredArticle, hits: Hits, records: Records
    ) -> Match | None:
        """Give the match of the article with `old` alone, or None if they are not duplicates."""
        if not self.date_limit.lets_join(article.fingerprint, old, records):
            return None
        forms = [each.fingerprint for each in article.under_each_recipe()]
        if self._settings.matching == "simhash":
            match = nearest_simhash(forms, [old.fingerprint])
            return match if old in records.articles(hits.near) else None
        alone = self._unpack(old.fingerprint)
        witnesses = shortlist(forms, hits, records, (), self.date_limit)
        context = context_for([old], witnesses, records, self._unpack)
        match = self._verified_once(forms, [Candidate((alone,), alone, StoryText(), context)])
        return match if match and match.joins else None

    def are_duplicates(self, article: Fingerprint, other: Fingerprint) -> bool:
        """Tell whether two stored articles are duplicates, as a pair on its own."""
        return judge_pair(article, other, self._model, self._settings)[1]

    def _verified_once(self, forms: list[Fingerprint], candidates: list[Candidate]) -> Match | None:
        new = self._unpack(forms[0])
        new.other_forms = list(map(self._unpack, forms[1:]))
        if (question := (new, *candidates)) not in self._matches:
            self._matches[question] = best_match(
                new, candidates, self._model, self._settings.threshold
            )
        return self._matches[question]

    def _unpack(self, article: Fingerprint) -> Unpacked:
        """Give the same object for the same article, so that its parts are worked out once."""
        if (key := (article.event_id, article.recipe)) not in self._unpacked:
            self._unpacked[key] = Unpacked(article)
        return self._unpacked[key]


class DateLimit:
    """Applies `published_within`. Without that setting, it allows everything.

    The limit holds against every article that a story has had. Otherwise a chain of copies, or an
    undated one, could tie dates together that lie any distance apart.
    """

    def __init__(self, limit: timedelta | None) -> None:
        self._limit = limit

    def lets_join(self, new: Fingerprint, old: StoredArticle, records: Records) -> bool:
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
        if not (self._limit and (own := dates_of(records, story))):
            return True
        return not own.lies_apart_from(dates_of(records, other), self._limit)


NO_LIMIT = DateLimit(None)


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
    witnesses = _witnesses(hits, records, passed_over, may_witness)
    return Shortlist(stories, witnesses, is_address_shared)


def candidate_of(
    copies: list[StoredArticle],
    listed: Shortlist,
    records: Records,
    unpack: Callable[[Fingerprint], Unpacked] = Unpacked,
) -> Candidate:
    return Candidate(
        tuple([unpack(copy.fingerprint) for copy in copies]),
        unpack(records.first_beside(copies[0]).fingerprint),
        records.story_joined_by(copies[0]).text or StoryText(),
        context_for(copies[:1], listed, records, unpack),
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
    """Give articles with the same headline, and one of each story that shares the most anchors."""
    articles = {
        key: found
        for key, found in hits.anchored.articles.items()
        if key not in passed_over and all(map(may_witness, records.articles(found[-1:])))
    }
    stories = sorted(articles, key=lambda story: (len(articles[story]), story))
    namesakes = records.articles(hits.same_wording[-_WITNESSES_BY_HEADLINE:])
    return [old for old in namesakes if old.story not in passed_over and may_witness(old)] + [
        article
        for story in stories[-_WITNESSES_BY_TEXT:]
        for article in _most_anchored(articles[story], records)[:1]
    ]


def _most_anchored(found: list[RecordId], records: Records) -> list[StoredArticle]:
    """Order a story's articles by how often they were found, and then the newest first."""
    ranked = sorted(set(found), key=lambda each: (found.count(each), each), reverse=True)
    return records.articles(ranked)
