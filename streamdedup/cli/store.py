"""The commands that list what a store holds, and those that look after it."""

import json
import sys
from contextlib import ExitStack, closing, suppress
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import TYPE_CHECKING, Any

import click
import msgspec
from click.core import ParameterSource

from streamdedup.cli import options as shared
from streamdedup.cli.config import command, setting
from streamdedup.cli.printing import (
    StatePrinter,
    progress_bar,
    source_table,
    tell,
    write_lines,
    write_table,
)
from streamdedup.core.copying import copy_store
from streamdedup.core.index.records import Records
from streamdedup.core.index.walk import statistics
from streamdedup.core.store_settings import upgrade_store
from streamdedup.model.errors import ServiceError, SettingsError
from streamdedup.model.events import By
from streamdedup.model.settings import Settings, duration_from
from streamdedup.store import migrate, open_store
from streamdedup.store.base import Store
from streamdedup.threads.following import Threader, is_current

if TYPE_CHECKING:
    from streamdedup.desk.catalogue.reader import Reader

_ROWS_ON_A_TERMINAL = 50

_list_options = shared.together(
    click.option("--since", type=duration_from, metavar="TIME", help="Only so far back: 6h, 2d."),
    click.option(
        "--limit",
        type=click.IntRange(1, 10**9),
        help=f"Default: {_ROWS_ON_A_TERMINAL} rows on a terminal, and all in a pipe.",
    ),
    shared.store_options,
    shared.catalogue_option,
)
_filter_options = shared.together(
    click.option("--source", default="", help="Only those that this source has an article in."),
    click.option("--search", default="", metavar="WORDS", help="An article's words, URL or id."),
    shared.format_of_states_option,
    _list_options,
)


@command("streamdedup stats --store seen.db")
@shared.store_options
@shared.json_flag
def stats(as_json: bool, **options: Any) -> None:
    """Show what a store holds, its size and its settings."""
    with shared.existing_store(options) as store:
        figures = statistics(store)
    lines = (f"{name:18}{'forever' if value is None else value}" for name, value in figures.items())
    click.echo(json.dumps(figures) if as_json else "\n".join(lines))


@command("streamdedup upgrade --store seen.db --rules my-rules.toml")
@shared.store_options
@shared.capacity_option
@shared.text_options
@click.pass_context
def upgrade(ctx: click.Context, /, **options: Any) -> None:
    """Move a store to this release's format and fingerprints, or to other rules or capacity.

    Settings that are not given stay as the store has them.
    """
    given = [name for name in options if ctx.get_parameter_source(name) != ParameterSource.DEFAULT]
    with shared.existing_store(options) as store:
        migrate(store)
        is_changed = upgrade_store(store, shared.settings_from(options), given)
    click.echo(
        "upgraded. For one window, articles are also looked up as they were stored before"
        if is_changed
        else "the store is up to date"
    )


@command("streamdedup copy --from seen.db --to redis://127.0.0.1:6379")
@click.option("--from", "source", required=True, metavar="FILE|URL", help="It is only read.")
@click.option("--to", "target", required=True, metavar="FILE|URL")
@shared.secret("--from-password", "The Redis password of --from.")
@shared.secret("--to-password", "The Redis password of --to.")
@setting("--namespace", default=Settings.namespace, help="The index to copy.")
@click.option("--to-namespace", help="Default: the same.")
@shared.capacity_option
def copy(
    source: str,
    target: str,
    namespace: str,
    to_namespace: str | None,
    capacity: int | None,
    **options: Any,
) -> None:
    """Copy a whole store to a file, Redis or a cluster. Stop its writers first."""
    passwords = [shared.secret_from(options, f"{end}_password") for end in ("from", "to")]
    origin = Settings(store=source, store_password=passwords[0], namespace=namespace)
    destination = Settings(
        store=target,
        store_password=passwords[1],
        namespace=to_namespace or namespace,
        capacity=capacity,
    )
    if not (source and target):
        raise SettingsError("--from and --to each take a file or a URL")
    with closing(open_store(origin, None)) as store, progress_bar() as advance:
        click.echo(f"copied {copy_store(store, destination, advance):,} articles")


@command("streamdedup stories --store seen.db --since 6h --search 'night train'")
@_filter_options
def stories(**options: Any) -> None:
    """List the states of a store's stories, those with most sources first."""
    with shared.existing_store(options) as store:
        _print_list(store, "story", options)


@command("streamdedup threads --store seen.db --since 6h")
@_filter_options
def threads(**options: Any) -> None:
    """List each piece of news once, whoever wrote it, those with most sources first."""
    with ExitStack() as stack:
        store = stack.enter_context(shared.existing_store(options))
        if not _can_keep_threads(store):
            folder = Path(stack.enter_context(TemporaryDirectory(prefix="streamdedup-")))
            options |= {"store": str(folder / "copy.db"), "catalogue": folder / "catalogue"}
            copy_store(store, shared.settings_from(options), lambda _: None)
            store = stack.enter_context(shared.existing_store(options))
        with progress_bar(before_any_output=True) as advance:
            Threader(store).catch_up(advance)
        _print_list(store, "thread", options)


@command("streamdedup sources --store seen.db --since 24h")
@shared.format_option
@_list_options
def sources(**options: Any) -> None:
    """List each source's articles, its reprints of others, and those that others reprinted."""
    from streamdedup.desk.catalogue.selection import Filters

    with shared.existing_store(options) as store:
        reader = _current_catalogue(store, options)
        rows = reader.sources(Filters(options["since"]))[: _most_rows(options)]
    if shared.wants_a_table(options):
        by_source = [(name, figures) for name, *figures in map(msgspec.structs.astuple, rows)]
        write_table(source_table(by_source, "ARTICLES", "REPRINTS", "REPRINTED"))
    else:
        write_lines(map(msgspec.json.encode, rows))
    _say_if_cut_or_empty(len(rows), "sources", options)


def _can_keep_threads(store: Store) -> bool:
    """Threads are written to the store, but a mere list must not migrate an older one."""
    if not store.header.is_current:
        return False
    with suppress(ServiceError):
        if not is_current(Records(store)):
            store.check_writable()
        return True
    return False


def update_catalogue(store: Store, options: shared.Options, makes_one: bool) -> Path:
    """Bring the store's catalogue up to date, and give its path."""
    from streamdedup.desk.catalogue.file import open_catalogue, usual_place
    from streamdedup.desk.catalogue.filling import Filler, noted_position

    settings = shared.settings_from(options)
    path: Path = options["catalogue"] or usual_place(settings)
    if makes_one or path.exists():
        with (
            closing(open_catalogue(path, settings.namespace)) as database,
            progress_bar(before_any_output=True) as advance,
        ):
            if makes_one or noted_position(database):  # The file may be another namespace's.
                Filler(store, database).catch_up(advance)
    return path


def _current_catalogue(store: Store, options: shared.Options) -> "Reader":
    from streamdedup.desk.catalogue.reader import Reader

    path = update_catalogue(store, options, makes_one=True)
    return Reader(store, path, shared.settings_from(options).namespace)


def _print_list(store: Store, by: By, options: shared.Options) -> None:
    from streamdedup.desk.catalogue.selection import Filters

    if options["search"] and not store.header.keeps_records:
        tell(
            "note: only ids, URLs and sources are searched. With --keep-records, a store has"
            " headlines and texts too"
        )
    reader, most = _current_catalogue(store, options), _most_rows(options)
    filters = Filters(options["since"], options["source"], options["search"])
    printer = StatePrinter(store, by, shared.form_of(options))
    if options["format"] == "atom":
        for states, other_ids in reader.newest(by, filters, 0, most):
            printer.print(states, other_ids)
    else:
        for states in reader.states(by, filters, 0, most):
            printer.print(states)
    printer.finish()
    _say_if_cut_or_empty(printer.count, "stories" if by == "story" else "threads", options)


def _most_rows(options: shared.Options) -> int | None:
    return options["limit"] or (_ROWS_ON_A_TERMINAL if sys.stdout.isatty() else None)


def _say_if_cut_or_empty(printed: int, what: str, options: shared.Options) -> None:
    if sys.stdout.isatty() and not printed:
        tell(f"no {what} were found")
    elif printed == _most_rows(options) and not options["limit"]:
        tell(f"these are the first {printed} {what}; --limit gives more")
