"""Files articles under their own keys and those of the features, when they arrive or move."""

from collections.abc import Collection, Sequence
from itertools import chain
from operator import attrgetter

from streamdedup.core.features import features_for
from streamdedup.core.features.base import Feature, post_extra_keys
from streamdedup.core.index.articles import StoredArticle
from streamdedup.core.index.lookup import file_article
from streamdedup.core.index.update import Update
from streamdedup.similarity.fingerprint.keys import Keys, keys_of_stored, story_id_key

# An article that leaves may have replaced other copies' postings, so this many are filed again.
_COPIES_REFILED = 200

_by_last_seen = attrgetter("last_seen")


def file_everywhere(
    update: Update, article: StoredArticle, keys: Keys, features: Sequence[Feature]
) -> set[str]:
    """File an article whose `keys` have been read, and give the caps that had an effect."""
    for feature in features:
        if extra_keys := feature.extra_keys(article):
            post_extra_keys(update, article, extra_keys)
    return file_article(update.postings, update.records, article, keys)


def refile(update: Update, articles: list[StoredArticle]) -> None:
    """File stored articles again, each in its place by age. Expired ones are passed over."""
    live = sorted(filter(update.records.is_live, articles), key=_by_last_seen)
    features = features_for(update.header)
    for article, keys in zip(live, _read_keys(update, live), strict=True):
        file_everywhere(update, article, keys, features)
    update.postings.restore_order()


def refile_stories(update: Update, *stories: list[StoredArticle]) -> None:
    """After a correction, file each story's first member and its latest copies again."""
    latest = (sorted(members[1:], key=_by_last_seen)[-_COPIES_REFILED:] for members in stories)
    refile(update, list(chain(*(members[:1] for members in stories), *latest)))


def unfile(update: Update, articles: Collection[StoredArticle]) -> None:
    """Take articles out of the index. Call it while they are still in their stories."""
    records = update.records
    parts = (part for story in records.stories_of(articles) for part in records.parts_of(story))
    update.postings.read(story_id_key(part.id) for part in parts)
    _read_keys(update, articles)
    update.postings.remove({each for a in articles for each in (a.record_id, a.last_seen)})


def _read_keys(update: Update, articles: Collection[StoredArticle]) -> list[Keys]:
    """Read all the keys that these articles may be filed under, and give each one's own."""
    keys = keys_of_stored([article.fingerprint for article in articles])
    features = features_for(update.header)
    extra = (each.key for a in articles for feature in features for each in feature.extra_keys(a))
    update.postings.read([*extra, *(key for own in keys for key in own.every())])
    return keys
