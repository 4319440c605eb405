"""`serve`: the desk, the HTTP API and the Atom feed."""

import logging
import signal
import socket
import sys
from contextlib import ExitStack, closing
from functools import partial
from typing import Any

import click

from streamdedup.api import is_loopback
from streamdedup.cli import options as shared
from streamdedup.cli.config import command, setting
from streamdedup.cli.reading import Reading
from streamdedup.model.errors import ServiceError, SettingsError, needs_extra
from streamdedup.monitoring.logs import log_to_stderr
from streamdedup.wire.engine import WireEngine
from streamdedup.wire.meaning.encoder import EncodingProgress

_LAST_REQUESTS_SECONDS = 20

log = logging.getLogger(__name__)


@command("streamdedup serve feeds.opml --every 5m --store seen.db")
@click.argument("feeds", nargs=-1, type=shared.INPUT)
@setting("--host", default="127.0.0.1", help="Any address but loopback needs a token.")
@setting("--port", type=shared.PORT, default=8080)
@shared.secret("--token", "The bearer token that requests must carry, and the desk's login.")
@shared.secret("--read-token", "A second token, which can neither add nor correct.")
@shared.catalogue_option
@shared.log_option
@shared.every_option
@shared.fetch_pages_options
@shared.input_options
@shared.detector_options
def serve(feeds: tuple[str, ...], host: str, port: int, **options: Any) -> None:
    """Serve the desk, the HTTP API and /feed.atom, and read any FEEDS into the store."""
    if feeds and options["keep_records"] is None:
        options["keep_records"] = True  # A feed reader needs the headlines and the texts.
    reading = Reading(feeds, options)
    tokens = [shared.secret_from(options, name) for name in ("token", "read_token")]
    if not any(tokens) and not is_loopback(host):
        raise SettingsError(f"{host} is not loopback: set --token-file or STREAMDEDUP_TOKEN")
    if all(tokens) and tokens[0] == tokens[1]:
        raise SettingsError("the read-only token must differ from the other")
    with needs_extra("serve"):
        import uvicorn

        from streamdedup.api.app import create_app
        from streamdedup.api.desk import lists_of
        from streamdedup.api.feed.collecting import collecting
        from streamdedup.api.guards import Tokens
        from streamdedup.api.service import Service
        from streamdedup.crawl.cache import usual_place
    log_to_stderr(options["log_format"])
    with ExitStack() as stack:
        engine = stack.enter_context(closing(WireEngine(shared.settings_from(options))))
        engine.sentence_models.on_progress = EncodingProgress(log.info)
        page_cache = options["page_cache"] or usual_place(options["store"])
        service = Service(engine, shared.mapper_from(options), page_cache)
        lists = stack.enter_context(lists_of(service, options["catalogue"], options["log_format"]))
        engine.fingerprinter.segmenter.load()
        app = create_app(service, lists, Tokens(*tokens), lambda: server.should_exit)
        config = uvicorn.Config(
            app, log_config=None, access_log=False, timeout_graceful_shutdown=_LAST_REQUESTS_SECONDS
        )
        server: uvicorn.Server = uvicorn.Server(config)
        # uvicorn finishes the requests in hand, then raises the signal again.
        signal.signal(signal.SIGTERM, lambda *_: sys.exit(0))
        with _listening(host, port) as listener:
            log.info(
                "serving on %s:%d; the desk is at /, the feed at /feed.atom and the API at /docs",
                *listener.getsockname()[:2],
            )
            if feeds:
                reading.window_seconds = engine.store.header.window_seconds
                if reading.pages:
                    reading.pages.on_count = service.metrics.count_page
                stop_serving = partial(setattr, server, "should_exit", True)
                stack.enter_context(collecting(service, reading.batches, stop_serving))
            server.run([listener])


def _listening(host: str, port: int) -> socket.socket:
    family = socket.AF_INET6 if ":" in host else socket.AF_INET
    try:
        listener = socket.create_server((host, port), family=family)
    except OSError as error:
        raise ServiceError(f"cannot listen on {host}:{port}: {error.strerror}") from error
    listener.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
    return listener
