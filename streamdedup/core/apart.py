"""Says why two articles lie in different stories, though they score as duplicates of each other.

The store keeps verdicts, and not the candidates that lost. So the reason is worked out from what is
stored now, and the surest one is given.
"""

from streamdedup.core.index.records import Records
from streamdedup.core.index.schema import StoredArticle
from streamdedup.core.matcher import Shortlist, candidate_of
from streamdedup.core.store_settings import settings_noted_in
from streamdedup.similarity.match.choice import best_match
from streamdedup.similarity.match.model import Model
from streamdedup.similarity.match.unpacked import Unpacked


def why_apart(
    older: StoredArticle, newer: StoredArticle, listed: Shortlist, records: Records, model: Model
) -> str:
    """`listed` is what the newer article's keys lead to."""
    header, name = records.store.header, newer.name.id
    settings, outlet_of = settings_noted_in(header), header.aliases.outlet_of
    if split := _split_between(older, newer, records) or _split_between(newer, older, records):
        return f"an editor split {split.name.id} off from the other story"
    if outlet_of(newer.name.source) in set(map(outlet_of, settings.exempt_sources)):
        return f"the source of {name} is exempt, so its articles join no story"
    if int.from_bytes(newer.record_id) - int.from_bytes(older.last_seen) > header.window_ticks:
        return f"{older.name.id} was older than the window when {name} arrived"
    if newer.link and newer.link.duplicate_of == name:
        return f"{name} followed its own earlier version into that one's story"
    if newer.link:
        found = f"{newer.link.duplicate_of}, with {newer.link.similarity:.2f}"
        return f"{name} matched {found}, and a copy joins a single story and merges none"

    # What has arrived since then, or has joined the article itself, had no part in its verdict.
    def was_there(old: StoredArticle) -> bool:
        is_elsewhere = records.story_of(old) is not records.story_of(newer)
        return is_elsewhere and old.record_id < newer.record_id

    stories = [copies for copies in listed.stories if any(map(was_there, copies))]
    rivals = [copies for copies in stories if copies[0].story != older.story]
    listed = listed._replace(witnesses=list(filter(was_there, listed.witnesses)))
    for contest in ([[older]], [[older], *rivals]):
        candidates = [candidate_of(copies, listed, records) for copies in contest]
        match = best_match(Unpacked(newer.fingerprint), candidates, model, settings.threshold)
        if match and not match.joins:
            score = f"{match.verdict.score:.2f}, under {settings.threshold:g}"
            low = f"amid the articles that came before it, it scores {score}"
            return f"{name} could not join {older.name.id}: {match.verdict.ruling or low}"
    if len(rivals) == len(stories):
        return f"the index did not lead from {name} to {older.name.id}, so they were never compared"
    return (
        f"{name} scored less when it arrived, or was not compared: the store had other articles"
        " then, which showed other text to be boilerplate, or its writer had another model"
    )


def _split_between(
    one: StoredArticle, other: StoredArticle, records: Records
) -> StoredArticle | None:
    """Give the article of the one's story that was split off from the other's, if there is any."""
    keys = {*records.story_of(other).part_keys, *other.former_stories}
    suspects = (one, *records.first_articles(records.story_of(one)))
    return next((each for each in suspects if not keys.isdisjoint(each.former_stories)), None)
