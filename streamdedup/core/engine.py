"""The engine that every command and the library use."""

from collections.abc import Callable, Iterable, Iterator
from contextlib import ExitStack, closing

from msgspec.structs import replace

from streamdedup.core.batch import Batch, Entry, entries_for
from streamdedup.core.carrying import carry_corrections, check_source
from streamdedup.core.features import features_for
from streamdedup.core.features.reference_kills import listed_kills, missing_in, notices_that_matter
from streamdedup.core.index.relisting import Relisting
from streamdedup.core.index.update import Update, migrate, write
from streamdedup.core.matcher import Matcher
from streamdedup.core.outcome import Outcome
from streamdedup.core.recipes import check_agreement, live_recipes, new_header, warn_of_differences
from streamdedup.core.store_settings import apply_to_store
from streamdedup.core.verdict_settings import SettingsNote
from streamdedup.inputs.batching import FingerprintedBatch
from streamdedup.inputs.items import Item, Refusal
from streamdedup.model.article import Article
from streamdedup.model.batches import BATCH_SIZE, batches_of
from streamdedup.model.errors import InvalidArticleError, MissingSettingError
from streamdedup.model.events import Notice
from streamdedup.model.settings import Settings
from streamdedup.similarity.fingerprint.fingerprint import Prepared
from streamdedup.similarity.fingerprint.fingerprinter import Fingerprinter
from streamdedup.similarity.fingerprint.recipe import recipe_for
from streamdedup.similarity.match.model import Model, load_model
from streamdedup.store import open_store
from streamdedup.store.clock import Clock, Times
from streamdedup.store.header import Header
from streamdedup.store.names import RecordId
from streamdedup.wire.meaning.encoder import Encoder, SentenceModels
from streamdedup.wire.reference import Reference

# No writer can have reached this tick, so record ids after it cannot equal a stored one.
_FAR_FUTURE = 2**48 - 2**32


class Engine:
    """Opens a store, fingerprints articles as that store requires, and judges them against it.

    Only one thread may use it at a time. Opening raises SettingsError if the store was made with
    other settings. A store of an older format is migrated at the first write. If `model` is given,
    it is used in place of the model that the settings name, which is then never read.
    """

    def __init__(
        self, settings: Settings, clock: Clock | None = None, model: Model | None = None
    ) -> None:
        self.settings = settings
        self.model = model or load_model(settings.model)
        # A worker turns this off if it publishes its own notices, which then need not wait.
        self.posts_notices = bool(settings.store)
        # This is called with each notice that no article's outcome has. See `take_over_kills`.
        self.on_kill_in_reference: Callable[[Notice], None] = lambda _: None
        self._kills_taken_over: set[RecordId] = set()
        if settings.semantic and not (settings.reference or settings.as_reference):
            raise MissingSettingError(
                "the search by meaning finds uses of dispatches, so it takes a reference store",
                "it needs --reference or --as-reference",
            )
        self.sentence_models = SentenceModels(settings.sentence_model)
        recipe = recipe_for(settings)
        self._own, self._note = recipe.own, SettingsNote(settings, self.model)
        if_new = replace(new_header(settings, recipe), verdict_settings=self._note.own)
        self._agreed: Header | None = None
        self._fingerprinter: Fingerprinter | None = None
        if settings.corrections_from:
            check_source(settings, settings.corrections_from)
        with ExitStack() as opened:
            self.reference = (
                opened.enter_context(closing(Reference.open(settings, self.sentence_models)))
                if settings.reference
                else None
            )
            self.store = opened.enter_context(closing(open_store(settings, if_new, clock)))
            self._relisting = Relisting(self.store)
            self._follow_store(self.store.now())
            apply_to_store(self.store, settings)
            if settings.corrections_from:
                carry_corrections(self.store, settings, settings.corrections_from)
            if settings.semantic and settings.as_reference:
                from streamdedup.wire.meaning.dispatches import adopt_model

                stored = self.store.header.sentence_model
                adopt_model(self.store, self.sentence_models.for_store(stored)[1])
            self._opened = opened.pop_all()

    @property
    def fingerprinter(self) -> Fingerprinter:
        """The fingerprinter for the store's recipes, as they were when it was last used."""
        assert self._fingerprinter is not None
        return self._fingerprinter

    @property
    def may_read_texts(self) -> bool:
        """Whether judging may need an article's text or record, besides its fingerprint.

        Only a temporary store is sure not to, as nobody else can change its settings.
        """
        header = self.store.header
        return bool(
            self.settings.store or self.reference or header.keeps_records or header.is_reference
        )

    def prepare(self, articles: Iterable[Article]) -> Iterator[Prepared | InvalidArticleError]:
        """Fingerprint articles without the store. One that is past the limits gives an error."""
        return self.fingerprinter.prepare(articles)

    def process(self, articles: list[Prepared]) -> list[Outcome]:
        """Judge and store articles in a single step, which no other process can come between."""
        self.take_over_kills()
        if not articles:
            return []
        migrate(self.store)
        self._relisting.step()
        judge = self._judging(articles)

        def judge_and_announce(update: Update) -> list[Outcome]:
            outcomes = judge(update)
            if not all(each.redelivery for each in outcomes):
                self._note.add_to(update)
            if self.posts_notices:
                update.announce([notice for each in outcomes for notice in each.new_notices])
            return outcomes

        encoder = self._encoder_for(articles)  # If the model is missing, nothing is written.
        header = self.store.header
        outcomes = write(self.store, judge_and_announce)
        self._note.follow(header, self.store.header)
        if encoder:
            from streamdedup.wire.meaning.dispatches import add_sentences

            stored = {
                o.record_id: a for a, o in zip(articles, outcomes, strict=True) if o.record_id
            }
            add_sentences(self.store, stored, encoder, self.fingerprinter)
        return outcomes

    def take_over_kills(self) -> None:
        """Apply the reference's new kills to this store, as if they had been sent here too.

        They give no events. Their notices wait in the store for a worker to publish them.
        """
        if not self.reference:
            return
        kills = listed_kills(self.reference.store, self._kills_taken_over)

        def take_over(update: Update) -> list[Notice]:
            missing = list(missing_in(update, kills, self.fingerprinter))
            return update.announce(notices_that_matter(self._judging(missing)(update)))

        for notice in write(self.store, take_over) if kills else ():
            self.on_kill_in_reference(notice)
        self._kills_taken_over.update(kill.record_id for kill in kills)

    def process_all(self, articles: Iterable[Prepared]) -> Iterator[Outcome]:
        """Process any number of articles in batches, between which other processes can write."""
        for batch in batches_of(articles, BATCH_SIZE):
            yield from self.process(batch)

    def check(self, articles: list[Prepared]) -> list[Outcome]:
        """Give what `process` would give, but write nothing."""
        now = self.store.now()
        return self._judging(articles)(Update(self.store, Times(now, _FAR_FUTURE, trusted=now)))

    def close(self) -> None:
        self._opened.close()

    def _judging(self, articles: list[Prepared]) -> Callable[[Update], list[Outcome]]:
        """Give a function that judges the articles into an update.

        A store may call it again after another process has written. So it keeps the articles' keys
        and verdicts, unless the store's header has changed meanwhile.
        """
        if self.reference:
            self.reference.add_pickups(articles, self.fingerprinter)
        matcher = Matcher(self.settings, self.model)
        entries: list[Entry] = []
        made_under: tuple[Fingerprinter, Header] | None = None

        def judge(update: Update) -> list[Outcome]:
            nonlocal entries, made_under
            self._follow_store(update.records.times.now)
            if made_under != (self.fingerprinter, update.header):
                made_under = self.fingerprinter, update.header
                matcher.forget_all()
                current = list(map(self.fingerprinter.up_to_date, articles))
                entries = entries_for(current, self._features)
            return Batch(update, matcher, self._features).judge(entries)

        return judge

    def _encoder_for(self, articles: list[Prepared]) -> Encoder | None:
        """Give the store's encoder if these are dispatches for a reference with a sentence model.

        Every writer encodes them, whatever its settings, or they could not be found by meaning.
        """
        model = self.store.header.sentence_model
        if not model or all(each.fingerprint.is_kill for each in articles):
            return None
        return self.sentence_models.for_store(model)[0]

    def _follow_store(self, now: int) -> None:
        """Adopt a header that another process has changed, and stop using expired recipes."""
        header = self.store.header
        if header is self._agreed and len(self.fingerprinter.recipes) == 1:
            return
        if header is not self._agreed:
            check_agreement(header, self.settings, self._own)
            self._agreed, self._features = header, features_for(header)
        recipes = live_recipes(header, self._own, now)
        if self._fingerprinter is None or recipes != self._fingerprinter.recipes:
            warn_of_differences(header, self._own)
            self._fingerprinter = Fingerprinter(*recipes)


def judged(
    engine: Engine, batch: FingerprintedBatch, ticket: bytes = b""
) -> Iterator[tuple[Item, Outcome] | Refusal]:
    """Judge a batch, and give each item with its outcome, or its refusal, in order."""
    articles = [entry[1] for entry in batch if not isinstance(entry, Refusal)]
    for article in articles:
        article.ticket = ticket
    outcomes = iter(engine.process(articles))
    for entry in batch:
        yield entry if isinstance(entry, Refusal) else (entry[0], next(outcomes))
