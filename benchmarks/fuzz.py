"""Fuzz the readers and the fingerprinter. It needs `pip install atheris`.

    python -m benchmarks.fuzz FOLDER -max_total_time=3600 -timeout=5 -rss_limit_mb=1024

FOLDER keeps the inputs between runs. The first byte of each picks the file's suffix.
"""

import sys
import tempfile
from pathlib import Path

import atheris

with atheris.instrument_imports(include=["streamdedup"]):
    from streamdedup import Settings
    from streamdedup.core.engine import Engine, judged
    from streamdedup.inputs import warc  # noqa: F401 (to be instrumented)
    from streamdedup.inputs.batching import fingerprinted, in_batches
    from streamdedup.inputs.files import FileReader

from tests.awkward import SHAPES
from tests.samples import NEWSML_1, NITF, PAGE, SAME_AS_CLEAN, warc_reply

SUFFIXES = ("", ".jsonl", ".json", ".csv", ".tsv", ".rss", ".xml", ".html", ".txt")


def seed(folder: Path) -> None:
    folder.mkdir(exist_ok=True)
    others = {
        "newsml": NEWSML_1,
        "nitf": NITF,
        "page.html": PAGE,
        "warc": warc_reply("//a/1", PAGE),
    }
    shapes = {name: shape(5) for name, shape in SHAPES.items()}
    for name, content in (SAME_AS_CLEAN | others | shapes).items():
        kind = SUFFIXES.index(suffix) if (suffix := Path(name).suffix) in SUFFIXES else 0
        data = content if isinstance(content, bytes) else content.encode()
        (folder / name).write_bytes(bytes([kind]) + data)


def main() -> None:
    def scan(data: bytes) -> None:
        path = Path(scratch, "input" + SUFFIXES[sum(data[:1]) % len(SUFFIXES)])
        path.write_bytes(data[1:])
        batches = in_batches(FileReader().read([str(path)]))
        for batch in batches:
            for entry in judged(engine, fingerprinted(engine.prepare, batch)):
                if isinstance(entry, tuple):
                    entry[0].record_with({"event": entry[1].event.to_json().decode()})

    seed(Path(sys.argv[1]))
    engine = Engine(Settings())
    with tempfile.TemporaryDirectory() as scratch:
        atheris.Setup(sys.argv, scan)
        atheris.Fuzz()


if __name__ == "__main__":
    main()
