"""What a guest in a pod has to mind: an owner who may vanish without a word, and the doorman."""

from __future__ import annotations

import os
import time

TYPE_CHECKING = False
if TYPE_CHECKING:
    from .loop import Loop

ABANDONED = 75
"""The exit code of a guest whose owner fell silent."""


class Pod:
    """Made from the variable that `backends/kubernetes/inside.py` leaves."""

    def __init__(self, loop: Loop, variable: str) -> None:
        from . import processes  # The host imports this file too, and may have no POSIX.

        self._doorman, self._patience, self.has_loopback = map(int, variable.split())
        self._doormans_limits = processes.resource_limits(self._doorman)
        processes.outsiders.add(self._doorman)
        self._loop = loop
        self.hear_owner()
        self._mind_owner()

    def hear_owner(self) -> None:
        self._due = time.monotonic() + self._patience

    def is_harmed(self) -> bool:
        from . import processes

        is_starved = processes.resource_limits(self._doorman) != self._doormans_limits
        return is_starved or processes.is_struck(self._doorman)

    def _mind_owner(self) -> None:
        if (left := self._due - time.monotonic()) <= 0:
            os._exit(ABANDONED)
        self._loop.after(left, self._mind_owner)
