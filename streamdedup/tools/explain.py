"""Why an article is where it is, worked out from what is stored."""

import msgspec

from streamdedup.engine.candidates import Shortlist, shortlist
from streamdedup.engine.engine import Engine
from streamdedup.engine.matcher import Matcher
from streamdedup.events import Original
from streamdedup.fingerprint.fingerprint import Fingerprint, Prepared
from streamdedup.index.articles import StoredArticle
from streamdedup.index.keys import Keys, keys_of, keys_of_stored
from streamdedup.index.lookup import load_hits, look_up
from streamdedup.index.members import Members, name_hash
from streamdedup.index.postings import Postings
from streamdedup.index.records import Records
from streamdedup.index.search import find_versions
from streamdedup.index.stories import Story
from streamdedup.match.choice import judge_pair
from streamdedup.match.model import Model
from streamdedup.match.pair import Context
from streamdedup.match.reasons import reasons_for
from streamdedup.match.unpacked import Unpacked
from streamdedup.match.verifier import verify
from streamdedup.settings import Settings
from streamdedup.store.base import Store
from streamdedup.store.names import RecordId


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
    records = Records(store)
    return [_explained(each, records, model) for each in find_versions(records, name, source)]


def surroundings_of(article: Prepared, other: RecordId, engine: Engine) -> Context:
    """What the store would show about this article and a stored one."""
    records = Records(engine.store)
    listed = _listed(article.fingerprint, keys_of(article.fingerprint, article.anchors), records)
    return Matcher(engine.settings, engine.model).context_for(
        next(iter(records.load([other] if other else [])), None), listed, records
    )


def _explained(record: StoredArticle, records: Records, model: Model) -> Explanation:
    article, story = record.fingerprint, records.story_of(record)
    explanation = Explanation(
        id=article.id,
        event_id=article.event_id.hex(),
        source=article.source,
        url=article.url,
        published=article.published,
        arrived=record.arrived.isoformat(timespec="seconds"),
        story_id=story.id.hex(),
        original=records.original_of(record).name,
        story_size=Members(records, story).size,
        reason=_reason(record, story),
    )
    if article.too_short or record.is_split_off:
        return explanation
    listed = _listed(article, keys_of_stored([article])[0], records)
    if record.link:
        explanation.match = _match_of(record, listed, records, model)
    else:
        others = [each[0] for each in listed.stories if records.story_of(each[0]) is not story]
        compared = [_compared(record, other, listed, records.store, model) for other in others]
        explanation.closest = max(compared, key=lambda each: each.score, default=None)
    return explanation


def _reason(record: StoredArticle, story: Story) -> str:
    if record.fingerprint.is_kill:
        return "it withdraws the article with this id"
    if record.is_split_off:
        reason = "an editor split it off"
    elif record.link:
        reason = f"it matched {record.link.duplicate_of}"
    elif record.fingerprint.too_short:
        reason = "it has too little text to judge"
    else:
        reason = "it joined no story when it arrived"
    if record.story_id != story.id:
        reason += f"; an editor merged its story {record.story_id.hex()} into this one"
    return reason + "; it has been withdrawn" * record.is_withdrawn


def _match_of(
    record: StoredArticle, listed: Shortlist, records: Records, model: Model
) -> Compared | None:
    """With the score as it was published, and reasons as the store shows them now."""
    if (link := record.link) is None:
        return None
    # Release 0.1.0 noted only the id of the match.
    members = Members(records, records.story_of(record))
    found = (
        records.load([link.match]) if link.match else members.named({name_hash(link.duplicate_of)})
    )
    earlier = [
        r for r in found if r.name.id == link.duplicate_of and r.record_id < record.record_id
    ]
    compared = Compared(link.duplicate_of, 0, ["that article is no longer stored"], [])
    if earlier:
        compared = _compared(record, earlier[-1], listed, records.store, model)
    return msgspec.structs.replace(compared, score=link.similarity, relation=link.relation)


def _compared(
    record: StoredArticle, other: StoredArticle, listed: Shortlist, store: Store, model: Model
) -> Compared:
    new, old = record.fingerprint, other.fingerprint
    if store.header.settings["matching"] == "simhash":
        verdict = judge_pair(new, old, model, Settings(matching="simhash"))[0]
    else:
        witnesses = [w for w in listed.witnesses if w.story not in (record.story, other.story)]
        unpacked = tuple(Unpacked(witness.fingerprint) for witness in witnesses)
        verdict = verify(
            Unpacked(new), Unpacked(old), model, Context(unpacked, listed.is_address_shared)
        )
    return Compared(old.id, round(verdict.score, 3), *reasons_for(verdict), old.source, old.url)


def _listed(article: Fingerprint, keys: Keys, records: Records) -> Shortlist:
    (postings := Postings(records)).read(keys.every())
    load_hits(records, [hits := look_up(postings, keys)])
    return shortlist([article], hits, records)
