"""A worker's condition: how it is measured and served, and how it waits out an outage."""

import faulthandler
import logging
import math
import random
import sys
import threading
import time
from collections.abc import Callable, Iterator
from contextlib import closing, contextmanager, suppress
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from typing import Any, TypeVar

from kafka.errors import KafkaError
from prometheus_client import CONTENT_TYPE_PLAIN_0_0_4, CollectorRegistry, generate_latest

from streamdedup.model.errors import ServiceError, StreamdedupError
from streamdedup.model.settings import Settings
from streamdedup.monitoring.metrics import Metrics, Service
from streamdedup.store import open_store
from streamdedup.worker.client_patches import close_consumer
from streamdedup.worker.kafka_config import KafkaConfig

# Longer than any one call to a server may take.
STALLED_SECONDS = 120
# After this long without a beat, the process prints where it hangs and ends.
HUNG_SECONDS = 150
_FIRST_PAUSE_SECONDS = 0.1
_LONGEST_PAUSE_SECONDS = 5

T = TypeVar("T")

_HELD_UP_SECONDS, _LOOK_EVERY_SECONDS = 5, 2
_CALL_MS = 5_000

log = logging.getLogger(__name__)


class Health:
    """A worker's condition. In an outage it is alive but not ready, as no restart would help."""

    def __init__(self) -> None:
        self.is_started = False
        self.failing: set[str] = set()
        self.last_beat = time.monotonic()
        self._watched_at: float | None = None

    def beat(self) -> None:
        self.last_beat = time.monotonic()
        if self._watched_at is not None and self.last_beat > self._watched_at + 1:
            self._watch()

    @contextmanager
    def ending_a_hung_process(self) -> Iterator[None]:
        self._watch()
        try:
            yield
        finally:
            faulthandler.cancel_dump_traceback_later()

    def _watch(self) -> None:
        # Its timer is outside Python, so it fires even while C code holds the interpreter.
        faulthandler.dump_traceback_later(HUNG_SECONDS, file=sys.__stderr__ or 2, exit=True)
        self._watched_at = time.monotonic()

    def is_alive(self) -> bool:
        return time.monotonic() - self.last_beat < STALLED_SECONDS

    def is_ready(self) -> bool:
        return self.is_started and not self.failing and self.is_alive()


@contextmanager
def serving(host: str, port: int, registry: CollectorRegistry, health: Health) -> Iterator[int]:
    """Serve /metrics, /healthz and /readyz, and give the port. Port 0 means any free one."""
    checks = {"/healthz": health.is_alive, "/readyz": health.is_ready}

    class Handler(BaseHTTPRequestHandler):
        timeout = 10

        def do_GET(self) -> None:
            path = self.path.partition("?")[0]
            status, body = 404, b"try /metrics, /healthz or /readyz\n"
            if path == "/metrics":
                status, body = 200, generate_latest(registry)
            elif path in checks:
                status, body = (200, b"ok\n") if checks[path]() else (503, b"not ok\n")
            self.send_response(status)
            self.send_header("Content-Type", CONTENT_TYPE_PLAIN_0_0_4)
            self.end_headers()
            self.wfile.write(body)

        def log_message(self, *_: object) -> None:
            """Scrapes are not worth a line each."""

    try:
        server = ThreadingHTTPServer((host, port), Handler)
    except OSError as error:
        raise ServiceError(f"cannot serve metrics on {host}:{port}: {error.strerror}") from error
    with server:
        threading.Thread(target=server.serve_forever, daemon=True).start()
        try:
            yield server.server_port
        finally:
            server.shutdown()


class Outages:
    def __init__(self, health: Health, metrics: Metrics, stop: threading.Event) -> None:
        self.health = health
        self._metrics = metrics
        self._stop = stop
        # A Redis that evicts keys may also refuse writes for good, and waiting would not mend that.
        self.before_trying_the_store_again: Callable[[], None] = lambda: None

    def exit_if_stopped(self) -> None:
        """Call this between the steps of a long task that the next worker can go on with."""
        self.health.beat()
        if self._stop.is_set():
            sys.exit()

    def keep_trying(self, service: Service, call: Callable[[], T]) -> T:
        """Repeat a call until it works. Its error is raised only once the worker is to stop."""
        pause = _FIRST_PAUSE_SECONDS
        while True:
            self.health.beat()
            try:
                if service == "store" and service in self.health.failing:
                    self.before_trying_the_store_again()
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


class Gauges:
    """Keeps a worker's gauges true while its loop is held up, which is when they matter most.

    The loop learns its lag from each poll, at no cost. But it does not poll while it waits for a
    full store, or restores one. A thread then asks the broker and the store, with connections of
    its own.
    """

    def __init__(
        self, metrics: Metrics, settings: Settings, kafka: KafkaConfig, group: str
    ) -> None:
        self._metrics, self._settings, self._kafka, self._group = metrics, settings, kafka, group
        self._polled_at, self._partitions = math.inf, list[Any]()
        self._consumer: Any = None  # It subscribes to nothing, and so never joins the group.
        self._is_closed = threading.Event()
        metrics.lag.set(math.nan)
        threading.Thread(target=self._stand_in, daemon=True).start()

    def note_poll(self, lag: int | None, partitions: list[Any]) -> None:
        self._polled_at, self._partitions = time.monotonic(), partitions
        self._metrics.lag.set(math.nan if lag is None else lag)

    def close(self) -> None:
        self._is_closed.set()

    def _stand_in(self) -> None:
        while not self._is_closed.wait(_LOOK_EVERY_SECONDS):
            if time.monotonic() < self._polled_at + _HELD_UP_SECONDS:
                self._disconnect()
                continue
            self._metrics.lag.set(self._lag() if self._partitions else math.nan)
            if self._settings.store:
                with suppress(StreamdedupError), closing(open_store(self._settings, None)) as store:
                    self._metrics.measure(store)
        self._disconnect()

    def _lag(self) -> float:
        """Count from the group's offsets, as another worker may have taken the partitions over."""
        try:
            consumer = self._consumer = self._consumer or self._kafka.consumer(self._group)
            starts = consumer.beginning_offsets(partitions := self._partitions, _CALL_MS)
            done = {each: consumer.committed(each, timeout_ms=_CALL_MS) or 0 for each in partitions}
            ends = consumer.end_offsets(partitions, _CALL_MS)
        except (KafkaError, OSError, StreamdedupError):
            self._disconnect()
            return math.nan
        return float(sum(max(0, ends[each] - max(starts[each], done[each])) for each in partitions))

    def _disconnect(self) -> None:
        consumer, self._consumer = self._consumer, None
        close_consumer(consumer, _CALL_MS)
