"""`--corrections-from`, by which a new namespace starts with another's blocks and splits."""

from dataclasses import replace

import pytest

from tests.texts import flags_of, made_up, write_feed

COPIES = [made_up("story", copy) for copy in range(4)]


@pytest.fixture
def scan(cli, tmp_path, lasting_store):
    """Scans into the namespace with this suffix, and gives the events by id."""

    def run(articles, suffix="", *options, since=None, status=0):
        settings = replace(lasting_store, namespace=lasting_store.namespace + suffix)
        carried = () if since is None else ("--corrections-from", lasting_store.namespace + since)
        feed = write_feed(tmp_path / "feed.jsonl", articles)
        result = cli("scan", feed, *flags_of(settings), *carried, *options, status=status)
        return result.stderr if status else {event["id"]: event for event in result.events}

    return run


def groups(events):
    ids = {}
    for event in events.values():
        ids.setdefault(event["story_id"], []).append(int(event["id"][-1]))
    return sorted(map(sorted, ids.values()))


def test_a_blocked_article_stays_blocked_under_other_rules(scan, cli, saved, lasting_store):
    blocked = replace(COPIES[0], text=f"{COPIES[0].text}\nWritten for the weekend pages")
    scan([blocked])
    cli("forget", blocked.id, "--block", *flags_of(lasting_store))
    rules = "--rules", saved("rules.toml", '[en]\ndrop_lines = ["Written for .*"]')
    again = [blocked, replace(blocked, id="under-another-id"), made_up("other")]
    for suffix, options, since in (("2", (), ""), ("3", rules, ""), ("4", rules, "3")):
        events = scan(again, suffix, *options, since=since)
        assert [event.get("reason") for event in events.values()] == ["blocked", "blocked", None]
    third = replace(lasting_store, namespace=f"{lasting_store.namespace}3")
    cli("unblock", blocked.id, *flags_of(third))
    assert "reason" not in scan([blocked], "3", *rules, since="")[blocked.id]
    assert scan([blocked])[blocked.id]["reason"] == "blocked"


@pytest.mark.parametrize("split_off", [0, 2])
def test_a_split_is_made_again_in_any_order(scan, cli, lasting_store, split_off):
    scan(COPIES)
    cli("split", f"story-{split_off}", *flags_of(lasting_store))
    expected = sorted([[split_off], [n for n in range(4) if n != split_off]])
    assert groups(scan(COPIES, "2", since="")) == expected
    assert groups(scan(COPIES[::-1], "3", since="2")) == expected
    scan([], "4", since="")
    events = scan(COPIES, "5", since="4")
    assert groups(events) == expected
    revised = replace(COPIES[split_off], text=COPIES[1].text)
    assert scan([revised], "5")[revised.id]["story_id"] == events[revised.id]["story_id"]


def test_a_split_that_was_merged_back_is_not_carried(scan, cli, lasting_store):
    scan(COPIES)
    cli("split", "story-2", *flags_of(lasting_store))
    cli("merge", "story-2", "story-0", *flags_of(lasting_store))
    assert groups(scan(COPIES, "2", since="")) == [[0, 1, 2, 3]]


def test_only_an_unused_namespace_can_start_with_another_that_exists(scan):
    scan(COPIES)
    scan(COPIES, "2")
    assert "is in use already" in scan(COPIES, "2", since="", status=2)
    assert "no index in the namespace" in scan(COPIES, "3", since="typo", status=2)
    assert "another of its namespaces" in scan(COPIES, "3", since="3", status=2)
    assert len(scan(COPIES, "3", "--matching", "simhash", since="")) == 4
