"""Finds the states in a topic that show an erased article, of which only hashes are known."""

import logging
from collections import defaultdict
from contextlib import suppress

import msgspec

from streamdedup.core.index.schema import HashedName
from streamdedup.core.index.states import is_event_id
from streamdedup.core.steps.blocks import source_key
from streamdedup.model.events import Original
from streamdedup.similarity.fingerprint.keys import address_key, name_key
from streamdedup.similarity.text.addresses import address_of
from streamdedup.worker.messages import ConsumerRecord

log = logging.getLogger(__name__)


class _State(msgspec.Struct):
    lead: Original
    also: list[Original] = []


class ErasedLeads:
    def __init__(self, names: list[HashedName]) -> None:
        self._names = set(names)
        self._found: dict[str, list[Original]] = {}

    def add(self, records: list[ConsumerRecord]) -> None:
        """Look at the next records of a partition. Only the last under each key counts."""
        for record in records:
            self._found.pop(key := (record.key or b"").decode(errors="replace"), None)
            with suppress(ValueError):  # It is a tombstone, or no state at all.
                state = msgspec.json.decode(record.value or b"", type=_State)
                shown = [a for a in (state.lead, *state.also) if self._names & _names_of(key, a)]
                if is_event_id(key) and shown:
                    self._found[key] = shown

    def story_ids(self) -> list[bytes]:
        """Give the keys found, but not by an id that several sources use, if none was named."""
        sources: dict[str, set[str | None]] = defaultdict(set)
        found = [(key, article) for key, shown in self._found.items() for article in shown]
        for _, article in found:
            sources[article.id].add(article.source)
        names = set(self._names)
        for name, users in sources.items():
            of_any_source = HashedName(address_key(name), 0)
            if len(users) > 1 and of_any_source in names and not address_of(name).page:
                log.error(
                    "%r is not erased from the story topic, as several sources use that id: forget"
                    " it again with --source, which may be any of %r",
                    *(name, sorted(each or "" for each in users)),
                )
                names.remove(of_any_source)
        return [bytes.fromhex(key) for key, article in found if names & _names_of(key, article)]


def _names_of(story_id: str, article: Original) -> set[HashedName]:
    names = filter(None, (story_id, article.id, article.url))
    keys = {key(name) for name in names for key in (address_key, name_key)}
    return {HashedName(key, source) for key in keys for source in (0, source_key(article.source))}
