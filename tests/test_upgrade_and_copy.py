"""A store that changes under its users: `upgrade`, `copy` and `--window forever`."""

import json
from collections import Counter
from contextlib import closing
from dataclasses import replace
from datetime import timedelta

import pytest

from streamdedup import Article, Detector, ServiceError, Settings, SettingsError
from streamdedup.core import corrections, store_settings
from streamdedup.core.copying import copy_store
from streamdedup.core.engine import Engine
from streamdedup.core.store_settings import upgrade_store
from tests.frozen import outcomes
from tests.texts import EN, EXAMPLE_FEED, flags_of, made_up, made_up_words, mixed_feed, write_feed
from tests.timeline import Timeline

STORIES = range(60)
# Every third word of every story, which spoils each of their anchors.
MANY_STOP_WORDS = {"en": {"stop_words": [w for n in STORIES for w in made_up_words(n)[::3]]}}


def excerpt(story):
    return Article(id=f"{story}-excerpt", text=" ".join(made_up_words(story)[:70]))


def upgrade(settings, **changes):
    with closing(Engine(settings)) as engine:
        return upgrade_store(engine.store, Settings(**changes), changes)


@pytest.mark.parametrize(
    "change", [{"rules": MANY_STOP_WORDS}, {"capacity": 50_000}], ids=["rules", "capacity"]
)
def test_a_running_detector_follows_an_upgrade_and_keeps_its_links(lasting_store, change):
    with Detector(lasting_store) as running:
        first = running.process_batch(map(made_up, STORIES))
        assert (upgrade(lasting_store, **change), upgrade(lasting_store, **change)) == (True, False)
        links = [event.duplicate_of for event in running.process_batch(map(excerpt, STORIES))]
        assert links == [event.id for event in first]
        assert running.process_batch(map(made_up, STORIES)) == first
        running.process(made_up("later"))
    with Detector(replace(lasting_store, **change)) as restarted:
        assert restarted.process(excerpt("later")).duplicate_of == "later-0"


def test_an_earlier_recipe_is_dropped_after_a_window(tmp_path):
    timeline = Timeline(Settings(store=tmp_path / "db"))
    timeline.event(made_up(1))
    upgrade_store(timeline.engine.store, Settings(rules=MANY_STOP_WORDS), ["rules"])
    recipes_in_use = []
    for day in (1, 6, 8):
        timeline.event(made_up(1), day)  # a feed keeps listing it
        recipes_in_use.append(len(timeline.engine.fingerprinter.recipes))
    assert recipes_in_use == [2, 2, 1]
    assert timeline.event(excerpt(1)).duplicate_of == "1-0"


def test_expired_recipes_leave_the_store_and_their_workers_go_on(lasting_store, tmp_path):
    timeline = Timeline(lasting_store)
    for number in range(3):
        (path := tmp_path / "words.txt").write_text(f"词语{number} 5 n\n" * 5000, encoding="utf-8")
        upgrade_store(timeline.store, Settings(jieba_dictionary=path), ["jieba_dictionary"])
    sizes = []
    for day in (0, 8, 10):
        timeline.event(made_up(day), day)
        sizes.append(len(timeline.store.header.to_json()))
    assert (len(timeline.store.header.recipes), sizes[-1] < sizes[0] / 2) == (1, True)
    assert timeline.event(made_up(10, 1)).duplicate_of == "10-0"
    Detector(lasting_store).close()  # with the settings of a recipe that is gone


def test_redis_does_not_read_an_unchanged_header(redis_server):
    with Detector(Settings(store=redis_server.url, namespace="unread")) as detector:
        redis_server.client.hset("unread:{3}:state", "header", "reading this would fail")
        assert detector.process(made_up(1)).type == "new-story"


def test_new_rules_need_one_command_and_their_order_none(cli, tmp_path):
    store, rules = ("--store", tmp_path / "db"), tmp_path / "rules.toml"
    events = cli("scan", EXAMPLE_FEED, *store).events
    rules.write_text('[en]\nstop_words = ["train", "night"]')
    refusal = cli("scan", EXAMPLE_FEED, *store, "--rules", rules, status=2).stderr
    assert "run `streamdedup upgrade`" in refusal
    assert cli("upgrade", *store, "--rules", rules).stdout.startswith("upgraded")
    rules.write_text('[en]\nstop_words = ["night", "train", "night"]')
    assert cli("scan", EXAMPLE_FEED, *store, "--rules", rules).events == events
    assert cli("upgrade", *store).stdout == "the store is up to date\n"
    assert "its own are used" in cli("scan", EXAMPLE_FEED, *store).stderr


def test_another_version_of_a_folding_library_is_reported(tmp_path, monkeypatch, caplog):
    Detector(settings := Settings(store=tmp_path / "db")).close()
    installed = store_settings.folding_libraries() | {"opencc": "99"}
    monkeypatch.setattr(store_settings, "folding_libraries", lambda: installed)
    assert upgrade(settings)
    assert "and this is 99" in caplog.text
    caplog.clear()
    Detector(settings).close()
    assert caplog.text == ""


@pytest.mark.slow
def test_a_copy_goes_on_as_the_original_would(cli, lasting_store, tmp_path):
    feed = mixed_feed(600)
    halves = [write_feed(tmp_path / f"{n}.jsonl", feed[n : n + 300]) for n in (0, 300)]
    trial, back = tmp_path / "trial.db", tmp_path / "back.db"
    cli("scan", halves[0], "--store", trial)
    place, namespace = lasting_store.store, lasting_store.namespace
    cli("copy", "--from", trial, "--to", place, "--to-namespace", namespace, "--capacity", 9000)
    cli(
        "copy",
        "--from",
        place,
        "--to",
        back,
        "--namespace",
        namespace,
        "--to-namespace",
        "streamdedup",
    )
    expected = cli("scan", *halves, "--store", trial).events
    assert cli("scan", *halves, *flags_of(lasting_store)).events == expected
    assert cli("scan", *halves, "--store", back).events == expected
    assert "has an index" in cli("copy", "--from", trial, "--to", back, status=2).stderr


@pytest.mark.slow
def test_an_interrupted_copy_is_refused_until_it_is_run_again(cli, lasting_store, tmp_path):
    def interrupt(_):
        raise ServiceError("cut off")

    with closing(Engine(Settings(store=tmp_path / "trial.db"))) as trial:
        outcomes(trial, map(made_up, range(700)))
        with pytest.raises(ServiceError):
            copy_store(trial.store, lasting_store, interrupt)
        with pytest.raises(SettingsError, match="unfinished copy"):
            Detector(lasting_store)
        for command in ("split 1-0", "merge 1-0 2-0", "forget 1-0", "upgrade", "explain 1-0"):
            refusal = cli(*command.split(), *flags_of(lasting_store), status=2).stderr
            assert "unfinished copy" in refusal
        corrections.forget(trial.store, ["0-0"], block=True)
        assert copy_store(trial.store, lasting_store, print) == 699
    with Detector(lasting_store) as detector:
        copies = detector.process_batch(made_up(story, 1) for story in range(700))
    assert Counter(event.copies for event in copies) == {1: 1, 2: 699}


def test_nothing_expires_in_a_window_of_forever(store):
    timeline = Timeline(replace(store, window=timedelta.max))
    first = timeline.event(Article(id="a", text=EN.body))
    for day in (400, 4000):
        timeline.event(made_up(day), day)
    assert timeline.event(Article(id="b", text=EN.body)).story_id == first.story_id


def test_forever_takes_the_expiry_off_what_redis_holds(cli, redis_server):
    store = ("--store", redis_server.url, "--namespace", "archive")
    cli("scan", EXAMPLE_FEED, *store)
    cli("scan", EXAMPLE_FEED, *store, "--window", "Forever")
    kept = [
        key
        for key in redis_server.client.keys("archive:*")
        if not key.endswith((b"log", b"readers"))
    ]
    assert set(map(redis_server.client.ttl, kept)) == {-1}
    assert json.loads(cli("stats", *store, "--json").stdout)["window_seconds"] is None
