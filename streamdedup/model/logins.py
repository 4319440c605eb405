"""Keeps logins and keys out of what is shown, even if the address that has them is mistyped."""

import re

# A connection string, or a command line, names its secret in one of these ways.
NAMED_SECRET = re.compile(r"(?:pass\w{0,6}|pwd|auth|token|secret|key)\s{0,3}=|\s-a\s", re.I)
_HOST_AND_PORT = r"(?:[\w.-]*|\[[\w:.%]+\])(?::\d+)?"
_SCHEME = re.compile(r"\W{0,3}[\w+-]+(?::/+|;?//)|")
_WORD = re.compile(r"""(?<=')[^']*(?=')|(?<=\()[^)]*|[^\s'(]+""")
_HAS_A_LOGIN = re.compile(r"[^:;]*(?::|;?//)[^@]*@").match


def are_hosts(text: str) -> bool:
    """Tell whether this is only `HOST:PORT,…`, and so has no secret. A port may be left out."""
    return all(re.fullmatch(_HOST_AND_PORT, host.strip()) for host in text.split(","))


def url_to_show(url: str) -> str:
    """Give a URL without its login and its query, where API keys stand."""
    _, rest = _SCHEME.split(url, maxsplit=1)
    scheme = url.removesuffix(rest)
    login_and_host = re.split("[/?#]", rest)[0]
    host = login_and_host.rpartition("@")[2]
    after = re.split("[?#]", rest.removeprefix(login_and_host))[0]
    # A / ? or # in a password makes the start of the login look like the host.
    is_real_host = are_hosts(host) and ("." in host or host.startswith(("localhost", "[")))
    if "@" in rest.removeprefix(login_and_host) and not is_real_host:
        return f"{scheme}…"
    return scheme + _up_to_a_secret(host + after) if are_hosts(host) else f"{scheme}…"


def without_secrets(message: str) -> str:
    """Give a message that repeats what a user has typed, without the logins and keys in that."""

    def shown(word: re.Match[str]) -> str:
        return url_to_show(word[0]) if _HAS_A_LOGIN(word[0]) else _up_to_a_secret(word[0])

    return _WORD.sub(shown, message)


def _up_to_a_secret(text: str) -> str:
    return f"{text[: found.end()]}…" if (found := NAMED_SECRET.search(text)) else text
