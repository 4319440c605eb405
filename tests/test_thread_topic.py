"""`run --thread-topic` on Apache Kafka: the last record under a key is the thread as it stands."""

import pytest

from streamdedup.core import corrections
from streamdedup.threads import editing
from streamdedup.threads.states import all_threads
from tests.reports import account, correction_log, reprint, rethread
from tests.rig import servers
from tests.rig.servers import wait_for
from tests.rig.workers import Rig
from tests.test_restoring import RESTORED, feed
from tests.test_story_topic import HASTY, last_states, store_of

pytestmark = pytest.mark.usefixtures("quick_segmenter")

ARTICLES = [account(source, news) for source in "abc" for news in range(6)]


def read_until(rig, topic, store, sizes):
    """Wait until the topic equals the store, and has threads with so many stories."""

    def is_current(records):
        states = {state.thread_id: state.to_dict() for state in all_threads(store)}
        found = sorted(state["stories"] for state in states.values())
        return last_states(records) == states and found == sizes

    return list(last_states(rig.read(topic, is_current)).values())


def test_the_topic_equals_the_store_after_a_crash_corrections_and_a_restore(brokers):
    with servers.Redis() as redis, Rig(brokers, redis.url, partitions=2) as rig:
        topic, store = rig.new_topic(partitions=3), store_of(rig)
        options = ["--thread-topic", topic, "--story-topic", rig.new_topic(), *HASTY]
        first = rig.start_worker(*options)
        feed(rig, ARTICLES[:6])
        read_until(rig, topic, store, [1] * 6)
        redis.client.save()
        feed(rig, ARTICLES[6:12])
        first.process.kill()
        worker = rig.start_worker(*options)
        feed(rig, [*ARTICLES[12:], reprint(ARTICLES[0], "d")])
        states = read_until(rig, topic, store, [3] * 6)
        counts = {"new": 6, "another-report": 12, "duplicate": 1}
        wait_for(
            lambda: {k: worker.metric("news_articles_total", kind=k) for k in counts} == counts
        )

        ids = [bytes.fromhex(state["thread_id"]) for state in states]
        rethread(editing.take_out, store, ids[0], bytes.fromhex(states[0]["story_ids"][0]))
        rethread(editing.join, store, ids[1], ids[2])
        rethread(editing.join, store, ids[3], ids[4])
        editing.undo(store, list(correction_log(store))[-1])
        erased = states[5]["lead"]["id"]
        corrections.forget(store, [erased])
        before = read_until(rig, topic, store, sizes := [1, 2, 2, 3, 3, 6])
        assert f"'{erased}'" not in str(before)

        redis.go_back()
        wait_for(lambda: RESTORED in worker.log())
        after = read_until(rig, topic, store, sizes)
        assert {s["thread_id"]: set(s["story_ids"]) for s in after} == {
            s["thread_id"]: set(s["story_ids"]) for s in before
        }


def test_an_erasure_reaches_an_expired_thread_that_names_the_article(rig):
    topic, store = rig.new_topic(), store_of(rig)
    rig.start_worker("--thread-topic", topic, "--window", "6s")
    feed(rig, [ARTICLES[0], ARTICLES[6]])
    [state] = read_until(rig, topic, store, [2])
    wait_for(lambda: store.now() and not all_threads(store))
    corrections.forget(store, [url := state["also"][0]["url"]])
    rig.read(topic, lambda records: len(records) > 2 and url not in str(last_states(records)))
