"""`split` and `merge`, which move articles between stories.

An article is in its story because of a chain of matches and merges. If a correction cuts that
chain, what hung on it must not stay behind among articles that it was never compared with.
"""

from collections import defaultdict
from collections.abc import Sequence

from msgspec.structs import replace
from rapidfuzz.distance import LCSseq

from streamdedup.core.index.filing import refile, refile_stories, unfile
from streamdedup.core.index.leads import current_of, current_versions, identity_of
from streamdedup.core.index.logbook import log_correction, logged_corrections, write_correction
from streamdedup.core.index.members import Members, by_arrival
from streamdedup.core.index.records import Records
from streamdedup.core.index.schema import Link, Merge, Place, Split, StoredArticle, Story
from streamdedup.core.index.search import ambiguous, find_versions, not_found
from streamdedup.core.index.states import find_story
from streamdedup.core.index.story_changes import (
    join_story,
    merge_stories,
    relist,
    renew,
    start_story,
    take_out,
)
from streamdedup.core.index.update import Update
from streamdedup.core.outcome import new_notice
from streamdedup.model.events import Notice
from streamdedup.similarity.fingerprint.fingerprint import hash_of
from streamdedup.similarity.fingerprint.simhash import hamming
from streamdedup.similarity.fingerprint.sketch import Sketch
from streamdedup.similarity.match.choice import relation_of
from streamdedup.similarity.match.verifier import HIGHEST_SCORE
from streamdedup.store.base import Store
from streamdedup.store.names import RecordId, record_id_at


def split(store: Store, name: str, source: str | None = None, note: str = "") -> list[Notice]:
    """Give an article, in all its versions, a story of its own, and give the notices of that.

    Some copies may go along. Each has a notice, after that of the article itself. If it has a story
    of its own already, nothing happens and there is no notice.
    """
    found = _in_a_single_story(Records(store), name, source)
    return write_correction(store, lambda update: split_in(update, found, None, note))


def split_in(
    update: Update, found: list[StoredArticle], unlike: RecordId | None, note: str
) -> list[Notice]:
    """`unlike` is the member that the editor compared the article with, if that is known."""
    records = update.records
    named = _read_again(records, found)
    story = records.story_of(named[0])
    members = [each for each in Members(records, story).all() if each.is_member]
    identities = set(map(identity_of, named))
    versions = [each for each in members if identity_of(each) in identities]
    others = [each for each in members if identity_of(each) not in identities]
    if not (versions and others):
        return []
    compared = [each for each in others if each.record_id == unlike]
    counterpart = compared[0] if compared else _counterpart_of(versions, others)
    copies = _copies_to_take_along(records, versions, others, counterpart)
    leaving = sorted(versions + copies, key=by_arrival)
    places = [_place_of(records, each) for each in leaving]
    unfile(update, leaving)
    refile_stories(update, take_out(records, story, set(map(by_arrival, leaving))))
    new = _start_apart(update, leaving, story)
    pair = (named[0] if compared else versions[0]).record_id, counterpart.record_id
    log_correction(update, Split(note, None, pair, new.key, places), named)
    notices = [new_notice("split", story.id, new.key, versions[0].name, new.id)]
    for copy in current_versions(copies):
        notices.append(new_notice("split", story.id, new.key + copy.record_id, copy.name, new.id))
    return update.announce(notices)


def merge(store: Store, names: Sequence[str], note: str = "") -> list[Notice]:
    """Join two stories under the id of the older, and give the notice of that.

    A name is a story's id, or that of any article in it. If both mean the same story, nothing
    happens and there is no notice.
    """
    before = Records(store)
    found = {n: [] if find_story(before, n) else _in_a_single_story(before, n, None) for n in names}

    def article_named(records: Records, name: str) -> StoredArticle:
        if story := None if found[name] else find_story(records, name):
            return (records.first_articles(story) or Members(records, story).all())[0]
        return _read_again(records, found[name] or _in_a_single_story(records, name, None))[0]

    def change(update: Update) -> list[Notice]:
        return merge_in(update, [article_named(update.records, name) for name in names], note)

    return write_correction(store, change)


def merge_in(update: Update, pair: list[StoredArticle], note: str) -> list[Notice]:
    records = update.records
    a, b = (_read_again(records, [each])[0] for each in pair)
    older, newer = sorted(map(records.story_of, (a, b)), key=lambda story: story.key)
    if older is newer:
        return []
    before = older.was_merged_by_an_editor, newer.was_merged_by_an_editor
    ends = (a.story, b.story) if records.story_of(a) is older else (b.story, a.story)
    compared = a.record_id, b.record_id
    logged = Merge(note, None, compared, newer.part_keys, newer.size, before, ends)
    merge_stories(records, older, newer)
    older.was_merged_by_an_editor = True
    refile_stories(update, Members(records, older).all())
    log_correction(update, logged, [a, b])
    occasion = record_id_at(update.at)
    return update.announce([new_notice("merged", newer.id, occasion, None, older.id)])


def _in_a_single_story(records: Records, name: str, source: str | None) -> list[StoredArticle]:
    """Find an article's versions, and raise SettingsError if they are in different stories."""
    found = find_versions(records, name, source)
    versions = [each for each in found if each.is_member] or found
    if len({records.story_of(version).key for version in versions}) > 1:
        raise ambiguous(f"{name} names articles of several stories", versions)
    return versions


def _read_again(records: Records, found: list[StoredArticle]) -> list[StoredArticle]:
    """Give articles as an update sees them. Searching can be slow, so it is done beforehand."""
    if not (current := records.load((a.record_id for a in found), (a.story for a in found))):
        raise not_found(found[0].name.id)
    return current


def _place_of(records: Records, version: StoredArticle) -> Place:
    link = version.link and replace(version.link, duplicate_of="")
    is_first = records.first_beside(version) is version
    in_story = version.story, version.story_id, version.number
    return Place(version.record_id, *in_story, link, is_first, version.is_split_off)


def _start_apart(update: Update, articles: list[StoredArticle], left: Story) -> Story:
    """Put articles in a new story, where they live for a whole window. The oldest comes first."""
    first, *later = articles
    records, key, own = update.records, update.new_record_id(), first.fingerprint
    # Its event id will not do, because that may be the id of the story that it has left.
    story = start_story(records, first, key, hash_of(own.event_id, record_id_at(update.at)))
    together = set(map(by_arrival, articles))
    for article in later:
        link = article.link or Link("", "revision", similarity=1, hamming=0)
        if article.fingerprint.is_version_of(own):
            article.link = replace(link, duplicate_of=own.id, match=first.record_id)
        elif link.match not in together:
            relation = relation_of(article.fingerprint, own)
            score = 1 if relation == "identical" else min(link.similarity, HIGHEST_SCORE)
            distance = hamming(article.fingerprint.simhash, own.simhash)
            article.link = Link(own.id, relation, score, distance, first.record_id)
        join_story(records, article, story)
    for article in articles:
        article.is_split_off = True
        article.former_stories += (left.key,)
        renew(records, article, update.new_record_id())
    if later:
        relist(records, story, articles, lead=None)
    refile(update, articles)
    return story


def _counterpart_of(versions: list[StoredArticle], others: list[StoredArticle]) -> StoredArticle:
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


def _copies_to_take_along(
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


def _have_one_text(a: StoredArticle, b: StoredArticle) -> bool:
    return not a.fingerprint.too_short and a.fingerprint.has_the_text_of(b.fingerprint)


def _tokens_shared(a: StoredArticle, b: StoredArticle) -> int:
    texts = (Sketch(each.fingerprint.headline + each.fingerprint.body).body for each in (a, b))
    return LCSseq.similarity(*texts)
