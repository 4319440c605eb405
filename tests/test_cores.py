"""A scan gives the same output on any number of cores, and leaves no process behind."""

import json
import os
import signal
import subprocess
import sys
from dataclasses import replace
from pathlib import Path

import pytest

from tests.rig.servers import STREAMDEDUP, descendants, wait_for
from tests.texts import as_record, made_up, mixed_feed, write_feed

pytestmark = pytest.mark.slow

FEED = [
    replace(article, published=f"2020-01-{1 + int(article.id) // 50:02}")
    for article in mixed_feed(1200)
]


def program_with(*statements):
    """The program, after these statements have changed it."""
    imports = "from streamdedup.inputs import read_ahead; import multiprocessing"
    start = "from streamdedup.__main__ import main; main()"
    return [sys.executable, "-c", "; ".join([imports, *statements, start])]


WITH_A_POOL = program_with("read_ahead._PATIENCE_SECONDS = -1000")
AS_ON_MACOS = program_with("read_ahead.CONTEXT = multiprocessing.get_context('spawn')")


def scanned(program, *arguments, **how):
    done = subprocess.run([*program, "scan", *map(str, arguments)], capture_output=True, **how)
    return done.returncode, done.stdout, done.stderr.rpartition(b";")[0]


def has_ended(pid):
    try:
        return "zombie" in Path(f"/proc/{pid}/status").read_text()
    except FileNotFoundError:
        return True


@pytest.mark.parametrize("options", [(), ("--annotate",), ("--clock", "published")])
def test_events_and_messages_do_not_depend_on_the_processes(tmp_path, options):
    write_feed(tmp_path / "feed.jsonl", FEED)
    (tmp_path / "deep.html").write_text("<div>" * 600)
    (tmp_path / "unknown.pdf").write_text("?")
    status, output, messages = alone = scanned(STREAMDEDUP, tmp_path, *options, "--jobs", 1)
    assert (status, output.count(b"\n")) == (1, 1200)
    assert b"nested over 512 deep" in messages
    for program in (STREAMDEDUP, WITH_A_POOL, AS_ON_MACOS)[: 2 if options else 3]:
        assert scanned(program, tmp_path, *options, "--jobs", 3) == alone


def test_a_pipe_is_read_by_another_process_and_a_store_gets_the_records(tmp_path):
    data = write_feed(tmp_path / "feed.jsonl", FEED).read_bytes()
    options = "-", "--stories", "--keep-records"
    one, two = (scanned(STREAMDEDUP, *options, "--jobs", n, input=data)[1] for n in (1, 2))
    records = [[json.loads(line)["record"] for line in each.splitlines()] for each in (one, two)]
    assert records[0] == records[1]
    assert records[0][0]["text"]


@pytest.mark.parametrize("victim", ["main", "helper", "pool"])
def test_the_death_of_any_process_ends_them_all(victim):
    pipes = dict.fromkeys(("stdin", "stdout", "stderr"), subprocess.PIPE)
    with subprocess.Popen([*WITH_A_POOL, "scan", "-", "--jobs", "2"], bufsize=0, **pipes) as scan:

        def send(number):
            scan.stdin.write(json.dumps(as_record(made_up(number))).encode() + b"\n")

        for number in range(3):
            send(number)
            assert json.loads(scan.stdout.readline())["id"] == f"{number}-0"
        wait_for(lambda: len(descendants(scan.pid)) == 3)
        helpers = descendants(scan.pid)
        os.kill(
            {"main": scan.pid, "helper": helpers[0], "pool": helpers[-1]}[victim], signal.SIGKILL
        )
        if victim == "pool":
            wait_for(lambda: has_ended(helpers[1]))
            send(3)
        wait_for(lambda: all(map(has_ended, helpers)))
        if victim != "main":
            assert scan.wait() == 1
            assert b"was killed; is memory short?" in scan.stderr.read()


@pytest.mark.parametrize("jobs", [1, 2])
def test_all_that_was_read_before_an_error_is_judged(tmp_path, jobs):
    program = program_with(
        "read_ahead._PATIENCE_SECONDS = -1000",
        "from streamdedup.inputs.files import FileReader; from itertools import chain",
        "read = FileReader.read",
        "FileReader.read = lambda *given: chain(read(*given), (1 / 0 for _ in 'x'))",
    )
    feed = write_feed(tmp_path / "feed.jsonl", FEED)
    status, output, _ = scanned(program, feed, "--jobs", jobs)
    assert (status, output.count(b"\n")) == (1, len(FEED))


# Each of the pool's processes announces a result, and is killed before it has sent that.
HALF_SENT = (
    "import concurrent.futures.process as pool, os, time;"
    " pool._sendback_result = lambda results, *_, **__:"
    " (os.write(results._writer.fileno(), (9999).to_bytes(4)), time.sleep(60));"
    " read_ahead._collected = lambda *_: (time.sleep(1), 1 / 0)"
)


@pytest.mark.parametrize(
    "fault", ["read_ahead._collected = lambda *_: 1 / 0", HALF_SENT], ids=["at once", "half sent"]
)
def test_an_unforeseen_error_in_the_helper_ends_its_pool_and_the_scan(tmp_path, fault):
    program = program_with("read_ahead._PATIENCE_SECONDS = -1000", fault)
    command = [*program, "scan", write_feed(tmp_path / "feed.jsonl", FEED), "--jobs", "2"]
    done = subprocess.run(command, capture_output=True, timeout=30)
    assert done.returncode == 1
    assert b"ZeroDivisionError" in done.stderr
