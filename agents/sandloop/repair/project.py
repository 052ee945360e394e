"""Setting up a Python project, from what its files declare."""

import shlex
import tomllib
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from sandloop_executor.errors import ConfigurationError

from ..task.checks import Environment

_INSTALL = "pip install --quiet"
_FOR_TESTS = ("test", "tests", "testing", "dev")
"""Names of extras, groups and requirements files. Only the first that a project has is used."""
_REQUIREMENTS = ("requirements-{}.txt", "requirements_{}.txt", "requirements/{}.txt")


def environment_of(root: Path, setup: str | None, commands: list[str]) -> Environment:
    """Whatever `setup` installs, the project's own modules are imported from the copy."""
    import_from = [name for name in ("src", "lib") if _holds_modules(root / name)]
    if setup is None:
        setup = " && ".join(_default_steps(root, commands))
    return Environment(setup, import_from or ["."])


def _holds_modules(folder: Path) -> bool:
    return not (folder / "__init__.py").exists() and any(folder.rglob("*.py"))


def _default_steps(root: Path, commands: list[str]) -> Iterator[str]:
    pyproject = _pyproject(root)
    project, groups = pyproject.get("project", {}), pyproject.get("dependency-groups", {})
    extras = project.get("optional-dependencies", {})
    for name in ("requirements.txt", _requirements_for_tests(root)):
        if name and (root / name).is_file():
            yield f"{_INSTALL} -r {name}"
    kind = next((name for name in _FOR_TESTS if name in extras or name in groups), "")
    if (root / "setup.py").is_file() or project or "build-system" in pyproject:
        declared = [*project.get("dependencies", []), *extras.get(kind, [])]
        yield _install_project(root, f".[{kind}]" if kind in extras else ".", declared)
    if needed := list(_group(groups, kind)):
        yield f"{_INSTALL} {shlex.join(needed)}"
    if any("pytest" in command for command in commands):
        yield f"{{ command -v pytest >/dev/null || {_INSTALL} pytest; }}"


def _install_project(root: Path, target: str, declared: list[str]) -> str:
    """An application often cannot be built as a package, and needs only its dependencies."""
    # The copy has no history to take a version from.
    version = "" if (root / "PKG-INFO").exists() else "SETUPTOOLS_SCM_PRETEND_VERSION=999 "
    otherwise = f"{_INSTALL} {shlex.join(declared)}" if declared else "true"
    return f"{{ {version}{_INSTALL} -e {shlex.quote(target)} || {otherwise}; }}"


def _requirements_for_tests(root: Path) -> str | None:
    patterns = (*_REQUIREMENTS, "{}-requirements.txt", "{}/requirements.txt")
    names = (pattern.format(kind) for kind in _FOR_TESTS for pattern in patterns)
    return next((name for name in names if (root / name).is_file()), None)


def _group(groups: dict[str, Any], name: str) -> Iterator[str]:
    others = {other: entries for other, entries in groups.items() if other != name}
    for entry in groups.get(name, []):
        yield from [entry] if isinstance(entry, str) else _group(others, entry.get("include-group"))


def _pyproject(root: Path) -> dict[str, Any]:
    try:
        return tomllib.loads((root / "pyproject.toml").read_text("utf-8"))
    except FileNotFoundError:
        return {}
    except ValueError as error:
        raise ConfigurationError(f"pyproject.toml cannot be read: {error}. Correct it.") from None
