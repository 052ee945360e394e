"""Finding Ollama, or installing it with a package manager that the user already has."""

import os
import shutil
from pathlib import Path

from sandloop_executor.home import sandloop_home
from sandloop_executor.progress import OnProgress, Progress

from ..protocol import ModelError
from . import process
from .setup_lock import setting_up

_JOB = "Installing Ollama"
_TESTED = "0.24.0"
_BY_HAND = "Install it from https://ollama.com/download and try again."


def find_ollama() -> Path | None:
    """The Ollama on PATH, or else the one that an earlier run installed."""
    if on_path := shutil.which("ollama"):
        return Path(on_path)
    return _prefix() / "bin" / "ollama" if _finished_mark().exists() else None


def find_installer() -> Path | None:
    """The package manager that would install Ollama."""
    # Conda's shell set-up often leaves only a shell function and one of these variables.
    by_variable = filter(None, map(os.environ.get, ("MAMBA_EXE", "CONDA_EXE")))
    names = ("micromamba", "mamba", "conda", *by_variable, "brew")
    return next((Path(found) for name in names if (found := shutil.which(name))), None)


async def ensure_ollama(on_progress: OnProgress) -> Path:
    """The path of Ollama, which is installed first if need be."""
    if found := find_ollama():
        return found
    installer = find_installer()
    if installer is None:
        raise ModelError(f"The local model needs Ollama, which is not on PATH. {_BY_HAND}")
    async with setting_up(_prefix(), _JOB, on_progress):
        if found := find_ollama():
            return found
        on_progress(Progress(_JOB, f"with {installer.name}"))
        if installer.name == "brew":
            await _install([installer, "install", "ollama"])
            return installer.with_name("ollama")
        return await _install_from_conda_forge(installer)


async def _install_from_conda_forge(installer: Path) -> Path:
    prefix = _prefix()
    # A cache of our own, so that being killed halfway cannot damage the user's.
    cache = prefix.with_name("ollama-packages")
    for leftover in (prefix, cache):
        shutil.rmtree(leftover, ignore_errors=True)
    create = ["create", "--yes", "--quiet", "--prefix", str(prefix)]
    # The CUDA build is gigabytes. Whoever wants it can put their own Ollama on PATH.
    package = ["--override-channels", "--channel", "conda-forge", f"ollama<={_TESTED}[build=cpu*]"]
    await _install([installer, *create, *package], CONDA_PKGS_DIRS=str(cache))
    shutil.rmtree(cache, ignore_errors=True)
    _finished_mark().touch()
    return prefix / "bin" / "ollama"


async def _install(command: process.Command, **variables: str) -> None:
    result = await process.run(command, os.environ | variables)
    if result.code:
        installer = Path(command[0]).name
        raise ModelError(f"{installer} could not install Ollama ({result.last_words}). {_BY_HAND}")


def _prefix() -> Path:
    return sandloop_home() / "ollama"


def _finished_mark() -> Path:
    # A conda environment cannot be moved, so it cannot be finished by a rename.
    return _prefix() / ".installed"
