"""Fetches schemas ahead of the records that need them, so that decoding touches no server."""

from collections.abc import Iterable
from functools import partial
from http import HTTPStatus
from urllib.parse import quote

import httpx
import msgspec

from streamdedup.model.errors import InvalidArticleError, ServiceError, SettingsError
from streamdedup.model.logins import url_to_show
from streamdedup.worker.contents import is_tombstone
from streamdedup.worker.health import Outages
from streamdedup.worker.messages import ConsumerRecord
from streamdedup.worker.registry.formats import Decode, decoder_for
from streamdedup.worker.registry.framing import Framed, framed

_SECONDS_PER_REQUEST = 10
_SCHEMAS_KEPT, _MOST_REFERENCES = 1000, 200
_SAY_IT_IS_UNKNOWN = (HTTPStatus.BAD_REQUEST, HTTPStatus.NOT_FOUND, HTTPStatus.UNPROCESSABLE_ENTITY)
_HINTS: dict[int, str] = {
    **dict.fromkeys((HTTPStatus.UNAUTHORIZED, HTTPStatus.FORBIDDEN), ": check the login"),
    **dict.fromkeys(_SAY_IT_IS_UNKNOWN, ": check the URL's path"),
}


class _Reference(msgspec.Struct):
    name: str
    subject: str
    version: int


class _Schema(msgspec.Struct, rename="camel"):
    schema: str
    schema_type: str | None = None  # None stands for Avro.
    references: list[_Reference] | None = None


class Registry:
    """The `password` is that of the user in the URL or, if that names none, a bearer token."""

    def __init__(self, url: str, password: str | None) -> None:
        self._name = f"the schema registry at {url_to_show(url)}"
        try:
            address = httpx.URL(url)
            if address.scheme not in ("http", "https") or not address.host:
                raise ValueError(address.scheme)
            user, password = address.username, password or address.password
            token = password if password and not user else ""
            self._client = httpx.Client(
                base_url=address.copy_with(username=None, password=None),
                auth=(user, password) if user else None,
                headers={"Authorization": f"Bearer {token}"} if token else None,
                timeout=_SECONDS_PER_REQUEST,
                follow_redirects=True,
            )
        except (ValueError, httpx.InvalidURL):  # Its message may repeat the login.
            raise SettingsError(f"{self._name}: give a URL such as http://HOST:8081") from None
        self._known: dict[str, Decode | InvalidArticleError] = {}

    def fetch_for(self, records: Iterable[ConsumerRecord], outages: Outages) -> None:
        """Get ready to decode these records. This waits for as long as the registry fails."""
        if len(self._known) > _SCHEMAS_KEPT:
            self._known.clear()
        found = (framed(each, "key" if is_tombstone(each) else "value") for each in records)
        for route in {each.route for each in found if each}:
            if not callable(self._known.get(route)):  # An unknown one may have been added since.
                fetch = partial(self._decoder_at, route)
                self._known[route] = outages.keep_trying("registry", fetch)

    def decode(self, framed: Framed) -> object:
        """Give the value as JSON would have it. Raises InvalidArticleError."""
        if isinstance(decode := self._known[framed.route], InvalidArticleError):
            raise decode.with_traceback(None)
        return decode(framed.data)

    def _decoder_at(self, route: str) -> Decode | InvalidArticleError:
        try:
            schema = self._schema_at(route)
            kind, named = schema.schema_type or "AVRO", dict[str, str]()
            if kind != "JSON":  # JSON is read without its schema.
                self._add_references(schema, named, set())
            return decoder_for(kind, schema.schema, named, route)
        except InvalidArticleError as error:
            return error

    def _add_references(self, schema: _Schema, named: dict[str, str], met: set[str]) -> None:
        """Add the texts of all that a schema refers to, each after those that it needs itself."""
        for name, subject, version in map(msgspec.structs.astuple, schema.references or ()):
            if name not in met:
                met.add(name)
                if len(met) > _MOST_REFERENCES:
                    detail = f"its schema has over {_MOST_REFERENCES} references"
                    raise InvalidArticleError("too-large", detail)
                other = self._schema_at(f"subjects/{quote(subject, safe='')}/versions/{version}")
                self._add_references(other, named, met)
                named[name] = other.schema

    def _schema_at(self, route: str) -> _Schema:
        answer = self._get(route)
        # A wrong URL gives 404 too, which must not turn the whole topic into dead letters.
        if answer.status_code in _SAY_IT_IS_UNKNOWN and self._is_a_registry():
            raise InvalidArticleError("avro-or-protobuf", f"the registry does not have {route}")
        if not answer.is_success:
            hint = _HINTS.get(answer.status_code, "")
            raise ServiceError(f"{self._name} answers {answer.status_code}{hint}")
        try:
            return msgspec.json.decode(answer.content, type=_Schema)
        except msgspec.DecodeError:
            raise ServiceError(f"{self._name} answers with something that is no schema") from None

    def _is_a_registry(self) -> bool:
        return self._get("schemas/types").is_success

    def _get(self, route: str) -> httpx.Response:
        try:
            return self._client.get(route)
        except httpx.LocalProtocolError:  # Its message would repeat the token.
            raise SettingsError("the registry's token has characters that no header may") from None
        except httpx.HTTPError as error:
            raise ServiceError(f"cannot reach {self._name}: {error}") from error
