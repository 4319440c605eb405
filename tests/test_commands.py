import json
import os
import pty
import re
import subprocess
import termios

import click
import pytest

from streamdedup.cli import main
from streamdedup.cli.config import OPTION_HEADINGS
from tests.rig.servers import STREAMDEDUP
from tests.texts import EN, EXAMPLE_FEED, ROOT

EXAMPLES = ROOT / "examples"


def duplicates(result):
    return sum(event["type"] == "duplicate-of" for event in result.events)


def test_scan_prints_events_in_order_and_a_summary(cli):
    result = cli("scan", EXAMPLE_FEED)
    assert [event["id"] for event in result.events][:3] == ["wire-1", "post-7", "brief-3"]
    assert result.stderr.startswith(
        "12 articles: 6 new stories, 6 duplicates (50.0%), 0 redelivered, 0 refused"
    )


def test_the_docs_show_real_output(cli):
    table = cli(
        "scan", EXAMPLE_FEED, "--format", "table", env={"COLUMNS": "110"}
    ).stdout.splitlines()
    assert "\n".join(table[:7]) in (ROOT / "README.md").read_text(encoding="utf-8")
    page = (ROOT / "docs/events.md").read_text(encoding="utf-8")
    shown, _state = re.findall(r"```json\n(.*?)```", page, re.S)
    assert json.loads(shown) in cli("scan", EXAMPLE_FEED).events


def prose_of(page):
    return re.sub(r"^```.*?^```", "", page.read_text(encoding="utf-8"), flags=re.S | re.M)


def anchors_of(page):
    """As GitHub makes them of the headings."""
    headings = re.findall(r"^#+ (.+)", prose_of(page), re.M)
    return {re.sub(r"[^\w -]", "", each.lower()).replace(" ", "-") for each in headings}


def test_every_relative_link_and_anchor_in_the_docs_resolves():
    pages = [*ROOT.glob("*.md"), *ROOT.glob("docs/**/*.md")]
    links = [
        (page, link)
        for page in pages
        for link in re.findall(r"\]\((?!\w+:)([^)]+)\)", prose_of(page))
    ]
    broken = []
    for page, link in links:
        path, _, anchor = link.partition("#")
        target = page.parent / path if path else page
        if not target.exists() or (anchor and anchor not in anchors_of(target)):
            broken.append(f"{page.relative_to(ROOT)}: {link}")
    assert len(links) > len(pages)
    assert broken == []


@pytest.mark.parametrize(("flags", "start"), [([], b"VERDICT"), (["--format", "json"], b'{"type"')])
def test_a_terminal_gets_a_table_unless_a_flag_says_otherwise(saved, flags, start):
    screen, terminal = pty.openpty()
    feed = saved("a.jsonl", json.dumps({"title": "Ferries \x1b[2J return to the northern route"}))
    subprocess.run([*STREAMDEDUP, "scan", feed, *flags], stdout=terminal, check=True)
    shown = os.read(screen, 10_000)
    assert (shown.startswith(start), b"\x1b" in shown) == (True, False)


@pytest.mark.parametrize("name", main.commands)
def test_each_commands_help_has_an_example_with_flags_that_exist(cli, name):
    options, example = cli(name, "--help").stdout.split("Example:")
    assert example.split()[:2] == ["streamdedup", name]
    assert all(flag in options for flag in re.findall(r"--[\w-]+", example))


def flags_of(command):
    return [each.opts[0] for each in command.params if isinstance(each, click.Option)]


def test_the_help_lists_each_command_once_under_a_job_with_its_whole_summary(cli):
    jobs = cli("--help").stdout.split("Show this message and exit.")[1]
    assert sorted(re.findall(r"^  (\S+)", jobs, re.M)) == sorted(main.commands)
    assert re.search(r"^Trace reprints.*:\n  pickups ", jobs, re.M)
    assert "..." not in jobs


@pytest.mark.parametrize("name", main.commands)
def test_a_commands_help_lists_each_option_once_and_many_only_under_headings(cli, name):
    shown, flags = cli(name, "--help").stdout, flags_of(main.commands[name])
    assert sorted(re.findall(r"^  (--[\w-]+)", shown, re.M)) == sorted(flags)
    if len(flags) > 11:
        assert set(re.findall(r"^(\w.*):$", shown, re.M)) <= set(OPTION_HEADINGS)


def test_the_headings_name_only_options_that_exist_and_each_once():
    named = [f"--{flag}" for flags in OPTION_HEADINGS.values() for flag in flags.split()]
    existing = {flag for command in main.commands.values() for flag in flags_of(command)}
    assert set(named) - existing == {"--help"}
    assert len(named) == len(set(named))


def test_unique_prints_each_new_story_once_across_polls(cli, tmp_path):
    command = ("scan", EXAMPLE_FEED, "--unique", "--store", tmp_path / "seen.db")
    lines = EXAMPLE_FEED.read_text(encoding="utf-8").splitlines()
    assert cli(*command).stdout.splitlines() == [lines[n] for n in (0, 3, 4, 5, 7, 9)]
    assert cli(*command).stdout == ""


def test_a_terminal_gets_a_progress_bar():
    screen, terminal = pty.openpty()
    termios.tcsetwinsize(terminal, (24, 80))
    subprocess.run(
        [*STREAMDEDUP, "scan", EXAMPLE_FEED], stdout=subprocess.DEVNULL, stderr=terminal, check=True
    )
    assert b" articles [" in os.read(screen, 10_000)


def test_a_flag_beats_a_variable_beats_the_config_file(cli, tmp_path):
    (config := tmp_path / "c.toml").write_text("threshold = 1\n[field]\nid = 'title'")
    command, variable = ("scan", EXAMPLE_FEED, "--config", config), {"STREAMDEDUP_THRESHOLD": "0.5"}
    assert cli(*command).events[0]["id"].startswith("Night train")
    assert duplicates(cli(*command)) == 0
    assert duplicates(cli(*command, env=variable)) == 6
    assert duplicates(cli(*command, "--threshold", "1", env=variable)) == 0


@pytest.mark.parametrize(
    ("options", "env", "config", "message"),
    [
        ([], {"STREAMDEDUP_TRESHOLD": "1"}, "", "did you mean STREAMDEDUP_THRESHOLD"),
        ([], {}, "windw = '1d'", "unknown setting windw"),
        ([], {}, "window = 7", "a number and a unit"),
        ([], {}, "threshold =", "c.toml: Invalid value"),
        ([], {}, "[rules.en]\nstopwords = []", "rules.en"),
        (["--threshold", "2"], {}, "", "threshold must be"),
        (["--field", "body=x"], {}, "", "'body' is not one of"),
        (["--store", "mysql://db"], {}, "", "a URL starts with"),
        (["--store", "redis://u:s3cret/x@127.0.0.1"], {}, "", "percent-encode"),
        (["--store", "redis:/:s3cret@127.0.0.1"], {}, "", "a URL starts with"),
        (["--store", "redis://:p@s3cret/x@127.0.0.1"], {}, "", "percent-encode"),
        (["--report", "no/such/folder.html"], {}, "", "cannot write"),
    ],
)
def test_wrong_usage_names_the_setting(cli, tmp_path, options, env, config, message):
    (path := tmp_path / "c.toml").write_text(config)
    result = cli("scan", EXAMPLE_FEED, "--config", path, *options, env=env, status=2)
    assert message in result.stderr
    assert "s3cret" not in result.stderr


def test_stats_and_forget(cli, tmp_path):
    store = ("--store", tmp_path / "seen.db")
    assert "no store at" in cli("stats", *store, status=2).stderr
    cli("scan", EXAMPLE_FEED, *store, "--window", "36h", "--segmenter", "rjieba")
    assert cli("forget", "post-7", *store).stdout == "forgot post-7\n"
    assert "no article" in cli("forget", "post-7", *store, status=1).stderr
    stats = json.loads(cli("stats", *store, "--json").stdout)
    assert (stats["articles"], stats["stories"], stats["duplicates"]) == (11, 6, 5)
    assert (stats["window_seconds"], stats["segmenter"]) == (36 * 3600, "rjieba")


def test_evaluate_scores_and_lists_wrong_pairs(cli, tmp_path):
    (labels := tmp_path / "pairs.csv").write_text(
        "Our pairs\nA;B;Label\nwire-1;post-7;Duplicate\nwire-2;wire-3;duplicate\n"
        "\nnk-5;sb-9;distinct\nx;y;0\n"
    )
    result = cli("evaluate", EXAMPLE_FEED, "--labels", labels)
    assert result.stdout.startswith(
        "3 pairs, 2 of them duplicates: precision 0.500  recall 0.500  F1 0.500"
    )
    assert "missed  wire-2  wire-3" in result.stdout
    assert "merged  nk-5  sb-9" in result.stdout
    assert "     0.90" in result.stdout
    assert "left out 1 pairs" in result.stderr
    labels.write_text("a,b,label\n1,2,maybe")
    assert (
        "pairs.csv:2: the label is 'maybe'"
        in cli("evaluate", EXAMPLE_FEED, "--labels", labels, status=1).stderr
    )


def test_compare_gives_textbook_measures(cli, tmp_path):
    (a := tmp_path / "a.txt").write_text("red green blue pink grey")
    (b := tmp_path / "b.txt").write_text("Red green blue pink gold")
    measures = json.loads(cli("compare", a, b, "--json").stdout)["measures"]
    assert measures.pop("minhash_estimate") == pytest.approx(0.5, abs=0.15)
    assert measures.pop("simhash_distance") > 0
    assert measures == {
        "levenshtein_distance": 3,
        "levenshtein_ratio": 0.875,
        "jaccard": 0.5,
        "containment": 0.667,
        "cosine": 0.8,
    }


def test_compare_says_why(cli, tmp_path):
    assert cli("compare", EXAMPLES / "original.txt", EXAMPLES / "reprint.txt").stdout.startswith(
        "duplicate"
    )
    files = [tmp_path / "a.txt", tmp_path / "b.txt"]
    for file, facts in zip(files, EN.forms[0]["fillings"], strict=True):
        file.write_text(EN.forms[0]["text"].format(*facts))
    verdict = cli("compare", *files).stdout.splitlines()[0]
    assert verdict.startswith("distinct")
    assert "figures or names differ at the same places" in verdict
    assert "several articles" in cli("compare", EXAMPLE_FEED, files[0], status=2).stderr
