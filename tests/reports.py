"""Made-up articles of any length, with teasers, and ways to look at the stories they form."""

from dataclasses import replace

import msgspec

from streamdedup import Article
from streamdedup.core.index import story_queue
from streamdedup.core.index.listed_records import CORRECTION_LOG
from streamdedup.core.index.states import every_story, latest_news, read_states
from streamdedup.core.index.update import write
from tests.texts import made_up_words


def page(source, topic, words=300, start=0, **fields):
    """A source's article on a topic. All articles on a topic share their text from `start` on."""
    text = " ".join(made_up_words(f"report {topic}", start + words)[start:])
    title = " ".join(made_up_words(f"headline {topic}", 8))
    own = {"id": f"{source}-{topic}", "source": source, "title": title, "text": text}
    return Article(**own | {"url": f"https://{source}.example/news/{topic}-report"} | fields)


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
    return write(store, lambda update: dict(sorted(CORRECTION_LOG.live(update.records).items())))


def drain_queue(store):
    """Take what a worker would publish, and give it by story id. A tombstone is None."""

    def take(update):
        waiting = story_queue.waiting(update.records)
        story_queue.remove(update.records, waiting.numbers)
        return latest_news(update.records, waiting.stories), waiting.has_more

    published, has_more = {}, True
    while has_more:
        news, has_more = write(store, take)
        published |= {story_id: state and state.to_dict() for story_id, state in news.items()}
    return published


def start_queueing(store):
    def change(update):
        update.header = msgspec.structs.replace(update.header, story_topic="states")

    write(store, change)
