"""Chooses the story that a new article joins, if any, from among the candidate stories.

To match one copy is not enough to join a story. An article must also share 30% of the shorter body
with the story's reference text, which is its first body or a much longer one that joined. Otherwise
a chain of small edits could lead a story away from the report that it began with.

A partial copy must also overlap the story's core, the part of the reference text that all earlier
partial copies share. Otherwise two items of the same round-up would end up in the same story.
"""

from itertools import combinations
from typing import NamedTuple

import msgspec

from streamdedup.model.events import Relation
from streamdedup.model.settings import Settings, duration_in_words
from streamdedup.similarity.fingerprint.fingerprint import Fingerprint, Span, StoryText
from streamdedup.similarity.fingerprint.simhash import MAX_DISTANCE, hamming
from streamdedup.similarity.fingerprint.sketch import Mask
from streamdedup.similarity.match.alignment import share_of
from streamdedup.similarity.match.habits import Context
from streamdedup.similarity.match.model import Model
from streamdedup.similarity.match.pair import LEAST_SHARED, AlignedBodies, Pair
from streamdedup.similarity.match.unpacked import Unpacked
from streamdedup.similarity.match.verifier import Verdict, verify
from streamdedup.similarity.text.dates import are_published_apart

# A text with less than this share of another's words is a shortened version, not just an edit.
TRIMMED_RATIO = 0.75
# A round-up is an article made of several stories. A story that fills more of an article than this
# is its main subject, and not an item.
_LARGEST_ITEM_SHARE = 0.6
# To save time, a clear score ends the search among a story's copies, and a certain score ends the
# search among stories.
_CLEAR_SCORE, _CERTAIN_SCORE = 0.8, 0.98

# A copy with this share of the reference text counts as whole, so it does not narrow the core.
_WHOLE_COPY_SHARE = 0.85
# A copy at least this many times as long as the reference text becomes the new reference text.
_GROWTH_FACTOR = 2
# A shared run shorter than this may be a stock phrase, so it does not show where copied text lies.
_PASSAGE_TOKENS = 10


class Candidate(NamedTuple):
    """A stored story that the new article may belong to."""

    # There is at least one. The likeliest leads, and the first article comes last unless expired.
    copies: tuple[Unpacked, ...]
    first: Unpacked
    story_text: StoryText
    context: Context


class Match(NamedTuple):
    """The stored article that is closest to a new one, and whether the new one joins its story."""

    article: Fingerprint
    verdict: Verdict
    # Later articles must resemble this text once the new one has joined. None means a mere miss.
    story_text: StoryText | None

    @property
    def joins(self) -> bool:
        return self.story_text is not None


def best_match(
    new: Unpacked, candidates: list[Candidate], model: Model, threshold: float
) -> Match | None:
    """Return the best match for `new` among the candidate stories, or None if there are none.

    To join a story, the article must score at least `threshold` against one of its copies. A match
    that joins beats any that does not. Next, an article with the same id or address is preferred,
    so that a revision stays in its story. Then the score decides, and a tie goes to the earlier
    candidate. Candidates after a certain match are skipped, unless `new` may be a round-up.
    """

    def rank(match: Match) -> tuple[bool, bool, float]:
        pair, score = match.verdict.pair, match.verdict.score
        is_same_page = pair is not None and pair.is_at_same_address
        is_revision = match.joins and (new.article.is_version_of(match.article) or is_same_page)
        return match.joins, is_revision, score

    matches = []
    for story in candidates:
        matches.append(match := _match_story(new, story, model, threshold))
        is_certain = match.joins and match.verdict.score >= _CERTAIN_SCORE
        if is_certain and not _round_up_item_bodies(match):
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
    new: Fingerprint,
    old: Fingerprint,
    model: Model,
    settings: Settings,
    context: Context | None = None,
) -> tuple[Verdict, bool]:
    """Return the verdict on two articles, and whether they are duplicates under `settings`.

    Nothing is known of the stories that they are in or, without a `context`, of boilerplate.
    """
    limit = settings.date_limit
    if limit and are_published_apart(new.published, old.published, limit):
        ruling = f"they were published more than {duration_in_words(limit)} apart"
        return Verdict(0.0, ruling), False
    if settings.matching == "simhash" and not (new.too_short or old.too_short):
        return _simhash_verdict(new, old), hamming(new.simhash, old.simhash) <= MAX_DISTANCE
    verdict = verify(Unpacked(new), Unpacked(old), model, context or Context())
    return verdict, verdict.score >= settings.threshold


def relation_of(new: Fingerprint, old: Fingerprint) -> Relation:
    """Return how `new` relates to `old`, given that it is a duplicate of it."""
    if new.has_the_text_of(old) and not new.content_id:
        return "identical"
    if new.is_version_of(old):
        return "revision"
    if is_much_shorter(new, old):
        return "excerpt"
    return "extended" if is_much_shorter(old, new) else "edited"


def is_much_shorter(short: Fingerprint, full: Fingerprint) -> bool:
    return short.words < TRIMMED_RATIO * full.words


def _simhash_verdict(new: Fingerprint, old: Fingerprint) -> Verdict:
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
    old, verdict = max(
        passed, key=lambda p: (own.is_version_of(p[0]), own.body == p[0].body, p[1].score)
    )
    story_text = story_text_with(new, story.first, story.story_text, passed[-1][1].pair)
    if story_text is None:
        return _overruled(old, verdict, "it has too little of the rest of that story")
    return Match(old, verdict, story_text)


def _copy_priority(new: Fingerprint, old: Fingerprint) -> tuple[bool, bool, bool, int]:
    """Return a sort key that is highest for the copy that `new` should be compared with first.

    Without length, a reprint could be matched to the story's teaser, and pass for an extension.
    """
    is_equal, is_version = new.has_the_text_of(old), new.is_version_of(old)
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
        if match.joins and (bodies := _round_up_item_bodies(match))
    }
    if all(common_span(a, b) for a, b in combinations(spans.values(), 2)):
        return matches
    ruling = "it is a round-up of several stories"
    return [
        _overruled(match.article, match.verdict, ruling) if position in spans else match
        for position, match in enumerate(matches)
    ]


def _round_up_item_bodies(match: Match) -> AlignedBodies | None:
    """Return the match's aligned bodies if the stored article could be an item of a round-up."""
    bodies = match.verdict.pair.bodies if match.verdict.pair else None
    if bodies is None or share_of(bodies.shared_shorter) < LEAST_SHARED:
        return None
    return bodies if share_of(bodies.alignment.shared_a) <= _LARGEST_ITEM_SHARE else None


def _overruled(article: Fingerprint, verdict: Verdict, ruling: str) -> Match:
    return Match(article, verdict._replace(score=0.0, ruling=ruling), None)


def story_text_with(
    new: Unpacked, first: Unpacked, story_text: StoryText, matched: Pair | None
) -> StoryText | None:
    """Return the story's text as it stands once `new` has joined, or None if `new` may not join.

    `story_text` holds the present reference text and core. If its reference text is empty, the body
    of `first`, the story's first article, is used. `matched` is the pair of `new` and
    the copy that it matched, whose address or headline may excuse too small an overlap.

    An article without a body always joins, and changes nothing. If the story has no body that can
    be compared with that of `new`, then `new` joins and supplies the reference text.
    """
    if not new.sketch:
        return story_text
    reference = first
    if story_text.reference:
        fields = {"body": story_text.reference, "recipe": story_text.recipe}
        reference = Unpacked(msgspec.structs.replace(first.article, **fields))
    own, form = new.article, new.comparable_to(reference)
    if not reference.sketch or form.article.recipe != reference.article.recipe:
        return StoryText(own.body, None, own.recipe)
    if form.sketch.body == reference.sketch.body:
        return story_text
    matched_reference = matched is not None and matched.old.sketch.body == reference.sketch.body
    bodies = (matched if matched and matched_reference else Pair(form, reference, Context())).bodies
    if bodies is None or share_of(bodies.shared_shorter) < LEAST_SHARED:
        is_waived = matched and matched.waives_overlap_with(reference.sketch)
        return story_text if matched_reference or is_waived else None
    in_new, in_reference, _ = bodies.alignment
    core = story_text.core
    if share_of(in_reference) < _WHOLE_COPY_SHARE:
        core = common_span(span_of(in_reference), core or (0, len(in_reference)))
        if core is None:
            return story_text if matched and matched.has_similar_headlines else None
    if len(form.sketch) >= _GROWTH_FACTOR * len(reference.sketch):
        return StoryText(own.body, span_of(in_new), own.recipe)
    return msgspec.structs.replace(story_text, core=core)


def span_of(shared: Mask) -> Span:
    """Return the span from the first shared passage to the last or, without any, the whole text."""
    flags, passage = shared.tobytes(), b"\1" * _PASSAGE_TOKENS
    if passage not in flags:
        return 0, len(flags)
    return flags.index(passage), flags.rindex(passage) + _PASSAGE_TOKENS


def common_span(a: Span, b: Span) -> Span | None:
    """Return the part that two spans share, or None if that is under a quarter of the shorter.

    A slight overlap does not count, because neighbouring items of a round-up may just touch.
    """
    start, end = max(a[0], b[0]), min(a[1], b[1])
    return (start, end) if 4 * (end - start) >= min(a[1] - a[0], b[1] - b[0]) else None
