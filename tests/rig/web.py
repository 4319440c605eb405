"""A web server on loopback, whose answers a test sets."""

import threading
from contextlib import suppress
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer


class Site(ThreadingHTTPServer):
    """`pages` has, by path, the content or a function from request headers to a whole answer."""

    def __init__(self, pages, host="127.0.0.1"):
        super().__init__((host, 0), _Handler)
        self.pages, self.requests = pages, []
        self.url = f"http://{host}:{self.server_port}"

    def __enter__(self):
        threading.Thread(target=self.serve_forever, args=[0.02], daemon=True).start()
        return self

    def __exit__(self, *_):
        self.shutdown()
        self.server_close()


class _Handler(BaseHTTPRequestHandler):
    def do_GET(self):
        self.server.requests.append((self.path, self.headers))
        page = self.server.pages.get(self.path.partition("?")[0], lambda _: (404, {}, ""))
        status, headers, content = page(self.headers) if callable(page) else (200, {}, page)
        self.send_response(status)
        for header in headers.items():
            self.send_header(*header)
        with suppress(OSError):  # the client may have given up
            self.end_headers()
            self.wfile.write(content if isinstance(content, bytes) else content.encode())

    def log_message(self, *_):
        pass
