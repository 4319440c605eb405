"""Says which of an article's versions is the one that counts, which is called the current one.

That is usually the last to arrive. But a feed may list a teaser after the page was crawled, and a
slow path may deliver a version after its own correction.
"""

from collections.abc import Iterable
from datetime import timedelta
from functools import reduce

from streamdedup.fingerprint.fingerprint import Fingerprint
from streamdedup.index.articles import StoredArticle
from streamdedup.text.dates import is_before, moment_of

# A text no longer than this may be a feed's summary. A longer one is a teaser only if it lacks over
# half of the article, because a correction may drop some paragraphs too.
SUMMARY_WORDS = 120
_LARGEST_SHARE_OF_A_SUMMARY, _LARGEST_SHARE_OF_A_LONG_TEASER = 0.75, 0.5
# A teaser's last token may be a word that was cut in two. A token's code has two bytes.
_LAST_TOKEN = 2


def identity_of(article: StoredArticle) -> object:
    """Give something that all versions of an article have in common, and no other article has."""
    own = article.fingerprint
    return (own.source, own.id) if own.has_own_id else article.record_id


def is_teaser_of(short: Fingerprint, full: Fingerprint) -> bool:
    """Tell whether a version of an article gives only a foretaste of another."""
    if short.words > SUMMARY_WORDS:
        return short.words < _LARGEST_SHARE_OF_A_LONG_TEASER * full.words
    is_cut_off = len(short.body) < len(full.body) and full.body.startswith(
        short.body[:-_LAST_TOKEN]
    )
    return is_cut_off or short.words < _LARGEST_SHARE_OF_A_SUMMARY * full.words


def current_of(versions: Iterable[StoredArticle]) -> StoredArticle:
    """Give the current one among versions of the same article. There must be at least one."""
    return reduce(_better_version, sorted(versions, key=lambda each: each.record_id))


def current_versions(members: Iterable[StoredArticle]) -> list[StoredArticle]:
    """Give the current version of each article among these. Kills are passed over."""
    by_article: dict[object, list[StoredArticle]] = {}
    for member in members:
        if member.is_member:
            by_article.setdefault(identity_of(member), []).append(member)
    return list(map(current_of, by_article.values()))


def _better_version(earlier: StoredArticle, later: StoredArticle) -> StoredArticle:
    """Choose between two versions, which are named by the order in which they arrived."""
    if is_teaser_of(earlier.fingerprint, later.fingerprint):
        return later
    if is_teaser_of(later.fingerprint, earlier.fingerprint) or _was_written_before(later, earlier):
        return earlier
    return later


def _was_written_before(article: StoredArticle, other: StoredArticle) -> bool:
    """Tell whether version numbers or, failing those, dates show that the article is the older."""
    ours, theirs = article.fingerprint, other.fingerprint
    if ours.version is not None and theirs.version is not None and ours.version != theirs.version:
        return ours.version < theirs.version
    our_date, their_date = ours.updated or ours.published, theirs.updated or theirs.published
    # A date in the future is a mistake, which must not hold off every later correction.
    moment = moment_of(their_date)
    if moment is None or moment.timestamp() > (other.arrived + timedelta(days=1)).timestamp():
        return False
    return is_before(our_date, their_date, article.arrived)
