"""Sends commands to a single server, a cluster or a Sentinel group. Errors become ServiceError."""

from collections.abc import Collection, Iterable, Iterator
from contextlib import contextmanager
from functools import cached_property, partial
from importlib.resources import files
from typing import Any
from urllib.parse import SplitResult, unquote, urlsplit

from hiredis import pack_command
from redis import Redis, RedisCluster, Sentinel
from redis.backoff import NoBackoff
from redis.cluster import ClusterNode
from redis.connection import parse_url
from redis.exceptions import RedisClusterException, RedisError, ResponseError
from redis.retry import Retry

from streamdedup.model.errors import ServiceError, SettingsError

Command = tuple[str | bytes | int, ...]

_SCHEMES = [
    f"{base}{kind}" for kind in ("", "+cluster", "+sentinel") for base in ("redis", "rediss")
]
_TIMEOUT_SECONDS = 10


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
        return self.send([command])[0]

    def names_like(self, pattern: str) -> Iterator[bytes]:
        """Give the keys that match a glob pattern. Redis may give the same key twice."""
        with self._errors():
            yield from self._client.scan_iter(pattern, count=5000)

    def reports(self, section: str) -> list[dict[str, Any]]:
        """Give a section of `INFO` for each master, or nothing if an ACL forbids that command."""
        with self._errors():
            try:
                if not isinstance(self._client, RedisCluster):
                    return [self._client.info(section)]
                nodes = self._client.get_primaries()
                return [self._client.info(section, target_nodes=node) for node in nodes]
            except ResponseError:
                return []

    def close(self) -> None:
        """Drop the client. A later command connects again."""
        if client := vars(self).pop("_client", None):
            client.close()

    def failure(self, problem: str) -> ServiceError:
        return ServiceError(f"Redis at {self.address}: {problem}")

    @contextmanager
    def _errors(self) -> Iterator[None]:
        try:
            yield
        except (RedisError, RedisClusterException, OSError) as error:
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
        try:
            replies: list[Any] = pipeline.execute(raise_on_error=False)
        except AttributeError as error:
            if error.obj is not None:
                raise
            # redis-py has None for a node that it has not heard of, and goes on to use that.
            raise RedisClusterException("a slot is moving to a new node") from error
    for reply in replies:
        if isinstance(reply, Exception):
            raise reply
    return replies


def hosts_in(url: str) -> str:
    """Give the hosts and ports of a URL without its login, so that they are safe to show."""
    return _split(url).netloc.rpartition("@")[2]


def connect(url: str, password: str | None) -> Any:
    """Give a client for the URL, or raise SettingsError. A `password` overrides that in the URL.

    The client is untyped, because the library's three kinds of client share no useful type.
    """
    parts = _split(url)
    base, _, kind = parts.scheme.partition("+")
    credentials, at, hosts = parts.netloc.rpartition("@")
    service, path = "", parts.path
    if kind == "sentinel":
        service, slash, database = path.strip("/").partition("/")
        path = slash + database
        if not service:
            raise SettingsError("store: a Sentinel URL is redis+sentinel://HOST:PORT,…/SERVICE")
    try:
        addresses = [_host_and_port(host, 26379 if service else 6379) for host in hosts.split(",")]
        given: dict[str, Any] = parse_url(f"{base}://{credentials}{at}{path}?{parts.query}")
    except ValueError:
        raise SettingsError("store: the URL has a bad port or option") from None
    given.pop("connection_class", None)
    options: dict[str, Any] = {
        "ssl": base == "rediss",
        "socket_timeout": _TIMEOUT_SECONDS,
        "socket_connect_timeout": _TIMEOUT_SECONDS,
        # Callers repeat a whole update, so the client must not repeat a part of it.
        "retry": Retry(NoBackoff(), 0),
        **given,
        **({"password": password} if password else {}),
    }
    try:
        if kind == "cluster":
            return RedisCluster(startup_nodes=[ClusterNode(*a) for a in addresses], **options)
        if kind == "sentinel":
            return _through_sentinels(addresses, unquote(service), options)
        return Redis(*addresses[0], **options)
    except TypeError as error:
        raise SettingsError(f"store: the URL has an unknown option: {error}") from None


def _through_sentinels(
    addresses: list[tuple[str, int]], service: str, options: dict[str, Any]
) -> Any:
    shared = {name: v for name, v in options.items() if name.startswith(("ssl", "socket", "retry"))}
    login = {name: options.pop(f"sentinel_{name}", None) for name in ("username", "password")}
    return Sentinel(addresses, sentinel_kwargs=shared | login).master_for(service, **options)


def _split(url: str) -> SplitResult:
    """Take a URL apart. The errors never show it, because it may hold a password."""
    try:
        parts = urlsplit(url)
    except ValueError:
        raise SettingsError("store: not a valid URL") from None
    if parts.scheme not in _SCHEMES or not parts.netloc:
        raise SettingsError(f"store: a URL starts with one of {'://, '.join(_SCHEMES)}://")
    if "@" in parts.path + parts.query + parts.fragment:
        raise SettingsError("store: percent-encode / ? # and @ in the URL's password")
    return parts


def _host_and_port(host: str, default_port: int) -> tuple[str, int]:
    parts = urlsplit(f"//{host}")
    return parts.hostname or "localhost", parts.port or default_port
