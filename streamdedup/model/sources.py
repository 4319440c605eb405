"""Which names of sources stand for the same outlet.

That decides how sources are counted, listed and chosen. An id still belongs to its source's name
exactly as it is written, since two editions of an outlet may each count their own ids.
"""

from collections.abc import Iterable, Mapping, Sequence

from streamdedup.model.errors import SettingsError

# Each group has the names of an outlet, and first the one to show.
AliasGroups = tuple[tuple[str, ...], ...]
GivenAliases = Sequence[Sequence[str]] | Mapping[str, str | Sequence[str]]


def plain_source(source: str | None) -> str:
    """Give a name without what never tells outlets apart: its letter case, and `www.`."""
    name = (source or "").strip().casefold()
    return name.removeprefix("www.") or name


def alias_groups(given: GivenAliases) -> AliasGroups:
    """Give the groups that a user means. Those that share a name are one. Raises SettingsError."""
    if isinstance(given, Mapping):
        given = [[a, b] if isinstance(b, str) else [a, *_names(b)] for a, b in given.items()]
    groups: list[list[str]] = []
    by_name: dict[str, list[str]] = {}
    for names in map(_names, given):
        if len(names) < 2:
            raise SettingsError(f"source_aliases: join two or more names, as in A=B, not {names}")
        known = [by_name[plain] for plain in map(plain_source, names) if plain in by_name]
        joined = list(dict.fromkeys(name for group in (*known, names) for name in group))
        for group in known:
            group.clear()
        groups.append(joined)
        by_name |= dict.fromkeys(map(plain_source, joined), joined)
    return tuple(tuple(group) for group in groups if group)


def _names(group: object) -> list[str]:
    if not isinstance(group, list | tuple) or not all(isinstance(name, str) for name in group):
        raise SettingsError("source_aliases takes a list of names for each outlet")
    return [name.strip() for name in group if name.strip()]


class Aliases:
    def __init__(self, groups: AliasGroups = ()) -> None:
        self._groups = {plain_source(name): group for group in groups for name in group}

    def names_of(self, source: str | None) -> tuple[str, ...]:
        """Give all the names of a source's outlet, and first the one to show."""
        return self._groups.get(plain_source(source)) or (source or "",)

    def outlet_of(self, source: str | None) -> str:
        """Give something that only the names of the same outlet share. No source gives ''."""
        return plain_source(self.names_of(source)[0])

    def labels_for(self, sources: Iterable[str | None]) -> dict[str | None, str]:
        """Give each of these sources the name under which its outlet came first."""
        first: dict[str, str] = {}
        return {s: first.setdefault(self.outlet_of(s), self.names_of(s)[0]) for s in sources}
