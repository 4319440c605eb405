"""Why an article is where it is or, as far as the store can know, why it is absent.

`Comparer` judges two stored articles again, for the desk, the review page and `fit` as well.
"""

from datetime import timedelta
from typing import Literal

import msgspec

from streamdedup.core.engine import Engine
from streamdedup.core.index.leads import lead_of
from streamdedup.core.index.logbook import find_dead_letter, logged_corrections
from streamdedup.core.index.members import by_arrival
from streamdedup.core.index.postings import Postings, load_hits, look_up
from streamdedup.core.index.records import Records
from streamdedup.core.index.schema import FOR_GOOD, DeadLetter, Erasure, StoredArticle, Story
from streamdedup.core.index.search import find_versions, not_found
from streamdedup.core.matcher import DateLimit, Shortlist, candidate_of, context_for, shortlist
from streamdedup.core.steps.blocks import blocks_on, source_hint, source_key
from streamdedup.core.store_settings import settings_noted_in
from streamdedup.model.errors import NotFoundError
from streamdedup.model.events import Original
from streamdedup.model.settings import Settings, duration_in_words
from streamdedup.similarity.fingerprint.fingerprint import Fingerprint, Prepared
from streamdedup.similarity.fingerprint.keys import address_key, keys_of_stored
from streamdedup.similarity.match.choice import best_match, judge_pair
from streamdedup.similarity.match.habits import Context
from streamdedup.similarity.match.model import Model
from streamdedup.similarity.match.reasons import Reasons, joined_without_a_verdict, reasons_for
from streamdedup.similarity.match.unpacked import Unpacked
from streamdedup.similarity.match.verifier import Verdict
from streamdedup.store.base import Store
from streamdedup.store.names import RecordId, time_of

Reason = Literal["blocked", "forgotten", "dead-letter", "unknown"]


class Compared(msgspec.Struct, omit_defaults=True):
    """Another article, and the verdict on the two."""

    id: str
    score: float
    reasons_for: list[str]
    reasons_against: list[str]
    source: str | None = None
    url: str | None = None
    relation: str | None = None
    why_apart: str | None = None  # This is given if they score as duplicates, in different stories.


class Explanation(msgspec.Struct, omit_defaults=True, kw_only=True):
    id: str
    event_id: str
    source: str | None = None
    url: str | None = None
    published: str | None = None
    arrived: str
    story_id: str
    original: Original
    story_size: int
    is_lead: bool  # It is the copy that the story's state shows.
    lead: Original | None = None  # This is that copy, if it is another.
    reason: str
    dead_letter: str | None = None  # A later record with its name, or its own, was refused.
    match: Compared | None = None  # It joined its story by this article.
    closest: Compared | None = None  # If it joined no story, this is the closest in another.


def explain(store: Store, name: str, source: str | None, model: Model) -> list[Explanation]:
    """Explain each stored version of the article, oldest first.

    If there is none, this raises an AbsentError that says why.
    """
    records = Records(store)
    try:
        versions = find_versions(records, name, source)
    except NotFoundError:
        raise why_absent(records, name, source) from None
    explanations = [_explained(each, records, model) for each in versions]
    if (letter := find_dead_letter(records, name)) and letter.at > versions[-1].record_id:
        explanations[-1].dead_letter = _letter_in_words(letter)
    return explanations


def _explained(record: StoredArticle, records: Records, model: Model) -> Explanation:
    article, story = record.fingerprint, records.story_of(record)
    lead = lead_of(records, story)
    explanation = Explanation(
        id=article.id,
        event_id=article.event_id.hex(),
        source=article.source,
        url=article.url,
        published=article.published,
        arrived=record.arrived.isoformat(timespec="seconds"),
        story_id=story.id.hex(),
        original=records.original_of(record).name,
        story_size=story.size,
        is_lead=lead is record,
        lead=lead.name if lead and lead is not record else None,
        reason=reason_for_place(record, story),
    )
    if article.too_short or record.is_split_off:
        return explanation
    comparer = Comparer(record, records, model)
    if record.link:
        explanation.match = comparer.with_its_match()
    elif closest := comparer.closest_elsewhere():
        explanation.closest = comparer.beside(closest)
    return explanation


def reason_for_place(record: StoredArticle, story: Story) -> str:
    if record.fingerprint.is_kill:
        return "it withdraws the article with this id"
    if record.is_split_off:
        reason = "an editor split it off"
        if record.link and record.link.duplicate_of != record.name.id:
            reason += f", together with {record.link.duplicate_of}"
    elif record.link:
        reason = f"it matched {record.link.duplicate_of}"
    elif record.fingerprint.too_short:
        reason = "it has too little text to judge"
    else:
        reason = "it joined no story when it arrived"
    if record.story_id != story.id:
        reason += f"; its story {record.story_id.hex()} was merged into this one"
    if record.held_until:
        end = record.held_until
        reason += "; it is held back" + (
            "" if end == FOR_GOOD else f" until {time_of(end):%F %R} UTC"
        )
    return f"{reason}; it has been withdrawn" if record.is_withdrawn else reason


class Comparer:
    """Compares a stored article with others, amid the boilerplate that the store shows now.

    Without a `threshold`, that of the store's writers holds.
    """

    def __init__(
        self, record: StoredArticle, records: Records, model: Model, threshold: float | None = None
    ) -> None:
        self._record, self._records, self._model = record, records, model
        noted = settings_noted_in(records.store.header)
        self._published_within = noted.date_limit
        # Dates are held against a whole story, and not against a single article of it.
        self._settings = Settings(matching=noted.matching, threshold=threshold or noted.threshold)
        self._shortlist = _shortlist_for(record.fingerprint, records)

    def beside(self, other: StoredArticle) -> Compared:
        """Give the verdict on the two articles. For its match, that has the published score."""
        link, old = self._record.link, other.fingerprint
        verdict, is_duplicate = self._judged(other)
        is_its_match = other is match_of(self._record, self._records)
        needs_a_reason = (is_duplicate or is_its_match) and self._is_elsewhere(other)
        apart = self._why_apart(other) if needs_a_reason else None
        if link is None or not is_its_match:
            reasons = reasons_for(verdict, self._model, is_duplicate)
            score = round(verdict.score, 3)
            return Compared(old.id, score, *reasons, old.source, old.url, why_apart=apart)
        if verdict.ruling and not verdict.score:  # The texts are not what put them together.
            reasons = Reasons([joined_without_a_verdict(link.relation)], [verdict.ruling])
        else:
            reasons = reasons_for(verdict, self._model, is_duplicate=True)
        return Compared(
            old.id, link.similarity, *reasons, old.source, old.url, link.relation, apart
        )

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
        may_join = DateLimit(limit).lets_join(new, other, records)
        if limit and self._is_elsewhere(other) and not may_join:
            ruling = f"that story has a date more than {duration_in_words(limit)} from its own"
            return Verdict(0.0, ruling), False
        context = context_for([self._record, other], self._shortlist, records)
        return judge_pair(new, other.fingerprint, self._model, self._settings, context)

    def _why_apart(self, other: StoredArticle) -> str:
        older, newer = sorted((self._record, other), key=by_arrival)
        own = self._shortlist if newer is self._record else None
        listed = own or _shortlist_for(newer.fingerprint, self._records)
        return _why_apart(older, newer, listed, self._records, self._model)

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


class AbsentError(NotFoundError):
    """The store has no such article. `reason` says why in a word, and the message at length."""

    def __init__(self, reason: Reason, message: str) -> None:
        super().__init__(message)
        self.reason = reason


def why_absent(records: Records, name: str, source: str | None) -> AbsentError:
    """Make the error for an id, address or event id that no stored article has.

    Blocks are known for good. Erasures and dead letters are known for a window.
    """
    header, letter = records.store.header, find_dead_letter(records, name)
    erased_at, erasure = _last_erasure(records, name, source)
    when = f" on {_minute(erased_at)}" if erasure else ""
    when += f", with the note: {erasure.note}" if erasure and erasure.note else ""
    reason: Reason
    if blocks_on(header, name, source):
        reason, words = "blocked", f"an editor blocked it{when}"
    elif letter and letter.at > erased_at:
        reason, words = "dead-letter", _letter_in_words(letter)
    elif erasure:
        reason, words = "forgotten", f"it was forgotten at an editor's request{when}"
    else:
        window = str(timedelta(seconds=header.window_seconds)).removesuffix(", 0:00:00")
        expired = "" if header.is_forever else f", or last did more than a window ({window}) ago"
        reason, words = "unknown", f"it never arrived{expired}{source_hint(header, name, source)}"
    return AbsentError(reason, f"{not_found(name)}: {words}")


def _letter_in_words(letter: DeadLetter) -> str:
    return (
        f"its record at {letter.origin} became a dead letter on {_minute(letter.at)},"
        f" with the cause {letter.cause}: {letter.detail}"
    )


def _last_erasure(
    records: Records, name: str, source: str | None
) -> tuple[RecordId, Erasure | None]:
    sought = address_key(name)
    for made, entry in reversed(logged_corrections(records).items()):
        if isinstance(entry, Erasure) and any(
            key == sought and (source is None or own in (0, source_key(source)))
            for key, own in entry.names
        ):
            return made, entry
    return b"", None


def _minute(record_id: RecordId) -> str:
    return f"{time_of(record_id):%Y-%m-%d at %H:%M} UTC"


def _why_apart(
    older: StoredArticle, newer: StoredArticle, listed: Shortlist, records: Records, model: Model
) -> str:
    """Say why two articles lie in different stories, though they score as duplicates.

    The store keeps verdicts, and not the candidates that lost. So the reason is worked out from
    what is stored now, and the surest one is given. `listed` is what the newer one's keys lead to.
    """
    header, name = records.store.header, newer.name.id
    settings, outlet_of = settings_noted_in(header), header.aliases.outlet_of
    if split := _split_between(older, newer, records) or _split_between(newer, older, records):
        return f"an editor split {split.name.id} off from the other story"
    if outlet_of(newer.name.source) in set(map(outlet_of, settings.exempt_sources)):
        return f"the source of {name} is exempt, so its articles join no story"
    if int.from_bytes(newer.record_id) - int.from_bytes(older.last_seen) > header.window_ticks:
        return f"{older.name.id} was older than the window when {name} arrived"
    if newer.link and newer.link.duplicate_of == name:
        return f"{name} followed its own earlier version into that one's story"
    if newer.link:
        found = f"{newer.link.duplicate_of}, with {newer.link.similarity:.2f}"
        return f"{name} matched {found}, and a copy joins a single story and merges none"

    # What has arrived since then, or has joined the article itself, had no part in its verdict.
    def was_there(old: StoredArticle) -> bool:
        is_elsewhere = records.story_of(old) is not records.story_of(newer)
        return is_elsewhere and old.record_id < newer.record_id

    stories = [copies for copies in listed.stories if any(map(was_there, copies))]
    rivals = [copies for copies in stories if copies[0].story != older.story]
    listed = listed._replace(witnesses=list(filter(was_there, listed.witnesses)))
    for contest in ([[older]], [[older], *rivals]):
        candidates = [candidate_of(copies, listed, records) for copies in contest]
        match = best_match(Unpacked(newer.fingerprint), candidates, model, settings.threshold)
        if match and not match.joins:
            score = f"{match.verdict.score:.2f}, under {settings.threshold:g}"
            low = f"amid the articles that came before it, it scores {score}"
            return f"{name} could not join {older.name.id}: {match.verdict.ruling or low}"
    if len(rivals) == len(stories):
        return f"the index did not lead from {name} to {older.name.id}, so they were never compared"
    return (
        f"{name} scored less when it arrived, or was not compared: the store had other articles"
        " then, which showed other text to be boilerplate, or its writer had another model"
    )


def _split_between(
    one: StoredArticle, other: StoredArticle, records: Records
) -> StoredArticle | None:
    """Give the article of the one's story that was split off from the other's, if there is any."""
    keys = {*records.story_of(other).part_keys, *other.former_stories}
    suspects = (one, *records.first_articles(records.story_of(one)))
    return next((each for each in suspects if not keys.isdisjoint(each.former_stories)), None)
