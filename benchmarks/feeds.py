"""Feeds held in memory, for programs that run them many times."""

from pathlib import Path

from streamdedup import Article, Settings
from streamdedup.inputs.files import FileReader
from streamdedup.inputs.items import Item
from streamdedup.similarity.fingerprint.fingerprint import Prepared
from streamdedup.similarity.fingerprint.fingerprinter import Fingerprinter
from streamdedup.similarity.fingerprint.recipe import recipe_for


def articles_in(path: Path) -> list[Article]:
    return [item.article for item in FileReader().read([str(path)]) if isinstance(item, Item)]


def prepared_feed(path: Path, settings: Settings) -> list[Prepared]:
    results = Fingerprinter(recipe_for(settings)).prepare(articles_in(path))
    return [result for result in results if isinstance(result, Prepared)]
