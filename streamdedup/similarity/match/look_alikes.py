"""Rules for four kinds of article that look like duplicates but are not.

They are the next item of a series, the same notice about another subject, a form filled in with
other facts, and a headline whose edit changes the news. A feed has thousands of these, so a model
that is right 99 times in 100 would still merge dozens every day.
"""

from rapidfuzz.distance import Levenshtein, Postfix, Prefix

from streamdedup.similarity.fingerprint.parameters import FIGURES, IDEOGRAPHS, STOP_WORDS
from streamdedup.similarity.fingerprint.sketch import any_spelled_alike
from streamdedup.similarity.match.pair import SUMMARY_WORDS, AlignedBodies, Context, Pair
from streamdedup.similarity.match.unpacked import Headline, Unpacked, distinct_terms_of, share_found
from streamdedup.similarity.text.addresses import address_of

# A text this short may be a blurb or a notice, which is repeated unchanged for different news.
_BLURB_WORDS = 100
# Articles with the same headline that are at least this far apart may be items of a series.
SERIES_HOURS = 12
# A headline with at most this many content words is short. It may be the title of a series, or a
# fixed frame in which only a name changes.
_SHORT_HEADLINE_WORDS = 6
# A correction changes a fact or two in a whole article, but a form changes one every few lines.
_WORDS_PER_CHANGED_FACT = 40

# An edit is small if neither headline has more words of its own than this.
_MOST_EDITED_WORDS = 3
# Fewer words at either end of a headline may be a denial, but this many are taken for a detail.
_FEWEST_WORDS_OF_A_DETAIL = 3
# In a body, a longer difference is another passage, and not the same passage edited.
_LONGEST_BODY_EDIT_WORDS = 5
_SAME_EDIT = "the headlines differ in a few words, and the texts differ in the same way"


def is_next_of_a_series(new: Unpacked, old: Unpacked, context: Context) -> bool:
    """Return whether two articles with the same headline and text are separate items of a series.

    An example is a podcast whose episodes all have the same title and blurb.
    """
    # A long headline describes a particular event, so it is not the title of a series.
    if not new.is_from_outlet_of(old) or new.headline.words > _SHORT_HEADLINE_WORDS:
        return False
    ours, theirs = address_of(new.article.url), address_of(old.article.url)
    is_at_same_address = ours.is_of(old.article.url)
    has_own_page = bool(ours.page and theirs.page) and not is_at_same_address
    # A page of its own is a further sign of a separate item, so the text may be twice as long.
    if new.article.words > (2 * _BLURB_WORDS if has_own_page else _BLURB_WORDS):
        return False
    if (hours := new.hours_from(old)) is None:
        return has_own_page
    is_at_its_storys_address = is_at_same_address and not context.is_address_shared
    is_listed_again = is_at_its_storys_address or new.article.is_version_of(old.article)
    return hours >= SERIES_HOURS and not is_listed_again


def is_next_edition(pair: Pair) -> bool:
    """Return whether a source uses an id again for unrelated text, as for a daily briefing."""
    new, old = pair.new, pair.old
    if not (new.article.is_version_of(old.article) and pair.overlap) or pair.shares_text:
        return False
    names_an_event = new.core_hash == old.core_hash and new.headline.words > _SHORT_HEADLINE_WORDS
    is_later = (new.hours_from(old) or 0) >= SERIES_HOURS
    return is_later and not names_an_event and not new.has_the_words_of(old)


def is_notice_on_other_subject(pair: Pair) -> bool:
    """Return whether the pair is the same standard notice, issued about two different subjects.

    The headlines name the subjects or, if one is missing, the opening words of the bodies do.
    """
    if pair.is_at_same_address or pair.has_typo_in_headline:
        return False
    if pair.headlines:
        is_same_text = pair.new.sketch.body == pair.old.sketch.body
        return is_same_text and _subjects_differ(pair.new, pair.old, *pair.headlines)
    bodies = pair.bodies
    if bodies is None or bodies.longer.words > _BLURB_WORDS or bodies.changes["misprint"]:
        return False
    return bodies.opening_found <= 0.5


def _subjects_differ(new: Unpacked, old: Unpacked, ours: Headline, theirs: Headline) -> bool:
    """Return whether two headlines over the same body name different subjects.

    `ours` is the headline of `new`, and `theirs` that of `old`. Typically they share a short frame,
    such as "... declares dividend", and each fills it with a name that the body does not mention.
    """
    if ours.text == theirs.text:
        # Among thousands of companies, two names will get the same code, so the longer hashes
        # decide. They are compared only if both headlines or neither had dressing, such as an
        # outlet's name, removed.
        is_comparable = bool(new.article.core) == bool(old.article.core)
        names_differ = is_comparable and new.core_hash != old.core_hash
        return names_differ and ours.words <= _SHORT_HEADLINE_WORDS + 1
    # What is left between the common start and the common end is taken to be the name.
    start = Prefix.similarity(ours.text, theirs.text)
    end = Postfix.similarity(ours.text[start:], theirs.text[start:])
    names = [distinct_terms_of(h.text[start : len(h.text) - end]) for h in (ours, theirs)]
    is_in_body = any(share_found(name, new.sketch.body) > 0.5 for name in names)
    if not all(names) or names[0] & names[1] or is_in_body:
        return False
    frame = ours.terms - names[0]
    if not frame:
        # With no frame in common, this may be a new headline for the same report. It counts as a
        # notice only if the body is very short and has the first word of neither headline.
        is_named = any(share_found(h.subject(), new.sketch.body) for h in (ours, theirs))
        return 0 < new.sketch.words <= _BLURB_WORDS / 2 and not is_named
    # Lower-case words that change within a headline which the body echoes are only a rewording.
    is_lower_case = ours.has_lower_case and not names[0] & ours.capitalised()
    is_reworded = is_lower_case and start > 0 and share_found(frame, new.sketch.body) > 0.5
    return len(frame) * ours.words_per_term <= _SHORT_HEADLINE_WORDS and not is_reworded


def is_refilled_form(bodies: AlignedBodies) -> bool:
    """Return whether two bodies are the same form, filled in with different figures or names.

    The changes must outweigh the figures that agree, so that a corrected report does not count.
    """
    changes = bodies.changes
    facts = changes["figure"] + changes["name"]
    if facts < 2 or facts * _WORDS_PER_CHANGED_FACT < bodies.shorter.words:
        return False
    if facts > 2 * (changes.total() - facts):
        return 2 * facts > bodies.figures_in_both
    # With many other changes, as after OCR or a rewrite, only conflicting figures are trusted.
    return changes["figure"] > max(1, bodies.figures_in_both, 2 * changes["misprint"])


class HeadlineEdit:
    """The difference between two headlines.

    `only_new` and `only_old` have the codes of the tokens that the other lacks in that place.
    """

    def __init__(self, new: Headline, old: Headline) -> None:
        self._new, self._old = new, old
        self._changes = [op for op in Levenshtein.opcodes(new.text, old.text) if op.tag != "equal"]
        self.only_new = "".join([new.text[op.src_start : op.src_end] for op in self._changes])
        self.only_old = "".join([old.text[op.dest_start : op.dest_end] for op in self._changes])

    @property
    def is_small(self) -> bool:
        return self._length <= self._new.tokens_in(_MOST_EDITED_WORDS)

    @property
    def is_substitution(self) -> bool:
        """Whether both have tokens of their own, so that neither merely adds to the other."""
        return bool(self.only_new and self.only_old)

    @property
    def has_figure(self) -> bool:
        return any(ord(token) in FIGURES for token in self.only_new + self.only_old)

    @property
    def is_spelled_alike(self) -> bool:
        """Whether a replaced word has the start, or the rest, of the word in its place."""
        return any_spelled_alike(list(map(ord, self.only_new)), list(map(ord, self.only_old)))

    @property
    def adds_a_detail(self) -> bool:
        """Whether a headline is the other with several more words at its start or its end."""
        shorter, longer = sorted((self._new.text, self._old.text), key=len)
        is_whole = longer.startswith(shorter) or longer.endswith(shorter)
        return is_whole and self._length >= self._new.tokens_in(_FEWEST_WORDS_OF_A_DETAIL)

    @property
    def replaces_a_name(self) -> bool:
        """Whether each headline has a word in the edit that may be a name.

        If a headline's capitals show nothing, any of its words but a figure may be a name.
        """
        return all(
            any(ord(token) not in FIGURES for token in own & (headline.capitalised() or own))
            for own, headline in ((set(self.only_new), self._new), (set(self.only_old), self._old))
        )

    @property
    def exchanges_roles(self) -> bool:
        """Whether two parts have changed places around a third, as in "A beats B", "B beats A"."""
        ours, theirs = self._new.text, self._old.text
        if sorted(ours) != sorted(theirs):
            return False
        start = self._changes[0].src_start
        ours, theirs = (text[start : self._changes[-1].src_end] for text in (ours, theirs))
        # If a single part has only moved, the rest follows on in the same order.
        return ours not in theirs + theirs

    @property
    def may_be_a_negation(self) -> bool:
        """Whether only stop words have changed, such as "not" or "under", or a single ideograph."""
        codes = list(map(ord, self.only_new + self.only_old))
        is_ideograph = len(codes) == 1 and codes[0] in IDEOGRAPHS
        return is_ideograph or all(code in STOP_WORDS for code in codes)

    @property
    def may_pick_an_item(self) -> bool:
        """Whether a figure differs, or a single token or name is all that does."""
        start, end = self._changes[0], self._changes[-1]
        span = max(end.src_end - start.src_start, end.dest_end - start.dest_start)
        is_token = len(self.only_new) == len(self.only_old) == 1
        return self.has_figure or (span == self._length and (is_token or self.replaces_a_name))

    @property
    def _length(self) -> int:
        return max(len(self.only_new), len(self.only_old))


def why_headline_is_other_news(pair: Pair) -> str | None:
    """Return why the edit between the headlines keeps the pair apart, or None if it does not.

    A word or two often turns the news round: "guilty" becomes "not guilty", "over" becomes "under",
    or the winner and the loser change places. It may also name another county, or the next part of
    a series. No list could hold these words for every language, so any edit counts, unless the rest
    of the two articles shows that it is only a rewording.
    """
    if pair.headlines is None or pair.headlines[0].text == pair.headlines[1].text:
        return None
    edit, new, old = HeadlineEdit(*pair.headlines), pair.new.article, pair.old.article
    is_revision = new.has_id_beyond_address and new.is_version_of(old)
    if is_revision or pair.has_typo_in_headline or _is_only_respelled(pair, edit):
        return None
    if pair.is_at_same_address:
        # A status page gives all its notices the same link.
        is_other_notice = edit.is_small and edit.replaces_a_name and pair.overlap is not None
        if is_other_notice and (not pair.shares_text or _is_in_bodies_too(pair, edit)):
            return "the headlines name different subjects, and so do the texts"
        return None
    if not pair.shares_text or pair.bodies is None:
        return None if edit.adds_a_detail else "the headlines differ, and are the only evidence"
    if pair.bodies.shorter.words <= SUMMARY_WORDS:
        return _why_summary_is_other_news(pair, edit)
    # In a full article, a changed figure, spelling or wording is taken for a correction.
    is_other_name = edit.replaces_a_name and not edit.is_spelled_alike
    if edit.is_small and (is_other_name or edit.may_be_a_negation):
        return _SAME_EDIT if _is_in_bodies_too(pair, edit) else None
    return None


def _why_summary_is_other_news(pair: Pair, edit: HeadlineEdit) -> str | None:
    if edit.exchanges_roles:
        return "two subjects of the headline have changed places"
    if not edit.is_small:
        return None
    if _is_in_bodies_too(pair, edit):
        return _SAME_EDIT
    is_blurb = pair.new.sketch.body == pair.old.sketch.body and pair.new.is_from_outlet_of(pair.old)
    if is_blurb and edit.may_pick_an_item:
        return "the same outlet uses this blurb again, under a headline with other words"
    if edit.may_be_a_negation:
        return "the headlines differ only in a small word, which may reverse the news"
    return None


def _is_only_respelled(pair: Pair, edit: HeadlineEdit) -> bool:
    """Return whether the edit keeps its letters, as in "US" and "U.S.", "centre" and "center"."""
    letters = pair.new.article.headline_letters
    if letters is None or letters != pair.old.article.headline_letters or not edit.is_substitution:
        return False
    ours, theirs = edit.only_new, edit.only_old
    if edit.has_figure or ord(max(ours + theirs)) >= IDEOGRAPHS.start or set(ours) & set(theirs):
        return False
    return len(ours) != len(theirs) or edit.is_spelled_alike


def _is_in_bodies_too(pair: Pair, edit: HeadlineEdit) -> bool:
    """Return whether the bodies differ, within their shared text, in the words of the edit."""
    new, old = pair.new.sketch.body, pair.old.sketch.body
    width = pair.new.sketch.script.shingle_width
    longest = pair.new.sketch.tokens_in(_LONGEST_BODY_EDIT_WORDS)
    only_new = only_old = ""
    end_new = end_old = run_before = 0
    for start_new, start_old, run in Levenshtein.editops(new, old).as_matching_blocks():
        if max(start_new - end_new, start_old - end_old) <= longest and run_before + run >= width:
            only_new += new[end_new:start_new]
            only_old += old[end_old:start_old]
        end_new, end_old, run_before = start_new + run, start_old + run, run
    return all(
        not in_headline or set(in_headline) & set(in_body)
        for in_headline, in_body in ((edit.only_new, only_new), (edit.only_old, only_old))
    )
