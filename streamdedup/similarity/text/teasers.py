"""Tells from an article alone whether its text only stands in for the real one.

It may be a teaser, which is a foretaste of the page that it links to, or the notice that a source
puts in the place of what it has taken down. If such a notice passed for a teaser, as its length
suggests, the text that it replaces would stay.
"""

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

_LONGEST_NOTICE_CHARACTERS = 600
# Each language has the ways in which a text names itself, and the ways of saying that it is gone.
_WORDINGS = (
    (
        "(?:this|the) (?:article|story|content|page)|this (?:report|post|item|piece)",
        r"(?:been|was|is) (?:\w+ly )?(?:removed|withdrawn|retracted|deleted|taken down|unpublished"
        r"|no longer available)",
    ),
    (
        "dieser? (?:artikel|beitrag|inhalt|meldung)",
        "entfernt|gelöscht|zurückgezogen|nicht mehr verf",
    ),
    ("cet article|ce contenu", "supprimé|retiré|dépublié|plus disponible"),
    ("est[ae] (?:artículo|noticia|contenido)", "eliminad|retirad|no está disponible"),
    ("est[ae] (?:artigo|notícia|matéria|conteúdo)", "removid|retirad|não está (?:mais )?dispon"),
    ("(?:questo |quest['\u2019])(?:articolo|contenuto)", "rimosso|ritirato|più disponibile"),
    ("статья|материал|публикация", "удал[её]н|отозван|снят"),
    ("[该此本](?:文|内容|稿)", "删除|撤回|撤稿|无法查看"),
    ("この記事", "削除|取り消"),
)
_SENTENCES = "|".join(f"(?:{name})[^.。]{{0,80}}?(?:{gone})" for name, gone in _WORDINGS)
_says_it_is_gone = re.compile(
    rf"(?:^|[.:!\]。\n])\W*(?:{_SENTENCES})"
    r"|^\W*(?:\w+ )?(?:removed|withdrawn|retracted|deleted)(?: for \w+ reasons|\W*$)",
    re.I,
).search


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


def is_removal_notice(text: str) -> bool:
    return len(text) <= _LONGEST_NOTICE_CHARACTERS and bool(_says_it_is_gone(text))
