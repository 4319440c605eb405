"""The worker, but an article with the id `dies` kills it, and one with `hangs` hangs it."""

import os
import re
import signal

from streamdedup.__main__ import main
from streamdedup.similarity.fingerprint import fingerprinter
from streamdedup.worker import health

read_article = fingerprinter.read_article


def fragile(article):
    if article.id == "dies":
        os.kill(os.getpid(), signal.SIGKILL)
    if article.id == "hangs":
        re.fullmatch("(a+)+b", "a" * 99)
    return read_article(article)


fingerprinter.read_article, health.HUNG_SECONDS = fragile, 6
main()
