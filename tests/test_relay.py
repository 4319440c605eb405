"""A story relay's pass through the store starts again whenever it could have missed a change."""

import threading
from dataclasses import replace
from types import SimpleNamespace

from streamdedup.core.index import change_log
from streamdedup.core.index.update import write
from streamdedup.monitoring.metrics import Metrics
from streamdedup.store.names import CHANGE_LOG, record_id_at
from streamdedup.worker.health import Health, Outages
from streamdedup.worker.relay import StoryRelay
from tests.texts import made_up
from tests.timeline import Timeline


def new_relay(store, topic):
    """A relay that publishes into a dict."""

    def publish(read):
        topic.update(read())
        return True

    outages = Outages(Health(), Metrics(), threading.Event())
    relay = StoryRelay(store, SimpleNamespace(publish=publish), "stories", outages)
    relay.announce()
    return relay


def begin_a_pass(settings):
    """Give a timeline of a single story, and a topic and its relay, whose pass has just sent it."""
    timeline, topic = Timeline(settings), {}
    story_id = timeline.event(made_up(1)).story_id
    relay = new_relay(timeline.store, topic)
    while story_id not in topic:
        assert relay.publish_waiting()
    return timeline, topic, relay


def finish(relay):
    assert any(not relay.publish_waiting() for _ in range(1000))


def test_a_page_of_the_log_is_lost_during_a_pass(lasting_store, monkeypatch):
    monkeypatch.setattr(change_log, "_NAMES_PER_PAGE", 1)
    timeline, topic, relay = begin_a_pass(lasting_store)
    story_id = timeline.event(made_up(1, 1)).story_id
    write(timeline.store, lambda update: update.records.put(CHANGE_LOG + record_id_at(2), None))
    finish(relay)
    assert topic[story_id].articles == 2


def test_another_worker_ends_the_pass_and_a_new_one_is_asked_for(lasting_store):
    timeline, topic, relay = begin_a_pass(lasting_store)
    finish(new_relay(timeline.store, {}))
    finish(relay)
    topic.clear()
    Timeline(replace(lasting_store, keep_records=True))
    finish(relay)
    assert len(topic) == 1


def test_records_are_no_longer_kept_from_the_middle_of_a_pass(lasting_store):
    _, topic, relay = begin_a_pass(replace(lasting_store, keep_records=True))
    topic.clear()
    Timeline(replace(lasting_store, keep_records=False))
    finish(relay)
    assert len(topic) == 1
