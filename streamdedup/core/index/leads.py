"""Chooses a story's lead, which is the copy to show, and the current version of each article.

The lead keeps its place until a clearly better copy comes, so that near-equals do not take turns.
The current version is usually the last to arrive. But a feed may list a teaser after the page was
crawled, and a slow path may deliver a version after its own correction.
"""

from collections.abc import Iterable
from datetime import timedelta
from functools import reduce

from rapidfuzz.distance import Prefix

from streamdedup.core.index.records import Records
from streamdedup.core.index.schema import StoredArticle, Story
from streamdedup.model.events import Kind
from streamdedup.similarity.fingerprint.fingerprint import Fingerprint
from streamdedup.similarity.match.choice import TRIMMED_RATIO, is_much_shorter
from streamdedup.similarity.match.versions import is_meant_to_replace, order_by_number
from streamdedup.similarity.text.dates import compare_dates, moment_of
from streamdedup.similarity.text.teasers import SUMMARY_WORDS
from streamdedup.store.header import Header
from streamdedup.store.names import record_id_at

# Two copies are about equally full if the shorter has this share of the longer one's words.
_ABOUT_EQUAL = 0.8
# A preferred source's copy gives way only below this share. Without the gap between the two
# figures, copies on either side of the limit would take the lead from each other again and again.
_TOO_SHORT_TO_PREFER = 0.7

# A version is shorter, or far shorter, if it has under this share of the other's words.
_SHORTER, _FAR_SHORTER = 0.9, 0.5
# A text that was cut off may end in some words of its own, such as "Read more".
_SHARE_BEFORE_THE_CUT = 0.85


def lead_of(records: Records, story: Story) -> StoredArticle | None:
    """Give the story's lead, or None if all of its articles are withdrawn or held back."""
    lead = chosen_lead(records, story)
    return lead if lead and lead.held_until <= record_id_at(records.times.now) else None


def chosen_lead(records: Records, story: Story) -> StoredArticle | None:
    """Give the lead even if it is held back, which it is only if no other copy can be shown."""
    found = records.articles([story.lead]) if story.lead else []
    # If the lead's record is damaged, the first article stands in for it.
    lead = next(iter(found or records.articles(filter(None, [story.first]))), None)
    return lead if lead and lead.is_member and not lead.is_withdrawn else None


def set_lead(story: Story, lead: StoredArticle | None) -> None:
    """Make this article the lead. Most leads are first articles, and those need not be named."""
    story.lead = lead.record_id if lead and lead.record_id != story.first else None


def challenge_lead(records: Records, record: StoredArticle, previous: StoredArticle | None) -> None:
    """Count a new copy in its story, let it lead if it is better, and note how it compares.

    Corrections work the count and the lead out from all members. This needs only the `previous`
    version of the article, so a copy costs the same however large its story is.
    """
    story = records.story_of(record)
    if previous:
        _relate_versions(records, previous, record)
    else:
        story.articles += 1
    if record.is_withdrawn or record.outdated_by:
        return
    lead = lead_of(records, story)
    if previous and chosen_lead(records, story) is previous:
        set_lead(story, record)
        record.receipt.is_step_up = is_teaser_of(previous.fingerprint, record.fingerprint)
    elif record.held_until:
        return
    elif lead is None or is_better(records.store.header, record, lead):
        set_lead(story, record)
        record.receipt.is_step_up = True
    elif record.link and record.link.relation in ("extended", "revision"):
        note_better_copies(records, record)


def note_better_copies(records: Records, record: StoredArticle) -> None:
    """Note which kinds of `--forward` ask for a clearly better copy of the article's story."""
    lead = lead_of(records, records.story_of(record))
    record.receipt.is_step_up &= lead is record
    better = [
        old
        for old in filter(None, (lead, records.original_of(record)))
        if identity_of(old) != identity_of(record) and old.is_member and not old.is_withdrawn
        if not old.held_until and is_better(records.store.header, old, record)
    ]
    record.receipt.better_kinds = tuple(sorted({kind for old in better for kind in kinds_of(old)}))


def kinds_of(article: StoredArticle) -> tuple[Kind, ...]:
    """Give the kinds of `--forward` that ask for this article."""
    relation = article.link and article.link.relation
    is_fuller = relation == "extended" or article.receipt.is_step_up
    applies: dict[Kind, bool] = {
        "new": article.link is None or article.story_id == article.fingerprint.event_id,
        "extended": is_fuller and not article.fingerprint.takes_down,
        "revision": relation == "revision" or article.receipt.is_later_version,
    }
    return tuple(kind for kind in applies if applies[kind])


def best_of(header: Header, members: Iterable[StoredArticle]) -> StoredArticle | None:
    """Give the best copy among these members, or None if all are withdrawn.

    It is one that is held back only if all are, as the first article would stand in for None.
    """
    lead = None
    copies = current_versions(each for each in members if not each.is_withdrawn)
    # If an article's current version has expired, an outdated one of it is only a last resort.
    copies = [each for each in copies if each.is_current] or copies
    for copy in [each for each in copies if not each.held_until] or copies:
        if lead is None or is_better(header, copy, lead):
            lead = copy
    return lead


def is_better(header: Header, copy: StoredArticle, other: StoredArticle) -> bool:
    """Tell whether a copy is clearly better than another, which must be of another article."""
    ours, theirs = rank_of(header, copy), rank_of(header, other)
    if ours < theirs:
        return copy.fullness >= _ABOUT_EQUAL * other.fullness
    share = _ABOUT_EQUAL if ours == theirs else _TOO_SHORT_TO_PREFER
    return other.fullness < share * copy.fullness


def rank_of(header: Header, article: StoredArticle) -> int:
    """Give the place of the article's source among the preferred ones. The lowest is the best."""
    preferred = list(map(header.aliases.outlet_of, header.prefer_sources))
    outlet = header.aliases.outlet_of(article.fingerprint.source)
    return preferred.index(outlet) if outlet in preferred else len(preferred)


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
    old, new = earlier.fingerprint, later.fingerprint
    if order := order_by_number(new, old):
        return later if order == "after" else earlier
    if is_teaser_of(new, old) and not is_meant_to_replace(new, old):
        return earlier
    if is_teaser_of(old, new) and not is_meant_to_replace(old, new):
        return later
    return earlier if _was_written_before(later, earlier) else later


def _was_written_before(article: StoredArticle, other: StoredArticle) -> bool:
    our_date, their_date = article.fingerprint.issued, other.fingerprint.issued
    # A date in the future is a mistake, which must not hold off every later correction.
    moment = moment_of(their_date)
    if moment is None or moment.timestamp() > (other.arrived + timedelta(days=1)).timestamp():
        return False
    return compare_dates(our_date, their_date, article.arrived) == "before"


def _relate_versions(records: Records, previous: StoredArticle, new: StoredArticle) -> None:
    """Decide which of two versions is the current one from now on, and note that on both."""
    current = current_of([previous, new])
    fullness = max(previous.fullness, new.fullness)
    new.receipt.is_later_version = True
    if current is previous:
        new.outdated_by = previous.record_id
    else:
        previous.is_replaced = True
        records.save(previous)
    if fullness > current.fullness:
        current.earlier_words = fullness
        records.save(current)
