"""Writing the page: its template, style, scripts and data as one file."""

import base64
import hashlib
from collections.abc import Sequence
from importlib.resources import files
from pathlib import Path
from string import Template

import msgspec

from streamdedup.errors import ServiceError, SettingsError
from streamdedup.fingerprint.coder import TokenCoder
from streamdedup.inputs.formats import is_url, url_to_show
from streamdedup.tools.report.page_data import PageData
from streamdedup.tools.report.review import Review

_SCRIPTS = ("common", "marks", "list", "reading", "overview", "main")


def check_writable(path: Path) -> None:
    """Before a long scan, and not after it."""
    try:
        path.open("ab").close()
    except OSError as error:
        raise SettingsError(f"cannot write {path}: {error.strerror}") from error


def write_page(path: Path, review: Review, coder: TokenCoder, inputs: Sequence[str]) -> None:
    script = "\n".join(_asset(f"{name}.js") for name in _SCRIPTS)
    data = PageData(review, coder).as_json(list(map(_feed_name, inputs)))
    html = Template(_asset("page.html")).substitute(
        script=script,
        script_hash=base64.b64encode(hashlib.sha256(script.encode()).digest()).decode(),
        style=_asset("page.css"),
        # With every < escaped, no article can end the element that holds the data.
        data=msgspec.json.encode(data).decode().replace("<", "\\u003c"),
    )
    try:
        path.write_bytes(html.encode())
    except OSError as error:
        raise ServiceError(f"cannot write {path}: {error.strerror}") from error


def _feed_name(path: str) -> str:
    """Pages are passed around, so they show no folder, login or API key."""
    if is_url(path):
        return url_to_show(path)
    return "stdin" if path == "-" else Path(path).resolve().name.encode(errors="replace").decode()


def _asset(name: str) -> str:
    return (files(__package__) / "page" / name).read_text(encoding="utf-8")
