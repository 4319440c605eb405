"""What the desk shows beside its lists: its page and status, the front page, stories and pairs."""

import math
import threading
from collections import Counter
from pathlib import Path
from urllib.parse import unquote

from streamdedup.core.explain import Comparer, reason_for_place
from streamdedup.core.index import change_log, kept_records
from streamdedup.core.index.leads import lead_of
from streamdedup.core.index.members import Members, by_arrival, count_outlets
from streamdedup.core.index.records import Records
from streamdedup.core.index.schema import StoredArticle, Story, Thread
from streamdedup.core.index.states import find_story, is_event_id
from streamdedup.desk.articles import (
    as_seen,
    briefs,
    match_in_story,
    milliseconds_at,
    name_for_labels,
    pair_rows,
    record_id_in,
    stored_facts,
    stored_under,
)
from streamdedup.desk.catalogue.reader import Reader
from streamdedup.desk.catalogue.selection import Filters, Selection
from streamdedup.desk.catalogue.terms import Search
from streamdedup.desk.corrections import standing_of, standing_of_thread
from streamdedup.desk.lists import MOST_ROWS
from streamdedup.model.article import without_lone_surrogates
from streamdedup.model.errors import NotFoundError, ServiceError, SettingsError
from streamdedup.model.logins import url_to_show
from streamdedup.model.settings import Settings
from streamdedup.pages import REVIEW_LAYOUT, build_page
from streamdedup.pages.shown import Json, Presenter, Seen, as_shown, how_first
from streamdedup.similarity.fingerprint.fingerprint import hash_of
from streamdedup.similarity.fingerprint.fingerprinter import Fingerprinter
from streamdedup.similarity.fingerprint.recipe import Recipe
from streamdedup.similarity.match.model import Model
from streamdedup.similarity.text.addresses import address_of
from streamdedup.store.names import record_id_at
from streamdedup.threads.following import can_have_threads
from streamdedup.threads.membership import Threads
from streamdedup.threads.states import find_threads

_WAIT_FOR_THE_CATALOGUE_SECONDS = 0.7
# Busy writers are always a batch or two ahead of the catalogue.
_WORTH_A_MENTION = 5000

_WAIT_FOR_THREADS_SECONDS = 2
_STORIES_READ_FOR_WORDS, _OPENING_CHARACTERS = 12, 200
_WORDS_WEIGHED, _WORDS_SHOWN = 20, 6


def desk_page() -> bytes:
    """The page holds no data, and asks its server for all that it shows."""
    return build_page("desk/assets/desk.js", REVIEW_LAYOUT, {}, may_connect_to="'self'")


class Views:
    """Gives the desk's status, front page, stories and pairs. Several threads may use it at a time.

    Texts are cleaned by the rules of `recipe`.
    """

    def __init__(self, reader: Reader, recipe: Recipe, model: Model, settings: Settings) -> None:
        self._reader, self._model, self._settings = reader, model, settings
        self._fingerprinter = Fingerprinter(recipe.with_rules_only())
        self._presenter, self._presenting = Presenter(self._fingerprinter.coder), threading.Lock()

    def status(self, may_write: bool) -> Json:
        """Say what the store is like, and how much of it the lists still lack."""
        lacking, is_trailing = self._reader.wait_until_current(_WAIT_FOR_THE_CATALOGUE_SECONDS)
        records, namespace = Records(self._reader.store), self._settings.namespace
        newest, header = change_log.end(records), records.store.header
        with self._reader.selecting(records, Filters()) as selection:
            is_empty = not lacking and selection.is_empty()
        addresses = _addresses_of(self._settings)
        places = (f"{each} {namespace}".encode(errors="replace") for each in addresses)
        return {
            "namespace": namespace,
            "address": self._settings.store and without_lone_surrogates(addresses[0]),
            "marksNames": [hash_of(place).hex() for place in places],
            "now": milliseconds_at(record_id_at(records.times.now)),
            "isEmpty": is_empty,
            "mayWrite": may_write,
            "keepsRecords": header.keeps_records,
            "lacking": 0 if is_trailing and lacking < _WORTH_A_MENTION else lacking,
            "canHaveThreads": header.is_current and can_have_threads(header),
            "version": "" if newest == change_log.START else str(newest),
        }

    def ids_under(self, keys: list[str]) -> dict[str, str]:
        """Give the id of each of these articles that is stored, by its key."""
        found = Records(self._reader.store).load(map(record_id_in, keys))
        return {each.record_id.hex(): each.name.id for each in found}

    def front_page(self, filters: Filters, story_key: str, most: int) -> Json:
        """Give the most prominent threads or, if a story is named, only the one that it is in."""
        try:
            is_whole = self._reader.wait_for_threads(_WAIT_FOR_THREADS_SECONDS)
        except SettingsError as error:
            return {"threads": [], "problem": str(error)}
        except ServiceError:
            problem = "they are kept in the store, which takes no writes now"
            return {"threads": [], "problem": problem}
        self._reader.wait_until_current(_WAIT_FOR_THREADS_SECONDS if is_whole else 0)
        records = Records(self._reader.store)
        with self._reader.selecting(records, filters) as selection:
            if story_key:
                stories = records.load_stories([record_id_in(story_key)])
                found = Threads(records).with_stories(stories)
            else:
                ids = selection.threads(most + 1, as_front_page=True)
                found = list(find_threads(records, ids).values())
            rows = [self._thread_row(records, thread, selection) for thread in found[:most]]
        shown = [row for row in rows if row["stories"]]
        return {"threads": shown, "hasMore": len(found) > most, "isBeingMade": not is_whole}

    def story(self, key: str, article_key: str, filters: Filters, most: int) -> Json:
        """Give a story with `most` of its articles, and the text of one of them or of its lead."""
        records = Records(self._reader.store)
        story = _story_under(records, key)
        listed = Members(records, story)
        lead, members = lead_of(records, story), listed.after(b"", most)
        if not members:
            raise NotFoundError("that story is no longer stored")
        chosen = stored_under(records, [article_key])[0] if article_key else lead or members[0]
        if records.story_of(chosen) is not story:  # It was moved after the link was made.
            return self.story(records.story_of(chosen).key.hex(), article_key, filters, most)
        has_more = listed.count() > len(members)
        by_id = {each.record_id: each for each in (*members, chosen, lead or chosen)}
        members = sorted(by_id.values(), key=by_arrival)
        with self._reader.selecting(records, filters) as selection:
            pairs = selection.pairs("oldest", MOST_ROWS, story.key)
        records.load(each.link.match for each in members if each.link and each.link.match)
        brief = briefs(records, members)
        return {
            "key": story.key.hex(),
            "id": story.id.hex(),
            "version": story.version,
            "size": story.articles,
            "sources": listed.count_sources_ever(),
            "lead": lead and lead.record_id.hex(),
            **_who_was_first(story, members, has_more),
            "members": [brief[each.record_id] | _link_of(each, records) for each in members],
            "hasMore": has_more,
            "pairs": pair_rows(records, [each for each, _ in pairs]),
            "article": _with_words_found(
                self._with_its_reason(records, chosen, story), selection.search
            ),
        }

    def pair(self, key: str, other_key: str) -> Json:
        """Give two articles, their highlights, and the verdict on them."""
        records = Records(self._reader.store)
        both = stored_under(records, [key, other_key])
        older, newer = sorted(both, key=by_arrival)
        verdict = self._comparer(newer, records).beside(older)
        stories = list(map(records.story_of, both))
        with self._reader.selecting(records, Filters()) as selection:
            names = [name_for_labels(each, selection) for each in both]
        with self._presenting:
            seen = self._with_texts(records, both)
            shown = list(map(self._presenter.in_full, seen))
            highlights = self._presenter.highlights(*seen)
        return highlights | {
            "articles": [
                own | _facts_to_act_on(records, article) | {"name": name}
                for own, article, name in zip(shown, both, names, strict=True)
            ],
            "story": stories[0].key.hex() if stories[0] is stories[1] else None,
            "relation": verdict.relation if stories[0] is stories[1] else None,
            "score": as_shown(verdict.score),
            "for": verdict.reasons_for,
            "against": verdict.reasons_against,
            "whyApart": verdict.why_apart,
            "isAsPublished": match_in_story(newer, records) is older,
        }

    def _thread_row(self, records: Records, thread: Thread, selection: Selection) -> Json:
        led = Threads(records).leads_of(thread)
        brief = briefs(records, leads := [lead for _, lead in led])
        return {
            "id": thread.id.hex(),
            "standing": standing_of_thread(records, thread),
            "sources": count_outlets(records, thread.sources),
            "words": self._tying_words(records, leads[:_STORIES_READ_FOR_WORDS], selection),
            "stories": [
                {"id": story.id.hex(), "size": story.articles, "lead": brief[lead.record_id]}
                for story, lead in led
            ],
        }

    def _tying_words(
        self, records: Records, leads: list[StoredArticle], selection: Selection
    ) -> list[str]:
        """Give the words that many of these articles open with, and that few others have.

        Fingerprints cannot be read, so without kept records only addresses have any words.
        """
        if len(leads) < 2:
            return []
        stories, spellings = Counter[str](), dict[str, str]()
        found = kept_records.read(records, [lead.record_id for lead in leads])
        for lead, kept in zip(leads, found, strict=True):
            if kept:
                title, body = self._fingerprinter.clean(kept.plain_text())
                opening = f"{title} {body[:_OPENING_CHARACTERS]}"
            else:
                opening = unquote(address_of(lead.fingerprint.url or "").page.partition("/")[2])
            words = self._words_in(opening)
            stories.update(words.keys())
            spellings = words | spellings
        shared = {word: count for word, count in stories.most_common(_WORDS_WEIGHED) if count > 1}
        shares = dict(zip(shared, selection.shares_with(list(shared)), strict=True))
        best = sorted(shared, key=lambda word: shared[word] * math.log(shares[word]))
        return [spellings[word] for word in best[:_WORDS_SHOWN]]

    def _words_in(self, text: str) -> dict[str, str]:
        """Give each word that can say something, with a way in which it is written there."""
        lexicon, tokens = self._fingerprinter.lexicon, self._fingerprinter.segmenter.all_words(text)
        words = {
            lexicon.word(each): each for each in tokens if len(each) > 1 and not each.isdigit()
        }
        return {word: each for word, each in words.items() if word not in lexicon.stop_words}

    def _with_its_reason(self, records: Records, article: StoredArticle, story: Story) -> Json:
        """Give an article in full, with its pickups and the closest one of another story."""
        with self._presenting:
            shown = self._presenter.in_full(self._with_texts(records, [article])[0])
        closest = self._comparer(article, records).closest_elsewhere()
        shown["reason"] = reason_for_place(article, story)
        shown["closest"] = closest and briefs(records, [closest])[closest.record_id]
        [kept] = kept_records.read(records, [article.record_id])
        shown["pickups"] = [each for each in article.pickups or () if not each.is_only_quotation]
        shown["sentences"] = kept.aligned_sentences if kept else ()
        return shown | _facts_to_act_on(records, article)

    def _with_texts(self, records: Records, articles: list[StoredArticle]) -> list[Seen]:
        kept = kept_records.read(records, [article.record_id for article in articles])
        texts = [self._fingerprinter.clean(own.plain_text()) if own else None for own in kept]
        return list(map(as_seen, articles, texts))

    def _comparer(self, article: StoredArticle, records: Records) -> Comparer:
        return Comparer(article, records, self._model, self._settings.threshold)


def _addresses_of(settings: Settings) -> list[str]:
    """Give the store's address without a password, and a file's path also as it was typed."""
    if "://" in (typed := str(settings.store)):
        return [url_to_show(typed)]
    return [str(Path(typed).resolve()), typed] if settings.store else [typed]


def _facts_to_act_on(records: Records, article: StoredArticle) -> Json:
    """Give what a correction's dialog shows of an article, and what its button sends back."""
    standing, size = standing_of(records, article), records.story_of(article).articles
    return stored_facts(records, article) | {"standing": standing, "storySize": size}


def _with_words_found(article: Json, search: Search) -> Json:
    for part in article.keys() & {"title", "body"} if search else ():
        article[part], article[f"{part}Found"] = search.marked(article[part])
    return article


def _story_under(records: Records, key: str) -> Story:
    """Give the story with this key or id, or the one that it was merged into."""
    if is_event_id(key):
        story = find_story(records, key)
    else:
        records.load([], keys := [record_id_in(key)])
        story = next(map(records.after_merges, records.stories(keys)), None)
    if story is None:
        raise NotFoundError("there is no such story, or it has expired")
    return story


def _who_was_first(story: Story, members: list[StoredArticle], has_more: bool) -> Json:
    """Name the member that events give as `earliest`, or else as `original`, if it is listed."""
    seen = [as_seen(member, None) for member in members]
    name = (story.earliest.source, story.earliest.id) if story.earliest else None
    first = next((each for each in seen if name in (None, (each.source, each.id))), None)
    if first is None:
        return {}
    # The dates of articles that are not listed are not known here.
    others = [Seen("", "", None, None, None)] * has_more
    return {"first": first.key, "firstBy": how_first(first, seen + others)}


def _link_of(article: StoredArticle, records: Records) -> Json:
    if (link := article.link) is None or (match := match_in_story(article, records)) is None:
        return {}
    score = as_shown(link.similarity)
    return {"match": match.record_id.hex(), "relation": link.relation, "score": score}
