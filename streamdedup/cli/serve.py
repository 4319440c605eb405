"""`serve`."""

import logging
import signal
import socket
import sys
from contextlib import closing
from typing import Any

from streamdedup.api import is_loopback
from streamdedup.cli import options as shared
from streamdedup.cli.config import command, setting
from streamdedup.engine.engine import Engine
from streamdedup.errors import ServiceError, SettingsError, needs_extra
from streamdedup.monitoring.logs import log_to_stderr

_LAST_REQUESTS_SECONDS = 20

log = logging.getLogger(__name__)


@command("streamdedup serve --store seen.db")
@setting("--host", default="127.0.0.1", help="Any address but loopback needs a token.")
@setting("--port", type=shared.PORT, default=8080)
@shared.secret("--token", "The bearer token that requests must carry.")
@shared.log_option
@shared.field_option
@shared.detector_options
def serve(host: str, port: int, **options: Any) -> None:
    """Serve the HTTP API."""
    token = shared.secret_from(options, "token")
    if not token and not is_loopback(host):
        raise SettingsError(f"{host} is not loopback: set --token-file or STREAMDEDUP_TOKEN")
    with needs_extra("serve"):
        import uvicorn

        from streamdedup.api.app import create_app
    log_to_stderr(options["log_format"])
    with closing(Engine(shared.settings_from(options))) as engine:
        engine.fingerprinter.segmenter.load()
        app = create_app(engine, shared.mapper_from(options), token, lambda: server.should_exit)
        config = uvicorn.Config(
            app, log_config=None, access_log=False, timeout_graceful_shutdown=_LAST_REQUESTS_SECONDS
        )
        server: uvicorn.Server = uvicorn.Server(config)
        # uvicorn finishes the requests in hand, then raises the signal again.
        signal.signal(signal.SIGTERM, lambda *_: sys.exit(0))
        with _listening(host, port) as listener:
            log.info("serving on %s:%d; the API is described at /docs", *listener.getsockname()[:2])
            server.run([listener])


def _listening(host: str, port: int) -> socket.socket:
    family = socket.AF_INET6 if ":" in host else socket.AF_INET
    try:
        listener = socket.create_server((host, port), family=family)
    except OSError as error:
        raise ServiceError(f"cannot listen on {host}:{port}: {error.strerror}") from error
    listener.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
    return listener
