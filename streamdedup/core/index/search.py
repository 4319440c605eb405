"""Finds stored articles by what a person knows of them: an id, an address or an event id."""

from collections.abc import Iterable, Iterator, Sequence

from streamdedup.core.index.members import Members, by_arrival, name_hash
from streamdedup.core.index.postings import STORIES_PER_KEY, Postings
from streamdedup.core.index.records import Records
from streamdedup.core.index.schema import StoredArticle
from streamdedup.core.index.states import is_event_id
from streamdedup.core.index.walk import every_record
from streamdedup.model.errors import NotFoundError, SettingsError
from streamdedup.similarity.fingerprint.fingerprint import Fingerprint
from streamdedup.similarity.fingerprint.keys import identity_key, keys_of_story_id, name_key
from streamdedup.similarity.text.addresses import address_of, fragment_of
from streamdedup.store.base import Store
from streamdedup.store.names import ARTICLES, NOTICES, STORIES, Name, RecordId

_EVENT_IDS_SHOWN = 20

Identity = tuple[str | None, str]  # This is a source, and the id that it gave an article.


def find_versions(records: Records, name: str, source: str | None) -> list[StoredArticle]:
    """Give the stored versions of the article with this name, oldest first.

    A `source` of None means any, and an empty one means none. Raises NotFoundError, or
    SettingsError if the name could mean several articles.
    """
    search = Search([name], source)
    if not search.in_index(records) and not search.named(name):
        for _ in search.everywhere(records.store):
            pass
    found = search.named(name)
    if not (versions := records.load(map(by_arrival, found), (each.story for each in found))):
        raise not_found(name)
    return versions


def is_in_index(records: Records, name: str) -> bool:
    search = Search([name], None)
    try:
        search.in_index(records)
        return bool(search.named(name))
    except SettingsError:  # Several articles have it.
        return True


def with_namesakes(
    records: Records, found: list[StoredArticle], names: Iterable[str]
) -> list[StoredArticle]:
    """Give these articles, and the members of their stories that may have such an id or address.

    A key leads only to the newest article of each story, which is why the members are searched.
    """
    hashes = set(map(name_hash, names))
    stories = records.stories_of(found)
    members = [each for story in stories for each in Members(records, story).named(hashes)]
    return sorted({a.record_id: a for a in (*found, *members)}.values(), key=by_arrival)


def not_found(name: str) -> NotFoundError:
    return NotFoundError(f"the store has no article with the id or address {name}")


def ambiguous(problem: str, articles: Iterable[StoredArticle]) -> SettingsError:
    event_ids = sorted(each.fingerprint.event_id.hex() for each in articles)[:_EVENT_IDS_SHOWN]
    return SettingsError(f"{problem}; give one's event id: {', '.join(event_ids)}")


class Search:
    """Gathers the articles that have some names, from the index or from the whole store."""

    def __init__(self, names: Iterable[str], source: str | None) -> None:
        self._source = source
        self._named: dict[str, dict[RecordId, StoredArticle]] = {name: {} for name in names}
        self._names_by_page: dict[str, list[str]] = {}
        for name in self._named:
            self._names_by_page.setdefault(address_of(name).page or name, []).append(name)
        # An address or an event id may name only one version, so the others are sought by these.
        self._versions: dict[Identity, dict[RecordId, StoredArticle]] = {}
        self._ids_of_versions: set[str] = set()

    def in_index(self, records: Records, beginning_with: Sequence[StoredArticle] = ()) -> bool:
        """Search the index and any articles given. Gives false if the index may lack some."""
        postings = Postings(records)
        event_ids = map(bytes.fromhex, filter(is_event_id, self._named))
        by_event_id = [key for event_id in event_ids for key in keys_of_story_id(event_id)]
        by_name = [k for n in self._named for k in (name_key(n), identity_key(self._source, n))]
        postings.read(keys := by_event_id + by_name)
        found = records.load(postings.under(keys), story_keys := postings.marks_under(by_event_id))
        # A story's first article may have expired from the index, and still have given its id.
        found += records.articles(filter(None, (s.first for s in records.stories(story_keys))))
        self._consider([*beginning_with, *with_namesakes(records, found, self._named)])
        if self._seek_versions():
            postings.read(keys := [identity_key(*identity) for identity in self._versions])
            found = records.load(postings.under(keys))
            versions = with_namesakes(records, found, self._ids_of_versions)
            self._consider([*beginning_with, *versions])
        counts = (len(postings.under([name_key(name)])) for name in self._named)
        return all(n < STORIES_PER_KEY for n in counts) and records.store.header.is_current

    def everywhere(self, store: Store) -> Iterator[tuple[Name, object]]:
        """Search every article, expired or not. Gives each, and each story and notice, to look at.

        If that shows an article's id for the first time, the store is read again for its versions.
        """
        while True:
            for name, record in every_record(store, ARTICLES, STORIES, NOTICES):
                if isinstance(record, StoredArticle):
                    self._consider([record])
                yield name, record
            if not self._seek_versions():
                return

    def _consider(self, articles: Iterable[StoredArticle]) -> None:
        """Keep those of the articles that have a name, or are versions of one that has."""
        for article in articles:
            own = article.fingerprint
            sources = {own.source, *(article.killed_sources or ())}
            for source in sources:
                if (versions := self._versions.get((source, own.id))) is not None:
                    versions[article.record_id] = article
            if self._source is None or (self._source or None) in sources:
                for page in _names_of(own) & self._names_by_page.keys():
                    for name in self._names_by_page[page]:
                        self._named[name][article.record_id] = article

    def is_seeking(self, article_id: str) -> bool:
        """Tell whether an article with this id may be among those sought, whatever its source."""
        is_named = (address_of(article_id).page or article_id) in self._names_by_page
        return is_named or article_id in self._ids_of_versions

    def named(self, name: str) -> list[StoredArticle]:
        """Give the articles found with this name, oldest first. Raises if it is ambiguous."""
        articles = sorted(self._named[name].values(), key=by_arrival)
        if fragment := fragment_of(name):  # It may name a single post on a live blog.
            with_it = [each for each in articles if fragment in _fragments_of(each.fingerprint)]
            articles = with_it or [each for each in articles if not _fragments_of(each.fingerprint)]
        _require_a_single_article(articles, name)
        return articles

    def with_versions(self, name: str) -> list[StoredArticle]:
        found = {article.record_id: article for article in self.named(name)}
        for identity in _identities_of(found.values()):
            found |= self._versions.get(identity, {})
        return sorted(found.values(), key=by_arrival)

    def _seek_versions(self) -> bool:
        """From now on, seek the versions of what was found by a name other than its id.

        Gives true if any of those articles was not being sought yet.
        """
        sought = len(self._versions)
        for name in self._named:
            for identity in _identities_of(self.named(name)):
                if identity[1] != name:
                    self._versions.setdefault(identity, {})
                    self._ids_of_versions.add(identity[1])
        return len(self._versions) > sought


def _identities_of(articles: Iterable[StoredArticle]) -> set[Identity]:
    fingerprints = (each.fingerprint for each in articles if each.is_member or each.name.source)
    return {(f.source, f.id) for f in fingerprints if f.has_own_id}


def _names_of(article: Fingerprint) -> set[str]:
    pages = (address_of(article.url).page, address_of(article.id).page)
    return {article.id, article.event_id.hex(), *filter(None, pages)}


def _fragments_of(article: Fingerprint) -> set[str]:
    return {fragment_of(article.url), fragment_of(article.id)} - {""}


def _require_a_single_article(versions: list[StoredArticle], name: str) -> None:
    """Raise SettingsError if what was found under a name is more than one article's versions.

    An address means the same article wherever it was listed, but an id only within a source.
    """
    sources = {each.fingerprint.source or "" for each in versions if each.is_member}
    if len(sources) > 1 and not address_of(name).page:
        raise SettingsError(
            f"several sources use that id; give its event id, or --source: {sorted(sources)}"
        )
    articles = [version.fingerprint for version in versions]
    is_position = any(a.id == name and not a.has_own_id for a in articles)
    if len(articles) > 1 and is_position:
        raise ambiguous(f"{name} is a position, which {len(articles)} articles have had", versions)
