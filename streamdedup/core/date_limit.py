"""Keeps an article out of stories that were published too long before it, or after it.

The limit holds against every article that a story has had. Otherwise a chain of copies, or an
undated one, could tie dates together that lie any distance apart.
"""

from datetime import timedelta

from streamdedup.core.index.articles import StoredArticle
from streamdedup.core.index.records import Records
from streamdedup.core.index.stories import Story
from streamdedup.core.index.story_changes import dates_of
from streamdedup.model.settings import DEFAULT_WINDOW
from streamdedup.similarity.fingerprint.fingerprint import Fingerprint
from streamdedup.similarity.text.dates import are_published_apart, date_span_of, joint_span


class DateLimit:
    """Applies `published_within`. Without that setting, it allows everything."""

    def __init__(self, limit: timedelta | None) -> None:
        self._limit = limit

    def lets_join(self, new: Fingerprint, old: StoredArticle, records: Records) -> bool:
        """Tell whether dates allow a new article to join a stored one in its story."""
        if not (self._limit and (own := date_span_of(new.published))):
            return True
        story = records.story_of(old)
        # An editor may have merged any dates, and that must not close the story to its copies.
        of_story = None if story.was_merged_by_an_editor else dates_of(records, story)
        theirs = joint_span([of_story, date_span_of(old.fingerprint.published)])
        return not own.lies_apart_from(theirs, self._limit)

    def lets_witness(self, new: Fingerprint, old: StoredArticle) -> bool:
        """Tell whether a stored article may show that a new one's text or address is common.

        If any could, a report that was reprinted in three other years would pass for boilerplate.
        But a short limit must not hide the forms of the last few days.
        """
        limit = self._limit and max(self._limit, DEFAULT_WINDOW)
        return not are_published_apart(new.published, old.fingerprint.published, limit)

    def lets_merge(self, story: Story, other: Story, records: Records) -> bool:
        """Tell whether dates allow two stories to become a single one."""
        if not (self._limit and (own := dates_of(records, story))):
            return True
        return not own.lies_apart_from(dates_of(records, other), self._limit)


NO_LIMIT = DateLimit(None)
