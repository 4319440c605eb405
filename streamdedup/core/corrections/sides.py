"""Works out who goes with whom when a story comes apart, by a split or by undoing a merge.

An article is in its story because of a chain of matches and merges. If a correction cuts that
chain, what hung on it must not stay behind among articles that it was never compared with.
"""

from collections import defaultdict
from collections.abc import Iterator

from rapidfuzz.distance import LCSseq

from streamdedup.core.index.leads import current_of, current_versions, identity_of
from streamdedup.core.index.logbook import logged_corrections
from streamdedup.core.index.records import Records
from streamdedup.core.index.schema import Merge, Split, StoredArticle, Story
from streamdedup.similarity.fingerprint.sketch import Sketch
from streamdedup.store.names import RecordId

Tie = tuple[RecordId, RecordId]  # These are the keys of two parts of a story that belong together.


def counterpart_of(versions: list[StoredArticle], others: list[StoredArticle]) -> StoredArticle:
    """Choose the member that an article is split from, if the editor has not named one.

    That is its match, or the match of that, and so on. One with another text is preferred.
    """
    by_id, chain = {each.record_id: each for each in others}, []
    for link in (each.link for each in versions):
        while link and (match := by_id.pop(link.match, None)):
            chain.append(match)
            link = match.link
    choices, current = chain or others, current_of(versions)
    return next((each for each in choices if not _have_one_text(each, current)), choices[0])


def copies_to_take_along(
    records: Records,
    versions: list[StoredArticle],
    others: list[StoredArticle],
    counterpart: StoredArticle,
) -> list[StoredArticle]:
    """Give those of a story's other members, oldest first, that leave with an article.

    They have its text, or else they joined through it and share more with it than with its
    counterpart. Only current versions count. Nearly all copies join through a story's first
    article, so that takes only the former. An article that an editor has merged by name stays.
    """
    if _have_one_text(counterpart, current := current_of(versions)):
        return []
    pinned = records.load(each for merge in standing_merges(records) for each in merge.pair)
    staying, leaving = set(map(identity_of, [counterpart, *pinned])), {identity_of(current)}
    is_the_first = identity_of(records.first_beside(counterpart)) in leaving
    identities = {each.record_id: identity_of(each) for each in (*versions, *others)}
    matched = defaultdict(set)
    for each in others:
        matched[identity_of(each)].add(each.link and identities.get(each.link.match))
    for copy in current_versions(each for each in others if identity_of(each) not in staying):
        hangs_on_it = not (is_the_first or leaving.isdisjoint(matched[identity_of(copy)]))
        if _have_one_text(copy, current) or (
            hangs_on_it and _tokens_shared(copy, current) > _tokens_shared(copy, counterpart)
        ):
            leaving.add(identity_of(copy))
    return [each for each in others if identity_of(each) in leaving]


def standing_merges(records: Records) -> list[Merge]:
    logged = logged_corrections(records).values()
    return [done for done in logged if isinstance(done, Merge) and not done.undone]


def ends_of(records: Records, merge: Merge) -> Tie:
    """Give the parts that a merge has tied: that of the older story, and that of the newer."""
    if merge.ends:
        return merge.ends
    parts = {each.story in merge.part_keys: each.story for each in records.load(merge.pair)}
    roots = [story.key for story in records.load_stories(merge.part_keys[:1])]
    return parts.get(False, roots[0] if roots else b""), parts.get(True, merge.part_keys[0])


def newer_side_of(
    records: Records, merge: Merge, story: Story, members: list[StoredArticle]
) -> set[RecordId]:
    """Give the parts of a story that hang on a merge's newer end, and not on its older one."""
    older, newer = ends_of(records, merge)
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
    ends = [ends_of(records, merge) for merge in merges]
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


def _have_one_text(a: StoredArticle, b: StoredArticle) -> bool:
    return not a.fingerprint.too_short and a.fingerprint.has_the_text_of(b.fingerprint)


def _tokens_shared(a: StoredArticle, b: StoredArticle) -> int:
    texts = (Sketch(each.fingerprint.headline + each.fingerprint.body).body for each in (a, b))
    return LCSseq.similarity(*texts)
