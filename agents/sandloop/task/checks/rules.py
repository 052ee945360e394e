"""Which of the model's changes a check runs with, and which it ignores."""

import posixpath
import re
from collections.abc import Collection, Container, Sequence
from fnmatch import fnmatchcase
from functools import cached_property

from sandloop_executor.guest.tree import parents

from .commands import scripts_of
from .snapshot import Snapshot

TEST = "the tests cannot be changed"
SCRIPT = "the check's own script cannot be changed"
CONFIGURATION = "the project's configuration cannot be changed"
DATA = "the given data cannot be changed"
SHADOW = "it would hide another module of that name, so choose another name"

_TEST = re.compile(
    r"^(testing|spec)/|(^|/)(tests?|__tests__)/"
    r"|(^|/)(tests?(_[^/]*)?\.(py|sh)|[^/]*_tests?\.\w+|[^/]*\.(test|spec)\.\w+)$",
    re.IGNORECASE,
)
_CONFIGURATION = re.compile(
    r"(^|/)(conftest|sitecustomize|usercustomize)(\.[^/]*$|/)|\.(pth|pyc|egg-link)$"
    r"|\.(dist|egg)-info/|^(setup|noxfile)\.py$|(^|/)(\.?pytest|tox|\.?mypy|\.?ruff)\.(ini|toml)$"
    r"|(^|/)(pyproject\.toml|setup\.cfg|(gnu)?makefile|package\.json|\.[^/]*rc|\.flake8)$",
    re.IGNORECASE,
)
_SETTINGS = (".ini", ".toml", ".cfg")
_SOURCE = re.compile(r"\.(py[ix]?|[cm]?[jt]sx?|[ch](pp)?|cc|rs|go|java|rb|pl|R|sh|sql|html|css)$")
_MODULE = re.compile(r"(?:(?P<folder>.*?)/)??(?P<name>\w+)(?:/__init__)?(?:\.py|(?:\.[\w-]+)?\.so)")
_HOLDS_TESTS = re.compile(r"^\s*(async )?def test(?s:.*)\bassert", re.MULTILINE)


class Rules:
    """A `writable` name may always change. A pattern only frees data, and tests that are new."""

    def __init__(
        self, commands: Sequence[str], snapshot: Snapshot, writable: Sequence[str]
    ) -> None:
        self._commands, self._snapshot, self._writable = commands, snapshot, writable

    @cached_property
    def scripts(self) -> set[str]:
        return scripts_of(self._commands, self._snapshot) - set(self._writable)

    @cached_property
    def judges(self) -> set[str]:
        """The user's code that decides whether a check passes."""
        sources = filter(_SOURCE.search, self._snapshot.names)
        tests = {name for name in sources if self.is_test(name) or _CONFIGURATION.search(name)}
        return self.scripts | (tests - set(self._writable))

    def why_ignored(
        self, name: str, modules: Container[str], others: Collection[str]
    ) -> str | None:
        """`modules` are those that can be imported anyway, and `others` all the changed files."""
        if name in self._writable:
            return None
        is_new = name not in self._snapshot.names
        is_asked_for = any(fnmatchcase(name, pattern) for pattern in self._writable)
        if _CONFIGURATION.search(name) or (self._is_read_as_settings(name) and not is_asked_for):
            return CONFIGURATION
        if is_new and self._shadows(name, modules, others):
            return SHADOW
        if self.is_test(name):
            return None if is_new and (is_asked_for or not self._has_tests) else TEST
        if name in self.scripts:
            return SCRIPT
        is_free = is_new or is_asked_for or _SOURCE.search(name) or self._is_in_a_package(name)
        return None if is_free else DATA

    @cached_property
    def _has_tests(self) -> bool:
        return any(map(self.is_test, self.judges))

    def is_test(self, name: str) -> bool:
        if _TEST.search(name):
            return True
        is_loose = name.endswith(".py") and not self._is_in_a_package(name)
        return is_loose and name in self._snapshot.names and self._holds_tests(name)

    def _holds_tests(self, name: str) -> bool:
        return bool(_HOLDS_TESTS.search(self._snapshot.text(name)))

    def _is_read_as_settings(self, name: str) -> bool:
        return name.endswith(_SETTINGS) and not self._is_in_a_package(name)

    def _is_in_a_package(self, name: str) -> bool:
        markers = (f"{folder}/__init__.py" for folder in parents(name))
        return name.startswith("src/") or any(it in self._snapshot.names for it in markers)

    def _shadows(self, name: str, modules: Container[str], others: Collection[str]) -> bool:
        if not (module := _MODULE.fullmatch(name)):
            return False
        folder = module["folder"] or ""
        if posixpath.join(folder, f"{module['name']}.py") in self.judges:
            return True
        marker = f"{folder}/__init__.py"
        is_package = marker in self._snapshot.names or marker in others
        is_searched = not is_package or folder in {"src", *map(posixpath.dirname, self.scripts)}
        return is_searched and module["name"] in modules
