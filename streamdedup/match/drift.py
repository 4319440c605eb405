"""What keeps a story about one report.

Matching any copy is not enough to join a story. An article must also share 30% of the shorter body
with the story's reference text, which stops a chain of edits. And it must touch the part of that
text which all partial copies share, which keeps two items of one round-up apart.
"""

import msgspec

from streamdedup.fingerprint.fingerprint import Span, StoryText
from streamdedup.fingerprint.sketch import Mask
from streamdedup.match.alignment import share_of
from streamdedup.match.pair import Context, Pair
from streamdedup.match.unpacked import Unpacked
from streamdedup.match.verifier import LEAST_SHARED

# A copy with this much of the other text has all its items.
_WHOLE_COPY_SHARE = 0.85
# A copy this many times as long as the reference takes its place.
_GROWTH_FACTOR = 2
# Shorter shared runs may be stock phrases.
_PASSAGE_TOKENS = 10


def story_text_with(
    new: Unpacked, head: Unpacked, story_text: StoryText, matched: Pair | None
) -> StoryText | None:
    """The story's text with `new` in it, or None if it has strayed too far.

    `matched` is the pair that passed the verifier, with any copy of the story.
    """
    if not new.sketch:
        return story_text
    reference = head
    if story_text.reference:
        fields = {"body": story_text.reference, "recipe": story_text.recipe}
        reference = Unpacked(msgspec.structs.replace(head.article, **fields))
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
    """From the first shared passage to the last."""
    flags, passage = shared.tobytes(), b"\1" * _PASSAGE_TOKENS
    if passage not in flags:
        return 0, len(flags)
    return flags.index(passage), flags.rindex(passage) + _PASSAGE_TOKENS


def common_span(a: Span, b: Span) -> Span | None:
    """None also where the two barely touch, as neighbouring items do."""
    start, end = max(a[0], b[0]), min(a[1], b[1])
    return (start, end) if 4 * (end - start) >= min(a[1] - a[0], b[1] - b[0]) else None
