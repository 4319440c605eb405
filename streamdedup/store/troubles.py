"""Problems that a store works around, but that its operator should know of."""

import logging
from collections.abc import Callable, Container
from typing import Literal

Trouble = Literal["clock", "damaged-record"]

_MOST_MESSAGES = 100

log = logging.getLogger(__name__)


class Troubles:
    """Logs each message once. It calls `on_report` every time, so that a metric can count them.

    Troubles of the kinds that are `expected` are passed over.
    """

    def __init__(self, expected: Container[Trouble] = ()) -> None:
        self._expected = expected
        self.on_report: Callable[[Trouble], None] = lambda _: None
        self._logged: set[str] = set()

    def report(self, trouble: Trouble, message: str) -> None:
        """Count a trouble of this kind, and log its message unless that was logged before."""
        if trouble in self._expected:
            return
        self.on_report(trouble)
        if message not in self._logged and len(self._logged) < _MOST_MESSAGES:
            self._logged.add(message)
            log.warning("%s", message)
