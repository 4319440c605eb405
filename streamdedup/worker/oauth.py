"""Where the token for SASL/OAUTHBEARER comes from."""

from pathlib import Path
from pkgutil import resolve_name

from kafka.net.sasl.oauth import AbstractTokenProvider

from streamdedup.errors import SettingsError


class TokenFile(AbstractTokenProvider):  # type: ignore[misc]
    """Reads the file at every login, so that another program can renew the token."""

    def __init__(self, path: Path) -> None:
        self._path = path

    def token(self) -> str:
        return self._path.read_text(encoding="utf-8-sig").strip()


def named_provider(name: str) -> object:
    """`name` is `module:attribute`: a provider, or a class or function that gives one."""
    try:
        found = resolve_name(name)
        provider = found() if callable(found) else found
    except Exception as error:  # the user's code may raise anything
        raise SettingsError(f"kafka: cannot load the token provider: {error!r}") from error
    if not isinstance(provider, AbstractTokenProvider):
        base = "kafka.net.sasl.oauth.AbstractTokenProvider"
        raise SettingsError(f"kafka: the token provider {name} is not a {base}")
    return provider
