"""The command line. Commands import what they need when run, so each starts quickly."""

import logging

import click

from streamdedup.cli.corrections import explain, forget, merge, split, unblock
from streamdedup.cli.kafka import publish, run
from streamdedup.cli.lab import compare, evaluate, fit, related, what_if
from streamdedup.cli.pickups import pickups
from streamdedup.cli.printing import tell
from streamdedup.cli.scan import scan
from streamdedup.cli.serve import serve
from streamdedup.cli.store import copy, sources, stats, stories, threads, upgrade
from streamdedup.model.errors import MissingSettingError, SettingsError, StreamdedupError
from streamdedup.model.logins import without_secrets

_COMMANDS_BY_JOB = {
    "Pass on each story once": [scan, run, publish],
    "Trace reprints (the wire desk)": [pickups],
    "Watch and search a store (the desk)": [serve, threads, stories, sources, stats],
    "Explain and correct verdicts": [explain, split, merge, forget, unblock],
    "Study a feed, and tune the verdict": [compare, related, evaluate, fit, what_if],
    "Look after a store": [upgrade, copy],
}


class _Warnings(logging.Handler):
    def emit(self, record: logging.LogRecord) -> None:
        tell(f"warning: {record.getMessage()}")


class _Commands(click.Group):
    def invoke(self, ctx: click.Context) -> object:
        logging.basicConfig(handlers=[_Warnings(logging.WARNING)], force=True)
        try:
            return super().invoke(ctx)
        except click.UsageError as error:  # Click repeats a value that it cannot use.
            raise click.UsageError(without_secrets(error.format_message()), error.ctx) from None
        except StreamdedupError as error:
            flags = f" ({error.flags})" if isinstance(error, MissingSettingError) else ""
            tell(f"Error: {without_secrets(str(error))}{flags}")
            ctx.exit(2 if isinstance(error, SettingsError) else 1)

    def format_commands(self, ctx: click.Context, formatter: click.HelpFormatter) -> None:
        # Click would cut each summary at the end of its line. This limit lets it wrap instead.
        whole_sentence, width = 200, max(map(len, self.commands))
        for job, commands in _COMMANDS_BY_JOB.items():
            with formatter.section(job):
                formatter.write_dl(
                    (f"{each.name:{width}}", each.get_short_help_str(whole_sentence))
                    for each in commands
                )


@click.group(
    cls=_Commands,
    commands=[each for commands in _COMMANDS_BY_JOB.values() for each in commands],
    context_settings={"help_option_names": ["-h", "--help"], "max_content_width": 100},
)
@click.version_option(package_name="streamdedup")
def main() -> None:
    """Find near-duplicate articles in news feeds.

    A story is all the copies of one report: its reprints, trims and versions. A thread is
    all the stories on one happening, whoever wrote them.

    Every option can also come from a STREAMDEDUP_* variable or from a TOML file (--config).
    """
