"""Puts a page together: its template, style, scripts and data become a single file."""

import base64
import hashlib
import os
import shlex
from collections.abc import Sequence
from importlib.resources import files
from pathlib import Path
from string import Template

import msgspec

from streamdedup.inputs.formats import url_to_show
from streamdedup.lab.review import Findings, PageData
from streamdedup.model.errors import ServiceError, SettingsError
from streamdedup.model.settings import Settings
from streamdedup.pages.shown import Json
from streamdedup.similarity.fingerprint.coder import TokenCoder

_OF_EVERY_PAGE = ("common", "plots", "article")
_FOR_REVIEWING = ("state", "pairs", "marks", "labels", "list", "reading", "moving", "controls")
# Each use of the review page adds the scripts that give it its `edition`, and start it.
_OF_A_SCAN = (*_FOR_REVIEWING, "snapshot", "snapshot_overview", "snapshot_start")
_OF_A_WHAT_IF = (*_FOR_REVIEWING, "snapshot", "what_if_overview", "snapshot_start")
_OF_THE_DESK = (
    *_FOR_REVIEWING,
    "sentences",
    "live",
    "live_overview",
    "live_pickups",
    "correcting",
    "watching",
)
_OF_A_DOSSIER = ("sentences", "dossier_sums", "dossier_uses", "dossier")


def check_writable(path: Path, settings: Settings, inputs: Sequence[str] = ()) -> None:
    """Raise SettingsError now, and not after a long scan, if a page cannot or must not go there."""
    in_use = filter(None, (settings.store, settings.reference, *inputs))
    if os.path.realpath(path) in map(os.path.realpath, in_use):
        raise SettingsError(f"--report would overwrite {path}, which this command reads")
    try:
        path.open("ab").close()
    except OSError as error:
        raise SettingsError(f"cannot write {path}: {error.strerror}") from error


def write_page(
    path: Path, review: Findings, coder: TokenCoder, inputs: Sequence[str], settings: Settings
) -> None:
    """Write the review page of a scan of these inputs."""
    about = {"feeds": list(map(_name_to_show, inputs)), "storeFlags": _store_flags(settings)}
    _write(path, _page("page", _OF_A_SCAN, PageData(review, coder).as_json() | about))


def write_what_if_page(
    path: Path, changes: Findings, coder: TokenCoder, summary: Json, settings: Settings
) -> None:
    """Write the review page of `what-if`. what_if_overview.js says what `summary` must hold."""
    about = {"feeds": [_name_to_show(str(settings.store))], "storeFlags": _store_flags(settings)}
    _write(path, _page("page", _OF_A_WHAT_IF, PageData(changes, coder).as_json() | about | summary))


def write_dossier(path: Path, data: Json) -> None:
    """Write the dossier with this data, which dossier.py makes."""
    _write(path, _page("dossier", _OF_A_DOSSIER, data))


def desk_page() -> bytes:
    """Give the desk. It holds no data, and asks its server for all that it shows."""
    return _page("page", _OF_THE_DESK, {}, may_connect_to="'self'")


def _write(path: Path, page: bytes) -> None:
    try:
        path.write_bytes(page)
    except OSError as error:
        raise ServiceError(f"cannot write {path}: {error.strerror}") from error


def _page(layout: str, scripts: Sequence[str], data: Json, may_connect_to: str = "'none'") -> bytes:
    """Give a page with the template and the style that `layout` names."""
    script = "\n".join(_asset(f"{name}.js") for name in (*_OF_EVERY_PAGE, *scripts))
    html = Template(_asset("head.html") + _asset(f"{layout}.html")).substitute(
        script=script,
        script_hash=base64.b64encode(hashlib.sha256(script.encode()).digest()).decode(),
        may_connect_to=may_connect_to,
        style=_asset("common.css") + _asset(f"{layout}.css"),
        # With every < escaped, no article can end the element that holds the data.
        data=msgspec.json.encode(data).decode().replace("<", "\\u003c"),
    )
    return html.encode()


def _store_flags(settings: Settings) -> str | None:
    """Give the flags that name the scan's store in a shell, or None if it was a temporary one."""
    if not settings.store:
        return None
    namespace = ["--namespace", settings.namespace] * (settings.namespace != Settings.namespace)
    return shlex.join(["--store", _name_to_show(str(settings.store)), *namespace])


def _name_to_show(path: str) -> str:
    """Give the name of a file or URL without its folder, login or API key. Pages get passed on."""
    if "://" in path:
        return url_to_show(path)
    return "stdin" if path == "-" else Path(path).resolve().name.encode(errors="replace").decode()


def _asset(name: str) -> str:
    return (files(__package__) / "page" / name).read_text(encoding="utf-8")
