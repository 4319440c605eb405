"""What keeps a story about one report.

Matching any copy is not enough to join a story. An article must also share most of its text with
the story's reference, which stops a chain of edits, and must touch the part of the reference that
all partial copies share, which stops two items of one round-up.
"""

import msgspec

from streamdedup.fingerprint.fingerprint import Span, StoryText
from streamdedup.fingerprint.sketch import Mask
from streamdedup.match.alignment import Overlap, share_of
from streamdedup.match.pair import Pair, Unpacked
from streamdedup.match.vetoes import veto_of

_LEAST_SHARED_WITH_REFERENCE = 0.35
# A copy with this much of the other text has all its items.
WHOLE = 0.85
# A copy this many times as long as the reference takes its place.
_GROWTH = 2
# Shorter shared runs may be stock phrases.
_PASSAGE_TOKENS = 10


def admit(
    new: Unpacked, head: Unpacked, story_text: StoryText, matched: Pair | None
) -> StoryText | None:
    """The story's story_text with `new` in it, or None if it has strayed too far.

    `matched` is the pair that passed the verifier, with any copy of the story.
    """
    if not new.sketch:
        return story_text
    reference = head
    if story_text.reference:
        reference = Unpacked(msgspec.structs.replace(head.article, body=story_text.reference))
    if not reference.sketch:
        return StoryText(new.article.body)
    if new.sketch.body == reference.sketch.body:
        return story_text
    pair = matched
    if pair is None or pair.old.sketch.body != reference.sketch.body:
        pair = Pair(new, reference, Overlap(new.sketch, reference.sketch))
        if share_of(pair.shared_shorter) < _LEAST_SHARED_WITH_REFERENCE or veto_of(pair):
            return None
    in_new, in_reference, _ = pair.alignment
    core = story_text.core
    if share_of(in_reference) < WHOLE:
        core = common_span(span_of(in_reference), core or (0, len(in_reference)))
        if core is None:
            return None
    if len(new.sketch) >= _GROWTH * len(reference.sketch):
        return StoryText(new.article.body, span_of(in_new))
    return StoryText(story_text.reference, core)


def span_of(shared: Mask) -> Span:
    """From the first shared passage to the last."""
    flags, passage = shared.tobytes(), b"\1" * _PASSAGE_TOKENS
    if passage not in flags:
        return 0, len(flags)
    return flags.index(passage), flags.rindex(passage) + _PASSAGE_TOKENS


def common_span(a: Span, b: Span) -> Span | None:
    """None also where the two barely touch, as neighbouring items do."""
    start, end = max(a[0], b[0]), min(a[1], b[1])
    return (start, end) if 4 * (end - start) >= min(a[1] - a[0], b[1] - b[0]) else None
