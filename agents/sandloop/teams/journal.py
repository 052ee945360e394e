"""A team's state in the run store, as the changes that each step made to it.

So a step costs what it changed, however long the run is.
"""

from collections.abc import Mapping, Sequence
from typing import Any, NamedTuple

from pydantic_core import to_jsonable_python

from ..events import BaseMessage, Event
from ..state import Log, State, Stateful
from ..task.record import Change, CheckpointEvent


class _Mark(NamedTuple):
    """How far a `Log` has been written down."""

    messages: Sequence[BaseMessage]
    start: int
    end: int


def state_in(events: Sequence[Event]) -> State | None:
    """As of the last checkpoint. Raises LookupError or TypeError if they do not fit together."""
    root: State = {}
    for checkpoint in (event for event in events if isinstance(event, CheckpointEvent)):
        for change in checkpoint.changes:
            *steps, name = "state", *change.path
            node = root
            for step in steps:
                node = node[step]
            if change.add is None:
                node[name] = type(change.to)(change.to) if change.to in ({}, []) else change.to
            else:
                node[name] += [
                    events[it].dump() if isinstance(it, int) else it for it in change.add
                ]
    return root.get("state")


class Journal:
    """`events` are the run's, and grow as it goes. Their checkpoints lead to `team` as it is."""

    def __init__(self, team: Stateful, events: Sequence[Event]) -> None:
        self._team, self._events = team, events
        self._numbers: dict[int, int] = {}
        self._numbered = 0
        self._written: Any = None
        if any(isinstance(event, CheckpointEvent) for event in events):
            self._written = self._compare(team, None, (), None)

    def checkpoint(self, beside: Sequence[Event]) -> CheckpointEvent:
        """What has changed. It is to be stored straight after the events `beside`."""
        new = [*self._events[self._numbered :], *beside]
        self._numbers |= {id(event): n for n, event in enumerate(new, self._numbered)}
        self._numbered += len(new)
        changes: list[Change] = []
        self._written = self._compare(self._team, self._written, (), changes)
        return CheckpointEvent(source="sandloop", changes=changes)

    def _compare(
        self, part: Any, before: Any, path: tuple[str, ...], changes: list[Change] | None
    ) -> Any:
        """Add to `changes`, and return what the next comparison needs."""
        if isinstance(part, Stateful):
            part = part.state()
        if isinstance(part, Log):
            if changes is not None:
                changes += self._growth(part, before, path)
            return _Mark(part.messages, part.start, len(part.messages))
        is_branch = isinstance(part, Mapping)
        if is_branch and isinstance(before, dict) and before.keys() == part.keys():
            return {k: self._compare(it, before[k], (*path, k), changes) for k, it in part.items()}
        value = {} if is_branch else to_jsonable_python(part)
        if changes is not None and (is_branch or before != [value]):
            changes.append(Change(path=path, to=value))
        if is_branch:
            return {k: self._compare(it, None, (*path, k), changes) for k, it in part.items()}
        return [value]

    def _growth(self, log: Log, before: Any, path: tuple[str, ...]) -> list[Change]:
        is_marked = isinstance(before, _Mark)
        has_grown = is_marked and before.messages is log.messages and before.start == log.start
        was_empty = is_marked and before.start == before.end
        changes = [] if has_grown or was_empty else [Change(path=path, to=[])]
        if new := log.messages[before.end if has_grown else log.start :]:
            changes.append(Change(path=path, add=[self._entry(log, it) for it in new]))
        return changes

    def _entry(self, log: Log, message: BaseMessage) -> int | State:
        number = None if log.form else self._numbers.get(id(message))
        return log.dump(message) if number is None else number
