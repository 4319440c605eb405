"""`explain`, `split`, `merge`, `forget` and `unblock`: an editor's commands."""

from typing import Any

import click
import msgspec

from streamdedup.cli import options as shared
from streamdedup.cli.config import command
from streamdedup.cli.store import update_catalogue
from streamdedup.core import corrections
from streamdedup.core import explain as explaining
from streamdedup.core.index.followers import feeds_a_story_topic
from streamdedup.core.index.records import Records
from streamdedup.core.index.search import not_found
from streamdedup.core.store_settings import model_noted_in
from streamdedup.model import limits
from streamdedup.model.article import without_lone_surrogates
from streamdedup.model.errors import SettingsError
from streamdedup.monitoring.logs import printable
from streamdedup.similarity.match.model import load_model


def _note(text: str) -> str:
    if len(text) > limits.NOTE_CHARACTERS:
        raise ValueError(f"a note takes up to {limits.NOTE_CHARACTERS:,} characters")
    return without_lone_surrogates(text)


_source_option = click.option("--source", help="Needed where several sources use the id.")
_note_option = click.option(
    "--note", default="", type=_note, metavar="TEXT", help="Why, for the desk's log."
)


@command("streamdedup explain post-7 --store seen.db")
@click.argument("name", metavar="ID")
@_source_option
@shared.store_options
@shared.model_option
@shared.json_flag
def explain(name: str, source: str | None, as_json: bool, **options: Any) -> None:
    """Show an article's story, its match and the reason, or else why it is absent.

    ID may be a URL or an event id.
    """
    with shared.existing_store(options) as store:
        model = load_model(options["model"]) if options["model"] else model_noted_in(store.header)
        versions = explaining.explain(store, name, source, model)
    if as_json:
        click.echo(b"\n".join(map(msgspec.json.encode, versions)))
    else:
        click.echo("\n\n".join("\n".join(map(printable, _in_lines(each))) for each in versions))


@command("streamdedup split post-7 --store seen.db")
@click.argument("name", metavar="ID")
@_source_option
@_note_option
@shared.store_options
def split(name: str, source: str | None, note: str, **options: Any) -> None:
    """Give an article a story of its own, for good. ID may be a URL or an event id."""
    with shared.existing_store(options) as store:
        notices = corrections.split(store, name, source, note)
    for notice in notices[:1]:
        click.echo(printable(f"{name} has left story {notice.story_id} for {notice.new_story_id}"))
    for copy in filter(None, (notice.article for notice in notices[1:])):
        click.echo(printable(f"its copy {_joined(copy.id, copy.source)} has gone with it"))
    if not notices:
        click.echo(printable(f"{name} has a story of its own already"))


@command("streamdedup merge wire-2 wire-3 --store seen.db")
@click.argument("names", metavar="ID ID", nargs=2)
@_note_option
@shared.store_options
def merge(names: tuple[str, str], note: str, **options: Any) -> None:
    """Join two stories under the older one's id. An ID is a story's, an article's or a URL."""
    with shared.existing_store(options) as store:
        notices = corrections.merge(store, names, note)
    for notice in notices:
        click.echo(f"story {notice.story_id} is now part of {notice.new_story_id}")
    if not notices:
        click.echo("they are one story already")


@command("streamdedup forget post-7 https://news.example/a/1 --block --store seen.db")
@click.argument("names", metavar="[ID]...", nargs=-1)
@_source_option
@click.option("--block", is_flag=True, help="Also keep them out, until `unblock`.")
@click.option("--damaged", is_flag=True, help="Remove the records that cannot be read.")
@_note_option
@shared.store_options
@shared.catalogue_option
@shared.page_cache_option
def forget(
    names: tuple[str, ...], source: str | None, block: bool, damaged: bool, **options: Any
) -> None:
    """Take articles, in all their versions, out of a store. An ID may be a URL or an event id."""
    from streamdedup.crawl.cache import erase_pages, usual_place

    if not (names or damaged):
        raise SettingsError("give an article's id, or --damaged")
    with shared.existing_store(options) as store:
        if damaged:
            click.echo(f"removed {corrections.forget_damaged(store)} damaged records")
        note = options["note"]
        counts = corrections.forget(store, list(names), source, block, note)[0] if names else {}
        is_sought = feeds_a_story_topic(Records(store))
        for name, count in counts.items():
            if count:
                done = "forgot and blocked" if block else "forgot"
                versions = f" in {count} versions" if count > 1 else ""
                click.echo(printable(f"{done} {name}{versions}"))
            elif block:
                click.echo(printable(f"blocked {name}"))
            elif is_sought:
                later = "the workers will erase it from the story topic, if it is there"
                click.echo(printable(f"{name} is not in the store; {later}"))
        erase_pages(options["page_cache"] or usual_place(options["store"]), store, names)
        update_catalogue(store, options, makes_one=False)
    if missing := [name for name, count in counts.items() if not (count or block or is_sought)]:
        raise not_found(", ".join(missing))


@command("streamdedup unblock post-7 --store seen.db")
@click.argument("name", metavar="ID")
@_source_option
@_note_option
@shared.store_options
def unblock(name: str, source: str | None, note: str, **options: Any) -> None:
    """Lift a block, so that the article is judged when it next arrives. ID may be a URL."""
    with shared.existing_store(options) as store:
        corrections.unblock(store, name, source, note)
    click.echo(printable(f"unblocked {name}; it is not stored until it is sent again"))


def _in_lines(found: explaining.Explanation) -> list[str]:
    first, articles = found.original, "articles" if found.story_size > 1 else "article"
    rows = [
        ("article", _joined(found.id, found.source, found.url, found.published)),
        ("event", f"{found.event_id}, arrived {found.arrived}"),
        ("story", f"{found.story_id}, of {found.story_size} {articles}"),
        ("first seen", _joined(first.id, first.source, first.url)),
        ("lead", _lead_in_words(found)),
        ("reason", found.reason),
    ]
    if found.dead_letter:
        rows.append(("since then", found.dead_letter))
    if other := found.match or found.closest:
        about = _joined(other.id, other.source, other.relation, f"score {other.score}")
        rows.append(("match" if found.match else "closest", about))
        rows += [("  apart as", other.why_apart)] if other.why_apart else []
        rows += [("  for", reason) for reason in other.reasons_for]
        rows += [("  against", reason) for reason in other.reasons_against]
    return [f"{label:12}{value}" for label, value in rows]


def _lead_in_words(found: explaining.Explanation) -> str:
    if lead := found.lead:
        return f"another copy: {_joined(lead.id, lead.source, lead.url)}"
    return "this article leads its story" if found.is_lead else "none, as the story is withdrawn"


def _joined(*parts: str | None) -> str:
    return ", ".join(dict.fromkeys(filter(None, parts)))
