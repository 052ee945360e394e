"""Teams by name: the ready ones, and files that clients have saved. It blocks: use a thread."""

import re
from io import BytesIO
from pathlib import Path
from typing import BinaryIO

from sandloop_executor.errors import ConfigurationError
from sandloop_executor.home import sandloop_home

from ..programs.paths import replacing
from ..teams.files import load_team, ready_teams, team_as_yaml
from ..teams.spec import TeamSpec
from .menu import Menu
from .refusals import Conflict, NotFound
from .schemas import Team

_NAME = re.compile(r"\w[\w-]{0,63}", re.ASCII)
_MOST_TEAMS = 200


class TeamShelf:
    """A client's name only ever picks a file in its one folder. An unknown one raises NotFound."""

    def __init__(self, menu: Menu) -> None:
        self._menu, self._ready = menu, ready_teams()
        self._folder = sandloop_home() / "teams"

    def all(self) -> list[Team]:
        ready = [self.get(name) for name in self._ready]
        return [*ready, *(self._read(name) for name in self._saved())]

    def get(self, name: str) -> Team:
        if name in self._ready:
            return Team(name=name, ready=True, path=name, spec=self._ready[name])
        if name not in self._saved():
            raise NotFound(f"There is no team {name[:80]!r}. GET /v1/teams lists them.")
        return self._read(name)

    def open(self, name: str) -> tuple[BinaryIO, str]:
        """Its file, and what to call that."""
        return BytesIO(team_as_yaml(self._spec(name)).encode()), f"{name}.yaml"

    def to_run(self, team: str | TeamSpec) -> TeamSpec:
        """Raises TooWide if it names a model that the server does not offer."""
        spec = self._spec(team) if isinstance(team, str) else team
        for model in spec.models():
            self._menu.check(model)
        return spec

    def save(self, name: str, spec: TeamSpec) -> Team:
        self._check_changeable(name)
        if not _NAME.fullmatch(name):
            raise ConfigurationError(
                f"A team's name is up to 64 letters, digits, `_` and `-`, not {name[:80]!r}."
            )
        if len({name, *self._saved()}) > _MOST_TEAMS:
            raise Conflict(f"The server keeps at most {_MOST_TEAMS} teams. Delete one first.")
        if name not in self._saved() and self._path(name).exists():  # As on macOS and Windows.
            raise Conflict(f"{name}.yaml is taken, perhaps in other capitals. Use another name.")
        self._folder.mkdir(0o700, exist_ok=True)
        with replacing(self._path(name)) as partial:
            partial.write_text(team_as_yaml(spec), "utf-8")
            load_team(partial)  # A file has limits of its own.
        return self._read(name)

    def delete(self, name: str) -> None:
        self._check_changeable(self.get(name).name)
        self._path(name).unlink(missing_ok=True)

    def _check_changeable(self, name: str) -> None:
        if name in self._ready:
            raise Conflict(f"{name} is a ready team, and stays as it is. Use another name.")

    def _spec(self, name: str) -> TeamSpec:
        if (team := self.get(name)).spec is None:
            raise ConfigurationError(str(team.problem))
        return team.spec

    def _saved(self) -> list[str]:
        names = (path.stem for path in self._folder.glob("*.yaml") if not path.is_symlink())
        return sorted(name for name in names if _NAME.fullmatch(name) and name not in self._ready)

    def _path(self, name: str) -> Path:
        return self._folder / f"{name}.yaml"

    def _read(self, name: str) -> Team:
        team = Team(name=name, ready=False, path=str(self._path(name)), spec=None)
        try:
            team.spec = load_team(self._path(name))
        except ConfigurationError as mistake:
            team.problem = str(mistake)
        return team
