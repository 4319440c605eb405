"""Which story, if any, an article joins."""

from collections.abc import Sequence
from itertools import combinations
from typing import NamedTuple

from streamdedup.events import Relation
from streamdedup.fingerprint.fingerprint import Fingerprint, StoryText
from streamdedup.fingerprint.simhash import MAX_DISTANCE, hamming
from streamdedup.fingerprint.sketch import Sketch
from streamdedup.match.alignment import share_of
from streamdedup.match.drift import admit, common_span, span_of
from streamdedup.match.pair import Unpacked
from streamdedup.match.verifier import Verdict, verify
from streamdedup.settings import Settings

# Below this ratio of lengths, one text is a trim of the other.
_TRIMMED = 0.75
# An item of a round-up fills no more of it than this.
_ROUND_UP_ITEM = 0.6
_CERTAIN = 0.99


class Candidate(NamedTuple):
    """A story that the look-up found."""

    copies: list[Unpacked]  # the likeliest, then the head
    head: Unpacked
    story_text: StoryText
    other_stories: Sequence[Sketch]


class Match(NamedTuple):
    """The closest article. With an story_text the story is joined; without, it was a near miss."""

    article: Fingerprint
    verdict: Verdict
    story_text: StoryText | None


def best_match(new: Unpacked, candidates: list[Candidate], threshold: float) -> Match | None:
    """Ties go to the earlier candidate, and a match beyond doubt ends the search."""
    matches = []
    for story in candidates:
        matches.append(match := _match(new, story, threshold))
        if match.story_text is not None and match.verdict.score >= _CERTAIN and not _is_item(match):
            break
    matches = _without_round_up_items(matches)
    return max(matches, key=lambda m: (m.story_text is not None, m.verdict.score), default=None)


def nearest_simhash(new: Fingerprint, near: list[Fingerprint]) -> Match | None:
    """The classic verdict: every article within reach of the tables is a duplicate."""
    if not near:
        return None
    old = min(near, key=lambda old: (hamming(new.simhash, old.simhash), not is_resent(new, old)))
    return Match(old, _simhash_verdict(new, old), StoryText())


def judge_pair(new: Fingerprint, old: Fingerprint, settings: Settings) -> tuple[Verdict, bool]:
    """The verdict on two articles with no stream around them, and whether they are duplicates."""
    if settings.matching == "simhash" and not (new.too_short or old.too_short):
        return _simhash_verdict(new, old), hamming(new.simhash, old.simhash) <= MAX_DISTANCE
    verdict = verify(Unpacked(new), Unpacked(old))
    return verdict, verdict.score >= settings.threshold


def _simhash_verdict(new: Fingerprint, old: Fingerprint) -> Verdict:
    distance = hamming(new.simhash, old.simhash)
    return Verdict(1 - distance / 64, f"the simhashes differ in {distance} of 64 bits")


def is_resent(new: Fingerprint, old: Fingerprint) -> bool:
    return (new.id, new.source) == (old.id, old.source) and new.has_own_id and old.has_own_id


def relation_of(new: Fingerprint, old: Fingerprint) -> Relation:
    if new.text_hash == old.text_hash:
        return "identical"
    if is_resent(new, old):
        return "revision"
    if new.words < _TRIMMED * old.words:
        return "excerpt"
    return "extended" if old.words < _TRIMMED * new.words else "edited"


def _match(new: Unpacked, story: Candidate, threshold: float) -> Match:
    first = story.copies[0].article
    if new.article.text_hash == first.text_hash:
        return Match(first, verify(new, story.copies[0]), story.story_text)
    verdicts = [(old.article, verify(new, old, story.other_stories)) for old in story.copies]
    passed = [(old, verdict) for old, verdict in verdicts if verdict.score >= threshold]
    if not passed:
        return Match(*max(verdicts, key=lambda each: each[1].score), None)
    old, verdict = max(passed, key=lambda each: (is_resent(new.article, each[0]), each[1].score))
    story_text = admit(new, story.head, story.story_text, passed[-1][1].pair)
    if story_text is None:
        return _overruled(old, verdict, "it has too little of the rest of that story")
    return Match(old, verdict, story_text)


def _without_round_up_items(matches: list[Match]) -> list[Match]:
    """An article that holds two stories in separate places is a copy of neither."""
    if len(matches) < 2:
        return matches
    spans = {
        position: span_of(match.verdict.pair.alignment.shared_a)
        for position, match in enumerate(matches)
        if match.story_text is not None and match.verdict.pair and _is_item(match)
    }
    if all(common_span(a, b) for a, b in combinations(spans.values(), 2)):
        return matches
    ruling = "it is a round-up of several stories"
    return [
        _overruled(match.article, match.verdict, ruling) if position in spans else match
        for position, match in enumerate(matches)
    ]


def _is_item(match: Match) -> bool:
    """Whether the new article has room for another story beside this one."""
    pair = match.verdict.pair
    return pair is not None and share_of(pair.alignment.shared_a) <= _ROUND_UP_ITEM


def _overruled(article: Fingerprint, verdict: Verdict, ruling: str) -> Match:
    return Match(article, verdict._replace(score=0.0, ruling=ruling), None)
