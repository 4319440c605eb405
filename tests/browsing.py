"""What the tests of several pages do in a browser."""

import re

from playwright.sync_api import expect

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


def find(page, words, found="1 story"):
    expect(page.locator("#condition")).to_contain_text("Live")
    page.fill("#search", words)
    page.keyboard.press("Enter")
    expect(page.locator("#found")).to_have_text(found)
    settled(page)


def press(page, selector, note=""):
    """Make a correction on the desk, and give what the desk says of it."""
    page.locator(selector).first.click()
    page.fill("#note", note)
    page.click("#confirm-yes")
    expect(page.locator("#confirm")).to_be_hidden()
    expect(page.locator("#message")).to_contain_text(".")
    settled(page)
    said = page.inner_text("#message span")
    page.click("#message > button")
    return said


def settled(page):
    expect(page.locator("body")).to_have_attribute("aria-busy", "false")
