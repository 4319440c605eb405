"""Keeps out the articles that `forget --block` has erased. The store keeps only hashes of them.

A blocked article is known again by its event id, its source and id, or its source and text. Its
address alone is enough only if that address was its own. A live blog or a section page has many
articles, so on such a page the text or the headline must be like the blocked one's too.
"""

from collections import defaultdict
from collections.abc import Collection, Iterable, Iterator

from msgspec.structs import replace

from streamdedup.core.index.states import is_event_id
from streamdedup.core.index.update import Update
from streamdedup.similarity.fingerprint.fingerprint import Fingerprint, Prepared, key_of
from streamdedup.similarity.fingerprint.fingerprinter import Fingerprinter
from streamdedup.similarity.fingerprint.keys import (
    address_key,
    delivery_key,
    identity_key,
    name_key,
)
from streamdedup.similarity.fingerprint.recipe import Recipe
from streamdedup.similarity.fingerprint.simhash import hamming
from streamdedup.similarity.text.addresses import address_of, fragment_of
from streamdedup.store.header import Block, Header

# Unrelated texts differ in about 32 bits, and a text with a fifth of its words changed in about 12.
_SIMILAR_WITHIN_BITS = 12
# This stands in for the source of a block that does not record any.
_ANY_SOURCE = -1


class Blocks:
    """All of the blocks in a header, by what leads to them."""

    def __init__(self, header: Header) -> None:
        self._has_any = bool(header.blocks)
        self._by_key: dict[int, list[Block]] = defaultdict(list)
        self._by_page: dict[int | None, list[Block]] = defaultdict(list)
        # For each recipe's number, these are the sources and pages that have blocks under it.
        self._scopes: dict[int, set[int]] = defaultdict(set)
        for block in header.blocks:
            for key in block.keys:
                self._by_key[key].append(block)
            if block.page is not None:
                self._by_page[block.page].append(block)
            for number in block.recipes:
                self._scopes[number].update(filter(None, (block.source or _ANY_SOURCE, block.page)))
        recipes = (*header.recipes, *header.recipes_of_blocks)
        self._recipes = [recipe for recipe in recipes if recipe.number in self._scopes]
        self._fingerprinters: dict[int, Fingerprinter] = {}

    def among(self, articles: list[Prepared]) -> set[int]:
        """Give the positions of those of the articles that are blocked."""
        if not self._has_any:
            return set()
        forms = [(at, f) for at, each in enumerate(articles) for f in each.under_each_recipe()]
        for recipe in self._recipes:
            forms += self._prepared_again(recipe, articles)
        return {at for at, form in forms if self._is_blocked(form.fingerprint)}

    def _is_blocked(self, article: Fingerprint) -> bool:
        keys = set(_keys_on_arrival(article))
        blocks = [block for key in keys & self._by_key.keys() for block in self._by_key[key]]
        blocks += [
            block
            for block in self._by_page.get(_page_key(article), ())
            if _is_at_own_address(article, block) or _is_similar(article, block)
        ]
        return any(block.exceptions.isdisjoint(keys) for block in blocks)

    def _prepared_again(
        self, recipe: Recipe, articles: list[Prepared]
    ) -> list[tuple[int, Prepared]]:
        """Give, each after its position, the articles that a block under this recipe may concern.

        A block outlives its recipe, and other rules may give the same text another hash.
        """
        scope, wanted = self._scopes[recipe.number], {}
        for at, article in enumerate(articles):
            own = article.fingerprint
            has_it = any(f.fingerprint.recipe == recipe.number for f in article.under_each_recipe())
            if not has_it and scope & {_ANY_SOURCE, source_key(own.source), _page_key(own)}:
                wanted[at] = article.article
        if not wanted:
            return []
        if recipe.number not in self._fingerprinters:
            self._fingerprinters[recipe.number] = Fingerprinter(recipe.with_rules_only())
        forms = self._fingerprinters[recipe.number].prepare(wanted.values())
        return [(at, f) for at, f in zip(wanted, forms, strict=True) if isinstance(f, Prepared)]


def block_for(
    article: Fingerprint, neighbours: list[Fingerprint], name: str, names: frozenset[int]
) -> Block:
    """Describe a stored article that an editor has blocked by this name.

    `neighbours` are the other items on its page. Without any at the same address, that address is
    the article's own if it looks like an article's, or if the editor gave it as the name.
    `names` are the hashes by which the block can be lifted.
    """
    url = article.url_or_id
    is_shared = any(fragment_of(other.url_or_id) == fragment_of(url) for other in neighbours)
    is_named = address_of(name).is_of(url)
    is_own = not is_shared and (is_named or address_of(url).is_specific or bool(fragment_of(url)))
    keys = {*map(delivery_key, article.event_ids), *_text_keys(article)}
    if article.has_id_beyond_address:
        keys.add(identity_key(article.source, article.id))
    if not is_shared:  # The posts on a page may all have that page's headline.
        keys.update(_headline_keys(article))
    return Block(
        frozenset(keys),
        (article.recipe,),
        source_key(article.source),
        _page_key(article),
        None if article.too_short else article.simhash,
        address_key(url) if is_own else None,
        article.has_id_beyond_address,
        names,
    )


def block_for_name(name: str, source: str | None) -> Block | None:
    """Describe an article that is not stored. That takes its address, or else its source and id."""
    names = frozenset([address_key(name)])
    if address_of(name).page:
        return Block(names, (), names=names)
    if source is None:
        return None
    return Block(frozenset([identity_key(source, name)]), (), source_key(source), names=names)


def blocks_on(header: Header, name: str, source: str | None) -> list[Block]:
    own = _own_key(name, source)
    keys = {own, name_key(name)}
    return [
        block
        for block in header.blocks
        if own not in block.exceptions
        and (_is_named(block, name, source) or not block.keys.isdisjoint(keys))
    ]


def is_page_of_a_block(name: str, header: Header) -> bool:
    """Tell whether this is the bare address of a page on which a stored article was blocked."""
    is_page = bool(address_of(name).page) and not fragment_of(name)
    return is_page and name_key(name) in {block.page for block in header.blocks}


def source_hint(header: Header, name: str, source: str | None) -> str:
    """Give advice for a message, if a block without names may hide behind a missing source."""
    if source is None and not address_of(name).page and any(not b.names for b in header.blocks):
        return "; some blocks know an id only with its source, so try --source"
    return ""


def narrowed_for(blocks: list[Block], name: str, source: str | None) -> list[Block]:
    """Give those of the blocks that stand for other articles too, with an exception for this one.

    A block of a whole page does, and so does one that has no names.
    """
    wider = (block for block in blocks if not _is_named(block, name, source))
    return [replace(each, exceptions=each.exceptions | {_own_key(name, source)}) for each in wider]


def exchange_blocks(update: Update, old: Collection[Block], new: Iterable[Block]) -> None:
    kept = (block for block in update.header.blocks if block not in old)
    update.header = replace(update.header, blocks=tuple(dict.fromkeys([*kept, *new])))


def source_key(source: str | None) -> int:
    return key_of(f"source {source or ''}")


def _is_named(block: Block, name: str, source: str | None) -> bool:
    """Tell whether a block was made for this very article. A bare address names all on its page."""
    is_of_source = source is None or block.source in (None, source_key(source))
    return is_of_source and (address_key(name) in block.names or address_key(name) == block.page)


def _own_key(name: str, source: str | None) -> int:
    """Give a key that an arriving article has if it has this name."""
    if address_of(name).page:
        return address_key(name)
    is_event = is_event_id(name) and source is None
    return delivery_key(bytes.fromhex(name)) if is_event else identity_key(source, name)


def _keys_on_arrival(article: Fingerprint) -> Iterator[int]:
    yield from (delivery_key(article.event_id), *_text_keys(article), *_headline_keys(article))
    if article.has_own_id:
        yield identity_key(article.source, article.id)
    if address_of(url := article.url_or_id).page:
        yield from (name_key(url), address_key(url))


def _is_at_own_address(new: Fingerprint, block: Block) -> bool:
    """Tell whether an article is at the address that a blocked one had to itself.

    If the same source gives it another id, the address has turned out to be a shared one.
    """
    both_have_ids = new.has_id_beyond_address and block.has_id_of_its_own
    is_another_item = both_have_ids and block.source == source_key(new.source)
    return block.own_address == address_key(new.url_or_id) and not is_another_item


def _is_similar(new: Fingerprint, block: Block) -> bool:
    if block.simhash is None or new.too_short:
        return False
    return hamming(new.simhash, block.simhash) <= _SIMILAR_WITHIN_BITS


def _text_keys(article: Fingerprint) -> list[int]:
    label = f"text {article.source or ''} {article.text_hash.hex()}"
    return [] if article.too_short else [key_of(label)]


def _headline_keys(article: Fingerprint) -> list[int]:
    headline, url = article.core.hash if article.core else article.headline_hash, article.url_or_id
    if not (headline and address_of(url).page):
        return []
    return [key_of(f"headline {address_key(url)} {headline.hex()}")]


def _page_key(article: Fingerprint) -> int | None:
    return name_key(url) if address_of(url := article.url_or_id).page else None
