"""Made-up articles of any length, with teasers, and ways to look at the stories they form."""

import random
from dataclasses import replace
from datetime import UTC, datetime, timedelta

from streamdedup import Article
from streamdedup.core.index import change_log
from streamdedup.core.index.logbook import logged_corrections, write_correction
from streamdedup.core.index.schema import Cursor
from streamdedup.core.index.states import latest_news, read_states
from streamdedup.core.index.update import write
from streamdedup.core.index.walk import every_story
from tests.texts import made_up_words

CURSOR = change_log.story_cursor_name("states")


def page(source, topic, words=300, start=0, **fields):
    """A source's article on a topic. All articles on a topic share their text from `start` on."""
    text = " ".join(made_up_words(f"report {topic}", start + words)[start:])
    title = " ".join(made_up_words(f"headline {topic}", 8))
    own = {"id": f"{source}-{topic}", "source": source, "title": title, "text": text}
    return Article(**own | {"url": f"https://{source}.example/news/{topic}-report"} | fields)


def account(source, news, hour=0, **fields):
    """A source's own account of some news. Accounts share most words, but in no common order."""
    chance = random.Random(f"{source} on {news}")
    facts = made_up_words(f"facts {news}", 40)
    words = chance.sample(facts, 34) + made_up_words(chance.random(), 16)
    chance.shuffle(words)
    title = chance.sample(facts[:6], 4) + made_up_words(chance.random(), 3)
    chance.shuffle(title)
    published = (datetime(2026, 3, 1, tzinfo=UTC) + timedelta(hours=hour)).isoformat()
    own = {"title": " ".join(title), "text": " ".join(words), "published": published}
    return replace(page(source, news), **own | fields)


def reprint(article, source):
    return replace(article, id=f"{source}-{article.id}", source=source, url=None)


def teaser(article, **fields):
    """The article as a feed lists it, with a headline and a summary in words of their own."""
    summary = " ".join(made_up_words(f"summary {article.id}", 30))
    title = " ".join(made_up_words(f"listed as {article.id}", 8))
    return replace(article, **{"title": title, "text": summary} | fields)


def corrected(article, number=1, **fields):
    words = article.text.split()
    words[50] = made_up_words(f"correction {number}", 1)[0]
    return replace(article, text=" ".join(words), **fields)


def all_states(store):
    """The state of every live story as JSON has it, by id."""
    ids = [story.id.hex() for some in every_story(store) for story in some]
    return {state.story_id: state.to_dict() for state in read_states(store, ids)}


def correction_log(store):
    """The corrections that a store has logged, by record id and oldest first."""
    return write(store, lambda update: dict(sorted(logged_corrections(update.records).items())))


def rethread(change, store, *ids):
    write_correction(store, lambda update: change(update, *ids, ""))


def follow_stories(store):
    """Set a cursor at the end of the change log, as the worker of a story topic does."""

    def change(update):
        end = change_log.end(update.records)
        change_log.set_cursor(update.records, CURSOR, Cursor(end, needs_full_pass=False))

    write(store, change)


def publish_stories(store):
    """Take what that worker would publish, and give it by story id. A tombstone is None."""

    def take(update):
        records = update.records
        cursor = change_log.cursor(records, CURSOR)
        news = change_log.read(records, cursor.position if cursor else change_log.START)
        change_log.set_cursor(records, CURSOR, Cursor(news.position, needs_full_pass=False))
        return latest_news(records, [story for entry in news.entries for story in entry.stories])

    return {story_id: state and state.to_dict() for story_id, state in write(store, take).items()}


def without_also(states):
    """States by id, as the releases before `also` gave them."""
    return {key: {n: v for n, v in s.items() if n != "also"} for key, s in states.items() if s}
