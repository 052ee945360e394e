"""What a fix keeps beside its events, so that it can be taken up again."""

import json
from dataclasses import asdict
from pathlib import Path
from typing import Any

from .patch import Change, write


class Ledger:
    def __init__(self, folder: Path) -> None:
        self._path = folder / "fix.json"
        self._kept: dict[str, Any] = (
            json.loads(self._path.read_text()) if self._path.exists() else {}
        )

    def open(self, repository: Path, setup: str | None) -> None:
        self._path.parent.mkdir(parents=True, exist_ok=True)
        self._keep(repository=str(repository), setup=setup, verified=[], before={})

    @property
    def repository(self) -> Path:
        return Path(self._kept["repository"])

    @property
    def setup(self) -> str | None:
        command: str | None = self._kept["setup"]
        return command

    @property
    def verified(self) -> list[Change]:
        """The changes that the checks last passed with."""
        return [Change(**change) for change in self._kept["verified"]]

    @property
    def before(self) -> dict[str, str | None]:
        """The files that have been edited since then, as they were."""
        return dict(self._kept["before"])

    def note_edits(self, before: dict[str, str | None]) -> None:
        self._keep(before=before | self.before)

    def note_pass(self, changes: list[Change]) -> None:
        self._keep(verified=list(map(asdict, changes)), before={})

    def _keep(self, **values: object) -> None:
        self._kept |= values
        write(self._path, json.dumps(self._kept))
