"""Describes a worker's batch by its places in Kafka, and reads such a batch again."""

from collections.abc import Callable
from functools import cache

from streamdedup.core.index.schema import Judged, Span
from streamdedup.similarity.fingerprint.fingerprint import Prepared, key_of
from streamdedup.worker.intake import Accepted, Intake
from streamdedup.worker.messages import ConsumerRecord
from streamdedup.worker.reader import Reader


def described(accepted: list[Accepted], start: int, stop: int, group: str) -> Judged:
    """Describe a slice of the articles that some records gave. It may cut through a record."""
    some, first = accepted[start:stop], accepted[start].record
    spans = [Span(first.partition, first.offset, first.offset)]
    for record, _, _ in some:
        if record.partition == spans[-1].partition and record.offset <= spans[-1].last + 1:
            spans[-1] = spans[-1]._replace(last=record.offset)
        else:
            spans.append(Span(record.partition, record.offset, record.offset))
    skipped = sum(each.record is first for each in accepted[:start])
    return Judged(first.topic, spans, skipped, len(some), key_of(f"{group} {first.partition}"))


class PastArticles:
    def __init__(self, intake: Intake, new_reader: Callable[[str], Reader]) -> None:
        self._intake, self._reader_of = intake, cache(new_reader)
        self._fetched: dict[tuple[str, int], dict[int, ConsumerRecord]] = {}

    def of(self, deed: Judged) -> list[Prepared]:
        """Give the batch's articles. They are fewer than its `count` if Kafka has lost some."""
        records = [
            self._record_at(deed.topic, partition, offset)
            for partition, first, last in deed.spans
            for offset in range(first, last + 1)
        ]
        parts = self._intake.prepared(list(filter(None, records)), may_read_ahead=False)
        articles = [each.article for accepted, _ in parts for each in accepted]
        return articles[deed.skipped if records[0] else 0 :][: deed.count]

    def let_go(self) -> None:
        for topic, _ in self._fetched:
            self._reader_of(topic).close()
        self._fetched = {}

    def _record_at(self, topic: str, partition: int, offset: int) -> ConsumerRecord | None:
        """Most batches have only a few records, so those of later ones are fetched along."""
        fetched, reader = self._fetched.get((topic, partition)), self._reader_of(topic)
        if not (fetched and next(iter(fetched)) <= offset <= next(reversed(fetched))):
            end = reader.end_of(partition) if partition in reader.partitions() else 0
            records = next(filter(None, reader.read(partition, offset, end)), [])
            fetched = {offset: None} | {record.offset: record for record in records}
            self._fetched[topic, partition] = fetched
        return fetched.get(offset)
