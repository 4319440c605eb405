"""Judges two stored articles again, for `explain`, the desk, the review page and `fit`."""

import msgspec

from streamdedup.core.candidates import DateLimit, Shortlist, context_for, shortlist
from streamdedup.core.engine import Engine
from streamdedup.core.index.lookup import load_hits, look_up
from streamdedup.core.index.postings import Postings
from streamdedup.core.index.records import Records
from streamdedup.core.index.schema import StoredArticle
from streamdedup.core.store_settings import settings_noted_in
from streamdedup.model.settings import Settings, duration_in_words
from streamdedup.similarity.fingerprint.fingerprint import Fingerprint, Prepared
from streamdedup.similarity.fingerprint.keys import keys_of_stored
from streamdedup.similarity.match.choice import judge_pair
from streamdedup.similarity.match.model import Model
from streamdedup.similarity.match.pair import Context
from streamdedup.similarity.match.reasons import Reasons, joined_without_a_verdict, reasons_for
from streamdedup.similarity.match.verifier import Verdict
from streamdedup.store.names import RecordId


class Compared(msgspec.Struct, omit_defaults=True):
    """Another article, and the verdict on the two."""

    id: str
    score: float
    reasons_for: list[str]
    reasons_against: list[str]
    source: str | None = None
    url: str | None = None
    relation: str | None = None


class Comparer:
    """Compares a stored article with others, amid the boilerplate that the store shows now."""

    def __init__(
        self, record: StoredArticle, records: Records, model: Model, threshold: float | None = None
    ) -> None:
        """Without a `threshold`, that of the store's writers holds."""
        self._record, self._records, self._model = record, records, model
        noted = settings_noted_in(records.store.header)
        self._published_within = noted.published_within
        # Dates are held against a whole story, and not against a single article of it.
        self._settings = Settings(matching=noted.matching, threshold=threshold or noted.threshold)
        self._shortlist = _shortlist_for(record.fingerprint, records)

    def beside(self, other: StoredArticle) -> Compared:
        """Give the verdict on the two articles. For its match, that has the published score."""
        link, old = self._record.link, other.fingerprint
        verdict, is_duplicate = self._judged(other)
        if link is None or other is not match_of(self._record, self._records):
            reasons = reasons_for(verdict, self._model, is_duplicate)
            return Compared(old.id, round(verdict.score, 3), *reasons, old.source, old.url)
        if verdict.ruling and not verdict.score:  # The texts are not what put them together.
            reasons = Reasons([joined_without_a_verdict(link.relation)], [verdict.ruling])
        else:
            reasons = reasons_for(verdict, self._model, is_duplicate=True)
        return Compared(old.id, link.similarity, *reasons, old.source, old.url, link.relation)

    def with_its_match(self) -> Compared | None:
        """Give the verdict by which the article joined its story, if it did."""
        if (link := self._record.link) is None:
            return None
        if match := match_of(self._record, self._records):
            return self.beside(match)
        gone = ["that article is no longer stored"]
        return Compared(link.duplicate_of, link.similarity, gone, [], relation=link.relation)

    def closest_elsewhere(self) -> StoredArticle | None:
        """Give the article of another story that scores highest, if the index leads to any."""
        elsewhere = filter(self._is_elsewhere, (each[0] for each in self._shortlist.stories))
        return max(elsewhere, key=lambda other: self._judged(other)[0].score, default=None)

    def _judged(self, other: StoredArticle) -> tuple[Verdict, bool]:
        new, records, limit = self._record.fingerprint, self._records, self._published_within
        if (
            limit
            and self._is_elsewhere(other)
            and not DateLimit(limit).lets_join(new, other, records)
        ):
            ruling = f"that story has a date more than {duration_in_words(limit)} from its own"
            return Verdict(0.0, ruling), False
        context = context_for([self._record, other], self._shortlist, records)
        return judge_pair(new, other.fingerprint, self._model, self._settings, context)

    def _is_elsewhere(self, other: StoredArticle) -> bool:
        return self._records.story_of(other) is not self._records.story_of(self._record)


def surroundings_of(article: Prepared, other: RecordId, engine: Engine) -> Context:
    """Give the context for an article and a stored one. That record id may be empty."""
    records = Records(engine.store)
    listed = _shortlist_for(article.fingerprint, records)
    return context_for(records.load([other] if other else []), listed, records)


def match_of(record: StoredArticle, records: Records) -> StoredArticle | None:
    """Give the article that this one joined its story by, if that is still stored."""
    if (link := record.link) is None:
        return None
    for match in records.load(filter(None, [link.match])):
        if match.name.id == link.duplicate_of and match.record_id < record.record_id:
            return match
    return None


def _shortlist_for(article: Fingerprint, records: Records) -> Shortlist:
    [keys] = keys_of_stored([article])
    (postings := Postings(records)).read(keys.every())
    load_hits(records, [hits := look_up(postings, keys)])
    return shortlist([article], hits, records)
