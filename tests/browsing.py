"""What the tests of the review page and of the desk both do in a browser."""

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
