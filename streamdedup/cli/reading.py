"""Reading the files on a command line, and telling the user what was refused."""

import sys
from collections.abc import Iterable, Iterator, Sequence
from pathlib import Path
from typing import NoReturn, TypeVar

import click

from streamdedup.cli.options import Options, reader_from
from streamdedup.engine.batching import Entries, in_batches, with_pauses
from streamdedup.inputs.items import Refusal
from streamdedup.monitoring.logs import printable

T = TypeVar("T")


class Reading:
    def __init__(self, paths: Sequence[str], options: Options) -> None:
        self._paths = paths
        self._reader = reader_from(options)
        self._skipped: list[Path] = []
        self.refused = 0

    def batches(self) -> Iterator[Entries]:
        items = self._reader.read(self._paths, self._skipped.append)
        may_pause = any(not (Path(path).is_file() or Path(path).is_dir()) for path in self._paths)
        return in_batches(with_pauses(items) if may_pause else items)

    def accepted(self, entries: Iterable[T | Refusal]) -> Iterator[T]:
        for entry in entries:
            if isinstance(entry, Refusal):
                self.refuse(entry)
            else:
                yield entry

    def refuse(self, *refusals: Refusal) -> None:
        for refusal in refusals:
            self.refused += 1
            tell(str(refusal))

    def exit(self) -> NoReturn:
        if self._skipped:
            tell(
                f"skipped {len(self._skipped):,} files of unknown kinds, such as {self._skipped[0]}"
            )
        sys.exit(1 if self.refused else 0)


def tell(message: str) -> None:
    """One line on stderr, in place of a progress bar if there is one."""
    click.echo(
        f"\r\x1b[K{printable(message)}" if sys.stderr.isatty() else printable(message), err=True
    )
