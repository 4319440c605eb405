"""Finds an article's closest stored article, and remembers what it has worked out."""

from streamdedup.engine.candidates import Shortlist, shortlist
from streamdedup.fingerprint.fingerprint import Fingerprint, Prepared, StoryText
from streamdedup.index.postings import Hits
from streamdedup.index.record_cache import RecordCache
from streamdedup.index.records import Record
from streamdedup.match.choice import Candidate, Match, best_match, nearest_simhash
from streamdedup.match.model import Model
from streamdedup.match.pair import Context
from streamdedup.match.unpacked import Unpacked
from streamdedup.settings import Settings


class Matcher:
    """For one batch. If that is decided again, only articles with new candidates are verified."""

    def __init__(self, settings: Settings, model: Model) -> None:
        self._settings = settings
        self._model = model
        self._exempt = {source.casefold() for source in settings.exempt_sources}
        self._unpacked: dict[tuple[bytes, int], Unpacked] = {}
        self._matches: dict[object, Match | None] = {}

    def closest(
        self, article: Prepared, hits: Hits, records: RecordCache
    ) -> tuple[Record, Match] | None:
        """The match says whether the article is to join that record's story."""
        new = article.fingerprint
        if new.too_short or not (hits.near or hits.exact or hits.named or hits.anchored):
            return None
        if self._exempt and (new.source or "").casefold() in self._exempt:
            return None
        forms = [each.fingerprint for each in article.under_each_recipe()]
        if self._settings.matching == "simhash":
            found = records.get_all(hits.near)
            match = nearest_simhash(forms, [record.article for record in found])
        else:
            listed = shortlist(forms, hits, records)
            found = [copy for story in listed.stories for copy in story]
            match = self.best_of(forms, listed, records)
        if match is None:
            return None
        return next(r for r in found if r.article.event_id == match.article.event_id), match

    def best_of(
        self, forms: list[Fingerprint], listed: Shortlist, records: RecordCache
    ) -> Match | None:
        if not listed.stories:
            return None
        new, candidates = self._unpack(forms[0]), []
        new.other_forms = list(map(self._unpack, forms[1:]))
        for copies in listed.stories:
            head = records.head_of(copies[0])
            unpacked = tuple([self._unpack(copy.article) for copy in copies])
            story_text = head.story_text or StoryText()
            context = self.context_for(head, listed)
            candidates.append(Candidate(unpacked, self._unpack(head.article), story_text, context))
        if (question := (new, *candidates)) not in self._matches:
            self._matches[question] = best_match(
                new, candidates, self._model, self._settings.threshold
            )
        return self._matches[question]

    def context_for(self, old: Record | None, listed: Shortlist) -> Context:
        others = [w for w in listed.witnesses if old is None or w.story != old.story]
        return Context(tuple([self._unpack(w.article) for w in others]), listed.is_address_shared)

    def forget_all(self) -> None:
        self._unpacked.clear()
        self._matches.clear()

    def _unpack(self, article: Fingerprint) -> Unpacked:
        if (key := (article.event_id, article.recipe)) not in self._unpacked:
            self._unpacked[key] = Unpacked(article)
        return self._unpacked[key]
