"""Chooses a story's lead, which is the copy to show.

The lead keeps its place until a clearly better copy comes, so that near-equals do not take turns.
"""

from collections.abc import Iterable

from streamdedup.core.index.articles import StoredArticle
from streamdedup.core.index.records import Records
from streamdedup.core.index.stories import Story
from streamdedup.core.index.versions import current_versions
from streamdedup.store.header import Header

# Two copies are about equally full if the shorter has this share of the longer one's words.
_ABOUT_EQUAL = 0.8
# A preferred source's copy gives way only below this share. Without the gap between the two
# figures, copies on either side of the limit would take the lead from each other again and again.
_TOO_SHORT_TO_PREFER = 0.7


def lead_of(records: Records, story: Story) -> StoredArticle | None:
    """Give the story's lead, or None if all of its articles are withdrawn."""
    found = records.articles([story.lead]) if story.lead else []
    # If the lead's record is damaged, the first article stands in for it.
    lead = next(iter(found or records.articles(filter(None, [story.first]))), None)
    return lead if lead and lead.is_member and not lead.is_withdrawn else None


def set_lead(story: Story, lead: StoredArticle | None) -> None:
    """Make this article the lead. Most leads are first articles, and those need not be named."""
    story.lead = lead.record_id if lead and lead.record_id != story.first else None


def best_of(header: Header, members: Iterable[StoredArticle]) -> StoredArticle | None:
    """Give the best copy among these members, or None if all are withdrawn."""
    lead = None
    copies = current_versions(each for each in members if not each.is_withdrawn)
    # If an article's current version has expired, an outdated one of it is only a last resort.
    for copy in [each for each in copies if not (each.is_replaced or each.outdated_by)] or copies:
        if lead is None or is_better(header, copy, lead):
            lead = copy
    return lead


def is_better(header: Header, copy: StoredArticle, other: StoredArticle) -> bool:
    """Tell whether a copy is clearly better than another, which must be of another article."""
    ours, theirs = _rank_of(header, copy), _rank_of(header, other)
    if ours < theirs:
        return copy.fullness >= _ABOUT_EQUAL * other.fullness
    share = _ABOUT_EQUAL if ours == theirs else _TOO_SHORT_TO_PREFER
    return other.fullness < share * copy.fullness


def _rank_of(header: Header, article: StoredArticle) -> int:
    """Give the place of the article's source among the preferred ones. Others come last."""
    preferred, source = header.prefer_sources, (article.fingerprint.source or "").casefold()
    return preferred.index(source) if source in preferred else len(preferred)
