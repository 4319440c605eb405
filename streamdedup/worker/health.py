"""A worker's condition: how it is served over HTTP, and how it waits out an outage."""

import faulthandler
import logging
import random
import sys
import threading
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from typing import TypeVar

from prometheus_client import CONTENT_TYPE_PLAIN_0_0_4, CollectorRegistry, generate_latest

from streamdedup.model.errors import ServiceError
from streamdedup.monitoring.metrics import Metrics, Service

# Longer than any one call to a server may take.
STALLED_SECONDS = 120
# After this long without a beat, the process prints where it hangs and ends.
HUNG_SECONDS = 150
_FIRST_PAUSE_SECONDS = 0.1
_LONGEST_PAUSE_SECONDS = 5

T = TypeVar("T")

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
