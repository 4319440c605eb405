"""Says which of an article's versions is the one that counts, which is called the current one.

That is usually the last to arrive. But a feed may list a teaser after the page was crawled, and a
slow path may deliver a version after its own correction.
"""

from collections.abc import Iterable
from datetime import timedelta
from functools import reduce

from rapidfuzz.distance import Prefix

from streamdedup.core.index.articles import StoredArticle
from streamdedup.similarity.fingerprint.fingerprint import Fingerprint
from streamdedup.similarity.match.choice import TRIMMED_RATIO, is_much_shorter
from streamdedup.similarity.match.pair import SUMMARY_WORDS
from streamdedup.similarity.text.dates import is_before, moment_of

# A version is shorter, or far shorter, if it has under this share of the other's words.
_SHORTER, _FAR_SHORTER = 0.9, 0.5
# A text that was cut off may end in some words of its own, such as "Read more".
_SHARE_BEFORE_THE_CUT = 0.85


def identity_of(article: StoredArticle) -> object:
    """Give something that all versions of an article have in common, and no other article has."""
    own = article.fingerprint
    return (own.source, own.id) if own.has_own_id else article.record_id


def is_teaser_of(short: Fingerprint, full: Fingerprint) -> bool:
    """Tell whether a version of an article gives only a foretaste of another.

    A correction may drop some paragraphs too, so a longer text takes more evidence.
    """
    common = Prefix.similarity(short.body, full.body)
    is_the_start = common > _SHARE_BEFORE_THE_CUT * len(short.body)
    is_cut_off = is_the_start and short.words < _SHORTER * full.words
    if short.words <= SUMMARY_WORDS:
        return is_cut_off or is_much_shorter(short, full)
    return short.words < (TRIMMED_RATIO if is_cut_off else _FAR_SHORTER) * full.words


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
    older, newer = sorted((earlier, later), key=lambda each: each.fingerprint.version or 0)
    low, high = older.fingerprint, newer.fingerprint
    # A number is the source's own word, and holds even for a correction that cuts a short text.
    is_numbered = None not in (low.version, high.version) and low.version != high.version
    if is_numbered and high.words >= _FAR_SHORTER * low.words:
        return newer
    if is_teaser_of(earlier.fingerprint, later.fingerprint):
        return later
    if is_teaser_of(later.fingerprint, earlier.fingerprint) or _was_written_before(later, earlier):
        return earlier
    return later


def _was_written_before(article: StoredArticle, other: StoredArticle) -> bool:
    """Tell whether dates show that the article is the older."""
    ours, theirs = article.fingerprint, other.fingerprint
    our_date, their_date = ours.updated or ours.published, theirs.updated or theirs.published
    # A date in the future is a mistake, which must not hold off every later correction.
    moment = moment_of(their_date)
    if moment is None or moment.timestamp() > (other.arrived + timedelta(days=1)).timestamp():
        return False
    return is_before(our_date, their_date, article.arrived)
