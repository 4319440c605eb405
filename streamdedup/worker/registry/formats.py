"""Makes a decoder from a schema in Avro, Protobuf or JSON Schema."""

import json
import re
import subprocess
import sys
from base64 import b64decode
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from io import BytesIO
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

import fastavro
from google.protobuf import descriptor_pb2, descriptor_pool, json_format, message_factory
from google.type import date_pb2

from streamdedup.inputs.decoding import decode_json
from streamdedup.inputs.values import as_json_value
from streamdedup.model.errors import InvalidArticleError, ServiceError

Decode = Callable[[bytes], object]

_OWN_FILE = "streamdedup-value.proto"
_SECONDS_TO_COMPILE = 30
_IS_A_SAFE_PATH = re.compile(r"(?:\w[\w.-]*/)*\w[\w.-]*").fullmatch
_IS_BASE64 = re.compile(r"[A-Za-z0-9+/]+=*").fullmatch
# Schemas import Confluent's files and Google's without listing them as references.
_BUILT_IN = (Path(__file__).with_name("protos"), Path(date_pb2.__file__).parents[2])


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
