"""One fixed address in front of a real server, as a load balancer or a DNS name gives."""

import socket
import threading
from contextlib import suppress


class Proxy:
    """New connections go to the port `target`. Replies pass through `edit`.

    `new_guard` gives each connection a function that its requests pass through. Either function
    may raise OSError, which ends the connection.
    """

    def __init__(self, target, edit=bytes, new_guard=lambda: bytes):
        self.target, self._edit, self._new_guard = target, edit, new_guard
        self._listener = socket.create_server(("127.0.0.1", 0))
        self.port = self._listener.getsockname()[1]
        self.address = f"127.0.0.1:{self.port}"

    def __enter__(self):
        threading.Thread(target=self._accept, daemon=True).start()
        return self

    def __exit__(self, *_):
        self._listener.shutdown(socket.SHUT_RDWR)
        self._listener.close()

    def _accept(self):
        with suppress(OSError):
            while client := self._listener.accept()[0]:
                threading.Thread(target=self._serve, args=[client], daemon=True).start()

    def _serve(self, client):
        with suppress(OSError), client, socket.create_connection(("127.0.0.1", self.target)) as to:
            threading.Thread(target=_pump, args=[to, client, self._edit], daemon=True).start()
            _pump(client, to, self._new_guard())


class Outage:
    """Makes a proxy to Redis lose the answer to a write, once the server has run that write."""

    def __init__(self, target):
        self.proxy = Proxy(target, self._answer, lambda: self._request)
        self.url = f"redis://{self.proxy.address}"
        self.end()

    def begin(self, at_commit, lasts=True):
        """Lose the answer to this commit, counting from 1. If it `lasts`, refuse all later ones."""
        self._commits_left, self._lasts = at_commit, lasts

    def end(self):
        self._commits_left, self._is_losing, self._is_down = -1, False, False

    def _request(self, data):
        if self._is_down:
            raise OSError
        # A reader runs the same script, but its last two arguments are empty.
        if b"'ZADD'" in data and not data.endswith(b"$0\r\n\r\n" * 2):
            self._commits_left -= 1
            self._is_losing = self._commits_left == 0
        return data

    def _answer(self, data):
        if self._is_losing:
            self._is_losing, self._is_down = False, self._lasts
            raise OSError
        return data


def _pump(source, sink, edit):
    with suppress(OSError):
        while data := source.recv(2**16):
            sink.sendall(edit(data))
    with suppress(OSError):
        sink.shutdown(socket.SHUT_RDWR)
