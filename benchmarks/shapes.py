"""What `scan` spends on awkward files of nearly 8 MB: `python -m benchmarks.shapes [NAME...]`"""

import os
import subprocess
import tempfile
from pathlib import Path

import click

from streamdedup.model import limits
from tests.awkward import SHAPES
from tests.rig.servers import STREAMDEDUP


def cost(path: Path) -> tuple[float, float]:
    """Give the CPU seconds and the megabytes that a scan of the file takes, with its start-up."""
    quiet = subprocess.DEVNULL
    scan = subprocess.Popen(
        ["timeout", "30", *STREAMDEDUP, "scan", path], stdout=quiet, stderr=quiet
    )
    usage = os.wait4(scan.pid, 0)[2]
    return usage.ru_utime + usage.ru_stime, usage.ru_maxrss / 1024


@click.command(help=__doc__)
@click.argument("names", nargs=-1, type=click.Choice(list(SHAPES)), metavar="[NAME]...")
def main(names: tuple[str, ...]) -> None:
    with tempfile.TemporaryDirectory() as folder:
        for name in names or SHAPES:
            shape, path, costs = SHAPES[name], Path(folder, name), []
            most = int(0.85 * limits.ARTICLE_BYTES * 100_000 / len(shape(100_000).encode()))
            for count in (most, 24_000):  # The second stays under the limit on tags.
                path.write_text(shape(count), encoding="utf-8")
                costs.append(cost(path))
            seconds, megabytes = map(max, zip(*costs, strict=True))
            print(f"{name:26}{seconds:5.1f} s {megabytes:6.0f} MB", flush=True)


if __name__ == "__main__":
    main()
