"""Reads Avro, Protobuf and JSON Schema with the schemas of a registry like Confluent's.

Schemas are fetched ahead of the records that need them, so that decoding touches no server.
"""

import json
import re
import subprocess
import sys
from base64 import b64decode
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from functools import partial
from http import HTTPStatus
from io import BytesIO
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any
from urllib.parse import quote

import fastavro
import httpx
import msgspec
from google.protobuf import descriptor_pb2, descriptor_pool, json_format, message_factory
from google.type import date_pb2

from streamdedup.inputs.decoding import decode_json
from streamdedup.inputs.values import as_json_value
from streamdedup.model.errors import InvalidArticleError, ServiceError, SettingsError
from streamdedup.model.logins import url_to_show
from streamdedup.worker.contents import Framed, framed, is_tombstone
from streamdedup.worker.health import Outages
from streamdedup.worker.messages import ConsumerRecord

_SECONDS_PER_REQUEST = 10
_SCHEMAS_KEPT, _MOST_REFERENCES = 1000, 200
_SAY_IT_IS_UNKNOWN = (HTTPStatus.BAD_REQUEST, HTTPStatus.NOT_FOUND, HTTPStatus.UNPROCESSABLE_ENTITY)
_HINTS: dict[int, str] = {
    **dict.fromkeys((HTTPStatus.UNAUTHORIZED, HTTPStatus.FORBIDDEN), ": check the login"),
    **dict.fromkeys(_SAY_IT_IS_UNKNOWN, ": check the URL's path"),
}

Decode = Callable[[bytes], object]

_OWN_FILE = "streamdedup-value.proto"
_SECONDS_TO_COMPILE = 30
_IS_A_SAFE_PATH = re.compile(r"(?:\w[\w.-]*/)*\w[\w.-]*").fullmatch
_IS_BASE64 = re.compile(r"[A-Za-z0-9+/]+=*").fullmatch
# Schemas import Confluent's files and Google's without listing them as references.
_BUILT_IN = (Path(__file__).with_name("protos"), Path(date_pb2.__file__).parents[2])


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


def decoder_for(kind: str, schema: str, references: dict[str, str], route: str) -> Decode:
    """Give a function that decodes data. Both it and this raise InvalidArticleError."""
    if kind == "JSON":
        return decode_json
    with _refusing(f"the registry's {route} cannot be used"):
        read = {"AVRO": _avro_decoder, "PROTOBUF": _protobuf_decoder}[kind](schema, references)

    def decode(data: bytes) -> object:
        with _refusing(f"this does not fit the registry's {route}"):
            return as_json_value(read(data))

    return decode


@contextmanager
def _refusing(problem: str) -> Iterator[None]:
    try:
        yield
    except ServiceError:
        raise
    except Exception as error:  # The libraries raise errors of many kinds for damaged bytes.
        reason = str(error).strip()[:300] or type(error).__name__
        raise InvalidArticleError("avro-or-protobuf", f"{problem}: {reason}") from error


def _avro_decoder(schema: str, references: dict[str, str]) -> Decode:
    named: dict[str, Any] = {}
    for text in references.values():
        fastavro.parse_schema(json.loads(text), named)
    parsed = fastavro.parse_schema(json.loads(schema), named)

    def decode(data: bytes) -> object:
        stream = BytesIO(data)
        value = fastavro.schemaless_reader(stream, parsed, None, handle_unicode_errors="replace")
        if stream.read(1):
            raise ValueError("bytes are left over")
        return value

    return decode


def _protobuf_decoder(schema: str, references: dict[str, str]) -> Decode:
    pool: Any = descriptor_pool.DescriptorPool()
    try:
        files = _compiled(references | {_OWN_FILE: schema})
    except (OSError, subprocess.TimeoutExpired) as error:  # This is no fault of the schema.
        raise ServiceError(f"cannot compile a Protobuf schema: {error}") from error
    for file in files:
        pool.Add(file)

    def decode(data: bytes) -> object:
        stream = BytesIO(data)
        # The indexes are a list of Avro's numbers, and an empty one means the first message.
        count: Any = fastavro.schemaless_reader(stream, "int", None)
        names, choices = [files[-1].package], files[-1].message_type
        for _ in range(max(1, count)):
            chosen = choices[fastavro.schemaless_reader(stream, "int", None) if count else 0]
            names, choices = [*names, chosen.name], chosen.nested_type
        kind = pool.FindMessageTypeByName(".".join(filter(None, names)))
        message = message_factory.GetMessageClass(kind).FromString(stream.read())
        return json_format.MessageToDict(
            message, preserving_proto_field_name=True, descriptor_pool=pool
        )

    return decode


def _compiled(texts: dict[str, str]) -> Any:
    """Give the descriptors of the schema and all that it imports, with its own last."""
    with TemporaryDirectory(prefix="streamdedup-") as name:
        sources, given, made = (Path(name, each) for each in ("sources", "given", "made"))
        sources.mkdir()
        ready = descriptor_pb2.FileDescriptorSet()
        for path, text in texts.items():
            if not _IS_A_SAFE_PATH(path):
                raise ValueError(f"a reference is named {path!r}")
            if _IS_BASE64(text):  # Some registries give back the descriptor that they were sent.
                ready.file.add().MergeFromString(b64decode(text))
                ready.file[-1].name = path
            else:
                (sources / path).parent.mkdir(parents=True, exist_ok=True)
                (sources / path).write_text(text, encoding="utf-8")
        given.write_bytes(ready.SerializeToString())
        command = [sys.executable, "-m", "grpc_tools.protoc", "--include_imports", f"-o{made}"]
        command += [f"--descriptor_set_in={given}", *(f"-I{f}" for f in (sources, *_BUILT_IN))]
        done = subprocess.run(
            [*command, _OWN_FILE], capture_output=True, text=True, timeout=_SECONDS_TO_COMPILE
        )
        if done.returncode:
            raise ValueError(done.stderr)
        return descriptor_pb2.FileDescriptorSet.FromString(made.read_bytes()).file
