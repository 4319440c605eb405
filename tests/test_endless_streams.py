"""Windows and floods. Work is counted here; time is measured in benchmarks/."""

import random
import time
from contextlib import closing
from dataclasses import replace
from datetime import timedelta
from unittest.mock import Mock

import pytest

from streamdedup import Article, Detector, ServiceError, Settings
from streamdedup.core.engine import Engine
from streamdedup.core.index.walk import statistics
from streamdedup.similarity.match import choice
from streamdedup.store import temporary
from tests.rig import servers
from tests.texts import EN, made_up, made_up_words
from tests.timeline import Timeline

pytestmark = pytest.mark.slow


def steady_input(step):
    """New stories, and one that is always being reprinted."""
    return [made_up(f"{step}/{n}") for n in range(40)] + [
        made_up("busy", 10 * step + n) for n in range(10)
    ]


@pytest.mark.extended
@pytest.mark.parametrize("in_a_file", [True, False])
def test_an_embedded_store_levels_off(tmp_path, in_a_file):
    day, sizes, settings = 0, [], Settings(store=tmp_path / "db" if in_a_file else None)
    with closing(Engine(settings, lambda: 1e9 + day * 86_400)) as engine:
        for step in range(4 * 28):
            day = step / 4
            engine.process(engine.fingerprinter.prepare_all(steady_input(step)))
            sizes.append(engine.store.size_bytes())
    assert sizes[13] < 0.6 * sizes[27]
    assert sizes[-1] < 1.1 * sizes[2 * 28]


def test_a_window_that_fits_in_memory_levels_off_there_and_gives_the_events_of_a_file(tmp_path):
    in_memory, in_a_file = Timeline(Settings()), Timeline(Settings(store=tmp_path / "db"))
    sizes = []
    for step in range(4 * 21):
        in_memory.day = in_a_file.day = step / 4
        late = [made_up(f"{step - ago}/{ago}", copy) for ago in (20, 27, 29) for copy in (0, 1)]
        articles = *steady_input(step), *late
        assert in_memory.events(*articles) == in_a_file.events(*articles)
        changes = in_memory.store._waiting.changes
        sizes.append(len(changes.postings) + len(changes.records))
    assert sizes[27] < 1.1 * sizes[-1] < 1.2 * sizes[4 * 14]


def test_a_temporary_store_spills_and_loses_nothing_when_that_fails(monkeypatch):
    monkeypatch.setattr(temporary, "ARTICLES_IN_MEMORY", 100)
    with Detector() as detector:
        database = detector._engine.store._database._db
        database.run("PRAGMA max_page_count = 1")  # as a full disk
        first = detector.process_batch(map(made_up, range(100)))
        with pytest.raises(ServiceError, match="full"):
            detector.process(made_up(0, copy=1))
        database.run("PRAGMA max_page_count = 100000")
        copies = detector.process_batch(made_up(story, copy=1) for story in range(100))
    assert [copy.duplicate_of for copy in copies] == [event.id for event in first]


def test_redis_levels_off_in_busy_buckets_and_empties_when_idle():
    def stored_bytes():
        """Of the keys that are rewritten all the time. Redis's own clock expires the others."""
        buckets, stories = (
            list(map(redis.client.memory_usage, redis.client.keys(pattern)))
            for pattern in ("*:p*", "*}:S*")
        )
        return sum(buckets) + max(stories)

    day, sizes = 0, []
    with servers.Redis() as redis:
        with closing(
            Engine(Settings(store=redis.url, capacity=1), lambda: 1e9 + day * 86_400)
        ) as engine:
            for step in range(4 * 28):
                day = step / 4
                engine.process(engine.fingerprinter.prepare_all(steady_input(step)))
                if step % 14 == 13:
                    sizes.append(stored_bytes())
        assert sizes[0] < 0.7 * sizes[1]
        assert sizes[-1] < 1.1 * sizes[1]
        redis.client.flushall()
        with Detector(Settings(store=redis.url, window=timedelta(seconds=1))) as detector:
            detector.process_batch(steady_input(0))
        time.sleep(1.1)
        assert {key.split(b":")[-1] for key in redis.client.keys("*")} == {b"applied", b"state"}


def test_redis_keeps_the_head_of_a_living_story(redis_server):
    settings = Settings(store=redis_server.url, namespace="living", window=timedelta(seconds=2))
    with Detector(settings) as detector:
        first = detector.process(made_up(1))
        for copy in range(1, 9):
            time.sleep(0.4)
            assert detector.process(made_up(1, copy)).original.id == first.id


def form(number):
    chance = random.Random(number)
    name = made_up_words(number, 1)[0].title()
    facts = [name, *(chance.randrange(10, 9999) for _ in range(4))]
    return Article(
        id=number, title=EN.forms[0]["title"].format(name), text=EN.forms[0]["text"].format(*facts)
    )


def copy_of_one_story(number):
    return made_up("flood", number)


@pytest.mark.extended
@pytest.mark.parametrize(("flood", "stories"), [(copy_of_one_story, 1), (form, 10_000)])
def test_a_flood_neither_adds_work_nor_hides_the_next_match(
    redis_server, monkeypatch, flood, stories
):
    def outcomes(articles):
        return list(engine.process_all(engine.fingerprinter.prepare_all(articles)))

    def bytes_read_for(articles):
        before = redis_server.client.info("stats")["total_net_output_bytes"]
        outcomes(articles)
        return redis_server.client.info("stats")["total_net_output_bytes"] - before

    with closing(Engine(Settings(store=redis_server.url, namespace=flood.__name__))) as engine:
        ordinary = bytes_read_for(map(made_up, range(200)))
        caps = {cap for outcome in outcomes(map(flood, range(9_800))) for cap in outcome.caps}
        monkeypatch.setattr(choice, "verify", verify := Mock(wraps=choice.verify))
        outcomes(map(flood, range(9_800, 10_000)))
        assert verify.call_count <= 2 * 200
        assert bytes_read_for(map(made_up, range(200, 400))) < ordinary + 200 * 20  # chance hits
        assert statistics(engine.store)["stories"] == 400 + stories
        assert ("anchor" in caps) == (flood is form)

        for buried in (made_up(0), *map(flood, range(0, 10_000, 500))):
            reprint = replace(buried, id="late", source="other", text=buried.text + " More soon.")
            late, original = outcomes([reprint, buried])
            assert late.event.story_id == original.event.story_id
