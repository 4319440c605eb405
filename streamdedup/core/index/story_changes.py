"""Everything that can happen to a story: it starts, gains an article, loses some, or is merged.

These functions change records only. Their callers file the articles under their keys.
"""

from collections.abc import Iterable, Set

from streamdedup.core.index.leads import (
    best_of,
    chosen_lead,
    current_versions,
    identity_of,
    is_better,
    lead_of,
    set_lead,
)
from streamdedup.core.index.members import Members
from streamdedup.core.index.records import Records
from streamdedup.core.index.schema import NEAR_PARTS, ChangedStory, StoredArticle, Story
from streamdedup.model.events import Earliest
from streamdedup.similarity.fingerprint.fingerprint import StoryText
from streamdedup.similarity.text.dates import DateSpan, compare_dates, date_span_of, joint_span
from streamdedup.store.names import RENEWALS, STORIES, RecordId, record_id_at


def start_story(records: Records, first: StoredArticle, key: RecordId, story_id: bytes) -> Story:
    first.story, first.story_id, first.number = key, story_id, 1 if first.is_member else None
    first.link = first.earliest = None
    records.save(first)
    story = records.begin_story(first)
    if key != first.record_id:  # The key does not lead to the article, so that cannot stand for it.
        records.save(story)
    if first.is_member:
        records.changed_stories[key] = ChangedStory(key, story_id)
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
        story.dates = joint_span([dates_of(records, story), _dates_among([article])])
        story.earliest = _earliest_with(records, story, story.earliest, [article])
        article.number, article.earliest = story.size, story.earliest
        save_visible_change(records, story)


def dates_of(records: Records, story: Story) -> DateSpan | None:
    """Give the span of the dates of all articles that have joined a story and not left it."""
    return story.dates or _dates_among(records.first_articles(story))


def set_text(records: Records, part: Story, text: StoryText) -> None:
    """Save the text that later articles must resemble to join this story, or part of a story."""
    part.text = None if text == StoryText() else text
    records.save(part)


def renew(records: Records, article: StoredArticle, now: RecordId) -> None:
    """Let an article, and with it its story, live for a window from `now`, a new record id."""
    if article.renewed:
        records.put(RENEWALS + article.renewed, None)
    article.renewed = now
    records.put(RENEWALS + now, article.record_id)
    records.save(article)
    records.keep_input_alive(article.record_id)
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
    lead = lead_of(records, story)
    leaving = {identity_of(article) for article in records.articles(gone)}
    for part in records.parts_of(story):
        part.text = None  # It may be the text of an article that is leaving.
        if part.first in gone:
            part.first = next((a.record_id for a in staying if a.story == part.key), None)
        records.save(part)
    set_lead(story, None)
    relist(records, story, staying, lead if lead and identity_of(lead) not in leaving else None)
    if not staying:
        for part in records.parts_of(story):
            gone_story = ChangedStory(part.key, part.id, was_emptied=True, thread=part.thread)
            records.changed_stories[part.key] = gone_story
            records.put(STORIES + part.key, None)
    return staying


def dismiss(records: Records, story: Story, article: StoredArticle) -> None:
    """Let an article's versions be no members of their story any more, but go on referring to it.

    Unlike `take_out`, this changes no event that a redelivery gets, as a first article stays one.
    """
    lead, members = lead_of(records, story), Members(records, story).all()
    for version in (article, *members):
        if version.is_member and identity_of(version) == identity_of(article):
            version.is_member = False
            story.size -= 1
            records.save(version)
    staying = [each for each in members if each.is_member]
    relist(records, story, staying, lead if lead and lead.is_member else None)


def merge_stories(records: Records, story: Story, other: Story) -> None:
    """Merge `other` into `story`. Only one of the two is read whole, and not one of many parts."""
    is_other_larger = len(other.merged) > max(NEAR_PARTS, len(story.merged))
    small, large = (story, other) if is_other_larger else (other, story)
    joining = Members(records, small).all()
    in_both = Members(records, large).versions_of(joining)
    leads = [lead for each in (story, other) if (lead := chosen_lead(records, each))]
    set_lead(story, best_of(records.store.header, _with_versions(leads, in_both + joining)))
    story.size += other.size
    story.dates = joint_span(dates_of(records, each) for each in (story, other))
    story.was_merged_by_an_editor |= other.was_merged_by_an_editor
    story.articles += other.articles - len(current_versions(in_both))
    Members(records, story).take_list_of(large, small)
    if is_other_larger:
        dated, known = records.first_articles(other)[:1], other.earliest
        joining += records.first_articles(other)  # These may become far.
        moved = records.near_parts_of(other) + records.parts_of(story)[1:]
        hub = other.merged.pop(NEAR_PARTS - 1)  # It keeps its place, as far parts point to it.
        story.merged += other.part_keys
        story.merged.insert(NEAR_PARTS - 1, hub)
        story.far_parts_renewed = other.far_parts_renewed
    else:
        dated, known, moved = joining, None, records.parts_of(other)
        story.merged += [part.key for part in moved]
    other.merged, other.size, other.earliest = [], 0, None
    other.articles, other.lead, other.dates = 0, None, None
    _point_to(records, story, moved)
    for article in joining:
        Members(records, story).note(article)
    story.earliest = _earliest_with(records, story, story.earliest, dated, known)
    save_visible_change(records, other)
    save_visible_change(records, story)


def _point_to(records: Records, story: Story, parts: list[Story]) -> None:
    near = story.merged[:NEAR_PARTS]
    for part in parts:
        part.merged_into = story.key if part.key in near else near[-1]
        records.save(part)


def separate(
    records: Records, story: Story, part_keys: list[RecordId], former_size: int
) -> list[StoredArticle]:
    """Make these merged parts a story of their own again, and give the members that stay.

    The first of the parts becomes that story. It has `former_size` articles or more, as some of
    those that it had before its merge may have expired.
    """
    members, lead = Members(records, story).all(), lead_of(records, story)
    leaving = [each for each in members if each.story in part_keys]
    staying = [each for each in members if each.story not in part_keys]
    records.load([], story.merged)
    new, *others = parts = records.stories(part_keys)
    story.merged = [key for key in story.merged if key not in part_keys]
    new.merged_into, new.merged = None, [part.key for part in others]
    _point_to(records, new, others)
    _point_to(records, story, records.stories(story.merged))
    new.size = max(former_size, len(leaving))
    story.size = max(story.size - new.size, len(staying))
    ids = {part.id for part in parts}
    for article in leaving:
        if article.story_id not in ids:  # It came after the merge, so its event named the other.
            article.story_id, article.earliest = new.id, None
        records.save(article)  # The change log must show that each of them has moved.
    for article in (each for each in staying if each.story_id in ids):
        article.story_id, article.earliest = story.id, None
        records.save(article)
    leads_the_new = bool(lead and lead.story in part_keys)
    relist(records, story, staying, None if leads_the_new else lead)
    relist(records, new, leaving, lead if leads_the_new else None)
    return staying


def relist(
    records: Records, story: Story, members: list[StoredArticle], lead: StoredArticle | None
) -> None:
    """Make these the story's members after a correction, and work out all that follows from them.

    `lead` is the article that keeps the lead. If it is None, the best of the members gets it.
    """
    # A lead that has expired is no member, but it still counts.
    counted = [*members, lead] if lead else members
    Members(records, story).replace_with(counted)
    story.earliest = _earliest_with(records, story, None, members)
    story.dates = _dates_among(counted)
    story.articles = len(current_versions(counted))
    set_lead(story, lead or best_of(records.store.header, members))
    save_visible_change(records, story)


def withdraw(records: Records, story: Story, versions: list[StoredArticle]) -> None:
    """Mark these members of a story as withdrawn. If one of them led it, another takes over."""
    for version in versions:
        version.is_withdrawn = True
        records.save(version)
    choose_lead(records, story)


def choose_lead(records: Records, story: Story) -> None:
    """Let the best other copy take over if the lead has been withdrawn or held back."""
    if lead_of(records, story) is None:
        set_lead(story, best_of(records.store.header, Members(records, story).all()))
    save_visible_change(records, story)


def release(records: Records, article: StoredArticle) -> None:
    """End an article's embargo, and let it lead if it would have done so without that."""
    story = records.story_of(article)
    article.held_until = b""
    records.save(article)
    if article.is_member and article.is_current and not article.is_withdrawn:
        lead = lead_of(records, story)
        if lead is None or lead is article or is_better(records.store.header, article, lead):
            set_lead(story, article)
        save_visible_change(records, story)


def save_visible_change(records: Records, story: Story) -> None:
    story.version += 1
    story.updated = record_id_at(records.times.next_tick)
    records.save(story)
    records.keep_alive(story)
    records.changed_stories[story.key] = ChangedStory(story.key, story.id)


def _dates_among(articles: list[StoredArticle]) -> DateSpan | None:
    return joint_span(date_span_of(a.fingerprint.published) for a in articles if a.is_member)


def _with_versions(
    articles: list[StoredArticle], others: list[StoredArticle]
) -> list[StoredArticle]:
    identities = set(map(identity_of, articles))
    return articles + [each for each in others if identity_of(each) in identities]


def _earliest_with(
    records: Records,
    story: Story,
    earliest: Earliest | None,
    others: Iterable[StoredArticle],
    known: Earliest | None = None,
) -> Earliest | None:
    """Give the article that was published first once `others`, and a `known` one, have joined.

    It is None if that is the story's first article, or if the dates do not tell.
    """
    firsts = records.first_articles(story)
    published = earliest.published if earliest else firsts and firsts[0].fingerprint.published
    for article in others:
        own = article.fingerprint
        if compare_dates(own.published, published or None, article.arrived) == "before":
            earliest, published = Earliest(own.id, own.source, own.published), own.published
    if known and compare_dates(known.published, published or None) == "before":
        return known
    return earliest
