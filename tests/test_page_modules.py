"""The pages' modules, checked without a browser. There a missed import fails only when it runs."""

import re

import pytest
import regex

from streamdedup import pages
from tests.texts import ROOT

PACKAGE = ROOT / "streamdedup"
MODULES = {
    path.relative_to(PACKAGE).as_posix(): path.read_text(encoding="utf-8")
    for path in sorted(PACKAGE.rglob("*.js"))
}
ENTRIES = {
    "lab/assets/scan.js": pages.REVIEW_LAYOUT,
    "lab/assets/what_if.js": pages.REVIEW_LAYOUT,
    "desk/assets/desk.js": pages.REVIEW_LAYOUT,
    "wire/assets/dossier.js": "wire/assets/dossier",
}
# Only those in use are listed, as a browser's `name` or `open` would hide a missed import.
OF_THE_BROWSER = re.findall(
    r"\w+",
    """addEventListener Array Blob Boolean clearTimeout Date document Error fetch getSelection
    history Intl JSON localStorage location Map matchMedia Math Number Object Option performance
    print Promise RegExp reportError scrollTo sessionStorage Set setTimeout String TextEncoder URL
    URLSearchParams window""",
)
KEYWORDS = re.findall(
    r"\w+",
    """async await break catch class const continue delete else export extends false finally for
    function if import in Infinity instanceof let NaN new null of return this throw true try typeof
    undefined while yield""",
)
DECLARING = {"const", "let", "class", "function", "import", "catch"}
TOKEN = regex.compile(
    r"""  //.*
        | (?:from\ )? "(?:\\.|[^"\\])*" | '(?:\\.|[^'\\])*'
        | (?<=[(,=>:?]\s*) /(?:\\.|\[(?:\\.|[^]\\])*\]|[^/\\])+/\w*  # a regular expression
        | \.\.\. | \.?\w+ | => | \S""",
    regex.VERBOSE,
)
REST_OF_TEMPLATE = re.compile(r"(?:\\.|[^`\\])*?(`|\$\{)")


def statements_of(source):
    """Give the tokens of each top-level statement, which starts with a word in the first column."""
    statements, braces, position = [], [], 0
    while found := TOKEN.search(source, position):
        token, position = found[0], found.end()
        if token.startswith("//"):
            continue
        if token.isidentifier() and source[found.start() - 1] == "\n":
            statements.append([])
        if token == "`" or (token == "}" and braces.pop() == "${"):
            text = REST_OF_TEMPLATE.match(source, position)
            token, position = text[1], text.end()
        if token in ("{", "${"):
            braces.append(token)
        statements[-1].append(token)
    return statements


def names_in(statement):
    """Give the names that a statement declares, and all of its variables in their order."""
    tokens = ["", *statement, ""]
    variables, declared, opened = {}, [], []
    for at, token in enumerate(statement, 1):
        before, after, start = tokens[at - 1], tokens[at + 1], at
        is_key = after == ":" and before in ("{", ",")
        if token.isidentifier() and token not in KEYWORDS and not is_key:
            variables[at] = token
        if token in ("(", "[", "{"):
            opened.append(at)
        elif token in (")", "]", "}"):
            start = opened.pop()
        ends_parameters = token == ")" and "function" in tokens[max(0, start - 3) : start]
        if ends_parameters or after == "=>" or tokens[start - 1] in DECLARING:
            declared += [variables[each] for each in range(start, at + 1) if each in variables]
    return declared, list(variables.values())


def misused_names(source):
    """Give the names that are used but not declared, and those that are imported but not used.

    The scopes inside a top-level statement are not told apart.
    """
    known, free, imported = set(OF_THE_BROWSER), set(), set()
    for statement in statements_of(source):
        declared, variables = names_in(statement)
        if statement[0] == "import":
            imported.update(declared)
            continue
        if statement[0] in {*DECLARING, "export", "async"}:
            known.add(variables[0])
        free.update(set(variables).difference(declared))
    return free - known - imported, imported - free


@pytest.mark.parametrize("path", MODULES)
def test_a_module_declares_or_imports_just_the_names_that_it_uses(path):
    assert misused_names(MODULES[path]) == (set(), set())


def test_the_loss_of_any_import_would_be_noticed():
    for path, source in MODULES.items():
        for found in re.finditer(r"^import \{([^}]+)\}.*\n", source, re.M):
            undeclared, _ = misused_names(source.replace(found[0], ""))
            assert undeclared == set(re.findall(r"\w+", found[1])), path


def test_a_page_has_one_script_with_only_shared_modules_and_its_own_and_none_is_left_over():
    linked = set()
    for entry, layout in ENTRIES.items():
        html = pages.build_page(entry, layout, {}).decode()
        scripts = re.findall(r"<script[^>]*>", html)
        # What a script of this type declares is not global.
        assert scripts == ['<script id="data" type="application/json">', '<script type="module">']
        assert html.count("</script") == 2
        modules = re.findall(r'^\$modules\["(.+)"\] =', html, re.M)
        assert len(modules) == len(set(modules))
        assert {path.split("/")[0] for path in modules} == {"pages", entry.split("/")[0]}
        linked.update(modules)
    assert linked == set(MODULES)


@pytest.mark.parametrize(
    ("other", "complaint"),
    [
        ("const b = 1;", "does not export"),
        ("export let b = 1;", "cannot be linked"),
        ('import * as all from "./c.js";', "cannot be linked"),
        ('import { a } from "./a.js";', "cycle of imports: a.js > b.js > a.js"),
    ],
)
def test_what_would_run_differently_once_linked_is_refused(monkeypatch, other, complaint):
    sources = {"a.js": 'import { b } from "./b.js";\nexport const a = b;', "b.js": other}
    monkeypatch.setattr(pages, "_asset", sources.get)
    with pytest.raises(ValueError, match=complaint):
        pages.link_modules("a.js")
