"""Keeps a story from drifting away from the report that it began with.

To match one copy is not enough to join a story. An article must also share 30% of the shorter body
with the story's reference text, which is its first body or a much longer one that joined. Otherwise
a chain of small edits could link unrelated reports.

A partial copy must also overlap the story's core, the part of the reference text that all earlier
partial copies share. Otherwise two items of the same round-up would end up in the same story.
"""

import msgspec

from streamdedup.fingerprint.fingerprint import Span, StoryText
from streamdedup.fingerprint.sketch import Mask
from streamdedup.match.alignment import share_of
from streamdedup.match.pair import LEAST_SHARED, Context, Pair
from streamdedup.match.unpacked import Unpacked

# A copy with this share of the reference text counts as whole, so it does not narrow the core.
_WHOLE_COPY_SHARE = 0.85
# A copy at least this many times as long as the reference text becomes the new reference text.
_GROWTH_FACTOR = 2
# A shared run shorter than this may be a stock phrase, so it does not show where copied text lies.
_PASSAGE_TOKENS = 10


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
    """Return the token positions at which the first shared passage starts and the last one ends.

    A passage is a run of at least 10 tokens that `shared` marks. If there is none, the span is the
    whole text.
    """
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
