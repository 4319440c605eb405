"""The dossier, which is the page that `pickups --report` writes.

Each outlet's part holds its own sums, so that the page can show and save it without the others.
"""

import re
from datetime import UTC, datetime
from functools import lru_cache
from pathlib import Path

from streamdedup.core.index.dispatches import whole_text_of
from streamdedup.pages import build_page, save_page
from streamdedup.pages.shown import Highlighted, Json, Seen, date_as_shown, in_brief
from streamdedup.similarity.fingerprint.coder import TokenCoder
from streamdedup.similarity.fingerprint.fingerprint import Fingerprint
from streamdedup.similarity.fingerprint.parameters import BODY_CHARACTERS
from streamdedup.similarity.text.clean import Text
from streamdedup.similarity.text.dates import undated_last
from streamdedup.wire.findings import Finding
from streamdedup.wire.outlets import Period
from streamdedup.wire.tables import by_month, by_outlet, counted, summed_up
from streamdedup.wire.uses import shared_runs

_SPACE_AROUND_BREAKS = re.compile(r"(?<!\s)[^\S\n]*\n\s*")


def write_dossier(path: Path, data: Json) -> None:
    """`data` is what `Dossier.as_json` gives."""
    save_page(path, build_page("wire/assets/dossier.js", "wire/assets/dossier", data))


class Dossier:
    def __init__(self, coder: TokenCoder, period: Period, has_licensees: bool) -> None:
        self._period, self._has_licensees = period, has_licensees
        # The text is shown as it was published, with the bylines and captions that cleaning drops.
        self._highlighted = lru_cache(maxsize=256)(
            lambda body: Highlighted(coder, _SPACE_AROUND_BREAKS.sub("\n", body[:BODY_CHARACTERS]))
        )
        self._dispatches: dict[str, Json] = {}  # Each is given once, however many used it.

    def as_json(self, findings: list[Finding]) -> Json:
        """Give the sums of all these uses, and each outlet with its own sums and its evidence."""
        outlets = [
            {"name": name, "uses": list(map(self._use, sorted(uses, key=_by_date)))}
            | self._figures(uses)
            for name, uses in by_outlet(findings).items()
        ]
        return self._figures(findings) | {
            "outlets": outlets,
            "dispatches": self._dispatches,
            "since": self._period.since and date_as_shown(self._period.since),
            "until": self._period.until and date_as_shown(self._period.until),
            "made": date_as_shown(datetime.now(UTC).date().isoformat()),
        }

    def _figures(self, findings: list[Finding]) -> Json:
        def sums(some: list[Finding]) -> Json:
            return summed_up(some, self._has_licensees)._asdict()

        months = [{"month": m} | sums(uses) for m, uses in by_month(counted(findings)).items()]
        quotations = len(findings) - len(counted(findings))
        return {"sums": sums(findings), "months": months, "quotations": quotations}

    def _use(self, finding: Finding) -> Json:
        use, text = finding.use, finding.dispatch_text
        if (key := use.dispatch.fingerprint.event_id.hex()) not in self._dispatches:
            self._dispatches[key] = self._article(use.dispatch.fingerprint, text)
        article = self._highlighted(finding.text.body)
        dispatch = self._highlighted(text.body) if text else None
        shared = shared_runs(
            article.sketch, dispatch.sketch if dispatch else whole_text_of(use.dispatch)
        )
        return {
            "pickup": use.pickup,
            "isOnlyQuotation": use.pickup.is_only_quotation,
            "creditWords": use.credit.words,
            "licensed": finding.licensed,
            "killed": use.killed and date_as_shown(use.killed),
            "embargoed": use.embargoed and date_as_shown(use.embargoed),
            "dispatch": key,
            "sentences": use.sentences,
            "inDispatch": dispatch.marked(shared.in_dispatch) if dispatch else [],
            "article": self._article(finding.article, finding.text),
            "inArticle": article.marked(shared.in_article),
        }

    def _article(self, own: Fingerprint, text: Text | None) -> Json:
        brief = in_brief(Seen.of(own))
        if text is None:
            return brief
        body, is_cut = self._highlighted(text.body).text, len(text.body) > BODY_CHARACTERS
        return brief | {"title": text.title, "body": body, "isCut": is_cut, "lang": own.lang}


def _by_date(finding: Finding) -> float:
    return undated_last(finding.article.published)
