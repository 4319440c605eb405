"""Errors that only a broker can give. librdkafka's mock cluster gives them on request."""

import ctypes
from contextlib import closing
from importlib.metadata import files

import pytest
from confluent_kafka import OFFSET_BEGINNING, Consumer, KafkaError, TopicPartition

from streamdedup.worker.kafka_config import KafkaConfig
from streamdedup.worker.sender import Message, Sender

PRODUCE = 0
TOPIC = "stories"


class MockCluster:
    """confluent-kafka has no Python binding for it."""

    def __init__(self):
        [library] = [f for f in files("confluent-kafka") if f.match("librdkafka*.so*")]
        self.c = c = ctypes.CDLL(str(library.locate()))
        c.rd_kafka_new.restype = c.rd_kafka_mock_cluster_new.restype = ctypes.c_void_p
        c.rd_kafka_mock_cluster_bootstraps.restype = ctypes.c_char_p
        self.client = ctypes.c_void_p(c.rd_kafka_new(0, None, None, ctypes.c_size_t(0)))
        self.cluster = ctypes.c_void_p(c.rd_kafka_mock_cluster_new(self.client, 1))
        self.address = c.rd_kafka_mock_cluster_bootstraps(self.cluster).decode()
        c.rd_kafka_mock_topic_create(self.cluster, TOPIC.encode(), 1, 1)

    def answer_next_with(self, errors):
        array = (ctypes.c_int * len(errors))(*errors)
        count = ctypes.c_size_t(len(errors))
        self.c.rd_kafka_mock_push_request_errors_array(self.cluster, PRODUCE, count, array)

    def values(self):
        with closing(Consumer({"bootstrap.servers": self.address, "group.id": "test"})) as consumer:
            _, count = consumer.get_watermark_offsets(TopicPartition(TOPIC, 0), 30)
            consumer.assign([TopicPartition(TOPIC, 0, OFFSET_BEGINNING)])
            return [record.value() for record in consumer.consume(count, 30)]

    def close(self):
        self.c.rd_kafka_mock_cluster_destroy(self.cluster)
        self.c.rd_kafka_destroy(self.client)


def message(value):
    return Message(TOPIC, b"key", value, [], lambda: Message(TOPIC, b"key", b"short " + value, []))


# The client halves a batch that is too large, down to the message at fault. The sender then tries
# that one alone. So these are the requests that a broker sees if it will not take "b".
@pytest.mark.parametrize(
    ("error", "requests"),
    [
        (KafkaError.MSG_SIZE_TOO_LARGE, "abc ab a b b"),
        (KafkaError.RECORD_LIST_TOO_LARGE, "abc ab a b b"),
        (KafkaError.INVALID_RECORD, "abc a b"),
    ],
)
def test_only_the_rejected_message_is_cut_down_and_it_keeps_its_place(error, requests):
    with closing(MockCluster()) as broker:
        config = KafkaConfig(broker.address, {"api_version": "2.3", "linger_ms": "500"})
        with closing(Sender(config, TOPIC)) as sender:
            broker.answer_next_with([error if "b" in each else 0 for each in requests.split()])
            sender.send([message(b"a"), message(b"b"), message(b"c")])
        assert broker.values() == [b"a", b"short b", b"c"]
