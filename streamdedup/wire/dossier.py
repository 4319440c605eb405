"""The dossier, which is the page that `pickups --report` writes.

The page's script does the sums, as they follow the reader's rulings and choice of month.
"""

import re
from collections import Counter
from datetime import UTC, datetime
from functools import lru_cache
from pathlib import Path
from typing import NamedTuple

from streamdedup.core.index.dispatches import whole_text_of
from streamdedup.pages import build_page, save_page
from streamdedup.pages.shown import Highlighted, Json, Seen, date_as_shown, in_brief
from streamdedup.similarity.fingerprint.coder import TokenCoder
from streamdedup.similarity.fingerprint.fingerprint import Fingerprint
from streamdedup.similarity.fingerprint.parameters import BODY_CHARACTERS
from streamdedup.similarity.text.clean import Text
from streamdedup.similarity.text.dates import undated_last
from streamdedup.wire.findings import Finding, Ruling, Rulings, Subject, in_words, keys_for
from streamdedup.wire.outlets import Period
from streamdedup.wire.tables import by_outlet, counted, month_for
from streamdedup.wire.uses import shared_runs

_SPACE_AROUND_BREAKS = re.compile(r"(?<!\s)[^\S\n]*\n\s*")


class Report(NamedTuple):
    findings: list[Finding]
    undated: list[Finding]  # The period leaves these out.
    period: Period
    agency: str | None
    has_licensees: bool
    rulings: Rulings
    gaps: list[str]  # Each says what else the findings lack.


def write_dossier(path: Path, report: Report, coder: TokenCoder) -> None:
    since, until = (date and date_as_shown(date) for date in report.period)
    evidence = _Evidence(coder)
    data = {
        "outlets": [
            {"name": name, "uses": list(map(evidence.of, sorted(uses, key=_in_order)))}
            for name, uses in by_outlet(report.findings).items()
        ],
        "dispatches": evidence.dispatches,
        "agency": report.agency,
        "hasLicensees": report.has_licensees,
        "since": since,
        "until": until,
        "made": date_as_shown(datetime.now(UTC).date().isoformat()),
        "undated": Counter(each.outlet for each in counted(report.undated)).most_common(),
        "gaps": report.gaps,
        "rulingColumns": [*Subject._fields, "ruling"],
        # The file that the page saves takes the place of the one that was given, so it needs these.
        "otherRulings": [
            _subject(subject, subject.keys, rulings)
            for subject, rulings in report.rulings.apart_from(report.findings).items()
        ],
    }
    save_page(path, build_page("wire/assets/dossier.js", "wire/assets/dossier", data))


class _Evidence:
    def __init__(self, coder: TokenCoder) -> None:
        # The text is shown as it was published, with the bylines and captions that cleaning drops.
        self._highlighted = lru_cache(maxsize=256)(
            lambda body: Highlighted(coder, _SPACE_AROUND_BREAKS.sub("\n", body[:BODY_CHARACTERS]))
        )
        self.dispatches: dict[str, Json] = {}  # Each is given once, however many used it.

    def of(self, finding: Finding) -> Json:
        use, text = finding.use, finding.dispatch_text
        if (key := use.dispatch.fingerprint.event_id.hex()) not in self.dispatches:
            self.dispatches[key] = self._article(use.dispatch.fingerprint, text)
        article = self._highlighted(finding.text.body)
        dispatch = self._highlighted(text.body) if text else None
        shared = shared_runs(
            article.sketch, dispatch.sketch if dispatch else whole_text_of(use.dispatch)
        )
        return {
            "pickup": use.pickup,
            "isOnlyQuotation": use.pickup.is_only_quotation,
            "month": month_for(finding),
            "subject": _subject(Subject.of(finding), keys_for(finding), finding.rulings),
            "credited": use.pickup.is_credited,
            "creditWords": use.evidence.credit_words,
            "namesSought": use.evidence.names_sought,
            "isCreditElsewhere": finding.is_credit_elsewhere,
            "licensed": finding.licensed,
            "killed": use.killed and date_as_shown(use.killed),
            "embargoed": use.embargoed and date_as_shown(use.embargoed),
            "dispatch": key,
            "sentences": use.evidence.sentences,
            "inDispatch": dispatch.marked(shared.in_dispatch) if dispatch else [],
            "article": self._article(finding.article, finding.text),
            "inArticle": article.marked(shared.in_article),
        }

    def _article(self, own: Fingerprint, text: Text | None) -> Json:
        brief = in_brief(Seen.of(own))
        if text is None:
            return brief
        if not text.body:
            return brief | {"title": text.title}
        body, is_cut = self._highlighted(text.body).text, len(text.body) > BODY_CHARACTERS
        return brief | {"title": text.title, "body": body, "isCut": is_cut, "lang": own.lang}


def _subject(cells: Subject, keys: list[tuple[str, str]], rulings: frozenset[Ruling]) -> Json:
    return {"cells": cells, "keys": list(map(" ".join, keys)), "given": in_words(rulings)}


def _in_order(finding: Finding) -> tuple[bool, float]:
    return finding.pickup.is_only_quotation, undated_last(finding.article.published)
