"""Measures precision and recall beside simhash alone and a MinHash peer, pooled over the feeds.

python -m benchmarks.accuracy --labels PAIRS.csv FEED...
"""

import json
from pathlib import Path

import click

from benchmarks.speed import PEER, Command, run
from streamdedup.lab.evaluate import Score, read_labels
from tests.rig.servers import STREAMDEDUP

SCAN = [*STREAMDEDUP, "scan"]
DETECTORS: dict[str, Command] = {
    "streamdedup": SCAN,
    "without source and published": [*SCAN, "--field", "source=-", "--field", "published=-"],
    "simhash matching": [*SCAN, "--matching", "simhash"],
    "MinHash (rensa)": [*PEER, "rensa"],
}


@click.command(help=__doc__)
@click.argument("feeds", nargs=-1, required=True)
@click.option("--labels", required=True, type=click.Path(exists=True, path_type=Path))
def main(feeds: tuple[str, ...], labels: Path) -> None:
    pairs = read_labels(labels)
    for name, command in DETECTORS.items():
        outcomes = []
        for feed in feeds:
            events = map(json.loads, run([*command, feed])[1].splitlines())
            story = {event["id"]: event["story_id"] for event in events}
            own = (pair for pair in pairs if pair.a in story and pair.b in story)
            outcomes += [(story[pair.a] == story[pair.b], pair.is_duplicate) for pair in own]
        click.echo(f"{name:30}{Score.of(outcomes)}")


if __name__ == "__main__":
    main()
