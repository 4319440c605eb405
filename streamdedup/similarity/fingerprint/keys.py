"""The 48-bit keys that an article is looked up and filed under.

Exact keys find the articles that have something in common with it, such as a headline. Simhash
tables and anchors find what is only similar, and have modules of their own.
"""

import msgspec

from streamdedup.similarity.fingerprint.anchors import QUOTAS, Anchors, anchors_of
from streamdedup.similarity.fingerprint.fingerprint import Fingerprint, key_of
from streamdedup.similarity.fingerprint.simhash import split_blocks
from streamdedup.similarity.fingerprint.sketch import Sketch, script_of
from streamdedup.similarity.text.addresses import address_of, fragment_of


def delivery_key(event_id: bytes) -> int:
    """Give the key that leads to the article with this event id, and so to a story it began."""
    return int.from_bytes(event_id[:6])


def story_id_key(story_id: bytes) -> int:
    """Give the key under which a story's later articles file the story's id."""
    return key_of(f"story {story_id.hex()}")


def name_key(id_or_url: str) -> int:
    """Give the key of an id or an address. They share their keys, as an id is often the address."""
    return key_of(f"name {address_of(id_or_url).page or id_or_url}")


def address_key(id_or_url: str) -> int:
    """Give what `name_key` gives or, if a URL has a fragment, the key of that part of its page."""
    fragment, page = fragment_of(id_or_url), address_of(id_or_url).page
    return key_of(f"part {page}#{fragment}") if fragment else name_key(id_or_url)


def keys_of_names(article: Fingerprint) -> set[int]:
    """Give the `address_key` of all that a person may call it by: its id, URL and event id."""
    return set(map(address_key, filter(None, (article.id, article.url, article.event_id.hex()))))


def identity_key(source: str | None, article_id: str) -> int:
    """Give the key that leads to an article's versions, however many other sources use its id."""
    return key_of(f"id{source or ''}\0{article_id}")


def lead_key(source: str | None, article_id: str) -> int:
    """Give the key that leads to the newest copy of a story whose lead is this article."""
    return key_of(f"lead {source or ''}\0{article_id}")


def identity_keys(article: Fingerprint) -> list[int]:
    return [identity_key(article.source, article.id)] if article.has_own_id else []


def name_keys(article: Fingerprint) -> list[int]:
    """Give the keys of the article's id, its address and the article number in that address."""
    keys, address = [name_key(article.id)], address_of(article.url)
    if address.page and article.url != article.id:
        keys.append(name_key(article.url or ""))
    if address.number:
        keys.append(key_of(f"number {address.number}"))
    return keys


def _wording_keys(article: Fingerprint) -> list[int]:
    """Give the keys of the article's whole text, and of its headline without any dressing."""
    if article.too_short:
        return []
    hashes = [article.text_hash[:6]] if article.body or article.headline else []
    # Articles under the recipe with the number 0 may be filed only with their dressing.
    if article.headline_hash and (article.recipe == 0 or not article.core):
        hashes.append(article.headline_hash)
    if article.core:
        hashes.append(article.core.hash)
    return list(map(int.from_bytes, hashes))


class Keys(msgspec.Struct, array_like=True, gc=False):
    """All of an article's keys. The first four lists have the exact ones."""

    delivery: list[int]
    identity: list[int]
    names: list[int]
    wording: list[int]
    own_story: list[int]  # These lead to any story whose id is the article's event id.
    tables: list[tuple[int, bytes]]  # Each simhash table has a block's key, and the other bits.
    anchors: Anchors
    quotas: list[int]  # It is filed under so many anchors of each part.

    @property
    def exact(self) -> list[int]:
        return self.delivery + self.identity + self.names + self.wording

    def every(self) -> list[int]:
        body, lead, headline = self.anchors
        blocks = [key for key, _ in self.tables]
        return self.exact + self.own_story + blocks + body + lead + headline

    def joined_with(self, older: "Keys") -> "Keys":
        """Give keys that look the article up under this recipe and an older one at once."""
        return msgspec.structs.replace(
            self,
            delivery=list(dict.fromkeys(older.delivery + self.delivery)),
            wording=list(dict.fromkeys(older.wording + self.wording)),
            tables=list(dict.fromkeys(self.tables + older.tables)),
            anchors=Anchors(*map(list.__add__, self.anchors, older.anchors)),
        )


def keys_of(article: Fingerprint, anchors: Anchors) -> Keys:
    return Keys(
        [delivery_key(article.event_id)],
        identity_keys(article),
        name_keys(article),
        _wording_keys(article),
        keys_of_story_id(article.event_id),
        [] if article.too_short else split_blocks(article.simhash),
        anchors,
        [quota.filed_for(article.words) for quota in QUOTAS],
    )


def keys_of_story_id(story_id: bytes) -> list[int]:
    """Give the keys that lead to a story: that of its first article, and that of later ones."""
    return [delivery_key(story_id), story_id_key(story_id)]


def keys_of_stored(articles: list[Fingerprint]) -> list[Keys]:
    """Give the keys of stored articles, whose anchors are worked out again from their codes."""
    if not articles:
        return []
    bodies = [Sketch(article.body).codes for article in articles]
    headlines = [Sketch(article.headline).codes for article in articles]
    scripts = [script_of(b if len(b) else h) for b, h in zip(bodies, headlines, strict=True)]
    cores = [
        codes[core.start : core.end] if (core := article.core) else codes
        for article, codes in zip(articles, headlines, strict=True)
    ]
    return list(map(keys_of, articles, anchors_of(bodies, cores, scripts)))
