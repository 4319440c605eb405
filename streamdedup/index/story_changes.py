"""Everything that can happen to a story: it starts, gains an article, loses some, or is merged.

These functions change records only. Their callers file the articles under their keys.
"""

from collections.abc import Iterable, Set

from streamdedup.events import Earliest
from streamdedup.index.articles import StoredArticle
from streamdedup.index.members import Members, by_arrival
from streamdedup.index.records import Records
from streamdedup.index.stories import Story
from streamdedup.store.names import RENEWALS, STORIES, RecordId
from streamdedup.text.dates import is_before


def start_story(records: Records, first: StoredArticle, key: RecordId, story_id: bytes) -> Story:
    """Save a new story with this article as its first, and give the story."""
    story = Story(key, story_id, first.record_id, size=int(first.is_member))
    first.story, first.story_id, first.number = key, story_id, story.size or None
    first.link = first.earliest = None
    records.save(first)
    records.save(story)
    return story


def join_story(records: Records, article: StoredArticle, joined: Story) -> None:
    """Save an article as the newest of a story. If that was merged, it counts for the other."""
    story = records.after_merges(joined)
    article.story, article.story_id = joined.key, story.id
    records.save(article)
    records.keep_alive(story)
    if article.is_member:
        Members(records, story).note(article)
        story.size += 1
        story.version += 1
        story.earliest = _earliest_with(records, story, story.earliest, [article])
        article.number, article.earliest = story.size, story.earliest


def renew(records: Records, article: StoredArticle, now: RecordId) -> None:
    """Let an article, and with it its story, live for a window from `now`, a new record id."""
    if article.renewed:
        records.put(RENEWALS + article.renewed, None)
    article.renewed = now
    records.put(RENEWALS + now, article.record_id)
    records.save(article)
    records.keep_alive(story := records.story_of(article))
    if article.is_member:
        Members(records, story).note(article)


def take_out(records: Records, story: Story, gone: Set[RecordId]) -> list[StoredArticle]:
    """Take the articles with these record ids out of a story, and give the members that stay.

    The story keeps its id under its next article. If none is left, the story is deleted. The
    articles themselves are not.
    """
    members = Members(records, story).all()
    staying = [article for article in members if article.record_id not in gone]
    story.size -= sum(article.is_member for article in members if article.record_id in gone)
    for part in records.parts_of(story):
        part.text = None  # It may be the text of an article that is leaving.
        if part.first in gone:
            part.first = next((a.record_id for a in staying if a.story == part.key), None)
        records.save(part)
    relist(records, story, staying)
    if not staying:
        for part in records.parts_of(story):
            records.put(STORIES + part.key, None)
    return staying


def merge_stories(records: Records, story: Story, other: Story) -> list[StoredArticle]:
    """Merge `other` into `story`, and give the members that it then has, oldest first."""
    members = sorted(Members(records, story).all() + Members(records, other).all(), key=by_arrival)
    Members(records, other).replace_with([])
    story.size += other.size
    for part in records.parts_of(other):
        story.merged.append(part.key)
        part.merged_into, part.merged, part.size, part.earliest = story.key, [], 0, None
        part.version += 1
        records.save(part)
    relist(records, story, members)
    return members


def relist(records: Records, story: Story, members: list[StoredArticle]) -> None:
    """Make these the story's members after a correction, and work out its earliest article anew."""
    Members(records, story).replace_with(members)
    story.earliest = _earliest_with(records, story, None, members)
    story.version += 1
    records.keep_alive(story)


def _earliest_with(
    records: Records, story: Story, earliest: Earliest | None, others: Iterable[StoredArticle]
) -> Earliest | None:
    """Give the article that was published first once `others` have joined.

    It is None if that is the story's first article, or if the dates do not tell.
    """
    firsts = records.first_articles(story)
    published = earliest.published if earliest else firsts and firsts[0].fingerprint.published
    for article in others:
        own = article.fingerprint
        if is_before(own.published, published or None, article.arrived):
            earliest, published = Earliest(own.id, own.source, own.published), own.published
    return earliest
