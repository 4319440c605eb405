"""Why an article is where it is, worked out from what is stored."""

import msgspec

from streamdedup.engine.candidates import Shortlist, shortlist
from streamdedup.engine.engine import Engine
from streamdedup.engine.matcher import Matcher
from streamdedup.events import Original
from streamdedup.fingerprint.fingerprint import Fingerprint, Prepared
from streamdedup.index.find_by_name import find_versions
from streamdedup.index.keys import Keys, keys_of, keys_of_records
from streamdedup.index.postings import Index
from streamdedup.index.record_cache import RecordCache
from streamdedup.index.records import Record
from streamdedup.index.stories import records_of
from streamdedup.match.choice import judge_pair
from streamdedup.match.model import Model
from streamdedup.match.pair import Context
from streamdedup.match.reasons import reasons_for
from streamdedup.match.unpacked import Unpacked
from streamdedup.match.verifier import verify
from streamdedup.settings import Settings
from streamdedup.store.base import RecordId, Store
from streamdedup.store.clock import Times


class Compared(msgspec.Struct, omit_defaults=True):
    """Another article, and the verdict on the two."""

    id: str
    score: float
    reasons_for: list[str]
    reasons_against: list[str]
    source: str | None = None
    url: str | None = None
    relation: str | None = None


class Explanation(msgspec.Struct, omit_defaults=True, kw_only=True):
    id: str
    event_id: str
    source: str | None = None
    url: str | None = None
    published: str | None = None
    arrived: str
    story_id: str
    original: Original
    story_size: int
    reason: str
    match: Compared | None = None  # that it joined the story by
    closest: Compared | None = None  # of another story, if it joined none


def explain(store: Store, name: str, source: str | None, model: Model) -> list[Explanation]:
    """One for each stored version of the article, oldest first."""
    records = records_of(store)
    return [
        _explained(v, store, records, model) for v in find_versions(store, records, name, source)
    ]


def surroundings_of(article: Prepared, other: RecordId, engine: Engine) -> Context:
    """What the store would show about this article and a stored one."""
    records = records_of(engine.store)
    keys = keys_of(article.fingerprint, article.anchors)
    listed = _listed(article.fingerprint, keys, engine.store, records)
    return Matcher(engine.settings, engine.model).context_for(
        next(iter(records.load([other])), None), listed
    )


def _explained(record: Record, store: Store, records: RecordCache, model: Model) -> Explanation:
    article, (first, *_) = record.article, records.heads_of(record)
    explanation = Explanation(
        id=article.id,
        event_id=article.event_id.hex(),
        source=article.source,
        url=article.url,
        published=article.published,
        arrived=record.arrived.isoformat(timespec="seconds"),
        story_id=first.story_id.hex(),
        original=first.name,
        story_size=first.state.size if first.state else len(records.members([first])),
        reason=_reason(record, first),
    )
    if article.too_short or record.pinned == "split":
        return explanation
    listed = _listed(article, keys_of_records([record])[0], store, records)
    if record.link:
        explanation.match = _match_of(record, listed, store, records, model)
    else:
        others = [
            story[0]
            for story in listed.stories
            if records.heads_of(story[0])[0].story != first.story
        ]
        compared = [_compared(record, other, listed, store, model) for other in others]
        explanation.closest = max(compared, key=lambda each: each.score, default=None)
    return explanation


def _reason(record: Record, first: Record) -> str:
    if record.article.is_kill:
        return "it withdraws the article with this id"
    if record.pinned == "split":
        reason = "an editor split it off"
    elif record.link:
        reason = f"it matched {record.link.duplicate_of}"
    elif record.article.too_short:
        reason = "it has too little text to judge"
    else:
        reason = "it joined no story when it arrived"
    if record.story_id != first.story_id:
        reason += f"; an editor merged its story {record.story_id.hex()} into this one"
    return reason + "; it has been withdrawn" * (record.pinned == "withdrawn")


def _match_of(
    record: Record, listed: Shortlist, store: Store, records: RecordCache, model: Model
) -> Compared | None:
    """With the score as it was published, and reasons as the store shows them now."""
    if (link := record.link) is None:
        return None
    # Release 0.1.0 noted only the id of the match.
    found = records.load([link.match]) or records.members(records.heads_of(record))
    earlier = [
        r for r in found if r.article.id == link.duplicate_of and r.record_id < record.record_id
    ]
    compared = Compared(link.duplicate_of, 0, ["that article is no longer stored"], [])
    if earlier:
        compared = _compared(record, earlier[-1], listed, store, model)
    return msgspec.structs.replace(compared, score=link.similarity, relation=link.relation)


def _compared(
    record: Record, other: Record, listed: Shortlist, store: Store, model: Model
) -> Compared:
    new, old = record.article, other.article
    if store.header.settings["matching"] == "simhash":
        verdict = judge_pair(new, old, model, Settings(matching="simhash"))[0]
    else:
        witnesses = [w for w in listed.witnesses if w.story not in (record.story, other.story)]
        context = Context(tuple(Unpacked(w.article) for w in witnesses), listed.is_address_shared)
        verdict = verify(Unpacked(new), Unpacked(old), model, context)
    return Compared(old.id, round(verdict.score, 3), *reasons_for(verdict), old.source, old.url)


def _listed(article: Fingerprint, keys: Keys, store: Store, records: RecordCache) -> Shortlist:
    now = store.now()
    hits = Index(store, keys.every, Times(now, now, now)).hits(keys)
    records.load(hits.reachable())
    return shortlist([article], hits, records)
