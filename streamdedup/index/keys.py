"""The 48-bit keys that an article is looked up and filed under."""

from typing import NamedTuple

from streamdedup.fingerprint.anchors import Anchors, anchors_of
from streamdedup.fingerprint.fingerprint import Fingerprint
from streamdedup.fingerprint.hashing import key_of
from streamdedup.fingerprint.passages import passage_keys
from streamdedup.fingerprint.simhash import split_blocks
from streamdedup.fingerprint.sketch import Sketch, script_of
from streamdedup.index.records import Record
from streamdedup.store.header import Header
from streamdedup.text.addresses import address_of


class Keys(NamedTuple):
    delivery: int  # finds a redelivery
    tables: list[tuple[int, bytes]]  # for each simhash table: the block's key, and the other bits
    exact: list[int]  # the same text, the same headline
    names: list[int]  # the same id, address or article number
    anchors: Anchors
    every: list[int]  # all of the above

    def joined_with(self, other: "Keys") -> "Keys":
        """To look an article up under two recipes at once."""
        return _keys(
            self.delivery,
            list({*self.tables, *other.tables}),
            list(dict.fromkeys(other.exact + self.exact)),
            list(dict.fromkeys(other.names + self.names)),
            Anchors(*map(list.__add__, self.anchors, other.anchors)),
        )


def keys_of(article: Fingerprint, anchors: Anchors) -> Keys:
    tables = [] if article.too_short else split_blocks(article.simhash)
    exact = [] if article.too_short else _exact_keys(article)
    anchors = Anchors([], [], []) if article.is_kill else anchors
    return _keys(story_key(article.event_id), tables, exact, _name_keys(article), anchors)


def keys_of_records(records: list[Record]) -> list[Keys]:
    """The keys that they were filed under."""
    if not records:
        return []
    bodies = [Sketch(record.article.body).codes for record in records]
    headlines = [Sketch(record.article.headline).codes for record in records]
    scripts = [script_of(b if len(b) else h) for b, h in zip(bodies, headlines, strict=True)]
    cores = [
        codes[core.start : core.end] if (core := record.article.core) else codes
        for record, codes in zip(records, headlines, strict=True)
    ]
    articles = (record.article for record in records)
    return list(map(keys_of, articles, anchors_of(bodies, cores, scripts)))


def story_key(story_id: bytes) -> int:
    """A story's id is its first article's event id, so the two share a key."""
    return int.from_bytes(story_id[:6])


def name_key(id_or_url: str) -> int:
    """One key for both, as an id is often the address."""
    return key_of(f"name {address_of(id_or_url).page or id_or_url}")


def pickup_key(dispatch_id: str) -> int:
    """Leads to the articles that used a dispatch."""
    return key_of(f"pickup {dispatch_id}")


def dispatch_keys(header: Header, article: Fingerprint, rest: bytes) -> list[int]:
    """Only a reference store files passages."""
    is_filed = header.is_reference and not article.is_kill
    return passage_keys(Sketch(article.body + rest)) if is_filed else []


def block_keys(article: Fingerprint) -> set[int]:
    """The keys that are checked against the list which `forget --block` keeps."""
    keys = {story_key(article.event_id)}
    if article.has_own_id:
        keys.add(identity_key(article.source, article.id))
    if address_of(article.url).page:
        keys.add(name_key(article.url or ""))
    if not article.too_short:
        keys.add(key_of(f"text {article.source or ''} {article.text_hash.hex()}"))
    return keys


def identity_key(source: str | None, article_id: str) -> int:
    return key_of(f"id{source or ''}\0{article_id}")


def _keys(
    delivery: int,
    tables: list[tuple[int, bytes]],
    exact: list[int],
    names: list[int],
    anchors: Anchors,
) -> Keys:
    blocks = [key for key, _ in tables]
    every = [delivery, *exact, *names, *blocks, *anchors.body, *anchors.lead, *anchors.headline]
    return Keys(delivery, tables, exact, names, anchors, every)


def _exact_keys(article: Fingerprint) -> list[int]:
    hashes = [article.text_hash[:6]] if article.body or article.headline else []
    if article.headline_hash and (article.recipe == 0 or not article.core):
        hashes.append(article.headline_hash)
    if article.core:
        hashes.append(article.core.hash)
    return list(map(int.from_bytes, hashes))


def _name_keys(article: Fingerprint) -> list[int]:
    keys, address = [name_key(article.id)], address_of(article.url)
    if address.page and article.url != article.id:
        keys.append(name_key(article.url or ""))
    if address.number:
        keys.append(key_of(f"number {address.number}"))
    if article.recipe == 0 and article.has_own_id:  # where release 0.1.0 files and looks
        keys.append(identity_key(article.source, article.id))
    return keys
