"""How an article is judged. `judge` has the steps, and the rest of this file serves it.

What a batch needs is read first, in three or four round trips. Each article then sees the store
and the articles before it, so the size of a batch never changes an event.
"""

from collections.abc import Iterator
from itertools import chain
from typing import NamedTuple

from msgspec.structs import replace

from streamdedup.core.index import kept_records
from streamdedup.core.index.filing import EMBARGOES_KEY, deleted_key, extra_keys, file_article
from streamdedup.core.index.leads import challenge_lead, chosen_lead, kinds_of
from streamdedup.core.index.postings import NO_HITS, Hits, load_hits, look_up, look_up_all
from streamdedup.core.index.schema import Link, Receipt, StoredArticle
from streamdedup.core.index.states import find_stories, story_with_id
from streamdedup.core.index.story_changes import (
    choose_lead,
    join_story,
    renew,
    save_visible_change,
    set_text,
    start_story,
)
from streamdedup.core.index.update import Update
from streamdedup.core.matcher import Matcher
from streamdedup.core.outcome import Outcome, blocked_event, event_for
from streamdedup.core.steps import holds, kills, rows, splits, teasers, versions
from streamdedup.core.steps.arrival import Arrival
from streamdedup.core.steps.blocks import Blocks
from streamdedup.model.deliveries import noted
from streamdedup.model.events import Notice
from streamdedup.similarity.fingerprint.fingerprint import Prepared, hash_of
from streamdedup.similarity.fingerprint.keys import Keys, delivery_key, keys_of, keys_of_stored
from streamdedup.similarity.fingerprint.simhash import hamming
from streamdedup.similarity.match.choice import Match, relation_of
from streamdedup.store.header import Header
from streamdedup.store.names import record_id_at

# A redelivery keeps its article alive. To spare writes, it does so only this often in a window.
_RENEWALS_PER_WINDOW = 16


class Extension:
    """The two places where the wire desk steps in. This class itself does nothing there."""

    def annotate(self, draft: StoredArticle, article: Prepared, header: Header) -> list[int]:
        """Add to the record that an article is to get, and give the keys that `review` reads."""
        return []

    def review(self, arrival: Arrival, is_new: bool) -> list[Notice]:
        """Change the record of an article that is in its story, and give further notices of it."""
        return []


class Entry(NamedTuple):
    """What is known of an article without the store. It is kept if a batch is decided again."""

    article: Prepared
    draft: StoredArticle  # This is how the article is to be stored, but it is in no story yet.
    filed_under: Keys
    sought_under: Keys  # These include its keys under the store's earlier recipes.
    keys_to_read: list[int]
    is_blocked: bool
    may_match: bool = True  # `what-if` turns this off for an article that must start a story.


class Judge:
    """Judges batches of articles for a store that has this header."""

    def __init__(self, header: Header, extension: Extension) -> None:
        self._header, self._extension = header, extension
        self._blocks = Blocks(header)
        self._carried_splits = splits.CarriedSplits(header.carried_splits)

    def entries_for(self, articles: list[Prepared]) -> list[Entry]:
        blocked, entries = self._blocks.among(articles), []
        for position, article in enumerate(articles):
            own = article.fingerprint
            draft = StoredArticle(
                own, is_member=not own.is_kill, ticket=article.ticket, pickups=article.pickups
            )
            sought = keys = article.keys or keys_of(own, article.anchors)
            for form in article.earlier:
                sought = sought.joined_with(form.keys or keys_of(form.fingerprint, form.anchors))
            to_read = sought.every() + self._extension.annotate(draft, article, self._header)
            to_read += [extra.key for extra in extra_keys(self._header, draft)]
            to_read += [deleted_key(draft).key] if article.lacks_body else []
            entries.append(Entry(article, draft, keys, sought, to_read, position in blocked))
        return entries

    def judge_all(
        self, entries: list[Entry], update: Update, matcher: Matcher
    ) -> Iterator[Outcome]:
        """Judge the entries in order into an update, which the caller may write or throw away."""
        postings = update.postings
        postings.read(chain([EMBARGOES_KEY], *(entry.keys_to_read for entry in entries)))
        holds.end_embargoes(update)
        stored_hits = look_up_all(postings, [entry.sought_under for entry in entries])
        load_hits(update.records, stored_hits)
        for entry, hits in zip(entries, stored_hits, strict=True):
            if not postings.changed.keys().isdisjoint(entry.keys_to_read):
                hits = look_up(postings, entry.sought_under)  # The batch has added to them.
                load_hits(update.records, [hits])
            if hits is NO_HITS and self._is_plain(entry):
                yield self._judge_alone(entry, update, matcher)
            else:
                yield self.judge(entry, hits, update, matcher)

    def judge(self, entry: Entry, hits: Hits, update: Update, matcher: Matcher) -> Outcome:
        """Take an article from what its keys have led to, through its story, to its outcome."""
        article = entry.article

        # 1. A blocked article is neither judged nor stored.
        if entry.is_blocked:
            return Outcome(blocked_event(article.fingerprint), b"")

        # 2. An article that was delivered before gets the same outcome again, unless its source has
        #    come back to that text, or has changed its URL or its hold.
        arrival = Arrival(article, entry.draft, hits, update, matcher, set())
        repeated, replaced = _find_precedents(arrival)
        if repeated and not replaced:
            arrival = arrival._replace(record=versions.note_redelivery(arrival, repeated))
            _keep_alive(arrival, entry)
            return _as_redelivery(arrival, self._extension.review(arrival, is_new=False))
        if replaced and article.lacks_body:
            [entry] = self.entries_for([rows.completed(arrival, replaced)])
            update.postings.read(entry.keys_to_read)
        elif replaced:
            entry = _as_version_after(replaced, entry, update)
        arrival = _as_new(entry, hits, update, matcher)
        record = arrival.record
        arrival.find_hidden()

        # 3. It follows an earlier form of itself, whatever its text, if that was killed or split
        #    off, or is replaced by it, or is its teaser.
        withdrawn = kills.find_withdrawal(arrival)
        split_off = splits.find_split_off(arrival) or self._carried_splits.set_apart(arrival)
        earlier = withdrawn or split_off
        if not (record.is_withdrawn or record.is_split_off):
            earlier = replaced if replaced and replaced.is_member else _find_earlier_form(arrival)

        # 4. Otherwise its text decides: it joins the story of its closest match, or starts one.
        match = _follow(arrival, earlier) if earlier else _join_or_start(arrival, entry.may_match)
        arrival.note_hidden()
        self._carried_splits.note_story(arrival)

        # 5. A copy may become its story's lead, and a full text may merge two stories.
        if record.is_member:
            _contend_for_the_lead(arrival)
        if record.receipt.left_story:
            teasers.avoid_a_second_beginning(arrival)
        elif record.link and not record.is_withdrawn:
            teasers.merge_by_full_text(arrival)

        # 6. It is stored, and filed under its keys.
        notices, caps = self._store(arrival, entry.filed_under)

        # 7. It gets its event. A kill withdraws its dispatch now, and lists the copies of that.
        return _conclude(arrival, notices, match, caps)

    def _is_plain(self, entry: Entry) -> bool:
        """Tell whether the article is only news, and says nothing about itself or any other."""
        own = entry.article.fingerprint
        is_about_another = own.is_kill or own.is_removal_notice or entry.article.lacks_body
        return not (is_about_another or own.hold or entry.is_blocked or self._header.carried_splits)

    def _judge_alone(self, entry: Entry, update: Update, matcher: Matcher) -> Outcome:
        """Do as `judge` would for a plain article without any hit, as most are: start its story."""
        arrival = _as_new(entry, NO_HITS, update, matcher)
        record, records = arrival.record, update.records
        start_story(records, record, record.record_id, record.fingerprint.event_id)
        notices, caps = self._store(arrival, entry.filed_under, is_alone=True)
        event = event_for(record, records, entry.article.title)
        return Outcome(event, record.record_id, caps=caps, notices=tuple(notices))

    def _store(
        self, arrival: Arrival, keys: Keys, is_alone: bool = False
    ) -> tuple[list[Notice], tuple[str, ...]]:
        """File an article that is in its story, and give its notices and the caps that it met."""
        article, record, update = arrival.article, arrival.record, arrival.update
        notices = self._extension.review(arrival, is_new=True)
        if update.header.keeps_records and not record.is_withdrawn:  # That would never be shown.
            kept_records.keep(update.records, record.record_id, article)
        caps = file_article(update, record, keys, is_alone)
        return notices, (*caps, "length") if article.truncated else tuple(caps)


def _as_new(entry: Entry, hits: Hits, update: Update, matcher: Matcher) -> Arrival:
    # An article that `what-if` judges again keeps the record id that it has in its own store.
    record_id, sent = entry.draft.record_id or update.new_record_id(), noted(entry.article.sent)
    record = replace(entry.draft, record_id=record_id, receipt=Receipt(), sent=sent)
    return Arrival(entry.article, record, hits, update, matcher, set())


def _find_precedents(arrival: Arrival) -> tuple[list[StoredArticle], StoredArticle | None]:
    """Give the versions that a delivery repeats, and what it replaces if it is new all the same."""
    if arrival.record.fingerprint.is_deletion:
        last = rows.last_word_before(arrival)
        return ([last], None) if last and not last.is_member else ([], last)
    if arrival.article.lacks_body and (old := rows.version_updated(arrival)):
        return ([old], None) if rows.changes_nothing(arrival, old) else ([], old)
    if not (repeated := versions.with_the_same_content(arrival)):
        return [], None
    find = rows.deletion_undone if repeated[-1].is_deleted else versions.find_replaced
    return repeated, find(arrival, repeated)


def _as_version_after(replaced: StoredArticle, entry: Entry, update: Update) -> Entry:
    """Give known content an event id of its own, which follows from the version it replaces."""
    old = entry.draft.fingerprint
    event_id = hash_of(old.event_id, replaced.fingerprint.event_id)
    new = replace(old, event_id=event_id, content_id=old.event_id)
    update.postings.read(keys := [delivery_key(event_id)])
    return entry._replace(
        article=replace(entry.article, fingerprint=new),
        draft=replace(entry.draft, fingerprint=new),
        filed_under=replace(entry.filed_under, delivery=keys),
    )


def _find_earlier_form(arrival: Arrival) -> StoredArticle | None:
    """Give the version to follow, unless a full text shows its teaser to be in the wrong story."""
    earlier = teasers.find_other_form(arrival)
    if earlier is None or versions.is_other_news(arrival, earlier):
        earlier = versions.find_superseded(arrival)
    if earlier and teasers.was_misplaced(arrival, earlier):
        teasers.leave_story(arrival, earlier)
        return None
    return earlier


def _contend_for_the_lead(arrival: Arrival) -> None:
    record, records = arrival.record, arrival.update.records
    story = records.story_of(record)
    previous = arrival.current_version(story) if record.link else None
    holds.hold_back(arrival.update, record, previous)
    if record.link:
        challenge_lead(records, record, previous)
        if record.held_until and chosen_lead(records, story) is record:
            choose_lead(records, story)


def _keep_alive(arrival: Arrival, entry: Entry) -> None:
    """Renew a redelivered article if that is due. It may have outlived its recipe by then."""
    record, update, records = arrival.record, arrival.update, arrival.update.records
    interval = update.header.window_ticks // _RENEWALS_PER_WINDOW
    if kept_records.is_lacking(update.header, record) and not entry.article.lacks_body:
        kept_records.keep(records, record.record_id, entry.article)
        save_visible_change(records, records.story_of(record))
    elif record.last_seen >= record_id_at(records.times.now - interval):
        return
    old, new, keys = record.fingerprint, entry.article.fingerprint, entry.filed_under
    if entry.article.lacks_body or new.is_deletion:  # The delivery has only some of the keys.
        [keys] = keys_of_stored([old])
        update.postings.read(keys.every())
    elif old.recipe != new.recipe:
        in_event: tuple[str, ...] = ("lang", "simhash", "too_short", "url", "published")
        in_event += ("event_id", "content_id", "hold", "updated", "version")
        record.fingerprint = replace(new, **{name: getattr(old, name) for name in in_event})
        story = records.story_joined_by(record)
        if story.first == record.record_id and story.text and not story.text.reference:
            story.text = None  # It counted the tokens that this article had under the old recipe.
            records.save(story)
    renew(records, record, update.new_record_id())
    update.postings.read(delivery := [delivery_key(old.event_id)])
    file_article(update, record, replace(keys, delivery=delivery))


def _follow(arrival: Arrival, earlier: StoredArticle) -> Match | None:
    match = arrival.match_with(earlier)
    _join(arrival, earlier, match.verdict.score if match else 1.0)
    return match


def _join_or_start(arrival: Arrival, may_match: bool) -> Match | None:
    """Put an article in a story by its text, and give its closest match, even if too distant."""
    article, record, hits, update, matcher, passed_over = arrival
    records = update.records
    found = matcher.closest(article, hits, records, passed_over) if may_match else None
    if found and (text := found.match.story_text) is not None:
        _join(arrival, found.article, found.match.verdict.score)
        set_text(records, records.story_joined_by(record), text)
    else:
        story_id = record.fingerprint.event_id
        if story_with_id(records, story_id, hits.own_stories):  # It was taken out of that story.
            while find_stories(records, [story_id := hash_of(story_id)]):
                pass
        start_story(records, record, record.record_id, story_id)
    return found.match if found else None


def _join(arrival: Arrival, earlier: StoredArticle, score: float) -> None:
    record, records = arrival.record, arrival.update.records
    new, old = record.fingerprint, earlier.fingerprint
    relation = relation_of(new, old) if record.is_member else "revision"
    distance = hamming(new.simhash, old.simhash)
    record.link = Link(old.id, relation, round(score, 3), distance, earlier.record_id)
    join_story(records, record, records.story_joined_by(earlier))


def _as_redelivery(arrival: Arrival, notices: list[Notice]) -> Outcome:
    outcome, ticket = _conclude(arrival, notices, None, ()), arrival.article.ticket
    outcome.event.mark_as_redelivered()
    return outcome._replace(redelivery=True, same_ticket=b"" != ticket == arrival.record.ticket)


def _conclude(
    arrival: Arrival, notices: list[Notice], match: Match | None, caps: tuple[str, ...]
) -> Outcome:
    """Make the outcome from the article's record, so that it is the same for each delivery."""
    record = arrival.record
    event = event_for(record, arrival.update.records, arrival.article.title)
    of_kill = [kills.withdraw_dispatch(arrival)] if record.fingerprint.is_kill else []
    notices = [*of_kill, *teasers.regrouping_notices(record), *notices]
    outcome = Outcome(event, record.record_id, match=match, caps=caps, notices=tuple(notices))
    if not record.link:
        return outcome
    return outcome._replace(
        is_later_version=record.receipt.is_later_version,
        kinds=() if record.outdated_by else kinds_of(record),
        better_kinds=record.receipt.better_kinds,
    )
