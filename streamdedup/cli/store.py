"""`stats`, `upgrade` and `copy`: looking after a store."""

import json
from contextlib import closing
from typing import Any

import click
from click.core import ParameterSource

from streamdedup.cli import options as shared
from streamdedup.cli.config import command, setting
from streamdedup.cli.printing import progress_bar
from streamdedup.engine.copying import copy_store
from streamdedup.engine.recipes import upgrade_store
from streamdedup.errors import SettingsError
from streamdedup.index.browsing import statistics
from streamdedup.settings import Settings
from streamdedup.store import open_store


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
    """Move a live store to this release's fingerprints, or to other rules or another capacity.

    Settings that are not given stay as the store has them.
    """
    given = [name for name in options if ctx.get_parameter_source(name) != ParameterSource.DEFAULT]
    with shared.existing_store(options) as store:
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
