"""`explain`, `split`, `merge` and `forget`: an editor's commands."""

from typing import Any

import click
import msgspec

from streamdedup.cli import options as shared
from streamdedup.cli.config import command
from streamdedup.engine import corrections
from streamdedup.errors import SettingsError
from streamdedup.index.search import not_found
from streamdedup.match.model import load_model
from streamdedup.monitoring.logs import printable
from streamdedup.tools import explain as explaining

_source_option = click.option("--source", help="Needed where several sources use the id.")


@command("streamdedup explain post-7 --store seen.db")
@click.argument("name", metavar="ID")
@_source_option
@shared.store_options
@shared.model_option
@shared.json_flag
def explain(name: str, source: str | None, as_json: bool, **options: Any) -> None:
    """Show an article's story, its match and the reason. ID may be a URL or an event id."""
    with shared.existing_store(options) as store:
        versions = explaining.explain(store, name, source, load_model(options["model"]))
    if as_json:
        click.echo(b"\n".join(map(msgspec.json.encode, versions)))
    else:
        click.echo("\n\n".join("\n".join(map(printable, _in_lines(each))) for each in versions))


@command("streamdedup split post-7 --store seen.db")
@click.argument("name", metavar="ID")
@_source_option
@shared.store_options
def split(name: str, source: str | None, **options: Any) -> None:
    """Give an article a story of its own, for good. ID may be a URL or an event id."""
    with shared.existing_store(options) as store:
        notices = corrections.split(store, name, source)
    for notice in notices:
        click.echo(printable(f"{name} has left story {notice.story_id} for {notice.new_story_id}"))
    if not notices:
        click.echo(printable(f"{name} has a story of its own already"))


@command("streamdedup merge wire-2 wire-3 --store seen.db")
@click.argument("names", metavar="ID ID", nargs=2)
@shared.store_options
def merge(names: tuple[str, str], **options: Any) -> None:
    """Join two stories under the older one's id. An ID is a story's, an article's or a URL."""
    with shared.existing_store(options) as store:
        notices = corrections.merge(store, names)
    for notice in notices:
        click.echo(f"story {notice.story_id} is now part of {notice.new_story_id}")
    if not notices:
        click.echo("they are one story already")


@command("streamdedup forget post-7 https://news.example/a/1 --block --store seen.db")
@click.argument("names", metavar="[ID]...", nargs=-1)
@_source_option
@click.option("--block", is_flag=True, help="Also keep them from ever being stored or passed on.")
@click.option("--damaged", is_flag=True, help="Remove the records that cannot be read.")
@shared.store_options
def forget(
    names: tuple[str, ...], source: str | None, block: bool, damaged: bool, **options: Any
) -> None:
    """Take articles, in all their versions, out of a store. An ID may be a URL or an event id."""
    if not (names or damaged):
        raise SettingsError("give an article's id, or --damaged")
    with shared.existing_store(options) as store:
        if damaged:
            click.echo(f"removed {corrections.forget_damaged(store)} damaged records")
        counts = corrections.forget(store, list(names), source, block)[0] if names else {}
    for name, count in counts.items():
        if count or block:
            done = " and ".join(["forgot"] * bool(count) + ["blocked"] * block)
            click.echo(printable(f"{done} {name}" + f" in {count} versions" * (count > 1)))
    if missing := [name for name, count in counts.items() if not (count or block)]:
        raise not_found(", ".join(missing))


def _in_lines(found: explaining.Explanation) -> list[str]:
    first = found.original
    rows = [
        ("article", _joined(found.id, found.source, found.url, found.published)),
        ("event", f"{found.event_id}, arrived {found.arrived}"),
        ("story", f"{found.story_id}, of {found.story_size} article{'s' * (found.story_size > 1)}"),
        ("first seen", _joined(first.id, first.source, first.url)),
        ("reason", found.reason),
    ]
    if other := found.match or found.closest:
        about = _joined(other.id, other.source, other.relation, f"score {other.score}")
        rows.append(("match" if found.match else "closest", about))
        rows += [("  for", reason) for reason in other.reasons_for]
        rows += [("  against", reason) for reason in other.reasons_against]
    return [f"{label:12}{value}" for label, value in rows]


def _joined(*parts: str | None) -> str:
    return ", ".join(dict.fromkeys(filter(None, parts)))
