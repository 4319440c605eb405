"""Random feeds give the same events and states, however they are cut into batches or read again.

`BATCH_SIZE_SEEDS=100 pytest tests/test_batch_size.py` tries more of them.
"""

import os
import random
from dataclasses import replace

import pytest

from streamdedup import Settings
from streamdedup.core import judge
from streamdedup.core.index.postings import look_up
from streamdedup.core.outcome import is_forwarded
from streamdedup.model.batches import batches_of
from tests.reports import all_states, corrected, page, teaser
from tests.test_versions import deliver
from tests.texts import mixed_feed
from tests.timeline import Timeline, stored

SEEDS = range(int(os.environ.get("BATCH_SIZE_SEEDS", 2)))


def excerpts(chance):
    """A story may become a candidate only by an anchor that the batch itself has added."""
    for topic in range(25):
        yield from (page("wire", topic, 600), page("post", topic, 560, title=None))
    for topic in range(25):
        yield page("feed", topic, 25, start := chance.randrange(60, 450))
        yield page("blog", topic, 40, start + chance.randrange(5, 20), title=None)


def versions(chance):
    for _ in range(120):
        article = page(f"site{chance.randrange(4)}", chance.randrange(6), 140)
        forms = [article, teaser(article), corrected(article, chance.randrange(2))] * 5
        forms += [replace(article, text="This article has been removed."), page("other", 1)]
        form = chance.choice(forms)
        labels = [{}] * 30 + [{"version": number} for number in range(4)]
        labels += [{"status": "withheld"}, {"embargoed": "2099-01-01"}, {"url": f"{form.url}/2"}]
        yield replace(form, **chance.choice([*labels, {"status": "kill"}]))


def judged(timeline, feed, size, first_offset=0):
    """Give what is said of each article, and the states without their times."""
    outcomes = [
        outcome
        for number, batch in enumerate(batches_of(feed, size))
        for outcome in deliver(timeline, batch, first_offset + number * size)
    ]
    said = [(o.event, is_forwarded(o, ("new", "extended", "revision"))) for o in outcomes]
    states = all_states(timeline.store)
    return said, {key: state | {"first_seen": 0, "updated": 0} for key, state in states.items()}


@pytest.mark.parametrize("seed", SEEDS)
@pytest.mark.parametrize("articles", [excerpts, versions])
def test_the_size_of_a_batch_changes_nothing(articles, seed):
    feed = list(articles(chance := random.Random(seed)))
    one_by_one = judged(Timeline(Settings()), feed, 1)
    for size in (chance.randrange(2, 20), len(feed)):
        assert judged(Timeline(Settings()), feed, size) == one_by_one


@pytest.mark.parametrize("seed", SEEDS)
def test_reading_the_same_offsets_again_changes_nothing(seed):
    feed, timeline = list(versions(chance := random.Random(seed))), Timeline(Settings())
    said, states = judged(Timeline(Settings()), feed, len(feed))
    start, crash = sorted(chance.sample(range(len(feed)), 2))
    judged(timeline, feed[:crash], 50)
    again, states_again = judged(timeline, feed[start:], 50, start)
    assert (again[crash - start :], states_again) == (said[crash:], states)
    assert [is_sent for _, is_sent in again] == [is_sent for _, is_sent in said[start:]]


@pytest.mark.parametrize("seed", SEEDS)
@pytest.mark.parametrize("matching", ["verified", "simhash"])
@pytest.mark.parametrize("make", [excerpts, versions, lambda _: mixed_feed(150)])
def test_the_short_way_stores_and_says_what_the_long_way_does(seed, matching, make, monkeypatch):
    def said_and_stored():
        timeline = Timeline(Settings(matching=matching, keep_records=True))
        return judged(timeline, feed, 7), stored(timeline.store), timeline.store._waiting.changes

    feed = list(make(random.Random(seed)))
    short = said_and_stored()
    monkeypatch.setattr(judge.Judge, "_is_plain", lambda *_: False)
    monkeypatch.setattr(judge, "look_up_all", lambda held, keys: [look_up(held, k) for k in keys])
    assert said_and_stored() == short
