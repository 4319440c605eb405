"""Options that several commands share, and the objects that they describe."""

import re
import sys
from contextlib import closing, suppress
from dataclasses import fields
from functools import reduce
from pathlib import Path
from typing import Any, get_args

import click

from streamdedup.cli.config import Decorator, read_toml, setting
from streamdedup.inputs.fields import Mapper
from streamdedup.inputs.formats import is_url
from streamdedup.model.errors import SettingsError
from streamdedup.model.events import Kind
from streamdedup.model.logins import url_to_show
from streamdedup.model.settings import (
    Matching,
    SegmenterName,
    Settings,
    duration_from,
    window_from,
)
from streamdedup.model.sources import GivenAliases
from streamdedup.store import open_store
from streamdedup.store.base import Store

Options = dict[str, Any]


class _PathOrUrl(click.Path):
    def convert(self, value: Any, param: click.Parameter | None, ctx: click.Context | None) -> Any:
        try:
            return value if is_url(value) else super().convert(value, param, ctx)
        except click.BadParameter:
            if not re.search("[:?]|//", value):
                raise
        problem = "is no file, and a URL starts with http:// or https://"
        raise click.BadParameter(f"{url_to_show(value)!r} {problem}", ctx, param)


class _FileOfSecret(click.Path):
    def convert(self, value: Any, param: click.Parameter | None, ctx: click.Context | None) -> Any:
        with suppress(click.BadParameter):  # It repeats the value, which may be the secret itself.
            return super().convert(value, param, ctx)
        raise click.BadParameter("it names no file that can be read", ctx, param)


INPUT = _PathOrUrl(exists=True, allow_dash=True)
SECRET_FILE = _FileOfSecret(exists=True, dir_okay=False, path_type=Path)
FILE = click.Path(exists=True, dir_okay=False, path_type=Path)
OUTPUT = click.Path(dir_okay=False, path_type=Path)
PORT = click.IntRange(0, 65535)


def together(*decorators: Decorator) -> Decorator:
    """Make a single decorator of several options, which keep their order in the help."""
    return lambda command: reduce(lambda inner, add: add(inner), reversed(decorators), command)


def secret(flag: str, meaning: str) -> Decorator:
    """Make a setting for a secret, and a second one that names a file with that secret."""
    return together(
        setting(flag, help=f"{meaning} Other users can see flags: prefer the variable or a file."),
        setting(f"{flag}-file", type=SECRET_FILE, help="A file that holds it."),
    )


def names_from(text: str) -> tuple[str, ...]:
    return tuple(filter(None, map(str.strip, text.split(","))))


def _aliases(given: str | GivenAliases) -> GivenAliases:
    return [group.split("=") for group in names_from(given)] if isinstance(given, str) else given


def _rules(given: str | dict[str, Any]) -> dict[str, Any]:
    return given if isinstance(given, dict) else read_toml(Path(given))


def _kinds(text: str) -> list[str]:
    kinds = re.findall(r"[^\s,;]+", text.lower())
    if not kinds or not set(kinds) <= set(get_args(Kind)):
        raise ValueError(f"give one or more of {','.join(get_args(Kind))}")
    return kinds


forward_option = setting(
    "--forward",
    type=_kinds,
    default="new",
    metavar="KINDS",
    help="What counts as unique: new, extended (a fuller copy), revision (a correction).",
)
paths_argument = click.argument("paths", nargs=-1, required=True, type=INPUT)
every_option = setting("--every", type=duration_from, metavar="TIME", help="Keep polling URLs: 5m.")
page_cache_option = setting(
    "--page-cache",
    type=OUTPUT,
    help="The file of fetched pages. Default: beside the store, or in the cache folder.",
)
fetch_pages_options = together(
    setting("--fetch-pages", is_flag=True, help="Give each teaser the text of its page."),
    page_cache_option,
)
workers_window_option = setting(
    "--window", type=window_from, metavar="TIME", help="The workers' window, if it is under 18h."
)
field_option = together(
    setting(
        "--field", multiple=True, metavar="NAME=PATH", help="Where a field is: text=payload.body."
    ),
    setting(
        "--items", metavar="PATH", help="Where a JSON document lists its articles: response.docs."
    ),
)
input_options = together(
    field_option,
    setting("--ocr-languages", default="eng", help="Tesseract's languages for scans: eng+fra."),
)
store_options = together(
    setting("--store", metavar="FILE|URL", help="A file or a redis:// URL. Default: temporary."),
    secret("--store-password", "The Redis password."),
    setting("--namespace", default=Settings.namespace, help="One of several indexes in a store."),
)
text_options = together(
    setting(
        "--segmenter",
        type=click.Choice(get_args(SegmenterName), case_sensitive=False),
        default=Settings.segmenter,
        help="For Chinese. rjieba is faster, and an extra.",
    ),
    setting("--jieba-dictionary", type=FILE, help="A jieba user dictionary."),
    setting("--parts-of-speech", default="", metavar="TAGS", help="jieba tags to keep: n,v."),
    setting("--rules", type=_rules, metavar="FILE", help="More cleaning rules, by language."),
)
model_option = setting("--model", type=FILE, help="A verdict model that `fit` wrote.")
published_within_option = setting(
    "--published-within",
    type=window_from,
    metavar="TIME",
    help="Keep articles apart whose dates differ by more: 7d.",
)
exempt_sources_option = setting(
    "--exempt-sources", type=names_from, metavar="NAMES", help="Never marked as duplicates: A,B."
)
aliases_option = setting(
    "--source-aliases",
    type=_aliases,
    metavar="GROUPS",
    help="Names that are the same outlet: bbc.com=bbc.co.uk,DW=dw.com.",
)
verdict_options = together(
    setting(
        "--matching",
        type=click.Choice(get_args(Matching), case_sensitive=False),
        default=Settings.matching,
        help="simhash has the smallest index, and finds only near-verbatim copies.",
    ),
    setting("--threshold", default=Settings.threshold, help="The lowest score that merges."),
    model_option,
    exempt_sources_option,
    published_within_option,
    text_options,
)
reference_options = together(
    setting("--reference", metavar="FILE|URL", help="A store of dispatches to find pickups of."),
    secret("--reference-password", "The reference's Redis password."),
    setting("--reference-namespace", default=Settings.reference_namespace, help="Its namespace."),
    setting(
        "--agency",
        type=names_from,
        metavar="NAMES",
        help="Names that count as credit: AFP,France-Presse.",
    ),
    setting(
        "--semantic", is_flag=True, help="Find translated and rewritten dispatches too. An extra."
    ),
    setting(
        "--sentence-model",
        metavar="NAME|FOLDER",
        help="The model for --semantic, on the Hugging Face hub. Default: that of the reference.",
    ),
)
capacity_option = setting(
    "--capacity", type=int, help="Articles per window that the index is laid out for."
)
changes_option = setting("--changes", type=OUTPUT, help="A file to add story-changed notices to.")
keep_records_option = setting(
    "--keep-records/--no-keep-records",
    default=None,
    help="Have the store keep input records, for states, the desk and the dossier.",
)
detector_options = together(
    store_options,
    setting(
        "--corrections-from",
        metavar="NAMESPACE",
        help="Start a new namespace with the blocks and splits of this one.",
    ),
    setting(
        "--window",
        type=window_from,
        metavar="TIME",
        help="How long to keep articles: 7d, forever.",
    ),
    capacity_option,
    keep_records_option,
    setting(
        "--prefer-sources",
        type=names_from,
        metavar="NAMES",
        help="Whose copy leads a story, among copies that are about equally full: A,B.",
    ),
    aliases_option,
    verdict_options,
    setting(
        "--as-reference", is_flag=True, help="Fill the store with dispatches, for --reference."
    ),
    reference_options,
    setting(
        "--keep-uses",
        type=window_from,
        metavar="TIME",
        help="How long the store keeps uses for `pickups`. Default: 400d.",
    ),
)
log_option = setting("--log-format", type=click.Choice(["plain", "json"]), default="plain")
format_option, format_of_states_option = (
    setting(
        "--format",
        type=click.Choice(forms, case_sensitive=False),
        help="Default: a table on a terminal.",
    )
    for forms in (["table", "json"], ["table", "json", "atom"])
)
catalogue_option = setting(
    "--catalogue",
    type=OUTPUT,
    help="The file of the search index. Default: beside the store, or in the cache folder.",
)
json_flag = click.option("--json", "as_json", is_flag=True, help="Print JSON.")


def settings_from(options: Options) -> Settings:
    """Make settings of a command's options. Those that were not given keep their defaults."""
    given = {field.name: options.get(field.name) for field in fields(Settings)}
    given["store_password"] = secret_from(options, "store_password")
    given["reference_password"] = secret_from(options, "reference_password")
    given["parts_of_speech"] = tuple(re.findall(r"\w+", options.get("parts_of_speech", "").lower()))
    chosen: Options = {name: value for name, value in given.items() if value is not None}
    return Settings(**chosen)


def existing_store(options: Options) -> closing[Store]:
    """Raises SettingsError if --store is not given, or names no store."""
    if not options["store"]:
        raise SettingsError("name the store with --store")
    return closing(open_store(settings_from(options), None))


def wants_a_table(options: Options) -> bool:
    """Tell whether a table is asked for, or suits a terminal where no records are to be printed."""
    is_for_a_person = sys.stdout.isatty() and not (options.get("unique") or options.get("annotate"))
    return options["format"] == "table" or (is_for_a_person and not options["format"])


def form_of(options: Options) -> str:
    return "table" if wants_a_table(options) else options["format"] or "json"


def mapper_from(options: Options) -> Mapper:
    return Mapper(pairs_from(options, "field"), options["items"], warns=True)


def secret_from(options: Options, name: str) -> str | None:
    """The secret's own setting wins over the one that names its file."""
    path: Path | None = options.get(f"{name}_file")
    if options.get(name) or path is None:
        return options.get(name)
    try:
        return path.read_text(encoding="utf-8-sig").strip()
    except UnicodeError:
        raise SettingsError(f"{path} is not UTF-8 text") from None


def pairs_from(options: Options, name: str) -> dict[str, str]:
    """Give the NAME=VALUE pairs of a repeatable option, with their names in lower case."""
    # The value is not shown: it may be a secret.
    if not all("=" in pair for pair in options[name]):
        raise SettingsError(f"--{name} takes NAME=VALUE")
    split = (pair.partition("=") for pair in options[name])
    return {key.strip().lower(): value for key, _, value in split}
