"""Where two runs of a program differ, value by value."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

ABSENT = "<absent>"


@dataclass(frozen=True)
class Difference:
    """For lists of unequal length, the path ends in `rest` and the values are the leftovers."""

    path: tuple[str | int, ...]
    theirs: Any
    ours: Any
    their_run: dict[str, Any]
    our_run: dict[str, Any]

    def __str__(self) -> str:
        where = ".".join(map(str, self.path))
        return (
            f"{where}\n        AG2:      {self.theirs!r:.300}\n        Sandloop: {self.ours!r:.300}"
        )

    @property
    def parents(self) -> tuple[Any, Any]:
        """What holds the value, in their run and in ours."""
        theirs: Any = self.their_run
        ours: Any = self.our_run
        for step in self.path[:-1]:
            theirs, ours = theirs[step], ours[step]
        return theirs, ours


def differences(their_run: dict[str, Any], our_run: dict[str, Any]) -> list[Difference]:
    return [Difference(*it, their_run, our_run) for it in _walk((), their_run, our_run)]


def _walk(path: tuple[Any, ...], theirs: Any, ours: Any) -> Iterator[tuple[Any, Any, Any]]:
    if isinstance(theirs, dict) and isinstance(ours, dict):
        for key in theirs | ours:
            yield from _walk((*path, key), theirs.get(key, ABSENT), ours.get(key, ABSENT))
    elif isinstance(theirs, list) and isinstance(ours, list):
        for index, pair in enumerate(zip(theirs, ours, strict=False)):
            yield from _walk((*path, index), *pair)
        if len(theirs) != len(ours):
            yield (*path, "rest"), theirs[len(ours) :], ours[len(theirs) :]
    elif isinstance(theirs, float) and isinstance(ours, float):
        if round(theirs - ours, 9):
            yield path, theirs, ours
    elif theirs != ours:
        yield path, theirs, ours
