"""Threads: which stories they group, and how they follow a store."""

import json
import math
import os
import random
import re
from contextlib import closing, suppress
from dataclasses import replace
from datetime import timedelta

import jsonschema
import numpy as np
import pytest

from streamdedup import Article, Detector, Settings, SettingsError
from streamdedup.core import corrections
from streamdedup.core.copying import copy_store
from streamdedup.core.index import change_log
from streamdedup.core.index.records import Records
from streamdedup.core.index.schema import NEAR_PARTS, Merge, Split
from streamdedup.core.index.update import write
from streamdedup.core.index.walk import every_article
from streamdedup.model.errors import NotFoundError
from streamdedup.model.sources import Aliases
from streamdedup.store import open_store
from streamdedup.store.names import CHANGE_LOG, THREADS, record_id_at
from streamdedup.threads import editing, following, recent
from streamdedup.threads.following import Threader
from streamdedup.threads.likeness import signals_of
from streamdedup.threads.states import all_threads, latest_news_of_threads, news_in
from tests.reports import account, all_states, correction_log, page, reprint, rethread, teaser
from tests.texts import EXAMPLE_FEED, OTHER_REPORTS, ROOT, flags_of, write_feed
from tests.timeline import Timeline, stored

pytestmark = pytest.mark.usefixtures("quick_segmenter")

SCHEMA = json.loads((ROOT / "docs/thread.schema.json").read_text())
FIRE = [account(source, "fire", hour) for hour, source in enumerate("abcd")]
VOTE = [account(source, "vote", hour) for hour, source in enumerate("ab")]


class Newsroom(Timeline):
    """A timeline with threads, and with a topic that is kept as a worker would keep it."""

    def __init__(self, settings, *articles):
        super().__init__(settings)
        self.threader, self.topic, self._position = Threader(self.store), {}, change_log.START
        self.events(*articles)

    def threads(self):
        """The states by their ids, which must be those that the topic has."""
        self.publish()
        states = {state.thread_id: state.to_dict() for state in all_threads(self.store)}
        assert {key: state for key, state in self.topic.items() if state} == states
        return states

    def publish(self):
        self.threader.catch_up()
        news = change_log.read(Records(self.store), self._position)
        changed, self._position = [t for e in news.entries for t in e.threads], news.position
        for key, state in latest_news_of_threads(Records(self.store), changed).items():
            old, self.topic[key] = self.topic.get(key), state and state.to_dict()
            if old and state and old != self.topic[key]:
                assert state.version > old["version"]

    def groups(self):
        """Each thread as the ids of its stories' leads."""
        leads = {key: state["lead"]["id"] for key, state in all_states(self.store).items()}
        groups = (" ".join(sorted(map(leads.get, s["story_ids"]))) for s in self.threads().values())
        return sorted(groups)

    def ids_of(self, article):
        """The ids of an article's thread and of its story."""
        [story_id] = [k for k, s in all_states(self.store).items() if s["lead"]["id"] == article.id]
        [thread_id] = [k for k, s in self.threads().items() if story_id in s["story_ids"]]
        return bytes.fromhex(thread_id), bytes.fromhex(story_id)

    def last_correction(self):
        return list(correction_log(self.store))[-1]


def printed(result):
    return list(map(json.loads, result.stdout.splitlines()))


def sizes_of(articles):
    with Detector() as detector:
        detector.process_batch(articles)
        return [state.stories for state in detector.threads()]


def test_the_demo_has_a_thread_as_the_docs_show_it(cli):
    feeds = EXAMPLE_FEED, OTHER_REPORTS
    table = cli("scan", *feeds, "--threads", "--format", "table", env={"COLUMNS": "110"}).stdout
    assert "\n".join(table.splitlines()[:6]) in (ROOT / "README.md").read_text(encoding="utf-8")
    states = printed(cli("scan", *feeds, "--threads"))
    for state in states:
        jsonschema.validate(state, SCHEMA)
    # The two dividends, and the other news from the same town, stay apart.
    assert [state["stories"] for state in states] == [3, 1, 1, 1, 1, 1, 1]
    assert (states[0]["articles"], states[0]["sources"], len(states[0]["also"])) == (6, 5, 4)
    story_ids = {event["story_id"] for event in cli("scan", *feeds).events}
    assert sorted(each for state in states for each in state["story_ids"]) == sorted(story_ids)
    [shown] = re.findall(r"```json\n(.*?)```", (ROOT / "docs/threads.md").read_text(), re.S)
    assert json.loads(shown).keys() == states[0].keys()


@pytest.mark.parametrize("first_letter", ["а", "一", "ก"], ids=["Cyrillic", "Chinese", "Thai"])
def test_it_works_in_other_scripts(first_letter):
    def spelled(word):
        if first_letter == "一":  # A word of two characters, out of thousands.
            return "".join(chr(0x4E00 + int(part, 36) % 3000) for part in (word[:3], word[3:]))
        letters = "".join(chr(ord(first_letter) + ord(each) - ord("a")) for each in word)
        # Real text has set phrases, so fewer of its runs of letters span a chance meeting of words.
        return f"{letters} " if first_letter == "а" else letters + letters[::-1]

    def translated(article):
        title, text = (
            "".join(map(spelled, part.split())) for part in (article.title, article.text)
        )
        return replace(article, title=title, text=text)

    others = [account(f"site{n}", n) for n in range(40)]
    assert sizes_of(map(translated, others + FIRE + VOTE)) == [4, 2] + [1] * 40


def test_an_outlets_forms_and_stock_texts_make_no_thread():
    form = page("wire", "form", 60).text.split()

    def notice(n):
        words = [str(1000 * n + at) if at % 10 == 5 else word for at, word in enumerate(form)]
        return account(
            "wire", n, title=f"{page('a', n).title[:7]} sets dividend", text=" ".join(words)
        )

    paywall = page("a", "paywall", 80).text
    assert set(sizes_of(map(notice, range(1, 9)))) == {1}
    assert set(sizes_of(account("post", n, text=paywall) for n in range(8))) == {1}


def test_the_same_words_days_later_are_another_thread():
    assert sizes_of([*FIRE[:2], account("c", "fire", 96), account("d", "fire", 97)]) == [2, 2]


@pytest.mark.parametrize(
    ("source", "hours"), [("site{}", 1), ("wire", 0.01), (None, 0.01)], ids=str
)
def test_a_running_story_does_not_grow_into_a_blob(source, hours):
    """Each account has a little that is new, so the last has nothing in common with the first."""
    facts, articles = page("a", "war", 500).text.split(), []
    for n in range(200):
        words = random.Random(n).sample(facts[n : n + 60], 30)
        own = {"title": " ".join(words[:6]), "text": " ".join(words), "url": None}
        articles.append(
            replace(account(f"site{n}", n, n * hours, **own), source=source and source.format(n))
        )
    sizes = sizes_of(articles)
    assert max(sizes) > 1 and max(sizes) < 80


def test_a_story_that_stays_alone_has_no_record(store):
    room = Newsroom(store, FIRE[0], VOTE[0], reprint(VOTE[0], "c"))
    assert room.groups() == ["a-fire", "a-vote"]
    assert not stored(room.store, THREADS)
    room.events(FIRE[1], reprint(FIRE[1], "c"))
    assert room.groups() == ["a-fire b-fire", "a-vote"]
    thread_id, story_id = room.ids_of(FIRE[0])
    assert thread_id == story_id
    assert news_in(room.store) == {"new": 2, "duplicate": 2, "another-report": 1}


def test_threads_follow_kills_erasures_and_holds(store):
    room = Newsroom(store, *FIRE)
    thread_id, _ = room.ids_of(FIRE[0])
    room.event(Article(id="b-fire", source="b", status="kill"))
    room.event(replace(FIRE[2], status="withheld", version=2))
    assert room.groups() == ["a-fire d-fire"]
    room.forget("a-fire")
    room.event(replace(FIRE[2], version=3))
    assert room.groups() == ["c-fire d-fire"]
    assert room.ids_of(FIRE[3])[0] == thread_id
    assert "a-fire" not in json.dumps(room.topic)
    room.forget("c-fire"), room.forget("d-fire")
    assert room.threads() == {}


def test_threads_follow_a_merge_and_a_split_and_their_undoing(store):
    lone = account("z", "flood")
    room = Newsroom(store, lone, *FIRE[:3], reprint(FIRE[0], "e"))
    before = room.groups()
    corrections.merge(room.store, ["z-flood", "c-fire"])
    assert room.groups() == ["a-fire b-fire z-flood"]
    corrections.undo(room.store, room.last_correction())
    assert room.groups() == before == ["a-fire b-fire c-fire", "z-flood"]
    corrections.split(room.store, "e-a-fire")
    assert room.groups() == ["a-fire b-fire c-fire", "e-a-fire", "z-flood"]
    corrections.undo(room.store, room.last_correction())
    assert room.groups() == before


def test_an_editor_takes_out_joins_and_undoes(store):
    room = Newsroom(store, *FIRE[:3], *VOTE)
    before, (fire, founder), (vote, _) = room.groups(), room.ids_of(FIRE[0]), room.ids_of(VOTE[0])
    rethread(editing.take_out, room.store, fire, founder)
    taking_out = room.last_correction()
    room.event(reprint(FIRE[0], "e"))
    assert room.groups() == ["a-fire", "a-vote b-vote", "b-fire c-fire"]
    assert room.ids_of(FIRE[1])[0] == fire
    with pytest.raises(SettingsError, match="has changed"):
        rethread(editing.take_out, room.store, fire, founder)

    rethread(editing.join, room.store, vote, room.ids_of(FIRE[0])[0])
    assert room.groups() == ["a-fire a-vote b-vote", "b-fire c-fire"]
    with pytest.raises(SettingsError, match="has changed"):
        rethread(editing.join, room.store, vote, fire)
    joining = room.last_correction()
    rethread(editing.take_out, room.store, *room.ids_of(VOTE[1]))
    with pytest.raises(SettingsError, match="undo that first"):
        editing.undo(room.store, joining)
    for made in (room.last_correction(), joining, taking_out):
        editing.undo(room.store, made)
    assert room.groups() == before and room.threads().keys() == {fire.hex(), vote.hex()}


def test_an_expired_story_still_counts_but_is_neither_shown_nor_joined(store):
    room = Newsroom(replace(store, window=timedelta(days=2)), *FIRE[:2], VOTE[0])
    room.publish()
    room.event(FIRE[2], day=1.5)
    [state, _] = room.threads().values()
    room.event(VOTE[1], day=2.1)
    room.publish()
    later, vote = all_threads(room.store)
    assert (later.thread_id, later.stories, vote.stories) == (state["thread_id"], 3, 1)
    assert (later.lead.id, later.also) == ("c-fire", [])
    for day in (4, 5, 6, 7):
        room.event(page("a", day), day)
        room.publish()
    assert {each.stories for each in all_threads(room.store)} == {1}
    assert room.topic[state["thread_id"]] == state  # What merely expires gets no record.


def test_a_thread_lives_as_long_as_its_stories_though_nobody_asks_for_it(store):
    room = Newsroom(replace(store, window=timedelta(days=2)), *FIRE)
    [before] = room.threads().values()
    for day in range(1, 8):
        room.day = day
        room.events(*(reprint(each, f"day{day}") for each in FIRE))
    room.threader.catch_up()
    [after] = all_threads(room.store)
    assert (after.thread_id, after.story_ids) == (before["thread_id"], before["story_ids"])
    assert after.articles == 4 * 8 and after.version > before["version"]


def test_a_story_that_is_merged_into_one_of_many_parts_leaves_its_thread():
    others = [page("wire", n) for n in range(NEAR_PARTS + 1)]
    room = Newsroom(Settings(), *others, *FIRE[:3])
    for other in [*others[1:], FIRE[2]]:
        room.publish()
        corrections.merge(room.store, [others[0].id, other.id])
    assert room.groups() == ["a-fire b-fire", "wire-0"]


def test_every_reader_sees_the_same_threads_and_a_restart_goes_on(lasting_store, cli, tmp_path):
    def listed(*options):
        return printed(cli("threads", *flags, *options))

    flags = flags_of(lasting_store)
    cli("scan", write_feed(tmp_path / "a.jsonl", [*VOTE, *FIRE[:3]]), *flags, "--keep-records")
    before = listed()
    assert [state["sources"] for state in before] == [3, 2]
    [after] = printed(cli("scan", write_feed(tmp_path / "b.jsonl", FIRE[3:]), *flags, "--threads"))
    assert (after["thread_id"], after["stories"]) == (before[0]["thread_id"], 4)
    with Detector(replace(lasting_store, segmenter="rjieba")) as detector:
        assert [state.to_dict() for state in detector.threads()] == listed() == [after, before[1]]
        assert detector.thread_of(after["story_ids"][2]).to_dict() == after
        assert detector.thread_of("no id") is None
    assert listed("--source", "d") == listed("--limit", "1") == [after]
    assert listed("--search", VOTE[1].text.split()[0]) == [before[1]]

    copied = Settings(store=tmp_path / "copy.db")
    with closing(open_store(lasting_store, None)) as source:
        copy_store(source, copied, lambda _: None)
    assert printed(cli("threads", "--store", copied.store)) == listed()


def test_stories_are_placed_after_a_part_of_the_log_is_lost(store, monkeypatch):
    monkeypatch.setattr(change_log, "_NAMES_PER_PAGE", 1)
    room = Newsroom(store, FIRE[0])
    room.threads()
    lost = change_log.end(Records(room.store)).page
    for article in FIRE[1:]:
        room.event(article)
    write(room.store, lambda update: update.records.put(CHANGE_LOG + record_id_at(lost), None))
    room.threader.catch_up()
    assert [state.stories for state in all_threads(room.store)] == [4]


def test_a_pass_that_is_taken_up_again_misses_no_change(monkeypatch):
    monkeypatch.setattr(following, "STORIES_PER_STEP", 2)
    room = Newsroom(Settings(), *FIRE)
    assert Threader(room.store).step()
    room.forget("b-fire")
    assert room.groups() == ["a-fire c-fire d-fire"]


def test_only_the_latest_stories_are_compared(monkeypatch):
    monkeypatch.setattr(recent, "MOST_STORIES", 10)
    monkeypatch.setattr(following, "STORIES_PER_STEP", 2)
    others = [account("z", n) for n in range(12)]
    assert max(sizes_of([*others, FIRE[0], *VOTE, FIRE[1]])) == 2
    assert max(sizes_of([FIRE[0], *others, FIRE[1]])) == 1


def test_an_archive_prints_each_thread_once_when_it_is_final(cli, tmp_path):
    articles = [account(s, day, 24 * day + at) for day in range(9) for at, s in enumerate("abc")]
    feed = write_feed(tmp_path / "feed.jsonl", articles)
    states = printed(cli("scan", feed, "--threads", "--clock", "published", "--window", "2d"))
    assert [(state["stories"], len(state["also"])) for state in states] == [(3, 2)] * 9


def test_articles_with_next_to_nothing_are_threads_of_their_own():
    thin = [Article(id=n, text=text) for n, text in enumerate(["Hi", "of the and to", "1 2 3"])]
    assert sizes_of(thin) == [1, 1, 1] and sizes_of(thin[1:2]) == [1] and sizes_of([]) == []


@pytest.mark.parametrize(
    ("options", "message"),
    [
        (["--stories"], "not both"),
        (["--unique"], "without --unique"),
        (["--matching", "simhash"], "does not keep"),
    ],
)
def test_what_cannot_be_had_is_refused(cli, options, message):
    assert message in cli("scan", EXAMPLE_FEED, "--threads", *options, status=2).stderr


def test_the_signals_equal_those_of_a_plain_comparison():
    def cosine(a, b):
        return (
            sum(a[w] * b.get(w, 0) for w in a) / math.hypot(*a.values()) / math.hypot(*b.values())
        )

    timeline = Timeline(Settings())
    timeline.events(*VOTE, *(account(source, "fire") for source in "abcdef"))
    firsts = [a for _, some in every_article(timeline.store, oldest_first=True) for a in some]
    stories = recent.RecentStories()
    found = stories.at(stories.add(firsts, Aliases()))
    signals, used = signals_of(found), found[-1][found[-1]["record_id"] > 0]
    new, *others = ({n: w for n, w, _ in each.tolist() if w} for each in used["words"])
    cosines = [cosine(new, other) for other in others]
    assert len(cosines) >= 5

    def discounted(words):
        near = {w: sum(c for c, o in zip(cosines, others, strict=True) if w in o) for w in words}
        return {w: words[w] / math.sqrt(max(1, near[w] / max(cosines))) for w in words}

    def agreement(own):
        alike = (
            c**2 * cosine(own, o) for c, o in zip(cosines, others, strict=True) if o is not own
        )
        return sum(alike) / sum(c**2 for c in cosines)

    plain = {
        "words": cosines,
        "own_words": [cosine(discounted(new), discounted(other)) for other in others],
        "agreement": list(map(agreement, others)),
    }
    for name, values in plain.items():
        assert np.allclose(signals[name][-1, : len(others)] ** 2, values, atol=1e-4), name


@pytest.mark.parametrize("seed", range(int(os.environ.get("STORY_MODEL_SEEDS", 10))))
def test_any_history_leaves_each_story_in_a_single_thread(seed, monkeypatch, tmp_path):
    """Two followers take turns with a topic, at random moments between the changes.

    With an odd seed time passes. The topic hears nothing of expiry, so it is then left out.
    """
    monkeypatch.setattr(following, "STORIES_PER_STEP", 2)
    monkeypatch.setattr(change_log, "_NAMES_PER_PAGE", 3)
    chance, room = random.Random(seed), Newsroom(Settings(store=tmp_path / "store.db"))
    followers, sent = [room.threader, Threader(room.store)], [FIRE[0]]

    def send(article):
        if not (seed % 2 and article in sent):  # After its expiry, it would use its story id again.
            sent.append(article)
            room.event(article)

    def any_thread():
        return chance.choice(all_threads(room.store))

    def take_out():
        state = any_thread()
        ids = state.thread_id, chance.choice(state.story_ids)
        rethread(editing.take_out, room.store, *map(bytes.fromhex, ids))

    def undo():
        made, done = chance.choice(list(correction_log(room.store).items()))
        (corrections if isinstance(done, Split | Merge) else editing).undo(room.store, made)

    changes = [
        *[lambda: send(account(chance.choice("abcdefgh"), chance.randrange(4)))] * 4,
        lambda: send(reprint(chance.choice(sent), chance.choice("xyz"))),
        lambda: send(teaser(chance.choice(sent))),
        lambda: send(replace(chance.choice(sent), status=chance.choice(["kill", "withheld"]))),
        lambda: room.forget(chance.choice(sent).id),
        lambda: corrections.split(room.store, chance.choice(sent).id),
        lambda: corrections.merge(room.store, [chance.choice(sent).id for _ in "ab"]),
        lambda: rethread(
            editing.join, room.store, *(bytes.fromhex(any_thread().thread_id) for _ in "ab")
        ),
        take_out,
        *[undo] * 2,
    ]
    for _ in range(120):
        with suppress(SettingsError, NotFoundError, IndexError):
            chance.choice(changes)()
        if chance.random() < 0.4:
            chance.choice(followers).step()
        room.day += seed % 2 * chance.random() / 3
        if chance.random() < 0.15:
            room.threader.catch_up()
            threads = [t.to_dict() for t in all_threads(room.store)]
            stories = all_states(room.store)
            listed = [each for thread in threads for each in thread["story_ids"]]
            assert len(listed) == len(set(listed)) and set(listed) >= set(stories)
            leads = [story["lead"] for story in stories.values()]
            assert all(thread["lead"] in leads for thread in threads)
            for thread in room.threads().values() if seed % 2 == 0 else ():
                own = [stories[story_id] for story_id in thread["story_ids"]]
                assert thread["articles"] == sum(story["articles"] for story in own)
    assert len(correction_log(room.store)) > 1
