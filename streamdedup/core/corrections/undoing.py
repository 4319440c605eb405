"""`undo` and `unblock`, which take back a correction."""

from collections.abc import Iterator

from msgspec.structs import replace

from streamdedup.core.corrections.regrouping import standing_merges
from streamdedup.core.index.filing import refile, refile_stories, unfile
from streamdedup.core.index.leads import lead_of
from streamdedup.core.index.logbook import (
    log_correction,
    logged_corrections,
    mark_as_undone,
    write_correction,
)
from streamdedup.core.index.members import Members
from streamdedup.core.index.records import Records
from streamdedup.core.index.schema import (
    Correction,
    Erasure,
    Link,
    Merge,
    Place,
    Split,
    StoredArticle,
    Story,
    Unblock,
)
from streamdedup.core.index.story_changes import merge_stories, relist, separate
from streamdedup.core.index.update import Update
from streamdedup.core.outcome import new_notice
from streamdedup.core.steps.blocks import (
    blocks_on,
    exchange_blocks,
    narrowed_for,
    source_hint,
    source_key,
)
from streamdedup.model.errors import NotFoundError, SettingsError
from streamdedup.model.events import Notice
from streamdedup.similarity.fingerprint.keys import keys_of_names
from streamdedup.similarity.text.addresses import address_of
from streamdedup.store.base import Store
from streamdedup.store.header import Block, Header
from streamdedup.store.names import RecordId

Tie = tuple[RecordId, RecordId]  # These are the keys of two parts of a story that belong together.


def undo(store: Store, made: RecordId, note: str = "") -> list[Notice]:
    """Take back the correction that is logged under this record id, and give the notices of that.

    Undoing a block lifts it, but does not bring back what was erased. Raises NotFoundError for an
    unknown correction, and SettingsError for one that cannot be undone any more.
    """
    return write_correction(store, lambda update: undo_in(update, made, note))


def undo_in(update: Update, made: RecordId, note: str) -> list[Notice]:
    if (done := logged_corrections(update.records).get(made)) is None:
        raise NotFoundError("the log has no such correction, or it has expired")
    if not is_undoable(done, update.header):
        raise SettingsError("that correction has been undone already, or was an erasure")
    notices = []
    if isinstance(done, Split):
        notices = _undo_split(update, done)
    elif isinstance(done, Merge):
        notices = _undo_merge(update, done)
    elif isinstance(done, Erasure):
        exchange_blocks(update, done.blocks, [])
    elif isinstance(done, Unblock):
        _require_none_stored(update, done.lifted)
        exchange_blocks(update, done.narrowed, done.lifted)
    else:
        raise SettingsError("that correction concerns threads, which undo it themselves")
    mark_as_undone(update, made, done, note)
    return update.announce(notices)


def unblock(store: Store, name: str, source: str | None = None, note: str = "") -> None:
    """Lift the blocks on the article with this id, address or event id.

    Raises NotFoundError if there are none, and SettingsError if several sources' ids are blocked.
    """

    def change(update: Update) -> None:
        if not (lifted := blocks_on(update.header, name, source)):
            hint = source_hint(update.header, name, source)
            raise NotFoundError(f"no block is known for {name}{hint}")
        if len({block.source for block in lifted} - {None}) > 1 and not address_of(name).page:
            raise SettingsError(f"{name} is blocked for several sources: give --source")
        unblock_in(update, Unblock(note, None, lifted, narrowed_for(lifted, name, source)))

    write_correction(store, change)


def unblock_in(update: Update, unblocking: Unblock) -> None:
    exchange_blocks(update, unblocking.lifted, unblocking.narrowed)
    _close_lifted_erasures(update, unblocking.note)
    log_correction(update, unblocking)


def is_undoable(done: Correction, header: Header) -> bool:
    """Tell whether anything of a correction is left to undo, without a look at its articles."""
    is_final = isinstance(done, Erasure) and set(done.blocks).isdisjoint(header.blocks)
    return not (done.undone or is_final)


def _close_lifted_erasures(update: Update, note: str) -> None:
    """Mark the logged blocks that are gone as undone, or they could lift a later, equal block."""
    standing = set(update.header.blocks)
    for made, done in logged_corrections(update.records).items():
        blocks = done.blocks if isinstance(done, Erasure) and not done.undone else []
        if blocks and standing.isdisjoint(blocks):
            mark_as_undone(update, made, done, note)


def _require_none_stored(update: Update, blocks: list[Block]) -> None:
    """Refuse to bring back the block of an article that has been stored since it was lifted."""
    update.postings.read(keys := [key for block in blocks for key in block.names])
    for article in update.records.load(update.postings.under(keys)):
        names, source = keys_of_names(article.fingerprint), source_key(article.name.source)
        if any(names & block.names and block.source in (None, source) for block in blocks):
            raise SettingsError("the article has been stored again since: block it anew")


def _undo_split(update: Update, split: Split) -> list[Notice]:
    """Put the articles back where they stood. The copies that have joined them since come too."""
    records = update.records
    records.load([place.record_id for place in split.places], [split.places[0].story, split.began])
    places = [(each, p) for p in split.places for each in records.articles([p.record_id])]
    left = [records.after_merges(story) for story in records.stories([split.places[0].story])]
    if not (places and left):
        raise SettingsError("the article, or the story that it left, is no longer stored")
    story, own = left[0], records.story_of(places[0][0])
    logged = logged_corrections(records).values()
    returned = {done.began for done in logged if isinstance(done, Split) and done.undone}
    is_whole = all(records.story_of(article) is own for article, _ in places)
    if not (is_whole and own.key == split.began and returned.issuperset(own.merged)):
        raise SettingsError("the article's story has been merged or split since: undo that first")
    returning = Members(records, own).all()
    unfile(update, returning)
    merge_stories(records, story, own)
    members = Members(records, story).all()
    for article in returning:
        article.is_split_off = False
        records.save(article)
    for article, place in places:
        _put_back(records, article, place, story)
        article.link = _link_for(records, article, place, members)
    own.first = next((each.record_id for each in members if each.story == own.key), None)
    relist(records, story, members, lead_of(records, story))
    refile(update, returning)
    refile_stories(update, members)
    return [new_notice("merged", own.id, update.new_record_id(), None, story.id)]


def _put_back(records: Records, article: StoredArticle, place: Place, story: Story) -> None:
    part = next((each for each in records.parts_of(story) if each.key == place.story), story)
    if place.was_first or part.first is None:
        part.first, part.text = article.record_id, None
        records.save(part)
    # Its event may have named a story whose merge has been undone since.
    answers = any(each.id == place.story_id for each in records.parts_of(story))
    article.story, article.story_id = part.key, place.story_id if answers else story.id
    article.number = place.number
    article.is_split_off, article.former_stories = place.was_split_off, article.former_stories[:-1]


def _link_for(
    records: Records, article: StoredArticle, place: Place, members: list[StoredArticle]
) -> Link | None:
    """Give an article's earlier link. If its match has gone, the oldest member stands in."""
    earlier = [each for each in members if each.record_id < article.record_id]
    if place.link is None or not earlier:
        return None
    matches = records.load(filter(None, [place.link.match]))
    match = next(iter(matches), earlier[0])
    return replace(place.link, duplicate_of=match.name.id, match=match.record_id)


def _undo_merge(update: Update, merge: Merge) -> list[Notice]:
    """Cut the tie that a merge made. The side without the story's id gets its oldest id back."""
    records, ends = update.records, _ends_of(update.records, merge)
    story = next(iter(records.load_stories(ends[1:])), None)
    if story is None or ends[0] not in story.part_keys or not story.merged:
        raise SettingsError("the merged story is no longer stored")
    members, parts = Members(records, story).all(), records.parts_of(story)
    newer = _newer_side_of(records, merge, story, members)
    keys = sorted(p.key for p in parts if (p.key in newer) != (story.key in newer))
    gone, came = set(keys), set(merge.part_keys)
    leaving = [each for each in members if each.story in gone]
    if len(leaving) in (0, len(members)):
        raise SettingsError("one of the two stories has no articles left")
    staying = separate(records, story, keys, merge.size if gone == came else 0)
    new, occasion = records.stories(keys)[0], update.new_record_id
    tied = {_ends_of(records, each)[1] for each in standing_merges(records) if each is not merge}
    for side in (story, new):
        was_so = merge.were_merged_before[side.key in newer]
        side.was_merged_by_an_editor = was_so or not tied.isdisjoint(side.part_keys)
    refile_stories(update, staying, leaving)
    names = dict.fromkeys(each.name for each in leaving if each.is_member)
    notices = [new_notice("split", story.id, occasion(), name, new.id) for name in names]
    # Consumers may have been told that these ids stand for a story on the other side.
    for part in parts:
        if part.merged_into and (part.key in gone or gone != came):
            side = new if part.key in gone else story
            notices.append(new_notice("merged", part.id, occasion(), None, side.id))
    return notices


def _ends_of(records: Records, merge: Merge) -> Tie:
    """Give the parts that a merge has tied: that of the older story, and that of the newer."""
    if merge.ends:
        return merge.ends
    parts = {each.story in merge.part_keys: each.story for each in records.load(merge.pair)}
    roots = [story.key for story in records.load_stories(merge.part_keys[:1])]
    return parts.get(False, roots[0] if roots else b""), parts.get(True, merge.part_keys[0])


def _newer_side_of(
    records: Records, merge: Merge, story: Story, members: list[StoredArticle]
) -> set[RecordId]:
    """Give the parts of a story that hang on a merge's newer end, and not on its older one."""
    older, newer = _ends_of(records, merge)
    groups = {key: {key} for key in (*story.part_keys, older, newer)}
    for tie in _ties_in(records, story, members):
        if not all(key in groups for key in tie):
            continue
        small, large = sorted((groups[key] for key in tie), key=len)
        if small is not large and not all(end in small or end in large for end in (older, newer)):
            large |= small
            groups |= dict.fromkeys(small, large)
    return groups[newer]


def _ties_in(records: Records, story: Story, members: list[StoredArticle]) -> Iterator[Tie]:
    """Give what holds a story's parts together, the surest first."""
    merges = standing_merges(records)
    ends = [_ends_of(records, merge) for merge in merges]
    yield from ends
    for done in logged_corrections(records).values():
        if isinstance(done, Split) and done.undone:
            yield done.began, done.places[0].story
    # A full text that has merged two stories lies in one of them, and its teaser in the other.
    part_of = {each.record_id: each.story for each in members}
    yield from ((a.story, part_of.get(a.link.match, b"")) for a in members if a.link)
    # What tied the other parts may have expired. They stay with those that they came with.
    for merge, (_, newer) in zip(merges, ends, strict=True):
        yield from ((key, newer) for key in merge.part_keys)
    yield from ((key, story.key) for key in story.merged)
