"""Builds the review pages, the dossier and the desk, each as a single HTML file.

Start with `build_page`. shown.py gives articles in the form that the pages' scripts take.

Those scripts are ES modules, in the `assets` folders of this package and of each product. A saved
page cannot fetch modules, so they are linked into one inline script, and the page's
Content-Security-Policy allows only that script's hash. Assets are named by their paths within
`streamdedup`.
"""

import base64
import hashlib
import os
import posixpath
import re
from collections.abc import Mapping, Sequence
from importlib.resources import files
from pathlib import Path
from string import Template

import msgspec

from streamdedup.model.errors import ServiceError, SettingsError
from streamdedup.model.settings import Settings

REVIEW_LAYOUT = "pages/assets/review/page"

# Linking copies exported values, so it keeps a module's meaning only with these forms, and with no
# cycle of imports. `export let` is left out on purpose: importers would not see it change.
_IMPORT = re.compile(r'^import \{([\w\s,]+)\} from "(\.[^"]+)";$', re.M)
_EXPORT = re.compile(r"^export ((?:const|class|(?:async )?function\*?) (\w+))", re.M)
_OTHER_FORM = re.compile(r"^(?:import|export)\b.*", re.M)


def build_page(
    entry: str, layout: str, data: Mapping[str, object], may_connect_to: str = "'none'"
) -> bytes:
    """Give a page that runs the module `entry`. `layout` names an .html and a .css file."""
    script = link_modules(entry)
    html = Template(_asset("pages/assets/head.html") + _asset(f"{layout}.html")).substitute(
        script=script,
        script_hash=base64.b64encode(hashlib.sha256(script.encode()).digest()).decode(),
        may_connect_to=may_connect_to,
        style=_asset("pages/assets/common.css") + _asset(f"{layout}.css"),
        # With every < escaped, no article can end the element that holds the data.
        data=msgspec.json.encode(data).decode().replace("<", "\\u003c"),
    )
    return html.encode()


def link_modules(entry: str) -> str:
    """Give a script in which each module is a function that runs once, after those it imports.

    Raises ValueError for an import or export that would not work there as it does in a module.
    """
    parts = ["const $modules = {};"]
    exports: dict[str, list[str]] = {}

    def add(path: str, importers: tuple[str, ...]) -> None:
        if path in importers:
            raise ValueError(f"a cycle of imports: {' > '.join((*importers, path))}")
        if path in exports:
            return

        def linked_import(found: re.Match[str]) -> str:
            other = posixpath.normpath(posixpath.join(posixpath.dirname(path), found[2]))
            add(other, (*importers, path))
            if missing := set(re.findall(r"\w+", found[1])).difference(exports[other]):
                raise ValueError(f"{path} imports {sorted(missing)}, which {other} does not export")
            return f'const {{{found[1]}}} = $modules["{other}"];'

        source = _IMPORT.sub(linked_import, _asset(path))
        exports[path] = [name for _, name in _EXPORT.findall(source)]
        source = _EXPORT.sub(r"\1", source)
        if other_form := _OTHER_FORM.search(source):
            raise ValueError(f"{path} has a form that cannot be linked: {other_form[0]}")
        names = ", ".join(exports[path])
        parts.append(f'$modules["{path}"] = (() => {{\n{source}\nreturn {{ {names} }};\n}})();')

    add(entry, ())
    return "\n\n".join(parts)


def check_writable(path: Path, settings: Settings, inputs: Sequence[str] = ()) -> None:
    """Raise SettingsError now, and not after a long scan, if a page cannot or must not go there."""
    in_use = filter(None, (settings.store, settings.reference, *inputs))
    if os.path.realpath(path) in map(os.path.realpath, in_use):
        raise SettingsError(f"--report would overwrite {path}, which this command reads")
    try:
        path.open("ab").close()
    except OSError as error:
        raise SettingsError(f"cannot write {path}: {error.strerror}") from error


def save_page(path: Path, page: bytes) -> None:
    try:
        path.write_bytes(page)
    except OSError as error:
        raise ServiceError(f"cannot write {path}: {error.strerror}") from error


def _asset(path: str) -> str:
    return files("streamdedup").joinpath(path).read_text(encoding="utf-8")
