"""Waiting for a server to come back."""

import logging
import random
import threading
from collections.abc import Callable
from typing import TypeVar

from streamdedup.errors import ServiceError
from streamdedup.monitoring.metrics import Metrics, Service
from streamdedup.worker.health import Health

T = TypeVar("T")

_FIRST_PAUSE_SECONDS = 0.1
_LONGEST_PAUSE_SECONDS = 5

log = logging.getLogger(__name__)


class Outages:
    def __init__(self, health: Health, metrics: Metrics, stop: threading.Event) -> None:
        self.health = health
        self._metrics = metrics
        self._stop = stop

    def keep_trying(self, service: Service, call: Callable[[], T]) -> T:
        """Repeat a call until it works. Its error is raised only once the worker is to stop."""
        pause = _FIRST_PAUSE_SECONDS
        while True:
            self.health.beat()
            try:
                result = call()
            except ServiceError as error:
                self._metrics.errors.labels(service).inc()
                if service not in self.health.failing:
                    self.health.failing.add(service)
                    log.error("%s; waiting for it", error)
                if self._stop.wait(random.uniform(pause / 2, pause)):
                    raise
                pause = min(2 * pause, _LONGEST_PAUSE_SECONDS)
            else:
                if service in self.health.failing:
                    self.health.failing.remove(service)
                    log.info("the %s is back", service)
                return result
