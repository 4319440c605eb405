"""Writes states as an Atom feed, an entry at a time. Nothing that a source wrote becomes markup."""

import re
from collections.abc import Iterator, Mapping, Sequence
from html import escape

from lxml import etree
from lxml.builder import E

from streamdedup.core.index import kept_records
from streamdedup.core.index.kept_records import KeptRecord
from streamdedup.core.index.records import Records
from streamdedup.inputs.formats import is_url
from streamdedup.model.events import By, OtherCopy, State
from streamdedup.similarity.text.dates import plausible_moment_of
from streamdedup.store.base import Store

END = b"</feed>"

_TITLES = {"story": "Stories", "thread": "News"}
_LONGEST_TEXT, _LONGEST_MADE_UP_TITLE = 50_000, 100
_NOT_IN_XML = re.compile("[\0-\x08\x0b\x0c\x0e-\x1f\ud800-\udfff\ufffe\uffff]")
_NO_TEXT = "The store has not kept this text. With --keep-records it keeps those that come."


def start(by: By, updated: str, address: str | None = None) -> bytes:
    """Give all that comes before the entries. `address` is the feed's own, if it is served."""
    parts = [
        E.id(_clean(address or f"urn:streamdedup:feed:{by}")),
        E.title(f"{_TITLES[by]} without repeats"),
        E.updated(updated),
        E.author(E.name("streamdedup")),
        *([E.link(rel="self", href=_clean(address))] if address else []),
    ]
    head = b'<?xml version="1.0" encoding="utf-8"?>\n<feed xmlns="http://www.w3.org/2005/Atom">'
    return head + b"".join(map(_as_bytes, parts))


def entries(
    store: Store, by: By, states: Sequence[State], other_ids: Mapping[str, str]
) -> Iterator[bytes]:
    """Give an entry for each state, under its own id unless `other_ids` has another for that."""
    kept = kept_records.read(Records(store), [state.lead.record_id for state in states])
    for state, record in zip(states, kept, strict=True):
        name = f"urn:streamdedup:{by}:{other_ids.get(state.key, state.key)}"
        yield _entry(name, state, record)


def _entry(name: str, state: State, kept: KeptRecord | None) -> bytes:
    lead = state.lead
    text = kept.plain_text().body if kept else ""
    title = lead.title or _cut(text, _LONGEST_MADE_UP_TITLE) or lead.url or lead.id
    moment = plausible_moment_of(lead.published)
    entry = E.entry(
        E.id(name),
        E.title(_clean(" ".join(title.split()))),
        E.published(moment.isoformat() if moment else state.first_seen),
        E.updated(state.updated),
        E.content(_clean(_content(text if kept else _NO_TEXT, state.also)), type="html"),
    )
    if lead.source:
        entry.append(E.author(E.name(_clean(lead.source))))
    if lead.url and is_url(lead.url):
        entry.append(E.link(rel="alternate", href=_clean(lead.url)))
    for other in state.also:
        if other.url and is_url(other.url):
            entry.append(E.link(rel="related", href=_clean(other.url), title=_clean(other.source)))
    return _as_bytes(entry)


def _content(text: str, also: list[OtherCopy]) -> str:
    lines = _cut(text, _LONGEST_TEXT).splitlines()
    parts = [f"<p>{escape(line)}</p>" for line in lines if line.strip()]
    if also:
        parts += ["<p>Also in:</p><ul>", *map(_listed, also), "</ul>"]
    return "".join(parts)


def _listed(other: OtherCopy) -> str:
    label = escape(f"{other.source}: {other.title}" if other.title else other.source)
    if other.url and is_url(other.url):
        label = f'<a href="{escape(other.url)}">{label}</a>'
    return f"<li>{label}</li>"


def _cut(text: str, most: int) -> str:
    return text if len(text) <= most else f"{text[:most]}…"


def _clean(text: str) -> str:
    return _NOT_IN_XML.sub("", text)


def _as_bytes(element: etree._Element) -> bytes:
    return etree.tostring(element, encoding="utf-8")
