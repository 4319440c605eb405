"""Keep a SQLite full-text index from the story topic, with a row for each story.

    python examples/search_index.py 127.0.0.1:9092 stories.current index.db
    sqlite3 index.db "SELECT title, sources FROM stories WHERE stories MATCH 'night train'"

The workers need --story-topic and --keep-records. The last record under a key is the story as it
stands, so all that a consumer does is replace or delete. But Kafka drops a tombstone after a while,
and a consumer that was away would then keep an erased story for ever. So this one builds its index
anew at each start, and after each long pause.
"""

import json
import signal
import sqlite3
import sys
import time

from kafka import KafkaConsumer, TopicPartition

# Keep this well below the topic's delete.retention.ms.
LONGEST_PAUSE_SECONDS = 600

signal.signal(signal.SIGINT, signal.SIG_DFL)  # It is safe to end at any moment.
brokers, topic, path = sys.argv[1:]
index = sqlite3.connect(path)
index.execute("PRAGMA journal_mode = WAL")  # This lets others search while it writes.
index.execute(
    "CREATE VIRTUAL TABLE IF NOT EXISTS stories"
    " USING fts5(title, text, story_id UNINDEXED, sources UNINDEXED, state UNINDEXED)"
)
consumer = KafkaConsumer(
    bootstrap_servers=brokers, auto_offset_reset="earliest", isolation_level="read_committed"
)
partitions = [TopicPartition(topic, number) for number in consumer.partitions_for_topic(topic)]
if not partitions:
    sys.exit(f"the topic {topic} does not exist")
consumer.assign(partitions)


def apply(story_id: str, value: bytes | None) -> None:
    row = int(story_id[:15], 16)  # FTS5 finds a row quickly only by its number.
    index.execute("DELETE FROM stories WHERE rowid = ?", [row])
    if value is None:
        return
    state = json.loads(value)
    # The record is as it came, so use the name that your feed has for the text.
    title, text = state["lead"].get("title"), state.get("record", {}).get("text")
    index.execute(
        "INSERT INTO stories (rowid, title, text, story_id, sources, state)"
        " VALUES (?, ?, ?, ?, ?, ?)",
        [row, title, str(text or ""), story_id, state["sources"], value.decode()],
    )


def catch_up() -> None:
    ends = consumer.end_offsets(partitions)
    while any(consumer.position(partition) < end for partition, end in ends.items()):
        for records in consumer.poll(200).values():
            for record in records:
                apply(record.key.decode(), record.value)


while True:
    with index:  # Searches see the old index until the new one is whole.
        index.execute("DELETE FROM stories")
        consumer.seek_to_beginning()
        catch_up()
    caught_up_at = time.time()
    while True:
        time.sleep(0.5)
        with index:
            catch_up()
        if time.time() > caught_up_at + LONGEST_PAUSE_SECONDS:
            break
        caught_up_at = time.time()
