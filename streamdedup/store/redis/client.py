"""Makes a client for a single server, a cluster or a Sentinel group from a store's URL."""

from typing import Any
from urllib.parse import SplitResult, unquote, urlsplit

from redis import Redis, RedisCluster, Sentinel
from redis.backoff import NoBackoff
from redis.cluster import ClusterNode
from redis.connection import parse_url
from redis.retry import Retry

from streamdedup.model.errors import SettingsError

_SCHEMES = [
    f"{base}{kind}" for kind in ("", "+cluster", "+sentinel") for base in ("redis", "rediss")
]
_TIMEOUT_SECONDS = 10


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
    """Give a client that asks these Sentinels where the service's master is."""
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
