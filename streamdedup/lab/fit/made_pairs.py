"""Pairs whose answer is known, made by editing a feed's own articles.

Labelled pairs are mostly the hard ones. These add the plain kinds that every feed has sooner or
later, so that a model fitted on few labels still gets those right.
"""

import random
from collections.abc import Iterator

from streamdedup.lab.fit.editor import words_in
from streamdedup.lab.fit.made_duplicates import Duplicates
from streamdedup.lab.fit.made_look_alikes import LookAlikes
from streamdedup.lab.fit.provenance import SEED
from streamdedup.model.article import Article
from streamdedup.similarity.text.clean import plain_text

_FEWEST_TEXTS = 20


def made_pairs(feed: list[Article], count: int) -> Iterator[tuple[str, bool, Article, Article]]:
    """Give at most `count` pairs: the edit's name, whether it is a duplicate, and both articles."""
    chance = random.Random(f"{SEED} {len(feed)}")
    texts = map(plain_text, chance.sample(feed, min(len(feed), 4 * count)))
    usable = [
        (t.title, t.body)
        for t in texts
        if len(words_in(t.title)) >= 4 and len(words_in(t.body)) >= 20
    ]
    if len(usable) < _FEWEST_TEXTS:
        return
    kinds = [
        (editor, edit)
        for editor in (Duplicates(usable, chance), LookAlikes(usable, chance))
        for edit, times in editor.edits().items()
        for _ in range(times)
    ]
    for number in range(count):
        editor, edit = kinds[number % len(kinds)]
        if both := edit(editor.article()):
            yield edit.__name__, isinstance(editor, Duplicates), *editor.with_labels(both)
