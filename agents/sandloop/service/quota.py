"""Admission: a fixed number of places, and a refusal at once when they are taken."""

from contextlib import ExitStack

from .refusals import Busy, Draining


class Quota:
    def __init__(self, size: int, what: str, flag: str) -> None:
        self.size, self.used = size, 0
        self.is_closed = False
        self._full = f"The server is at its limit of {size} {what} ({flag}). Try again shortly."

    def place(self) -> ExitStack:
        """Take a place until the end of a `with`. `pop_all` hands it to whatever lasts longer.

        Raises Busy or Draining.
        """
        if self.is_closed:
            raise Draining
        if self.used >= self.size:
            raise Busy(self._full)
        self.used += 1
        held = ExitStack()
        held.callback(self._release)
        return held

    def _release(self) -> None:
        self.used -= 1
