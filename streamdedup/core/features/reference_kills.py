"""Carries the kills of a reference over to the crawl's store, so that a kill is sent only once.

The crawl's store itself shows which kills it has had. So nothing is lost if a process stops, and
nothing is done twice if several read the same reference.
"""

from collections.abc import Container, Iterator

from streamdedup.core.features.pickups import KILLS_KEY, uses_of
from streamdedup.core.index.articles import StoredArticle
from streamdedup.core.index.postings import Postings
from streamdedup.core.index.records import Records
from streamdedup.core.index.update import Update
from streamdedup.core.outcome import Outcome
from streamdedup.model.article import Article
from streamdedup.model.events import Notice, Original
from streamdedup.similarity.fingerprint.fingerprint import Prepared
from streamdedup.similarity.fingerprint.fingerprinter import Fingerprinter
from streamdedup.store.base import Store
from streamdedup.store.names import RecordId
from streamdedup.wire.restrictions import History, keys_of_history


def listed_kills(reference: Store, known: Container[RecordId]) -> list[StoredArticle]:
    """Give the reference's latest kills, apart from those whose record ids are known."""
    records = Records(reference)
    postings = Postings(records)
    postings.read([KILLS_KEY])
    return records.load(each for each in postings.marks_under([KILLS_KEY]) if each not in known)


def missing_in(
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
    [copy] = fingerprinter.prepare_all(
        [
            Article(
                id=own.id, source=source, status="canceled", published=own.updated or own.published
            )
        ]
    )
    if kill.killed_sources == (source,):  # If the kill is sent here too, that is a redelivery.
        copy.fingerprint.event_id = own.event_id
    return copy


def notices_that_matter(outcomes: list[Outcome]) -> list[Notice]:
    """Give the notices of those kills that found their dispatch, or a use of it, in the store."""
    return [
        notice
        for outcome in outcomes
        for notice in outcome.new_notices
        if notice.copies or notice.story_id != outcome.event.event_id
    ]
