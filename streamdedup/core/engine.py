"""The engine that every command and the library use."""

from collections.abc import Callable, Iterable, Iterator
from contextlib import ExitStack, closing

from msgspec.structs import replace

from streamdedup.core.copying import carry_corrections, check_source
from streamdedup.core.index.update import Update, Writer, write
from streamdedup.core.judge import Entry, Extension, Judge
from streamdedup.core.matcher import Matcher
from streamdedup.core.outcome import Outcome
from streamdedup.core.store_settings import (
    SettingsNote,
    apply_to_store,
    check_agreement,
    new_header,
    warn_of_differences,
)
from streamdedup.inputs.batching import FingerprintedBatch
from streamdedup.inputs.items import Item, Refusal
from streamdedup.model.article import Article
from streamdedup.model.batches import BATCH_SIZE, batches_of
from streamdedup.model.deliveries import sent_at
from streamdedup.model.errors import InvalidArticleError
from streamdedup.model.settings import Settings
from streamdedup.similarity.fingerprint.fingerprint import Prepared
from streamdedup.similarity.fingerprint.fingerprinter import Fingerprinter
from streamdedup.similarity.fingerprint.recipe import recipe_for
from streamdedup.similarity.match.model import Model, load_model
from streamdedup.store import open_store
from streamdedup.store.clock import Clock, Times
from streamdedup.store.header import Header

# No writer can have reached this tick, so record ids after it cannot equal a stored one.
_FAR_FUTURE = 2**48 - 2**32


class Engine:
    """Opens a store, fingerprints articles as that store requires, and judges them against it.

    Only one thread may use it at a time. Opening raises SettingsError if the store was made with
    other settings. If `model` is given, the model that the settings name is never read. This class
    ignores a reference: `wire.engine.WireEngine` adds that.
    """

    extension = Extension()

    def __init__(
        self, settings: Settings, clock: Clock | None = None, model: Model | None = None
    ) -> None:
        self.settings = settings
        self.model = model or load_model(settings.model)
        # A worker turns this off if it publishes its own notices, which then need not wait.
        self.posts_notices = bool(settings.store)
        recipe = recipe_for(settings)
        self._own, self._note = recipe.own, SettingsNote(settings, self.model)
        if_new = replace(new_header(settings, recipe), verdict_settings=self._note.own)
        self._agreed: Header | None = None
        self._fingerprinter: Fingerprinter | None = None
        if settings.corrections_from:
            check_source(settings, settings.corrections_from)
        with ExitStack() as on_failure:
            self.store = on_failure.enter_context(closing(open_store(settings, if_new, clock)))
            self._follow_store(self.store.now())
            apply_to_store(self.store, settings)
            if settings.corrections_from:
                carry_corrections(self.store, settings, settings.corrections_from)
            on_failure.pop_all()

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
        lasts = self.settings.store or self.settings.reference
        return bool(lasts or header.keeps_records or header.is_reference)

    def prepare(self, articles: Iterable[Article]) -> Iterator[Prepared | InvalidArticleError]:
        """Fingerprint articles without the store. One that is past the limits gives an error."""
        return self.fingerprinter.prepare(articles)

    def process(
        self, articles: list[Prepared], writer: Writer[list[Outcome]] = write
    ) -> list[Outcome]:
        """Judge and store articles in a single step, which no other process can come between."""
        if not articles:
            return []
        judge = self._judging(articles)

        def judge_and_announce(update: Update) -> list[Outcome]:
            outcomes = judge(update)
            if not all(each.redelivery for each in outcomes):
                self._note.add_to(update)
            if self.posts_notices:
                update.announce([notice for each in outcomes for notice in each.new_notices])
            return outcomes

        header = self.store.header
        outcomes = writer(self.store, judge_and_announce)
        self._note.follow(header, self.store.header)
        return outcomes

    def process_all(self, articles: Iterable[Prepared]) -> Iterator[Outcome]:
        """Process any number of articles in batches, between which other processes can write."""
        for batch in batches_of(articles, BATCH_SIZE):
            yield from self.process(batch)

    def check(self, articles: list[Prepared]) -> list[Outcome]:
        """Give what `process` would give, but write nothing."""
        now = self.store.now()
        return self._judging(articles)(Update(self.store, Times(now, _FAR_FUTURE, trusted=now)))

    def close(self) -> None:
        self.store.close()

    def _judging(self, articles: list[Prepared]) -> Callable[[Update], list[Outcome]]:
        """Give a function that judges the articles into an update.

        A store may call it again after another process has written. So it keeps the articles' keys
        and verdicts, unless the store's header has changed meanwhile.
        """
        entries: list[Entry]
        matcher: Matcher
        made_under: tuple[Fingerprinter, Header] | None = None

        def judge(update: Update) -> list[Outcome]:
            nonlocal entries, matcher, made_under
            self._follow_store(update.records.times.now)
            if made_under != (self.fingerprinter, update.header):
                made_under = self.fingerprinter, update.header
                matcher = Matcher(self.settings, self.model, update.header.aliases)
                current = list(map(self.fingerprinter.up_to_date, articles))
                entries = self._judge.entries_for(current)
            return list(self._judge.judge_all(entries, update, matcher))

        return judge

    def _follow_store(self, now: int) -> None:
        """Adopt a header that another process has changed, and stop using expired recipes."""
        header = self.store.header
        if header is self._agreed and len(self.fingerprinter.recipes) == 1:
            return
        if header is not self._agreed:
            check_agreement(header, self.settings, self._own)
            self._agreed, self._judge = header, Judge(header, self.extension)
        recipes = header.live_recipes(now)
        if self._fingerprinter is None or recipes != self._fingerprinter.recipes:
            warn_of_differences(header, self._own)
            self._fingerprinter = Fingerprinter(*recipes)


def judged(
    engine: Engine, batch: FingerprintedBatch, ticket: bytes = b""
) -> Iterator[tuple[Item, Outcome] | Refusal]:
    """Judge a batch, and give each item with its outcome, or its refusal, in order."""
    articles = [entry[1] for entry in batch if not isinstance(entry, Refusal)]
    for entry in batch:
        if not isinstance(entry, Refusal):
            entry[1].ticket, entry[1].sent = ticket, sent_at(entry[0].place)
    outcomes = iter(engine.process(articles))
    for entry in batch:
        yield entry if isinstance(entry, Refusal) else (entry[0], next(outcomes))
