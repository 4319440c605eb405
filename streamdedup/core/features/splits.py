"""Keeps an article that an editor has split off from going back to the story that it left."""

from streamdedup.core.features.base import Arrival, Feature
from streamdedup.core.index.articles import StoredArticle
from streamdedup.similarity.text.addresses import address_of, fragment_of


class Splits(Feature):
    """Sends the later forms of a split article to its story. The split itself is a correction.

    A later version follows whatever its text. An address proves less, because a live blog or a
    section page has many articles. So an article at the same address must match in its text too.
    So must a version whose id is only the address, unless its text would take it to the old story.
    """

    def to_follow(self, arrival: Arrival) -> StoredArticle | None:
        named = arrival.named()[::-1]
        if not (split_off := [old for old in named if old.is_split_off]):
            return None
        new = arrival.record.fingerprint
        versions = [old for old in named if old.is_member and new.is_version_of(old.fingerprint)]
        if versions and new.has_id_beyond_address:
            followed = (old for old in versions if old.is_split_off)
        else:
            followed = (
                old
                for old in split_off
                if _is_crawled_again(arrival, old)
                or (old in versions and _would_return(arrival, old))
            )
        found = next(followed, None)
        arrival.record.is_split_off = found is not None
        return found


def _is_crawled_again(arrival: Arrival, old: StoredArticle) -> bool:
    """Tell whether the new article is at the old one's address, and a duplicate of it."""
    ours, theirs = arrival.record.fingerprint.url_or_id, old.fingerprint.url_or_id
    page, fragments = address_of(ours).page, {fragment_of(ours), fragment_of(theirs)} - {""}
    if not page or page != address_of(theirs).page or len(fragments) > 1:
        return False
    return arrival.is_duplicate_of(old)


def _would_return(arrival: Arrival, old: StoredArticle) -> bool:
    """Tell whether the new article's text would take it to a story that the old one has left."""
    records = arrival.update.records
    found = arrival.matcher.closest(arrival.article, arrival.hits, records)
    if found is None or found.match.story_text is None:
        return False
    parts = records.parts_of(records.story_of(found.article))
    return any(part.key in old.former_stories for part in parts)
