"""Finds the stored article that is closest to a new one."""

from typing import NamedTuple

from streamdedup.engine.candidates import Shortlist, shortlist
from streamdedup.fingerprint.fingerprint import Fingerprint, Prepared, StoryText
from streamdedup.index.articles import StoredArticle
from streamdedup.index.lookup import Hits
from streamdedup.index.records import Records
from streamdedup.match.choice import Candidate, Match, best_match, nearest_simhash
from streamdedup.match.model import Model
from streamdedup.match.pair import Context
from streamdedup.match.unpacked import Unpacked
from streamdedup.settings import Settings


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
        self._exempt = {source.casefold() for source in settings.exempt_sources}
        self._unpacked: dict[tuple[bytes, int], Unpacked] = {}
        self._matches: dict[object, Match | None] = {}

    def closest(self, article: Prepared, hits: Hits, records: Records) -> Closest | None:
        """Give the closest of the articles that were found, or None if none is worth comparing."""
        new = article.fingerprint
        if new.too_short or not hits.record_ids():
            return None
        if self._exempt and (new.source or "").casefold() in self._exempt:
            return None
        forms = [each.fingerprint for each in article.under_each_recipe()]
        if self._settings.matching == "simhash":
            found = records.articles(hits.near)
            match = nearest_simhash(forms, [old.fingerprint for old in found])
        else:
            listed = shortlist(forms, hits, records)
            found = [copy for story in listed.stories for copy in story]
            match = self._best_of(forms, listed, records)
        if match is None:
            return None
        old = next(old for old in found if old.fingerprint.event_id == match.article.event_id)
        return Closest(old, match)

    def is_duplicate(
        self, article: Prepared, old: StoredArticle, hits: Hits, records: Records
    ) -> bool:
        """Tell whether the article would join `old` if the look-up had found no other candidate."""
        forms = [each.fingerprint for each in article.under_each_recipe()]
        if self._settings.matching == "simhash":
            return old in records.articles(hits.near)
        alone = shortlist(forms, hits, records)._replace(stories=[[old]])
        match = self._best_of(forms, alone, records)
        return match is not None and match.story_text is not None

    def context_for(self, old: StoredArticle | None, listed: Shortlist) -> Context:
        """Give what the stories other than `old`'s show about boilerplate and shared addresses."""
        others = [w for w in listed.witnesses if old is None or w.story != old.story]
        unpacked = tuple([self._unpack(witness.fingerprint) for witness in others])
        return Context(unpacked, listed.is_address_shared)

    def forget_all(self) -> None:
        """Drop what was remembered, which is needed when the store's recipes have changed."""
        self._unpacked.clear()
        self._matches.clear()

    def _best_of(
        self, forms: list[Fingerprint], listed: Shortlist, records: Records
    ) -> Match | None:
        """Verify the shortlist, unless exactly the same one was verified before."""
        if not listed.stories:
            return None
        new, candidates = self._unpack(forms[0]), []
        new.other_forms = list(map(self._unpack, forms[1:]))
        for copies in listed.stories:
            unpacked = tuple([self._unpack(copy.fingerprint) for copy in copies])
            first = self._unpack(records.first_beside(copies[0]).fingerprint)
            text = records.story_joined_by(copies[0]).text or StoryText()
            candidates.append(Candidate(unpacked, first, text, self.context_for(copies[0], listed)))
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
