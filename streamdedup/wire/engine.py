"""The engine with the wire desk added: it finds pickups, follows kills and fills a reference.

A kill is sent only to the reference, and is carried over to the crawl's store. That store itself
shows which kills it has had. So nothing is lost if a process stops, and nothing is done twice if
several read the same reference.
"""

import logging
from collections.abc import Callable, Container, Iterator
from contextlib import ExitStack
from functools import partial

import numpy as np
from msgspec.structs import replace

from streamdedup.core.engine import Engine
from streamdedup.core.index.dispatches import KILLS_KEY, uses_of
from streamdedup.core.index.postings import Postings
from streamdedup.core.index.records import Records
from streamdedup.core.index.schema import Dispatch, Embargo, StoredArticle, TookKills
from streamdedup.core.index.update import Update, Writer, write
from streamdedup.core.judge import Extension
from streamdedup.core.outcome import Outcome, new_notice
from streamdedup.core.steps.arrival import Arrival
from streamdedup.model.article import Article
from streamdedup.model.batches import BATCH_SIZE, batches_of
from streamdedup.model.errors import MissingSettingError
from streamdedup.model.events import Notice, Original, Pickup
from streamdedup.model.settings import Settings
from streamdedup.similarity.fingerprint.fingerprint import Prepared, hash_of
from streamdedup.similarity.fingerprint.fingerprinter import Fingerprinter
from streamdedup.similarity.match.model import Model
from streamdedup.store.base import Store
from streamdedup.store.clock import Clock
from streamdedup.store.header import Header
from streamdedup.store.names import RecordId
from streamdedup.wire import ledger
from streamdedup.wire.meaning.encoder import SentenceModels
from streamdedup.wire.reference import Reference
from streamdedup.wire.restrictions import History, keys_of_history

_EMBARGOES_KEPT = 20
# So many articles show whether a crawl is mostly teasers.
_ENOUGH_TO_WARN = 10

log = logging.getLogger(__name__)


class WireEngine(Engine):
    """Does no more than `Engine`, unless the settings name a reference or the store is one."""

    def __init__(
        self, settings: Settings, clock: Clock | None = None, model: Model | None = None
    ) -> None:
        if settings.semantic and not (settings.reference or settings.as_reference):
            raise MissingSettingError(
                "the search by meaning finds uses of dispatches, so it takes a reference store",
                "it needs --reference or --as-reference",
            )
        self.extension = _Pickups(self)
        self.sentence_models = SentenceModels(settings.sentence_model)
        # This is called with each notice that no article's outcome has. See `take_over_kills`.
        self.on_kill_in_reference: Callable[[Notice], None] = lambda _: None
        self.takes_over_kills = True  # A worker turns this off, and does that through its journal.
        self._kills_taken_over: set[RecordId] = set()
        self._has_warned = False
        self.reference = None
        with ExitStack() as on_failure:
            if settings.reference:  # It comes first, so that a typo leaves no new store behind.
                self.reference = Reference.open(settings, self.sentence_models)
                on_failure.callback(self.reference.close)
            super().__init__(settings, clock, model)
            on_failure.callback(self.store.close)
            if settings.semantic and settings.as_reference:
                from streamdedup.wire.meaning.dispatches import adopt_model

                stored = self.store.header.sentence_model
                adopt_model(self.store, self.sentence_models.for_store(stored)[1])
            on_failure.pop_all()

    def process(
        self, articles: list[Prepared], writer: Writer[list[Outcome]] = write
    ) -> list[Outcome]:
        if self.takes_over_kills:
            self.take_over_kills()
        model = self.store.header.sentence_model
        if not model or all(each.fingerprint.is_kill for each in articles):
            return super().process(articles, writer)
        from streamdedup.wire.meaning.dispatches import add_sentences

        # Every writer encodes dispatches, whatever its settings, or they could not be found by
        # meaning. The model is loaded first, so that nothing is written if it is missing.
        encoder, _ = self.sentence_models.for_store(model)
        outcomes = super().process(articles, writer)
        stored = {o.record_id: a for a, o in zip(articles, outcomes, strict=True) if o.record_id}
        for batch in batches_of(stored.items(), BATCH_SIZE):
            add_sentences(self.store, dict(batch), encoder, self.fingerprinter)
        return outcomes

    def take_over_kills(self, writer: Writer[list[Notice]] = write) -> None:
        """Apply the reference's new kills to this store, as if they had been sent here too.

        They give no events. Their notices wait in the store for a worker to publish them.
        """
        if self.reference and (kills := _new_kills(self.reference.store, self._kills_taken_over)):
            for notice in writer(self.store, partial(self.apply_kills, kills)):
                self.on_kill_in_reference(notice)
            self._kills_taken_over.update(kill.record_id for kill in kills)

    def apply_kills(self, kills: list[StoredArticle], update: Update) -> list[Notice]:
        update.deed = TookKills([kill.record_id for kill in kills])
        missing = list(_missing_in(update, kills, self.fingerprinter))
        return update.announce(_notices_that_matter(self._judging(missing)(update)))

    def close(self) -> None:
        super().close()
        if self.reference:
            self.reference.close()

    def _judging(self, articles: list[Prepared]) -> Callable[[Update], list[Outcome]]:
        if self.reference:
            for batch in batches_of(articles, BATCH_SIZE):
                self.reference.add_pickups(batch, self.fingerprinter)
            count = self.reference.teasers
            if count.articles >= _ENOUGH_TO_WARN and not self._has_warned and count.warning():
                log.warning("%s; --fetch-pages gets the pages that allow it", count.warning())
                self._has_warned = True
        return super()._judging(articles)


class _Pickups(Extension):
    """Stores what is particular to a dispatch or a use, and announces uses of killed dispatches.

    A kill's own notice cannot list the articles that arrive after it. The kill may be in the
    reference, which has then marked the pickup, or in this store.
    """

    def __init__(self, engine: Engine) -> None:
        self._engine = engine

    def annotate(self, draft: StoredArticle, article: Prepared, header: Header) -> list[int]:
        if header.is_reference:
            quoted = np.packbits(self._engine.fingerprinter.quoted_in(article.article))
            draft.dispatch = Dispatch(article.rest, quoted.tobytes().rstrip(b"\0"))
        return [key for pickup in draft.pickups or () for key in keys_of_history(pickup.used)]

    def review(self, arrival: Arrival, is_new: bool) -> list[Notice]:
        record = arrival.record
        if record.dispatch and (end := arrival.article.article.embargoed):
            _add_embargo(arrival, record.dispatch, end)
        if record.pickups and is_new:
            record.pickups = tuple(_with_any_kill(each, arrival) for each in record.pickups)
        if (settings := self._engine.settings).store:
            ledger.keep(arrival, is_new, with_text=settings.keep_records is not False)
        return [_late_use(record, each.used) for each in record.pickups or () if each.withdrawn]


def _add_embargo(arrival: Arrival, dispatch: Dispatch, end: str) -> None:
    """Add an embargo to a dispatch's record. A redelivery of the same text may bring a new one."""
    own = arrival.article.fingerprint
    embargo = Embargo(end, own.updated or own.published, own.version)
    if embargo not in dispatch.embargoes:
        embargoes = (*dispatch.embargoes, embargo)[-_EMBARGOES_KEPT:]
        arrival.record.dispatch = replace(dispatch, embargoes=embargoes)
        arrival.update.records.save(arrival.record)


def _with_any_kill(pickup: Pickup, arrival: Arrival) -> Pickup:
    if pickup.withdrawn:
        return pickup
    history = History.read(pickup.used, arrival.update.records, arrival.update.postings)
    published = arrival.record.fingerprint.published
    return history.with_kill(pickup, published) if history.kills else pickup


def _late_use(record: StoredArticle, killed: Original) -> Notice:
    occasion = hash_of(record.fingerprint.event_id, killed.id.encode())
    return new_notice("withdrawn", record.story_id, occasion, killed, None, [record.name])


def _new_kills(reference: Store, known: Container[RecordId]) -> list[StoredArticle]:
    """Give the reference's latest kills, apart from those whose record ids are known."""
    records = Records(reference)
    postings = Postings(records)
    postings.read([KILLS_KEY])
    return records.load(each for each in postings.marks_under([KILLS_KEY]) if each not in known)


def _missing_in(
    update: Update, kills: list[StoredArticle], fingerprinter: Fingerprinter
) -> Iterator[Prepared]:
    """Give a kill to judge for each dispatch that these killed, if the crawl's store has none.

    A kill that is older than the window is passed over: every stored use came after it, and so has
    had a notice of its own.
    """
    killed = {
        Original(kill.fingerprint.id, source): kill
        for kill in kills
        if update.records.is_live(kill)
        for source in kill.killed_sources or ()
    }
    update.postings.read(key for dispatch in killed for key in keys_of_history(dispatch))
    for dispatch, kill in killed.items():
        # Without a source or a pickup to go by, it could withdraw an outlet's article with that id.
        is_safe = dispatch.source or uses_of(dispatch.id, update)
        if is_safe and not History.read(dispatch, update.records, update.postings).kills:
            yield _copy_of(kill, dispatch, fingerprinter)


def _copy_of(kill: StoredArticle, dispatch: Original, fingerprinter: Fingerprinter) -> Prepared:
    own, source = kill.fingerprint, dispatch.source
    date = own.updated or own.published
    article = Article(id=own.id, source=source, status="canceled", published=date)
    [copy] = fingerprinter.prepare_all([article])
    if kill.killed_sources == (source,):  # If the kill is sent here too, that is a redelivery.
        copy.fingerprint.event_id = own.event_id
    return copy


def _notices_that_matter(outcomes: list[Outcome]) -> list[Notice]:
    """Give the notices of those kills that found their dispatch, or a use of it, in the store."""
    return [
        notice
        for outcome in outcomes
        for notice in outcome.new_notices
        if notice.copies or notice.story_id != outcome.event.event_id
    ]
