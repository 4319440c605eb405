"""What the tests of several pages do in a browser."""

import re

PHONE = {"width": 390, "height": 800}


def saved_marks(page):
    with page.expect_download() as download:
        page.click("#download")
    return download.value.path()


def label_rows(page):
    return saved_marks(page).read_text(encoding="utf-8-sig").splitlines()[1:]


def scores_in_list(page):
    return re.findall(r" (\d\.\d\d) ·", page.inner_text("#list"))


def leaked_globals(page):
    """Give the page's global variables, and what its window has that a blank one lacks."""
    declared = page.context.new_cdp_session(page).send("Runtime.globalLexicalScopeNames")["names"]
    return declared + page.evaluate("""() => {
        const frame = document.body.appendChild(document.createElement("iframe"));
        const blank = Object.keys(frame.contentWindow);
        frame.remove();
        return Object.keys(window).filter((name) => !blank.includes(name));
    }""")
