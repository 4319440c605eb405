"""Chooses the story that a new article joins, if any, from among the candidate stories."""

from itertools import combinations
from typing import NamedTuple

from streamdedup.events import Relation
from streamdedup.fingerprint.fingerprint import Fingerprint, StoryText
from streamdedup.fingerprint.simhash import MAX_DISTANCE, hamming
from streamdedup.match.alignment import share_of
from streamdedup.match.drift import common_span, span_of, story_text_with
from streamdedup.match.model import Model
from streamdedup.match.pair import LEAST_SHARED, AlignedBodies, Context
from streamdedup.match.unpacked import Unpacked
from streamdedup.match.verifier import Verdict, verify
from streamdedup.settings import Settings, duration_in_words
from streamdedup.text.date_spans import are_published_apart

# A text with less than this share of another's words is a shortened version, not just an edit.
TRIMMED_RATIO = 0.75
# A round-up is an article made of several stories. A story that fills more of an article than this
# is its main subject, and not an item.
_LARGEST_ITEM_SHARE = 0.6
# To save time, a clear score ends the search among a story's copies, and a certain score ends the
# search among stories.
_CLEAR_SCORE, _CERTAIN_SCORE = 0.8, 0.99


class Candidate(NamedTuple):
    """A stored story that the new article may belong to.

    Attributes:
        copies: The articles of the story to compare with, the likeliest first. There is at least
            one, and the first article comes last unless it has expired.
        first: The first article of the story.
        story_text: The text that an article must resemble to join the story.
        context: What other stored articles show about boilerplate and the new article's address.
    """

    copies: tuple[Unpacked, ...]
    first: Unpacked
    story_text: StoryText
    context: Context


class Match(NamedTuple):
    """The stored article that is closest to a new one, and whether the new one joins its story.

    Attributes:
        article: The stored article.
        verdict: The verdict on the new article and the stored one.
        story_text: The text that later articles must resemble, once the new article has joined. It
            is None if the new article does not join, and the match was only the nearest miss.
    """

    article: Fingerprint
    verdict: Verdict
    story_text: StoryText | None


def best_match(
    new: Unpacked, candidates: list[Candidate], model: Model, threshold: float
) -> Match | None:
    """Return the best match for `new` among the candidate stories, or None if there are none.

    To join a story, the article must score at least `threshold` against one of its copies. A match
    that joins beats any that does not. Next, an earlier version of the same article is preferred,
    so that a revision stays in its story. Then the score decides, and a tie goes to the earlier
    candidate. Candidates after a certain match are skipped, unless `new` may be a round-up.
    """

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
    """Return a match with the article in `near` whose simhash is closest, or None if it is empty.

    `forms` holds the new article's fingerprint under each of the store's recipes. The match always
    joins, so `near` must hold only articles that are close enough to be duplicates. A tie goes to
    an earlier version of the same article.
    """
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
    """Return the verdict on two articles, and whether they are duplicates under `settings`.

    The pair is judged on its own, so nothing is known of boilerplate or of the stories they are in.
    """
    limit = settings.published_within
    if limit and are_published_apart(new.published, old.published, limit):
        ruling = f"they were published more than {duration_in_words(limit)} apart"
        return Verdict(0.0, ruling), False
    if settings.matching == "simhash" and not (new.too_short or old.too_short):
        return _simhash_verdict(new, old), hamming(new.simhash, old.simhash) <= MAX_DISTANCE
    verdict = verify(Unpacked(new), Unpacked(old), model)
    return verdict, verdict.score >= settings.threshold


def relation_of(new: Fingerprint, old: Fingerprint) -> Relation:
    """Return how `new` relates to `old`, given that it is a duplicate of it.

    It is "identical" if the headline and text are the same, and otherwise a "revision" if the
    source and id are. Any other copy is an "excerpt" if it is much shorter, "extended" if it is
    much longer, and "edited" if it is neither.
    """
    if new.text_hash == old.text_hash:
        return "identical"
    if new.is_version_of(old):
        return "revision"
    if is_much_shorter(new, old):
        return "excerpt"
    return "extended" if is_much_shorter(old, new) else "edited"


def is_much_shorter(short: Fingerprint, full: Fingerprint) -> bool:
    """Return whether a text has under three quarters of another's words."""
    return short.words < TRIMMED_RATIO * full.words


def _simhash_verdict(new: Fingerprint, old: Fingerprint) -> Verdict:
    """Return a verdict whose score is the fraction of bits in which the two simhashes agree."""
    distance = hamming(new.simhash, old.simhash)
    return Verdict(1 - distance / 64, f"the simhashes differ in {distance} of 64 bits")


def _match_story(new: Unpacked, story: Candidate, model: Model, threshold: float) -> Match:
    """Compare `new` with the copies of a story until one clearly matches, and return the best.

    The match joins if a copy reaches `threshold` and the article has not drifted too far from the
    story's text. A score of 1 means an identical copy, which joins without that second check.
    """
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
    story_text = story_text_with(new, story.first, story.story_text, passed[-1][1].pair)
    if story_text is None:
        return _overruled(old, verdict, "it has too little of the rest of that story")
    return Match(old, verdict, story_text)


def _copy_priority(new: Fingerprint, old: Fingerprint) -> tuple[bool, bool, bool, int]:
    """Return a sort key that is highest for the copy that `new` should be compared with first.

    An identical copy leads, then a version of the same article, then a copy with the same body,
    then the closest in length. Without length, a reprint of a full article could be matched to the
    story's teaser, and be reported as an extension of it.
    """
    is_equal, is_version = new.text_hash == old.text_hash, new.is_version_of(old)
    return is_equal, is_version, new.body == old.body, -abs(new.words - old.words)


def _without_round_up_items(matches: list[Match]) -> list[Match]:
    """Return the matches, with those for the items of a round-up turned into misses.

    The new article is a round-up if two stories that it would join lie in separate parts of it. It
    is then a copy of neither, and to join one would hide the other.
    """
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
    """Return the match's aligned bodies if the stored article could be an item of a round-up.

    It could be if the two share at least 30% of the shorter body, and this fills at most 60% of the
    new article, which leaves room for another story. Otherwise the result is None.
    """
    bodies = match.verdict.pair.bodies if match.verdict.pair else None
    if bodies is None or share_of(bodies.shared_shorter) < LEAST_SHARED:
        return None
    return bodies if share_of(bodies.alignment.shared_a) <= _LARGEST_ITEM_SHARE else None


def _overruled(article: Fingerprint, verdict: Verdict, ruling: str) -> Match:
    """Return a match that does not join, with a score of 0 and `ruling` as the reason."""
    return Match(article, verdict._replace(score=0.0, ruling=ruling), None)
