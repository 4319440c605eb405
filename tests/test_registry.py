"""Records that Confluent's own serialisers write, with their schemas in a real registry."""

import json
from datetime import UTC, datetime

import httpx
import pytest
from confluent_kafka.schema_registry import Schema, SchemaReference, SchemaRegistryClient
from confluent_kafka.schema_registry.avro import AvroSerializer
from confluent_kafka.schema_registry.json_schema import JSONSerializer
from confluent_kafka.serialization import MessageField, SerializationContext
from google.protobuf import descriptor_pool, message_factory

from streamdedup.worker.registry import _compiled
from tests.reports import page
from tests.rig import pipelines
from tests.rig.servers import free_port, wait_for
from tests.rig.web import Site

pytestmark = [pytest.mark.extended, pytest.mark.usefixtures("quick_segmenter")]

WHEN = datetime(2026, 3, 1, 6, tzinfo=UTC)
OUTLET = {"type": "record", "name": "news.Outlet", "fields": [{"name": "name", "type": "string"}]}
ARTICLE = {
    "type": "record",
    "name": "news.Article",
    "fields": [
        {"name": "id", "type": "string"},
        {"name": "body", "type": ["null", "string"]},
        {"name": "source", "type": ["null", "news.Outlet"]},
        {"name": "published", "type": {"type": "long", "logicalType": "timestamp-micros"}},
    ],
}
KEY = {"type": "record", "name": "news.Key", "fields": [{"name": "id", "type": "string"}]}
OUTLET_PROTO = 'syntax = "proto3"; package shared; message Outlet { string name = 1; }'
ARTICLE_PROTO = """
syntax = "proto3";
package news;
import "shared/outlet.proto";
import "google/protobuf/timestamp.proto";
message Note { string id = 1; string text = 2; }
message Desk {
  message Unused {}
  message Article {
    string id = 1;
    string body_text = 2;
    shared.Outlet source = 3;
    google.protobuf.Timestamp published_at = 4;
  }
}
"""


@pytest.fixture(scope="module")
def registry():
    with pipelines.Registry() as server:
        server.client = SchemaRegistryClient({"url": server.url})
        yield server


def as_avro(registry, source, story):
    registry.client.register_schema("outlet", Schema(json.dumps(OUTLET), "AVRO"))
    schema = Schema(json.dumps(ARTICLE), "AVRO", [SchemaReference("news.Outlet", "outlet", 1)])
    own = page(source, story)
    row = {"id": own.id, "body": own.text, "source": {"name": source}, "published": WHEN}
    return serialised(AvroSerializer, registry, schema, row, "avro")


def serialised(kind, registry, schema, row, topic, part=MessageField.VALUE):
    named = {"subject.name.strategy.type": "TOPIC"}
    serialiser = kind(schema_registry_client=registry.client, schema_str=schema, conf=named)
    return serialiser(row, SerializationContext(topic, part))


def as_protobuf(registry, kind, indexes, **fields):
    """Confluent's Python client registers descriptors, which this registry does not take."""
    registry.client.register_schema("shared/outlet.proto", Schema(OUTLET_PROTO, "PROTOBUF"))
    reference = SchemaReference("shared/outlet.proto", "shared/outlet.proto", 1)
    number = registry.client.register_schema("p", Schema(ARTICLE_PROTO, "PROTOBUF", [reference]))
    pool = descriptor_pool.DescriptorPool()
    for file in _compiled({reference.name: OUTLET_PROTO, "streamdedup-value.proto": ARTICLE_PROTO}):
        pool.Add(file)
    message = message_factory.GetMessageClass(pool.FindMessageTypeByName(kind))(**fields)
    return b"\0" + number.to_bytes(4) + indexes + message.SerializeToString()


def in_a_header(value, length=5):
    return {"value": value[length:], "headers": [("__value_schema_id", value[:length])]}


def test_each_format_is_read_and_handed_on_as_it_came(rig, registry):
    text, labels = page("any", 1).text, {"source": {"name": "proto"}, "published_at": WHEN}
    nested = as_protobuf(registry, "news.Desk.Article", b"\4\2\2", id="p", body_text=text, **labels)
    first = as_protobuf(registry, "news.Note", b"\0", id="note", text=page("any", 2).text)
    schema = json.dumps({"$schema": "http://json-schema.org/draft-07/schema#", "title": "A"})
    row = {"id": "j", "text": text}
    records = [
        {"value": as_avro(registry, "avro", 1)},
        {"value": nested},
        {"value": serialised(JSONSerializer, registry, schema, row, "json")},
        {"value": json.dumps(row | {"id": "plain"}).encode()},
        in_a_header(first, 6),
        in_a_header(as_avro(registry, "avro", 3)),
    ]
    rig.start_worker("--schema-registry", registry.url, "--keep-records")
    rig.send_raw(*records)
    events = rig.events(6)
    assert [(e["id"], e.get("duplicate_of", "")[:4], e.get("source")) for e in events[:2]] == [
        ("avro-1", "", "avro"),
        ("p", "avro", "proto"),
    ]
    assert [e["type"] for e in events[2:]] == ["duplicate-of"] * 2 + ["new-story"] * 2
    assert {e["published"] for e in events[:2]} == {"2026-03-01T06:00:00Z"}
    handed_on = rig.read(rig.unique, lambda found: len(found) == 3)
    for record, sent in zip(handed_on, [records[0], *records[4:]], strict=True):
        assert (record.value(), record.headers()[:-2]) == (sent["value"], sent.get("headers", []))

    key = serialised(AvroSerializer, registry, json.dumps(KEY), {"id": "avro-3"}, "avro", "key")
    rig.send_raw({"key": key})
    assert (rig.events(7)[-1]["reason"], rig.events(7)[-1]["id"]) == ("withdrawn", "avro-3")


def test_a_bad_record_is_a_dead_letter_with_its_cause(rig, registry):
    good = as_avro(registry, "avro", 1)
    unknown = [b"\0\0\1\0\0 unknown", b"\0\0\0\0\0 zero", b"\1 a GUID of sixteen bytes"]
    damaged = [good[:40], good + b"more", as_protobuf(registry, "news.Note", b"\2\x12")]
    rig.start_worker("--schema-registry", registry.url)
    rig.send_raw(*({"value": value} for value in (*unknown, *damaged, good)))
    assert rig.events(1)[0]["id"] == "avro-1"
    letters = rig.read(rig.dead, lambda found: len(found) == 6)
    assert [letter.value() for letter in letters] == unknown + damaged
    details = [dict(letter.headers())["streamdedup.detail"] for letter in letters]
    assert all(b"does not have schemas/" in each for each in details[:3]), details
    assert all(b"does not fit" in each for each in details[3:]), details


class Gate(dict):
    """The pages of a proxy that asks for a login, as hosted registries have in front of them."""

    def __init__(self, registry, login):
        self.registry, self.login, self.status = registry, login, None

    def get(self, path, _):
        def answer(headers):
            if status := self.status or (headers["Authorization"] != self.login and 401):
                return status, {}, "not now"
            passed_on = httpx.get(self.registry.url + path)
            return passed_on.status_code, {}, passed_on.content

        return answer


@pytest.mark.parametrize(
    ("user", "login"), [("me@", "Basic bWU6czNjcmV0"), ("", "Bearer s3cret")], ids=["user", "token"]
)
def test_a_registry_that_fails_is_an_outage_and_no_bad_input(rig, registry, saved, user, login):
    with Site(gate := Gate(registry, login)) as site:
        gate.status, url = 503, site.url.replace("//", f"//{user}")
        password = ("--schema-registry-password-file", saved("password", "s3cret\n"))
        worker = rig.start_worker("--schema-registry", url, *password)
        rig.send_raw({"value": as_avro(registry, "avro", 1)})
        for gate.status in (503, 429, 401, 404, 200):
            site.requests.clear()
            wait_for(lambda: site.requests)
            wait_for(lambda: not worker.is_ready())
            assert worker.get("/healthz")[0] == 200
        gate.status = None
        assert rig.events(1)[0]["id"] == "avro-1"
    assert worker.metric("errors_total", cause="registry") >= 4
    assert (worker.metric("dead_letters_total"), "s3cret" in worker.log()) == (0, False)


def test_a_registry_that_is_down_is_waited_for(rig, registry):
    worker = rig.start_worker("--schema-registry", f"http://me:s3cret@127.0.0.1:{free_port()}")
    rig.send_raw({"value": as_avro(registry, "avro", 1)})
    wait_for(lambda: "cannot reach the schema registry" in worker.log())
    worker.stop()
    assert (rig.committed(), "s3cret" in worker.log()) == (0, False)
    rig.start_worker("--schema-registry", registry.url)
    assert rig.events(1)[0]["id"] == "avro-1"
