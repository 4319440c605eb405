"""The list of a story's articles.

A story's record names its first article, and lists its newest copies. Older copies lie in pages,
which the record only describes. So adding a copy, counting, or reading a part of the list costs
about the same however many copies there are. Only the count of sources grows with the story: it
takes an entry in the record for each different source.
"""

from bisect import bisect_left, bisect_right, insort
from collections.abc import Iterable, Iterator, Set
from functools import lru_cache
from itertools import islice
from operator import attrgetter

from streamdedup.core.index.leads import identity_of, lead_of
from streamdedup.core.index.records import Records
from streamdedup.core.index.schema import NEAR_PARTS, Member, PageSummary, StoredArticle, Story
from streamdedup.model.batches import batches_of
from streamdedup.model.sources import AliasGroups, plain_source
from streamdedup.similarity.fingerprint.fingerprint import key_of
from streamdedup.similarity.fingerprint.keys import name_key
from streamdedup.store.names import MEMBER_PAGES, RecordId

COPIES_PER_PAGE = 128

by_arrival = attrgetter("record_id")
_by_key = attrgetter("key")


class Members:
    """Reads and changes the list of a story that is not merged into another.

    Its members are its live copies, and the first article of each near part, live or not.
    """

    def __init__(self, records: Records, story: Story) -> None:
        self._records, self._story = records, story

    def all(self) -> list[StoredArticle]:
        """Read every member, and give them oldest first."""
        return self._with_firsts(self._live_copies(self._story.pages))

    def copy_ids(self) -> list[RecordId]:
        """Give the record ids of the live copies, so that several stories' can be read at once."""
        return [member.record_id for member in self._live_copies(self._story.pages)]

    def named(self, hashes: Set[int]) -> list[StoredArticle]:
        """Give the members whose id or address has such a `name_hash`, and the firsts.

        The lead is given too, as it may have outlived its place in the list.
        """
        copies = self._live_copies(self._story.pages) if hashes else []
        found = self._with_firsts(m for m in copies if not hashes.isdisjoint(m.name_hashes))
        lead = lead_of(self._records, self._story)
        if lead and all(each is not lead for each in found):
            insort(found, lead, key=by_arrival)
        return found

    def versions_of(self, articles: list[StoredArticle]) -> list[StoredArticle]:
        """Give the members that are versions of these articles of another story."""
        sources = [_source_hashes(article) for article in articles]
        # If their sources are new to the story, no page need be searched.
        are_new = all(own and own[0] not in self._story.sources for own in sources)
        found = self.named(set() if are_new else {name_hash(a.fingerprint.id) for a in articles})
        identities = set(map(identity_of, articles))
        return [each for each in found if identity_of(each) in identities]

    def after(self, record_id: RecordId, count: int) -> list[StoredArticle]:
        """Give the next `count` members that arrived after this record id, oldest first."""
        later = (member for member in self._copies_from(record_id) if member.record_id > record_id)
        found = self._with_firsts(islice(later, count))
        return [article for article in found if article.record_id > record_id][:count]

    def samples(self, count: int) -> Iterator[StoredArticle]:
        """Give the first `count` members and then, if there are more, each source's latest."""
        yield from self.after(b"", count)
        if self._story.size > count:
            horizon = self._records.horizon
            latest = (seen for _, seen in sorted(self._story.sources.items()) if seen >= horizon)
            for some in batches_of(latest, count):
                yield from self._records.load(some)
            yield from self._records.first_articles(self._story)

    def count(self) -> int:
        """Count the members. Only pages on which some have expired need to be read."""
        horizon, pages = self._records.horizon, self._story.pages
        on_live_pages = sum(page.count for page in pages if page.seen_first >= horizon)
        others = self._live_copies([page for page in pages if page.seen_first < horizon])
        return len(self._records.first_articles(self._story)) + on_live_pages + len(others)

    def are_alive(self) -> bool:
        """Tell whether any article was seen within the window. A record may linger after that."""
        story, firsts = self._story, self._records.first_articles(self._story)
        seen = [each.last_seen for each in firsts]
        seen += [each.last_seen for each in story.newest_copies]
        seen += [page.seen_last for page in story.pages]
        return max(seen, default=b"") >= self._records.horizon

    def count_sources(self) -> int:
        horizon = self._records.horizon
        sources = {source for source, seen in self._story.sources.items() if seen >= horizon}
        firsts = self._records.first_articles(self._story)
        return count_outlets(self._records, sources.union(*map(_source_hashes, firsts)))

    def count_sources_ever(self) -> int:
        return count_outlets(self._records, self.sources_ever())

    def sources_ever(self) -> set[int]:
        """Give a hash for each source of the articles that have joined, expired or not."""
        firsts = (each for each in self._records.first_articles(self._story) if each.is_member)
        return set(self._story.sources).union(*map(_source_hashes, firsts))

    def note(self, article: StoredArticle) -> None:
        """List an article that has joined the story, or note that a listed one was seen again."""
        story, part = self._story, self._records.story_joined_by(article)
        if part.first == article.record_id:
            if part is story or part.key in story.merged[:NEAR_PARTS]:
                return
            story.apart_from = tuple(sorted({*story.apart_from, *article.former_stories}))
            if not article.is_member:
                return
        member = _member_for(article)
        for source in _source_hashes(article):
            story.sources[source] = max(story.sources.get(source, b""), member.last_seen)
        at = bisect_left(story.pages, member.record_id, key=_by_key)
        if at < len(story.pages):
            _put_in_order(members := self._page(story.pages[at]), member)
            story.pages[at : at + 1] = self._saved_pages(story.pages[at].key, members)
        else:
            _put_in_order(story.newest_copies, member)
            if len(story.newest_copies) >= COPIES_PER_PAGE:
                self._turn_the_page()
        self._records.save(story)

    def replace_with(self, articles: Iterable[StoredArticle]) -> None:
        """Make the list anew from these articles. The story's parts must have their firsts set."""
        story = self._story
        for page in story.pages:
            self._records.put(MEMBER_PAGES + page.key, None)
        story.newest_copies, story.pages, story.sources, story.apart_from = [], [], {}, ()
        self._records.save(story)
        for article in sorted(articles, key=by_arrival):
            self.note(article)

    def take_list_of(self, kept: Story, dropped: Story) -> None:
        """Give the story the list of one of two that are merged, and the sources of both."""
        story, sources = self._story, kept.sources
        for source, seen in dropped.sources.items():
            sources[source] = max(seen, sources.get(source, b""))
        listed = kept.newest_copies, kept.pages, sources, kept.apart_from + dropped.apart_from
        Members(self._records, dropped).replace_with([])
        kept.newest_copies, kept.pages, kept.sources, kept.apart_from = [], [], {}, ()
        story.newest_copies, story.pages, story.sources, story.apart_from = listed

    def _turn_the_page(self) -> None:
        """Move the newest copies to a page, and let go of whatever has expired for sure."""
        story, horizon = self._story, self._records.trusted_horizon
        members = [member for member in story.newest_copies if member.last_seen >= horizon]
        story.newest_copies = []
        story.pages = [page for page in story.pages if page.seen_last >= horizon]
        if members:
            story.pages.append(self._saved_page(members[-1].record_id, members))
        if len(story.sources) > 2 * COPIES_PER_PAGE * len(story.pages):
            story.sources = {key: seen for key, seen in story.sources.items() if seen >= horizon}

    def _saved_pages(self, key: RecordId, members: list[Member]) -> list[PageSummary]:
        """Save a page, as two if merges have made it twice too long."""
        if len(members) < 2 * COPIES_PER_PAGE:
            return [self._saved_page(key, members)]
        older, newer = members[:COPIES_PER_PAGE], members[COPIES_PER_PAGE:]
        return [self._saved_page(older[-1].record_id, older), self._saved_page(key, newer)]

    def _saved_page(self, key: RecordId, members: list[Member]) -> PageSummary:
        self._records.put(MEMBER_PAGES + key, members)
        seen = [member.last_seen for member in members]
        return PageSummary(key, len(members), min(seen), max(seen))

    def _page(self, page: PageSummary) -> list[Member]:
        return self._records.get(MEMBER_PAGES + page.key) or []

    def _live_copies(self, pages: list[PageSummary]) -> list[Member]:
        """Give the live copies on these pages and among the newest, in a single round trip."""
        horizon = self._records.horizon
        names = [MEMBER_PAGES + page.key for page in pages if page.seen_last >= horizon]
        lists = [*filter(None, self._records.get_all(names)), self._story.newest_copies]
        return [member for members in lists for member in members if member.last_seen >= horizon]

    def _copies_from(self, record_id: RecordId) -> Iterator[Member]:
        """Give the live copies from about this record id on, reading a page only when it is due."""
        horizon, pages = self._records.horizon, self._story.pages
        for page in pages[bisect_right(pages, record_id, key=_by_key) :]:
            if page.seen_last >= horizon:
                yield from (member for member in self._page(page) if member.last_seen >= horizon)
        yield from self._live_copies([])

    def _with_firsts(self, copies: Iterable[Member]) -> list[StoredArticle]:
        """Read these copies, and give them together with the first articles, oldest first."""
        articles = self._records.load(member.record_id for member in copies)
        return sorted(articles + self._records.first_articles(self._story), key=by_arrival)


def _member_for(article: StoredArticle) -> Member:
    names = filter(None, (article.fingerprint.id, article.fingerprint.url))
    hashes = sorted(set(map(name_hash, names)))
    return Member(article.record_id, article.last_seen, tuple(hashes))


def name_hash(id_or_url: str) -> int:
    """Give a hash that is short enough to keep for every member. Other names may have it too."""
    return name_key(id_or_url) & 0xFFFF


def source_hash(source: str) -> int:
    """Aliases play no part in it, so that a change of them holds for stored stories too."""
    return key_of(plain_source(source))


def count_outlets(records: Records, source_hashes: Set[int]) -> int:
    outlets = _hashes_of_outlets(records.store.header.source_aliases)
    return len({outlets.get(each, each) for each in source_hashes})


@lru_cache(maxsize=4)
def _hashes_of_outlets(groups: AliasGroups) -> dict[int, int]:
    return {source_hash(name): source_hash(group[0]) for group in groups for name in group}


def _source_hashes(article: StoredArticle) -> list[int]:
    return [source_hash(source)] if (source := article.fingerprint.source) else []


def _put_in_order(members: list[Member], member: Member) -> None:
    """Insert a member in the order of arrival, in place of any earlier entry for its article."""
    at = bisect_left(members, member.record_id, key=by_arrival)
    members[at : bisect_right(members, member.record_id, key=by_arrival)] = [member]
