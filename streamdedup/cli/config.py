"""Declares commands and their settings, which come from a flag, a variable or the config file."""

import difflib
import json
import os
import tomllib
from collections.abc import Callable, Collection
from pathlib import Path
from typing import Any

import click

from streamdedup.model.errors import SettingsError

Command = Callable[..., Any]
Decorator = Callable[[Command], Command]

_PREFIX = "STREAMDEDUP_"
_TABLES_OF_PAIRS = ("field", "kafka")

# The headings of every command's help, in order, and the flags that stand under each.
OPTION_HEADINGS = {
    "Kafka": "brokers group exactly-once accept-loss kafka kafka-password kafka-password-file"
    " kafka-token-file schema-registry schema-registry-password schema-registry-password-file",
    "Topics": "input-topic output-topic dead-letter-topic unique-topic changes-topic story-topic"
    " thread-topic journal-topic",
    "Server": "host port token token-file read-token read-token-file",
    "Output": "unique forward annotate stories threads by details since until top limit format"
    " json output report changes",
    "Input": "dispatches labels every fetch-pages page-cache field items ocr-languages",
    "Store": "store store-password store-password-file namespace window clock capacity"
    " keep-records prefer-sources source-aliases corrections-from catalogue",
    "Matching": "threshold model matching method topics exempt-sources published-within",
    "Text": "rules segmenter jieba-dictionary parts-of-speech",
    "Wire desk": "as-reference reference reference-password reference-password-file"
    " reference-namespace agency licensees own-sources rulings keep-uses semantic"
    " sentence-model",
    "Monitoring": "metrics-host metrics-port log-format",
    "General": "jobs config help",
}


class _Command(click.Command):
    def format_options(self, ctx: click.Context, formatter: click.HelpFormatter) -> None:
        """List the options by heading. Those without one are the command's own, and come first."""
        rows = {
            max(option.opts, key=len).removeprefix("--"): row
            for option in self.get_params(ctx)
            if isinstance(option, click.Option) and (row := option.get_help_record(ctx))
        }
        sections = {
            heading: [rows.pop(flag) for flag in flags.split() if flag in rows]
            for heading, flags in OPTION_HEADINGS.items()
        }
        for heading, section in {"Options": list(rows.values()), **sections}.items():
            if section:
                with formatter.section(heading):
                    formatter.write_dl(section)


def setting(flag: str, **details: Any) -> Decorator:
    """Make an option that can also come from its STREAMDEDUP_* variable or the config file."""
    variable = _PREFIX + flag.partition("/")[0].removeprefix("--").replace("-", "_").upper()
    return click.option(flag, envvar=variable, show_default=True, **details)


def command(example: str) -> Callable[[Command], click.Command]:
    """Make a command that takes --config, and shows the example in its help."""
    takes_config = setting(
        "--config",
        type=click.Path(exists=True, dir_okay=False, path_type=Path),
        is_eager=True,
        expose_value=False,
        callback=_load_config,
        help="A TOML file of settings.",
    )
    epilog = f"\b\nExample:\n  {example}"
    return lambda function: click.command(cls=_Command, epilog=epilog)(takes_config(function))


def read_toml(path: Path) -> dict[str, Any]:
    try:
        return tomllib.loads(path.read_text(encoding="utf-8-sig"))
    except (OSError, ValueError) as error:
        raise SettingsError(f"{path}: {error}") from error


def _load_config(ctx: click.Context, _: click.Parameter, path: Path | None) -> None:
    """Make the config file's values the defaults, and refuse unknown settings and variables."""
    group = ctx.find_root().command
    commands = group.commands.values() if isinstance(group, click.Group) else [group]
    known = {str(p.name): p for each in commands for p in each.params if p.envvar}
    for variable in os.environ:
        if variable.startswith(_PREFIX):
            _check_known(variable, [str(p.envvar) for p in known.values()], "the environment")
    ctx.default_map = {}
    for key, value in (read_toml(path) if path else {}).items():
        name = key.replace("-", "_")
        _check_known(name, known.keys() - {"config"}, str(path))
        ctx.default_map[name] = _as_typed(name, value, known[name].multiple)


def _check_known(name: str, known: Collection[str], where: str) -> None:
    if name not in known:
        near = difflib.get_close_matches(name, known, 1)
        hint = f"; did you mean {near[0]}?" if near else ""
        raise SettingsError(f"{where} has the unknown setting {name}{hint}")


def _as_typed(name: str, value: object, is_repeatable: bool) -> object:
    """Give a value of the config file as it would be typed after its flag."""
    if name == "rules":
        return value if isinstance(value, dict) else _as_text(value)
    if name == "source_aliases" and isinstance(value, list):
        return [each.split("=") if isinstance(each, str) else each for each in value]
    if name == "source_aliases" and isinstance(value, dict):
        return value
    if name in _TABLES_OF_PAIRS and isinstance(value, dict):
        return [f"{key}={_as_text(inner)}" for key, inner in value.items()]
    if isinstance(value, dict):
        raise SettingsError(f"the setting {name} takes a value, not a table")
    values = [_as_text(each) for each in (value if isinstance(value, list) else [value])]
    return values if is_repeatable else ",".join(values)


def _as_text(value: object) -> str:
    return value if isinstance(value, str) else json.dumps(value, default=str)
