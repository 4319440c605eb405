"""Finds the stored article that is closest to a new one."""

from collections.abc import Container
from typing import NamedTuple

from streamdedup.core.candidates import DateLimit, Shortlist, context_for, shortlist
from streamdedup.core.index.lookup import Hits
from streamdedup.core.index.records import Records
from streamdedup.core.index.schema import StoredArticle
from streamdedup.model.settings import Settings
from streamdedup.similarity.fingerprint.fingerprint import Fingerprint, Prepared, StoryText
from streamdedup.similarity.match.choice import (
    Candidate,
    Match,
    best_match,
    judge_pair,
    nearest_simhash,
)
from streamdedup.similarity.match.model import Model
from streamdedup.similarity.match.unpacked import Unpacked
from streamdedup.store.names import RecordId


class Closest(NamedTuple):
    """A stored article, and the verdict on it. The match says whether its story is to be joined."""

    article: StoredArticle
    match: Match


class Matcher:
    """Serves a single batch, and remembers its verdicts.

    So if the batch is decided again, only the articles whose candidates have changed are verified.
    """

    def __init__(self, settings: Settings, model: Model) -> None:
        self._settings = settings
        self._model = model
        self.date_limit = DateLimit(settings.published_within)
        self._exempt = {source.casefold() for source in settings.exempt_sources}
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
            near = [
                old
                for old in records.articles(hits.near)
                if self.date_limit.lets_join(new, old, records)
            ]
            found = [old for old in near if old.is_member and old.story not in passed_over]
            match = nearest_simhash(forms, [old.fingerprint for old in found])
        else:
            listed = shortlist(forms, hits, records, passed_over, self.date_limit)
            found = [copy for story in listed.stories for copy in story]
            match = self._best_of(forms, listed, records)
        if match is None:
            return None
        old = next(old for old in found if old.fingerprint.event_id == match.article.event_id)
        return Closest(old, match)

    def is_exempt(self, article: Fingerprint) -> bool:
        """Tell whether the article's source must never be marked as a duplicate."""
        return (article.source or "").casefold() in self._exempt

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
        match = self._verified(
            forms,
            [
                Candidate(
                    (alone,),
                    alone,
                    StoryText(),
                    context_for([old], witnesses, records, self._unpack),
                )
            ],
        )
        return match if match and match.joins else None

    def are_duplicates(self, article: Fingerprint, other: Fingerprint) -> bool:
        """Tell whether two stored articles are duplicates, as a pair on its own."""
        return judge_pair(article, other, self._model, self._settings)[1]

    def forget_all(self) -> None:
        """Drop what was remembered, which is needed when the store's recipes have changed."""
        self._unpacked.clear()
        self._matches.clear()

    def _best_of(
        self, forms: list[Fingerprint], listed: Shortlist, records: Records
    ) -> Match | None:
        """Give the best match among the stories of the shortlist."""
        if not listed.stories:
            return None
        candidates = []
        for copies in listed.stories:
            unpacked = tuple([self._unpack(copy.fingerprint) for copy in copies])
            first = self._unpack(records.first_beside(copies[0]).fingerprint)
            text = records.story_joined_by(copies[0]).text or StoryText()
            candidates.append(
                Candidate(
                    unpacked, first, text, context_for(copies[:1], listed, records, self._unpack)
                )
            )
        return self._verified(forms, candidates)

    def _verified(self, forms: list[Fingerprint], candidates: list[Candidate]) -> Match | None:
        """Verify the candidates, unless exactly the same ones were verified before."""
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
