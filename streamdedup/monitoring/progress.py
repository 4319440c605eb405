"""Shows that the sentence model is at work, since a single batch can take it minutes."""

import time
from collections.abc import Callable

_SECONDS_BETWEEN_LINES = 20


class EncodingProgress:
    """Is called with each count of encoded sentences, and now and then gives `say` a line."""

    def __init__(self, say: Callable[[str], object]) -> None:
        self._say = say
        self._total = self._total_when_said = 0
        self._said_at = time.monotonic()

    def __call__(self, sentences: int) -> None:
        self._total += sentences
        if (seconds := time.monotonic() - self._said_at) >= _SECONDS_BETWEEN_LINES:
            rate = (self._total - self._total_when_said) / seconds
            self._say(f"encoded {self._total:,} sentences so far, {rate:,.0f} a second")
            self._total_when_said, self._said_at = self._total, time.monotonic()
