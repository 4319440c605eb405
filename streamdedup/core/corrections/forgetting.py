"""`forget`, which erases articles and every mention of them that can go.

That includes their uses of dispatches, which a store keeps for longer than articles.
"""

from collections import defaultdict
from collections.abc import Iterable
from dataclasses import dataclass, field
from itertools import chain

from msgspec.structs import replace

from streamdedup.core.index import change_log, followers
from streamdedup.core.index.dispatches import erase_sentences
from streamdedup.core.index.filing import refile_stories, unfile
from streamdedup.core.index.leads import identity_of, lead_of
from streamdedup.core.index.logbook import log_correction, write_correction
from streamdedup.core.index.members import Members
from streamdedup.core.index.records import Records
from streamdedup.core.index.schema import (
    Corrected,
    Correction,
    Erasure,
    HashedName,
    LogPosition,
    Outline,
    StoredArticle,
    Story,
    Uses,
    decode,
)
from streamdedup.core.index.search import Identity, Search, not_found, with_namesakes
from streamdedup.core.index.story_changes import relist, take_out
from streamdedup.core.index.update import Update, settle, write
from streamdedup.core.index.walk import every_record, walk
from streamdedup.core.outcome import new_notice
from streamdedup.core.steps.blocks import (
    block_for,
    block_for_name,
    blocks_on,
    exchange_blocks,
    is_page_of_a_block,
    source_key,
)
from streamdedup.model.errors import NotFoundError, SettingsError
from streamdedup.model.events import Earliest, Notice, Original
from streamdedup.similarity.fingerprint.keys import address_key, keys_of_names, name_key
from streamdedup.similarity.text.addresses import address_of, fragment_of
from streamdedup.store.base import Store
from streamdedup.store.header import Block
from streamdedup.store.names import KEPT_RECORDS, KINDS_OF_USES, RENEWALS, USES, Name, RecordId


@dataclass
class _Traces:
    """Where a pass over the store met the articles, or records that may mention them."""

    articles: set[RecordId] = field(default_factory=set)
    stories: set[RecordId] = field(default_factory=set)
    notices: set[Name] = field(default_factory=set)
    uses: dict[str, list[RecordId]] = field(default_factory=dict)  # They are by the name given.


def forget(
    store: Store, names: list[str], source: str | None = None, block: bool = False, note: str = ""
) -> tuple[dict[str, int], list[Notice]]:
    """Erase every version of these articles. Give the count of versions by name, and the notices.

    An erasure must not depend on the index, so every record is read first, while other writers go
    on. What they add meanwhile is in the index and the change log, which the write searches again.
    """
    since = change_log.end(Records(store))
    settle(store)
    traces = _traces_of(store, names, source)

    def change(update: Update) -> tuple[dict[str, int], list[Notice]]:
        met = update.records.load(traces.articles, traces.stories)
        search = Search(names, source)
        search.in_index(update.records, beginning_with=met)
        found = {name: search.with_versions(name) for name in names}
        doomed = list({a.record_id: a for versions in found.values() for a in versions}.values())
        blocks = _blocks_for(update, found, source) if block else []
        if blocks:
            exchange_blocks(update, [], blocks)
        unknown = [name for name in names if not found[name]]
        # A story topic may still show an article that has expired here.
        is_sought = followers.feeds_a_story_topic(update.records)
        logged = [name for name in unknown if blocks or is_sought or traces.uses[name]]
        if doomed or logged:
            erasure = _erasure(found, logged, blocks, note)
            erasure.uses = list(chain(*traces.uses.values()))
            _log(update, erasure, doomed, _names_in_topics(found, source))
            _erase_uses(update.records, erasure.uses)
        notices = _erase_all(update, doomed, _Gone(doomed, unknown, source), traces, since)
        return {name: len(found[name] or traces.uses[name]) for name in names}, notices

    return write_correction(store, change)


def forget_again(
    update: Update, lost: Corrected, doomed: list[StoredArticle], since: LogPosition
) -> None:
    """Repeat an erasure that the store has lost. Waiting notices are sought from `since` on."""
    _log(update, lost.correction, doomed, lost.erased)
    if isinstance(lost.correction, Erasure):
        _erase_uses(update.records, lost.correction.uses)
    _erase_all(update, doomed, _Gone(doomed, [], None), _Traces(), since)


def forget_damaged(store: Store) -> int:
    """Remove the records that cannot be read, and count them. Their postings expire in time."""

    def damaged_among(names: list[bytes]) -> list[bytes]:
        return [name for name, data in store.records(names).items() if decode(name, data) is None]

    def change(update: Update) -> int:
        for name in (still_damaged := damaged_among(damaged)):
            update.records.put(name, None)
        return len(still_damaged)

    damaged = [name for names in walk(store) for name in damaged_among(names)]
    return write(store, change) if damaged else 0


class _Gone:
    """Tells whether a mention means a forgotten article, even one whose own record has expired."""

    def __init__(self, articles: list[StoredArticle], unknown: list[str], source: str | None):
        self._identities: set[Identity] = {(a.name.source, a.name.id) for a in articles}
        self._unknown = {(address_of(name).page or name, fragment_of(name)) for name in unknown}
        self._source = source

    def __contains__(self, mention: Earliest | Original | None) -> bool:
        if mention is None:
            return False
        names = (mention.id, mention.url if isinstance(mention, Original) else None)
        is_named = any(
            (address_of(name).page or name, fragment) in self._unknown
            for name in names
            for fragment in ("", fragment_of(name))
        )
        is_of_source = self._source in (None, mention.source or "")
        return (mention.source, mention.id) in self._identities or (is_named and is_of_source)


def _traces_of(store: Store, names: list[str], source: str | None) -> _Traces:
    search, traces = Search(names, source), _Traces()
    search.in_index(Records(store))  # This usually shows their ids, and so spares a second pass.
    for name, record in search.everywhere(store):
        if isinstance(record, Notice):
            traces.notices.add(name)
        elif isinstance(record, StoredArticle | Story) and record.earliest:
            if not search.is_seeking(record.earliest.id):
                continue
            if isinstance(record, Story):
                traces.stories.add(record.key)
            else:
                traces.articles.add(record.record_id)
    for version in (each for name in names for each in search.with_versions(name)):
        traces.articles.add(version.record_id)
        traces.stories.add(version.story)
    traces.uses = _uses_named(store, {name: search.with_versions(name) for name in names}, source)
    return traces


def _blocks_for(
    update: Update, found: dict[str, list[StoredArticle]], source: str | None
) -> list[Block]:
    """Give a new block for each version that was found, and for each name that has none."""
    records, postings, blocks = update.records, update.postings, []
    pages = {each.record_id: each.fingerprint.url_or_id for each in chain(*found.values())}
    postings.read(keys := set(map(name_key, pages.values())))
    on_page: dict[int, list[StoredArticle]] = defaultdict(list)
    for article in with_namesakes(records, records.load(postings.under(keys)), pages.values()):
        on_page[name_key(article.fingerprint.url_or_id)].append(article)
    for name, versions in found.items():
        names: dict[object, set[int]] = defaultdict(set)  # Any version's name lifts them all.
        for version in versions:
            names[identity_of(version)] |= keys_of_names(version.fingerprint)
        for version in versions:
            own_names = frozenset(names[identity_of(version)])
            others = on_page[name_key(pages[version.record_id])]
            neighbours = [o.fingerprint for o in others if _is_another_item(records, o, version)]
            blocks.append(block_for(version.fingerprint, neighbours, name, own_names))
        # The same command, given again, must not block a shared page whose item is gone by now.
        is_known = is_page_of_a_block(name, update.header) or blocks_on(update.header, name, source)
        if not (versions or is_known):
            if (block := block_for_name(name, source)) is None:
                advice = "to block it all the same, name its source"
                raise NotFoundError(f"{not_found(name)}; {advice}")
            blocks.append(block)
    return blocks


def _erasure(
    found: dict[str, list[StoredArticle]], unknown: list[str], blocks: list[Block], note: str
) -> Erasure:
    """Describe an erasure for the log, which has only hashes of the articles' names."""
    versions = list(chain(*found.values()))
    names = {
        (key, source_key(v.name.source)) for v in versions for key in keys_of_names(v.fingerprint)
    }
    names.update((address_key(name), 0) for name in unknown)
    count = len(set(map(identity_of, versions))) + len(unknown)
    outlines = (Outline(v.record_id, v.story, v.fingerprint.words) for v in versions)
    return Erasure(note, None, sorted(names), count, blocks, outline=next(outlines, None))


def _names_in_topics(found: dict[str, list[StoredArticle]], source: str | None) -> list[HashedName]:
    """Give the names by which a story topic may know these articles, also from earlier windows."""
    given = [name for name in found if address_of(name).page or not found[name]]
    names = {HashedName(address_key(n), 0 if source is None else source_key(source)) for n in given}
    for own in (each.fingerprint for each in chain(*found.values())):
        if own.has_id_beyond_address:
            names.add(HashedName(address_key(own.id), source_key(own.source)))
    return sorted(names)


def _log(
    update: Update, erasure: Correction, doomed: list[StoredArticle], names: list[HashedName]
) -> None:
    log_correction(update, erasure, doomed, names)
    followers.erase_from_story_topics(update.records, names)


def _erase_all(
    update: Update, doomed: list[StoredArticle], gone: _Gone, traces: _Traces, since: LogPosition
) -> list[Notice]:
    """Erase the articles and their mentions, and give the notices of that."""
    records = update.records
    notices = _notices_for(records, doomed)
    _erase_mentions(records, gone, doomed, records.articles(traces.articles), traces.stories)
    _erase(update, doomed)
    later = change_log.notices_in(change_log.read(records, since).entries)
    _erase_from_notices(records, list(traces.notices.union(later)), gone)
    return update.announce(notices)


def _is_another_item(records: Records, other: StoredArticle, article: StoredArticle) -> bool:
    """Tell whether an article on the same page is neither a version nor a crawl of this one."""
    ours, theirs = article.fingerprint, other.fingerprint
    has_ids = ours.has_id_beyond_address and theirs.has_id_beyond_address
    if ours.is_version_of(theirs) and (has_ids or address_of(ours.id).is_specific):
        return False
    is_in_another_story = records.story_of(other) is not records.story_of(article)
    return other.is_member and (is_in_another_story or (has_ids and ours.source == theirs.source))


def _notices_for(records: Records, doomed: list[StoredArticle]) -> list[Notice]:
    """Make a notice for each article in each story. It names the id and the source, but no URL."""
    articles = [each for each in doomed if each.is_member or not each.link]
    latest = {(records.story_of(a).id, a.name.source, a.name.id): a for a in articles}
    return [
        new_notice("forgotten", story_id, article.record_id, Original(article_id, source))
        for (story_id, source, article_id), article in latest.items()
    ]


def _erase_mentions(
    records: Records,
    gone: _Gone,
    doomed: list[StoredArticle],
    met: list[StoredArticle],
    story_keys: set[RecordId],
) -> None:
    """Clear `earliest` wherever it names a forgotten article.

    The members of every story that the article has been in are checked, because they may have
    arrived after the pass over the store.
    """
    keys = story_keys.union(*((each.story, *each.former_stories) for each in doomed))
    articles, stories = list(met), records.load_stories(keys)
    records.load(each for story in stories for each in Members(records, story).copy_ids())
    for story in stories:
        articles += (members := Members(records, story).all())
        if story.earliest in gone:
            relist(records, story, members, lead_of(records, story))
    for article in articles:
        if article.earliest in gone:
            article.earliest = None
            records.save(article)


def _erase(update: Update, doomed: list[StoredArticle]) -> None:
    records = update.records
    unfile(update, doomed)
    gone = {article.record_id for article in doomed}
    refile_stories(update, *(take_out(records, each, gone) for each in records.stories_of(doomed)))
    erase_sentences(records, list(gone))
    _erase_uses(records, gone)
    for article in doomed:
        records.put(article.record_id, None)
        records.put(KEPT_RECORDS + article.record_id, None)
        if article.renewed:
            records.put(RENEWALS + article.renewed, None)


def _erase_from_notices(records: Records, names: list[Name], gone: _Gone) -> None:
    """Take forgotten articles off the lists of these notices, which have yet to be published.

    A notice about such an article keeps its id and source, but no URL.
    """
    for name, notice in zip(names, records.get_all(names), strict=True):
        if notice is None:
            continue
        article, copies = notice.article, notice.copies
        erased = replace(
            notice,
            article=replace(article, url=None) if article and article in gone else article,
            copies=copies and [each for each in copies if each not in gone],
        )
        if erased != notice:
            records.put(name, erased)


def _uses_named(
    store: Store, found: dict[str, list[StoredArticle]], source: str | None
) -> dict[str, list[RecordId]]:
    """Give, for each name, the versions of that article whose uses are kept.

    `found` has the versions that are still stored. Raises SettingsError for an ambiguous name.
    """
    names = {address_key(name): name for name in found}
    named: dict[str, list[StoredArticle | Uses]] = {name: list(found[name]) for name in found}
    by_identity: dict[Identity, list[RecordId]] = defaultdict(list)
    for _, uses in every_record(store, USES):
        if uses and source in (None, uses.article.source or ""):
            by_identity[_identity_in(uses)].append(uses.record_id)
            for key in keys_of_names(uses.article) & names.keys():
                named[names[key]].append(uses)
    record_ids = {}
    for name, articles in named.items():
        # An id that a stored article has means that one, and not those of other sources.
        is_address = bool(address_of(name).page)
        identities = set(map(_identity_in, articles if is_address else found[name] or articles))
        if len(identities) > 1 and not (is_address or found[name]):
            sources = sorted(each or "" for each, _ in identities)
            raise SettingsError(f"several articles have had that id; give --source: {sources}")
        record_ids[name] = sorted(each for own in identities for each in by_identity[own])
    return record_ids


def _identity_in(record: StoredArticle | Uses) -> Identity:
    own = record.article if isinstance(record, Uses) else record.fingerprint
    return own.source, own.id if own.has_own_id else own.event_id.hex()


def _erase_uses(records: Records, record_ids: Iterable[RecordId]) -> None:
    for record_id in record_ids:
        for kind in KINDS_OF_USES:
            records.put(kind + record_id, None)
