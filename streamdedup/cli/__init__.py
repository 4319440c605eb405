"""The command line. Commands import what they need when run, so each starts quickly."""

import logging

import click

from streamdedup.cli.corrections import explain, forget, merge, split, unblock
from streamdedup.cli.kafka import publish, run
from streamdedup.cli.lab import compare, evaluate, fit, related
from streamdedup.cli.pickups import pickups
from streamdedup.cli.reading import tell
from streamdedup.cli.scan import scan
from streamdedup.cli.serve import serve
from streamdedup.cli.store import copy, sources, stats, stories, upgrade
from streamdedup.cli.what_if import what_if
from streamdedup.model.errors import MissingSettingError, SettingsError, StreamdedupError


class _Warnings(logging.Handler):
    def emit(self, record: logging.LogRecord) -> None:
        tell(f"warning: {record.getMessage()}")


class _Commands(click.Group):
    def invoke(self, ctx: click.Context) -> object:
        logging.basicConfig(handlers=[_Warnings(logging.WARNING)], force=True)
        try:
            return super().invoke(ctx)
        except StreamdedupError as error:
            flags = f" ({error.flags})" if isinstance(error, MissingSettingError) else ""
            tell(f"Error: {error}{flags}")
            ctx.exit(2 if isinstance(error, SettingsError) else 1)


@click.group(
    cls=_Commands,
    commands=[
        *(scan, run, publish, serve),
        *(pickups, related, compare, evaluate, fit),
        *(stories, sources, explain, split, merge, forget, unblock),
        *(stats, what_if, upgrade, copy),
    ],
    context_settings={"help_option_names": ["-h", "--help"], "max_content_width": 100},
)
@click.version_option(package_name="streamdedup")
def main() -> None:
    """Find near-duplicate articles in news feeds.

    Every option can also come from a STREAMDEDUP_* variable or from a TOML file (--config).
    """
