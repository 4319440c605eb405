"""`stats` and `forget`."""

import json
from contextlib import closing
from typing import Any

import click

from streamdedup.cli.config import command
from streamdedup.cli.options import Options, json_flag, settings_from, store_options
from streamdedup.errors import SettingsError, StreamdedupError
from streamdedup.index.forget import forget_article, forget_damaged
from streamdedup.index.stories import statistics
from streamdedup.store import open_store
from streamdedup.store.base import Store


@command
@store_options
@json_flag
def stats(as_json: bool, **options: Any) -> None:
    """Show what a store holds, its size and its settings."""
    with closing(_existing_store(options)) as store:
        figures = statistics(store)
    lines = (f"{name:18}{value}" for name, value in figures.items())
    click.echo(json.dumps(figures) if as_json else "\n".join(lines))


@command
@click.argument("article_id", metavar="[ID]", required=False)
@click.option("--source", help="Needed where several sources use the id.")
@click.option("--damaged", is_flag=True, help="Remove the records that cannot be read.")
@store_options
def forget(article_id: str | None, source: str | None, damaged: bool, **options: Any) -> None:
    """Take an article, in all its versions, out of a store. ID may be an event id."""
    if article_id is None and not damaged:
        raise SettingsError("give an article's id, or --damaged")
    with closing(_existing_store(options)) as store:
        if damaged:
            click.echo(f"removed {forget_damaged(store)} damaged records")
        if article_id is None:
            return
        removed = forget_article(store, article_id, source)
    if not removed:
        raise StreamdedupError(f"the store has no article with the id {article_id}")
    click.echo(f"forgot {article_id}" + (f" in {removed} versions" if removed > 1 else ""))


def _existing_store(options: Options) -> Store:
    if not options["store"]:
        raise SettingsError("name the store with --store")
    return open_store(settings_from(options), shaping=None)
