"""Decoders for the schemas that only Confluent's own registry and converters give."""

from base64 import b64encode
from types import SimpleNamespace
from uuid import UUID

import pytest
from google.protobuf import api_pb2, wrappers_pb2

from streamdedup import InvalidArticleError
from streamdedup.worker.contents import framed
from streamdedup.worker.registry import decoder_for

AS_CONNECT_WRITES_IT = """
syntax = "proto3";
import "confluent/meta.proto";
import "confluent/type/decimal.proto";
import "google/type/date.proto";
message Value {
  string title = 1 [(confluent.field_meta) = {params: [{key: "connect.type", value: "text"}]}];
  confluent.type.Decimal price = 2;
  google.type.Date day = 3;
}
"""


def test_a_schema_may_import_what_a_registry_has_built_in():
    decode = decoder_for("PROTOBUF", AS_CONNECT_WRITES_IT, {}, "1")
    assert decode(b"\0" + wrappers_pb2.StringValue(value="Ferries").SerializeToString()) == {
        "title": "Ferries"
    }


def test_a_schema_may_be_a_descriptor():
    decode = decoder_for("PROTOBUF", b64encode(api_pb2.DESCRIPTOR.serialized_pb).decode(), {}, "1")
    assert decode(b"\0" + api_pb2.Api(name="Ferries").SerializeToString()) == {"name": "Ferries"}


@pytest.mark.parametrize(
    ("kind", "schema", "references"),
    [
        ("PROTOBUF", "message {", {}),
        ("PROTOBUF", AS_CONNECT_WRITES_IT, {"../outside.proto": ""}),
        ("AVRO", '"news.Unknown"', {}),
        ("THRIFT", "", {}),
    ],
)
def test_a_schema_that_cannot_be_used_is_named(kind, schema, references):
    with pytest.raises(InvalidArticleError, match="schemas/ids/1 cannot be used"):
        decoder_for(kind, schema, references, "schemas/ids/1")


def test_a_guid_may_stand_before_the_value_or_in_a_header():
    prefix = b"\1" + (guid := UUID(int=7)).bytes
    for value, headers in ((prefix + b"\0data", []), (b"\0data", [("__value_schema_id", prefix)])):
        record = SimpleNamespace(value=value, headers=headers)
        assert framed(record, "value") == (f"schemas/guids/{guid}", b"\0data")
