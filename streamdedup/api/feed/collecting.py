"""Judges what a server's own feeds bring, between the requests that it answers."""

import logging
import threading
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager

from streamdedup.api.service import Service
from streamdedup.inputs.batching import ReadBatch
from streamdedup.model.errors import ServiceError

_SECONDS_BETWEEN_TRIES = 2
_LAST_BATCH_SECONDS = 10

log = logging.getLogger(__name__)


@contextmanager
def collecting(
    service: Service,
    read: Callable[[threading.Event], Iterable[ReadBatch]],
    stop_serving: Callable[[], None],
) -> Iterator[None]:
    """Judge what `read` gives for as long as the context lasts. Its event tells it to stop.

    If that fails for good, the server is stopped and the error is raised. Otherwise it would go on
    serving a feed that never changes again.
    """
    stop, failures = threading.Event(), list[Exception]()

    def work() -> None:
        try:
            for batch in filter(None, read(stop)):
                if not _judge_until_stored(service, batch, stop):
                    return
        except Exception as error:
            failures.append(error)
            stop_serving()

    (thread := threading.Thread(target=work, daemon=True)).start()
    try:
        yield
    finally:
        stop.set()
        thread.join(_LAST_BATCH_SECONDS)
    if failures:
        raise failures[0]


def _judge_until_stored(service: Service, batch: ReadBatch, stop: threading.Event) -> bool:
    """A batch cannot be dropped, as its feed will answer the next poll with "not modified".

    Gives false if the store is still away when it is time to stop.
    """
    has_failed = False
    while not (has_failed and stop.wait(_SECONDS_BETWEEN_TRIES)):
        try:
            for refusal in service.take_in(batch):
                log.warning("%s", refusal)
            return True
        except ServiceError as error:
            service.metrics.errors.labels("store").inc()
            if not has_failed:
                log.error("%s; waiting for it", error)
            has_failed = True
    return False
