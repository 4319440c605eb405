"""Recognises the notice that a source puts in the place of an article that it has taken down.

By its length such a notice would pass for a teaser, and the text that it replaces would stay.
"""

import re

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


def is_removal_notice(text: str) -> bool:
    return len(text) <= _LONGEST_NOTICE_CHARACTERS and bool(_says_it_is_gone(text))
