"""Which story, if any, an article joins."""

from itertools import combinations
from typing import NamedTuple

from streamdedup.events import Relation
from streamdedup.fingerprint.fingerprint import Fingerprint, StoryText
from streamdedup.fingerprint.simhash import MAX_DISTANCE, hamming
from streamdedup.match.alignment import share_of
from streamdedup.match.drift import common_span, span_of, story_text_with
from streamdedup.match.model import Model
from streamdedup.match.pair import AlignedBodies, Context
from streamdedup.match.unpacked import Unpacked
from streamdedup.match.verifier import LEAST_SHARED, Verdict, verify
from streamdedup.settings import Settings

# Below this ratio of lengths, one text is a trim of the other.
_TRIMMED_RATIO = 0.75
# An item of a round-up fills no more of it than this.
_LARGEST_ITEM_SHARE = 0.6
# At these scores no other copy of the story is verified, and no other story.
_CLEAR_SCORE, _CERTAIN_SCORE = 0.8, 0.99


class Candidate(NamedTuple):
    """A story that the look-up found."""

    copies: tuple[Unpacked, ...]  # the likeliest first, and the head last
    head: Unpacked
    story_text: StoryText
    context: Context


class Match(NamedTuple):
    """The closest article. With `story_text` its story is joined; without, it was a near miss."""

    article: Fingerprint
    verdict: Verdict
    story_text: StoryText | None


def best_match(
    new: Unpacked, candidates: list[Candidate], model: Model, threshold: float
) -> Match | None:
    """A revision stays in its story if it still fits. Ties go to the earlier candidate."""

    def rank(match: Match) -> tuple[bool, bool, float]:
        joins = match.story_text is not None
        return joins, joins and new.article.is_version_of(match.article), match.verdict.score

    matches = []
    for story in candidates:
        matches.append(match := _match_story(new, story, model, threshold))
        if (
            match.story_text is not None
            and match.verdict.score >= _CERTAIN_SCORE
            and not _round_up_item_bodies(match)
        ):
            break
    return max(_without_round_up_items(matches), key=rank, default=None)


def nearest_simhash(forms: list[Fingerprint], near: list[Fingerprint]) -> Match | None:
    """The classic verdict: every article within reach of the tables is a duplicate."""
    pairs = [(new, old) for new in forms for old in near]
    if not pairs:
        return None
    new, old = min(
        pairs, key=lambda p: (hamming(p[0].simhash, p[1].simhash), not p[0].is_version_of(p[1]))
    )
    return Match(old, _simhash_verdict(new, old), StoryText())


def judge_pair(
    new: Fingerprint, old: Fingerprint, model: Model, settings: Settings
) -> tuple[Verdict, bool]:
    """The verdict on two articles with no stream around them, and whether they are duplicates."""
    if settings.matching == "simhash" and not (new.too_short or old.too_short):
        return _simhash_verdict(new, old), hamming(new.simhash, old.simhash) <= MAX_DISTANCE
    verdict = verify(Unpacked(new), Unpacked(old), model)
    return verdict, verdict.score >= settings.threshold


def relation_of(new: Fingerprint, old: Fingerprint) -> Relation:
    if new.text_hash == old.text_hash:
        return "identical"
    if new.is_version_of(old):
        return "revision"
    if new.words < _TRIMMED_RATIO * old.words:
        return "excerpt"
    return "extended" if old.words < _TRIMMED_RATIO * new.words else "edited"


def _simhash_verdict(new: Fingerprint, old: Fingerprint) -> Verdict:
    distance = hamming(new.simhash, old.simhash)
    return Verdict(1 - distance / 64, f"the simhashes differ in {distance} of 64 bits")


def _match_story(new: Unpacked, story: Candidate, model: Model, threshold: float) -> Match:
    """Copies are verified until one is a clear match."""
    own, verdicts = new.article, []
    for copy in sorted(story.copies, key=lambda c: _copy_priority(own, c.article), reverse=True):
        verdicts.append((copy.article, verdict := verify(new, copy, model, story.context)))
        if verdict.score == 1:
            return Match(copy.article, verdict, story.story_text)
        if verdict.score >= max(threshold, _CLEAR_SCORE):
            break
    passed = [(old, verdict) for old, verdict in verdicts if verdict.score >= threshold]
    if not passed:
        return Match(*max(verdicts, key=lambda each: each[1].score), None)
    old, verdict = max(passed, key=lambda each: (own.is_version_of(each[0]), each[1].score))
    story_text = story_text_with(new, story.head, story.story_text, passed[-1][1].pair)
    if story_text is None:
        return _overruled(old, verdict, "it has too little of the rest of that story")
    return Match(old, verdict, story_text)


def _copy_priority(new: Fingerprint, old: Fingerprint) -> tuple[bool, bool, bool, int]:
    """Length counts, or a reprint would pass for the fuller copy of a story's teaser."""
    is_equal, is_version = new.text_hash == old.text_hash, new.is_version_of(old)
    return is_equal, is_version, new.body == old.body, -abs(new.words - old.words)


def _without_round_up_items(matches: list[Match]) -> list[Match]:
    """An article that holds two stories in separate places is a copy of neither."""
    if len(matches) < 2:
        return matches
    spans = {
        position: span_of(bodies.alignment.shared_a)
        for position, match in enumerate(matches)
        if match.story_text is not None and (bodies := _round_up_item_bodies(match))
    }
    if all(common_span(a, b) for a, b in combinations(spans.values(), 2)):
        return matches
    ruling = "it is a round-up of several stories"
    return [
        _overruled(match.article, match.verdict, ruling) if position in spans else match
        for position, match in enumerate(matches)
    ]


def _round_up_item_bodies(match: Match) -> AlignedBodies | None:
    """The aligned bodies, if the new one holds the other and has room for a story beside it."""
    bodies = match.verdict.pair.bodies if match.verdict.pair else None
    if bodies is None or share_of(bodies.shared_shorter) < LEAST_SHARED:
        return None
    return bodies if share_of(bodies.alignment.shared_a) <= _LARGEST_ITEM_SHARE else None


def _overruled(article: Fingerprint, verdict: Verdict, ruling: str) -> Match:
    return Match(article, verdict._replace(score=0.0, ruling=ruling), None)
