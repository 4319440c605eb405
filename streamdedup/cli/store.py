"""`stats` and `forget`."""

import json
import time
from contextlib import closing
from typing import Any

import click

from streamdedup.cli.options import Options, json_flag, settings_from, store_options
from streamdedup.cli.sources import command
from streamdedup.errors import SettingsError, StreamdedupError
from streamdedup.store import open_store
from streamdedup.store.base import Store, tick_at
from streamdedup.store.browse import statistics
from streamdedup.store.forget import forget_article


@command
@store_options
@json_flag
def stats(as_json: bool, **options: Any) -> None:
    """Show what a store holds, its size and its settings."""
    with closing(_existing_store(options)) as store:
        figures = statistics(store, tick_at(time.time()))
    lines = (f"{name:18}{value}" for name, value in figures.items())
    click.echo(json.dumps(figures) if as_json else "\n".join(lines))


@command
@click.argument("article_id", metavar="ID")
@click.option("--source", help="Needed where several sources use the id.")
@store_options
def forget(article_id: str, source: str | None, **options: Any) -> None:
    """Take an article, in all its versions, out of a store."""
    with closing(_existing_store(options)) as store:
        removed = forget_article(store, article_id, source, tick_at(time.time()))
    if not removed:
        raise StreamdedupError(f"the store has no article with the id {article_id}")
    click.echo(f"forgot {article_id}" + (f" in {removed} versions" if removed > 1 else ""))


def _existing_store(options: Options) -> Store:
    if not options["store"]:
        raise SettingsError("name the store with --store")
    return open_store(settings_from(options), shaping=None)
