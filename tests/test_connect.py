"""A real Kafka Connect worker: Debezium on PostgreSQL before ours, and a sink after it."""

import json
import re
from dataclasses import replace

import pytest

from tests.reports import page
from tests.rig import pipelines
from tests.rig.servers import wait_for
from tests.rig.workers import Rig
from tests.test_story_topic import last_states
from tests.texts import ROOT

pytestmark = [pytest.mark.extended, pytest.mark.usefixtures("quick_segmenter")]

FLATTENED = {
    "transforms": "row",
    "transforms.row.type": "io.debezium.transforms.ExtractNewRecordState",
}
WITHOUT_SCHEMAS = {
    "key.converter": "org.apache.kafka.connect.storage.StringConverter",
    "value.converter": "org.apache.kafka.connect.json.JsonConverter",
    "value.converter.schemas.enable": "false",
}


@pytest.fixture(scope="module")
def connect(brokers):
    with pipelines.Connect(brokers) as server:
        yield server


@pytest.fixture(scope="module")
def postgres():
    with pipelines.Postgres() as server:
        yield server


@pytest.mark.parametrize(
    ("table", "identity", "more"),
    [("plain", "DEFAULT", {}), ("whole", "FULL", WITHOUT_SCHEMAS), ("flat", "DEFAULT", FLATTENED)],
)
def test_a_table_is_followed(brokers, redis_server, connect, postgres, table, identity, more):
    def insert(number, article):
        values = f"{number}, '{article.title}', '{article.text}', '2026-03-01 06:00', '2026-03-02'"
        postgres.sql(f"INSERT INTO {table} VALUES ({values}, 0)")

    postgres.sql(
        f"CREATE TABLE {table} (id int PRIMARY KEY, title text NOT NULL, body text NOT NULL,"
        " published_at timestamp NOT NULL, updated date, views int);"
        f" ALTER TABLE {table} REPLICA IDENTITY {identity}"
    )
    topics = [f"db.public.{table}", *(f"{table}-{kind}" for kind in ("out", "dead", "unique"))]
    with Rig(brokers, redis_server.url, topics=topics) as rig:
        states = rig.new_topic()
        worker = rig.start_worker("--story-topic", states, "--keep-records")
        insert(1, article := page("wire", 1, words=1200))
        config = {
            "connector.class": "io.debezium.connector.postgresql.PostgresConnector",
            "database.hostname": "127.0.0.1",
            "database.port": postgres.port,
            "database.user": "news",
            "database.dbname": "postgres",
            "plugin.name": "pgoutput",
            "slot.name": table,
            "topic.prefix": "db",
            "custom.metric.tags": f"table={table}",
            "table.include.list": f"public.{table}",
        }
        connect.add(table, config | more)
        [first] = rig.events(1)
        assert (first["published"], first.get("source")) == ("2026-03-01T06:00:00Z", None)

        postgres.sql(f"UPDATE {table} SET title = title || ' at last'")
        postgres.sql(f"UPDATE {table} SET views = 1")
        insert(2, replace(article, text=" ".join(article.text.split()[:1100])))
        _, edit, counted, copy = rig.events(3)
        assert (edit["relation"], counted) == ("revision", edit)
        assert edit["story_id"] == copy["story_id"] == first["story_id"]
        sent = [record.value() for record in rig.read(rig.input, lambda found: len(found) == 4)]
        assert (b"__debezium_unavailable_value" in sent[1]) == (identity == "DEFAULT")

        def story_with(**wanted):
            def has_it(records):
                state = last_states(records).get(first["story_id"], {"articles": 0})
                return records and wanted.items() <= state.items()

            return last_states(rig.read(states, has_it)).get(first["story_id"])

        state = story_with(articles=2)
        assert state["lead"]["title"].endswith("at last")
        assert article.text in json.dumps(state["record"])
        postgres.sql(f"DELETE FROM {table} WHERE id = 1")
        assert story_with(articles=1)["lead"]["id"] == "2"
        postgres.sql(f"DELETE FROM {table} WHERE id = 2")
        assert story_with(articles=0) is None

        insert(1, article)
        *_, gone, also_gone, back = events = rig.events(6)
        assert (len(events), gone["reason"], also_gone["reason"]) == (7, "withdrawn", "withdrawn")
        assert (back["type"], worker.metric("dead_letters_total")) == ("new-story", 0)


def documented_settings():
    page = (ROOT / "docs/pipelines.md").read_text()
    blocks = re.findall(r"```properties\n(.*?)```", page, re.S)
    return [dict(line.split("=", 1) for line in block.splitlines()) for block in blocks]


def test_a_sink_takes_states_and_tombstones_with_the_documented_settings(rig, connect, cli):
    states, (plain, with_schema) = rig.new_topic(), documented_settings()
    rig.start_worker("--story-topic", states)
    rig.send([page("wire", 1)])
    [event] = rig.events(1)
    rig.read(states, bool)
    cli("forget", "wire-1", "--store", rig.store, "--namespace", rig.name)
    sinks = {"default": {}, "plain": plain, "schema": plain | with_schema}
    for name, settings in sinks.items():
        sink = {"connector.class": "FileStreamSink", "topics": states, "file": name}
        connect.add(name, sink | settings)

    def written_by(name):
        lines = (connect.folder / name).read_text().splitlines()
        return lines[-1:] == ["null"] and lines

    assert f"story_id={event['story_id']}" in wait_for(lambda: written_by("plain"))[0]
    row = wait_for(lambda: written_by("schema"))[0].removeprefix("Struct{state=")[:-1]
    assert json.loads(row)["story_id"] == event["story_id"]
    wait_for(lambda: connect.task_of("default").get("state") == "FAILED")
