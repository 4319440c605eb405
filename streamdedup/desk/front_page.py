"""The desk's front page: threads, each with its stories and the words that tie them."""

import math
from collections import Counter
from urllib.parse import unquote

from streamdedup.core.index import kept_records
from streamdedup.core.index.members import count_outlets
from streamdedup.core.index.records import Records
from streamdedup.core.index.schema import StoredArticle, Thread
from streamdedup.desk.articles import briefs, record_id_in
from streamdedup.desk.catalogue.reader import Reader
from streamdedup.desk.catalogue.selection import Filters, Selection
from streamdedup.desk.staleness import standing_of_thread
from streamdedup.model.errors import ServiceError, SettingsError
from streamdedup.pages.shown import Json
from streamdedup.similarity.fingerprint.fingerprinter import Fingerprinter
from streamdedup.similarity.text.addresses import address_of
from streamdedup.threads.membership import Threads
from streamdedup.threads.states import find_threads

_WAIT_SECONDS = 2
_STORIES_READ_FOR_WORDS, _OPENING_CHARACTERS = 12, 200
_WORDS_WEIGHED, _WORDS_SHOWN = 20, 6


class FrontPage:
    def __init__(self, reader: Reader, fingerprinter: Fingerprinter) -> None:
        self._reader, self._fingerprinter = reader, fingerprinter

    def threads(self, filters: Filters, story_key: str, most: int) -> Json:
        """Give the most prominent threads or, if a story is named, only the one that it is in."""
        try:
            is_whole = self._reader.wait_for_threads(_WAIT_SECONDS)
        except SettingsError as error:
            return {"threads": [], "problem": str(error)}
        except ServiceError:
            return {
                "threads": [],
                "problem": "they are kept in the store, which takes no writes now",
            }
        self._reader.wait_until_current(_WAIT_SECONDS if is_whole else 0)
        records = Records(self._reader.store)
        with self._reader.selecting(records, filters) as selection:
            if story_key:
                stories = records.load_stories([record_id_in(story_key)])
                found = Threads(records).with_stories(stories)
            else:
                ids = selection.threads(most + 1, as_front_page=True)
                found = list(find_threads(records, ids).values())
            rows = [self._row(records, thread, selection) for thread in found[:most]]
        shown = [row for row in rows if row["stories"]]
        return {"threads": shown, "hasMore": len(found) > most, "isBeingMade": not is_whole}

    def _row(self, records: Records, thread: Thread, selection: Selection) -> Json:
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
