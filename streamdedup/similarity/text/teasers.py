"""Tells from an article alone whether its text is only a foretaste of the page that it links to."""

import re

from streamdedup.model.article import FROM_PAGE, FROM_SUMMARY, Article

# A body no longer than this may be a summary, which need not use the words of its article.
SUMMARY_WORDS = 120
# A teaser that shows where it was cut may be longer.
LONGEST_TEASER_WORDS = 300

# Scripts without spaces have about two ideographs or four letters to a word.
_IDEOGRAPHS, _LETTERS = "\u3040-\u9fff", "\u0e00-\u0eff\u1000-\u109f\u1780-\u17ff"
rough_words = re.compile(
    rf"[{_IDEOGRAPHS}]{{1,2}}|[{_LETTERS}]{{1,4}}|[^\s{_IDEOGRAPHS}{_LETTERS}]+"
).findall

# A few words such as "Read more" may follow a cut, and so may a line that names the blog.
_ENDS_IN_A_CUT = re.compile(
    r"(?:…|\.\.\.)[\])]?[^.!?。\"”»]{0,30}$|\[(?:…|\.\.\.)\]\s*\n.{0,250}$|\[\+\d+ chars\]$"
).search
_ENDING_CHARACTERS = 300


def is_teaser(article: Article, body: str) -> bool:
    """Tell whether there is a sign of that. Being short is none, as many reports are.

    `body` is the article's text without its markup.
    """
    longest = SUMMARY_WORDS if article.text_from == FROM_SUMMARY else 0
    return article.text_from != FROM_PAGE and (
        len(rough_words(body)) <= longest or is_cut_off(body)
    )


def is_cut_off(body: str) -> bool:
    has_a_cut = _ENDS_IN_A_CUT(body[-_ENDING_CHARACTERS:])
    return bool(has_a_cut) and len(rough_words(body)) <= LONGEST_TEASER_WORDS
