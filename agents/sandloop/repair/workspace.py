"""`Workspace`: the copy that is edited, and its checks."""

import asyncio
from collections.abc import Iterator, Sequence
from difflib import SequenceMatcher
from pathlib import Path

from sandloop_executor.errors import ConfigurationError

from ..events import Emit
from ..task.checks import Checks, Failure
from ..task.checks.snapshot import carry_over
from ..task.checks.testimony import Place
from . import patch
from .excerpts import Excerpts
from .ledger import Ledger
from .sources import Sources
from .syntax import lines_of, printable

_LISTED = 40


class Workspace:
    def __init__(self, root: Path, checks: Checks, ledger: Ledger) -> None:
        self.sources = Sources(root)
        self._root, self._checks, self._ledger = root, checks, ledger

    async def check(self, emit: Emit) -> Failure | None:
        """Edits that the checks ignore are taken back, so the model never sees them as real."""
        checks, root = self._checks, self._root
        failure = await checks.run(emit)
        carry_over(checks.ignored, checks.snapshot.folder, root)
        self.sources = Sources(root)
        if failure:
            checks.set_up_ahead()  # While the model writes.
        else:
            self._ledger.note_pass([self._change(name) for name in checks.counted])
        return failure

    async def excerpts(self, places: Sequence[Place], task: str) -> Excerpts:
        """What has been edited is shown too: a new failure may well be its doing."""
        places = [*places, *self._edited_places()]
        excerpts = Excerpts(self.sources, lambda path: path in self._checks.rules.judges)
        await asyncio.to_thread(excerpts.gather, places, task)
        return excerpts

    def listing(self) -> str:
        """The source files, those nearest to the top first."""
        judges = self._checks.rules.judges
        names = [name for name in self.sources.names if name not in judges and name[0] != "."]
        names.sort(key=lambda name: (not name.endswith(".py"), name.count("/")))
        return printable(", ".join(names[:_LISTED]) + (", ..." if names[_LISTED:] else ""))

    def write(self, texts: dict[str, str]) -> None:
        before = {path: patch.read(self._root / path) for path in texts}
        self._ledger.note_edits(before)
        self._put(
            {path: patch.with_line_ends_of(before[path] or "", texts[path]) for path in texts}
        )

    def undo(self) -> None:
        """Take back all that was edited since the checks last passed."""
        self._put(self._ledger.before)

    def _edited_places(self) -> Iterator[Place]:
        for path, old in self._ledger.before.items():
            now = patch.read(self._root / path)
            matcher = SequenceMatcher(None, lines_of(old or ""), lines_of(now or ""))
            starts = (start for kind, _, _, start, _ in matcher.get_opcodes() if kind != "equal")
            yield from (Place(path=path, line=start + 1) for start in starts)

    def _put(self, texts: dict[str, str | None]) -> None:
        for path, text in texts.items():
            (self._root / path).parent.mkdir(parents=True, exist_ok=True)
            patch.write(self._root / path, text)
        self.sources = Sources(self._root)

    def _change(self, name: str) -> patch.Change:
        old, new = patch.read(self._checks.snapshot.folder / name), patch.read(self._root / name)
        if new is None:
            raise ConfigurationError(f"{name} was removed from the copy. Run the fix again.")
        return patch.Change(name, old, new)
