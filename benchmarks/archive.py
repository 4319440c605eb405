"""A year's archive under `scan --clock published`: does it keep its speed, and its size?

It reads the sizes of processes and of their files from /proc, and so needs Linux.
"""

import os
import signal
import subprocess
import time
from contextlib import ExitStack, suppress
from dataclasses import replace
from datetime import UTC, datetime, timedelta
from itertools import islice
from pathlib import Path
from tempfile import TemporaryDirectory

import click

from benchmarks.growth import grown
from streamdedup import Article
from tests.rig.servers import STREAMDEDUP, descendants
from tests.texts import write_feed

_START, _LENGTH = datetime(2025, 1, 1, tzinfo=UTC), timedelta(days=365)
_PARTS = 20


class _Scan:
    """A scan of the archive that runs only when it is its turn."""

    def __init__(self, stack: ExitStack, path: Path) -> None:
        command = [*STREAMDEDUP, "scan", str(path), "--clock", "published", "--window", "7d"]
        self.process = stack.enter_context(subprocess.Popen(command, stdout=subprocess.PIPE))
        self._signal(signal.SIGSTOP)
        stack.callback(self._signal, signal.SIGKILL)

    def seconds_for(self, events: int) -> float:
        """Let it run until it has printed so many more events."""
        started = time.perf_counter()
        self._signal(signal.SIGCONT)
        if sum(1 for _ in islice(self.process.stdout or (), events)) < events:
            raise click.ClickException(f"the scan has ended with status {self.process.wait()}")
        self._signal(signal.SIGSTOP)
        return time.perf_counter() - started

    def _signal(self, number: int) -> None:
        for pid in (self.process.pid, *descendants(self.process.pid)):
            with suppress(ProcessLookupError):
                os.kill(pid, number)


def archive(feed: list[Article], size: int) -> None:
    """Grow the feed to so many articles in a year, and scan them beside their first twentieth.

    The two scans take turns, so that a slow minute of the machine slows both.
    """
    # A few more follow, so that the scan is still there to be measured after its last turn.
    dated = (
        replace(article, published=(_START + _LENGTH * at / size).isoformat(timespec="seconds"))
        for at, article in enumerate(islice(grown(feed), size + 5000))
    )
    with TemporaryDirectory() as folder, ExitStack() as stack:
        path, part = write_feed(Path(folder, "archive.jsonl"), dated), size // _PARTS
        whole, beginning = _Scan(stack, path), _Scan(stack, path)
        all_seconds = first_seconds = 0.0
        for number in range(1, _PARTS + 1):
            all_seconds += (seconds := whole.seconds_for(part))
            first_seconds += beginning.seconds_for(part // _PARTS)
            memory, disk = (measure(whole.process.pid) / 1e6 for measure in (_memory, _disk))
            click.echo(
                f"up to {number * part:>9,}: {part / seconds:,.0f}/s,"
                f" {memory:,.0f} MB of memory, {disk:,.0f} MB of disk"
            )
    rate, first_rate = size / all_seconds, part / first_seconds
    click.echo(
        f"all {rate:,.0f}/s, the first {part:,} {first_rate:,.0f}/s: {rate / first_rate:.2f}x"
    )


def _memory(pid: int) -> int:
    """Give the bytes of a process and its helpers. Pages that they share count only once."""
    files = (Path(f"/proc/{each}/smaps_rollup") for each in (pid, *descendants(pid)))
    lines = (line for file in files for line in file.read_text().splitlines())
    return sum(int(line.split()[1]) * 1024 for line in lines if line.startswith("Pss:"))


def _disk(pid: int) -> int:
    """Give the bytes of a process's temporary files, which SQLite deletes while they are open."""
    total = 0
    for link in Path(f"/proc/{pid}/fd").iterdir():
        with suppress(OSError):
            total += link.stat().st_size * str(link.readlink()).endswith("(deleted)")
    return total
