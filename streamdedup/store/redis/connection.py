"""Sends commands and scripts to Redis, and turns the client's errors into ServiceError."""

from collections.abc import Collection, Iterable, Iterator
from contextlib import contextmanager
from functools import cached_property, partial
from importlib.resources import files
from typing import Any

from hiredis import pack_command
from redis import RedisCluster
from redis.exceptions import RedisClusterException, RedisError, ResponseError

from streamdedup.model.errors import ServiceError
from streamdedup.store.redis.client import connect, hosts_in

Command = tuple[str | bytes | int, ...]


class Script:
    """Lua files joined into a script. Calling it gives the command that runs it.

    The whole source is sent each time. It is small, and so no restart or failover can lose it.
    """

    def __init__(self, *names: str) -> None:
        folder = files(__package__) / "lua"
        self._source = b"".join((folder / f"{name}.lua").read_bytes() for name in names)

    def __call__(self, keys: Collection[str | bytes], *arguments: str | bytes | int) -> Command:
        return ("EVAL", self._source, len(keys), *keys, *arguments)


class Connection:
    """Connects at the first command, and again at the first command after any failure."""

    def __init__(self, url: str, password: str | None) -> None:
        self.address = hosts_in(url)
        self._connect = partial(connect, url, password)

    @cached_property
    def _client(self) -> Any:
        return self._connect()

    def send(self, commands: Iterable[Command]) -> list[Any]:
        """Give the replies to these commands, at the cost of a round trip to each server."""
        with self._errors():
            send = _send_to_a_cluster if isinstance(self._client, RedisCluster) else _stream
            return send(self._client, commands)

    def call(self, command: Command) -> Any:
        """Give the reply to a single command."""
        return self.send([command])[0]

    def names_like(self, pattern: str) -> Iterator[bytes]:
        """Give the keys that match a glob pattern. Redis may give the same key twice."""
        with self._errors():
            yield from self._client.scan_iter(pattern, count=5000)

    def memory_reports(self) -> list[dict[str, Any]]:
        """Give the `INFO memory` of each master, or nothing if an ACL forbids that command."""
        with self._errors():
            try:
                if not isinstance(self._client, RedisCluster):
                    return [self._client.info("memory")]
                nodes = self._client.get_primaries()
                return [self._client.info("memory", target_nodes=node) for node in nodes]
            except ResponseError:
                return []

    def close(self) -> None:
        """Drop the client. A later command connects again."""
        if client := vars(self).pop("_client", None):
            client.close()

    def failure(self, problem: str) -> ServiceError:
        """Make an error that names the servers and the problem."""
        return ServiceError(f"Redis at {self.address}: {problem}")

    @contextmanager
    def _errors(self) -> Iterator[None]:
        try:
            yield
        # redis-py raises AttributeError when a slot moves to a node that it has not heard of.
        except (RedisError, RedisClusterException, OSError, AttributeError) as error:
            # The client may hold on to a master that is now a replica, or to a stale map of slots.
            self.close()
            raise self.failure(str(error).partition(" script: ")[0]) from error


def _stream(client: Any, commands: Iterable[Any]) -> list[Any]:
    """Send each command as soon as it is made, so that the server works while the next is made.

    The client's own pipeline would first gather them all, and check each argument in Python.
    """
    connection, count = client.connection_pool.get_connection(), 0
    try:
        for command in commands:
            connection.send_packed_command([pack_command(command)], check_health=not count)
            count += 1
        return [connection.read_response() for _ in range(count)]
    except BaseException:
        connection.disconnect()  # The next caller would take the unread replies for its own.
        raise
    finally:
        client.connection_pool.release(connection)


def _send_to_a_cluster(client: Any, commands: Iterable[Command]) -> list[Any]:
    """Send the commands through the client's pipeline, which knows the server for each."""
    with client.pipeline(transaction=False) as pipeline:
        for command in commands:
            pipeline.execute_command(*command)
        replies: list[Any] = pipeline.execute(raise_on_error=False)
    for reply in replies:
        if isinstance(reply, Exception):
            raise reply
    return replies
