"""A story relay's pass through the store starts again whenever it could have missed a change."""

import threading
from contextlib import closing
from dataclasses import replace

from streamdedup import Settings
from streamdedup.core.index import change_log
from streamdedup.core.index.update import write
from streamdedup.monitoring.metrics import Metrics
from streamdedup.store.names import CHANGE_LOG, record_id_at
from streamdedup.worker.health import Health, Outages
from streamdedup.worker.journal.keeper import Journal
from streamdedup.worker.journal.restoring import Restorer
from streamdedup.worker.journal.topic import JournalTopic
from streamdedup.worker.kafka_config import KafkaConfig
from streamdedup.worker.messages import Topics
from streamdedup.worker.reader import Reader
from streamdedup.worker.relay import StoryRelay
from streamdedup.worker.sender import Sender, StorySender
from tests.texts import made_up
from tests.timeline import Timeline


class WatchedSender(StorySender):
    """Also notes in a dict what it publishes, so that a test can stop between two steps."""

    def __init__(self, rig, published):
        super().__init__(KafkaConfig(rig.brokers, {}, None, None), rig.new_topic())
        self._published = published

    def publish(self, read):
        self._published.update(read())
        return super().publish(read)


def new_relay(rig, engine, topic):
    kafka, outages = KafkaConfig(rig.brokers, {}), Outages(Health(), Metrics(), threading.Event())
    sender = rig.enter_context(closing(WatchedSender(rig, topic)))
    states, steps = (Reader(kafka, name, outages) for name in (rig.output, rig.dead))
    journal_sender = rig.enter_context(closing(Sender(kafka, steps.topic)))
    rig.callback(steps.close)
    journal_topic = JournalTopic(journal_sender, steps, rig.name, outages)
    topics = Topics(rig.input, rig.output, rig.unique, steps.topic)
    restorer = Restorer(engine, journal_topic, None, outages, topics, accepts_loss=False)
    journal = Journal(engine, journal_topic, restorer, outages)
    relay = StoryRelay(engine.store, sender, states, journal, outages)
    relay.announce(is_empty=True)
    return relay


def begin_a_pass(rig, **own):
    """Give a timeline of a single story, and a topic and its relay, whose pass has just sent it."""
    timeline, topic = Timeline(Settings(store=rig.store, namespace=rig.name, **own)), {}
    story_id = timeline.event(made_up(1)).story_id
    relay = new_relay(rig, timeline.engine, topic)
    while story_id not in topic:
        assert relay.publish_waiting()
    return timeline, topic, relay


def finish(relay):
    assert any(not relay.publish_waiting() for _ in range(1000))


def test_a_page_of_the_log_is_lost_during_a_pass(rig, monkeypatch):
    monkeypatch.setattr(change_log, "_NAMES_PER_PAGE", 1)
    timeline, topic, relay = begin_a_pass(rig)
    story_id = timeline.event(made_up(1, 1)).story_id
    write(timeline.store, lambda update: update.records.put(CHANGE_LOG + record_id_at(2), None))
    finish(relay)
    assert topic[story_id].articles == 2


def test_another_worker_ends_the_pass_and_a_new_one_is_asked_for(rig):
    timeline, topic, relay = begin_a_pass(rig)
    finish(new_relay(rig, timeline.engine, {}))
    finish(relay)
    topic.clear()
    Timeline(replace(timeline.engine.settings, keep_records=True))
    finish(relay)
    assert len(topic) == 1


def test_records_are_no_longer_kept_from_the_middle_of_a_pass(rig):
    timeline, topic, relay = begin_a_pass(rig, keep_records=True)
    topic.clear()
    Timeline(replace(timeline.engine.settings, keep_records=False))
    finish(relay)
    assert len(topic) == 1
