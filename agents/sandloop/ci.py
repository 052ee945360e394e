"""What changes under CI, where nobody answers questions and the checkout is a stranger's."""

import os
from collections.abc import Mapping
from pathlib import Path
from typing import Any

from sandloop_executor.errors import ConfigurationError

from .variables import variable

_SIGNS = ("CI", "GITHUB_ACTIONS", "GITLAB_CI", "TF_BUILD")
_CHECKOUTS = ("GITHUB_WORKSPACE", "CI_PROJECT_DIR", "BUILD_SOURCESDIRECTORY")


def under_ci() -> bool:
    return any(os.environ.get(name, "").lower() not in ("", "0", "false") for name in _SIGNS)


def checkouts() -> list[Path]:
    """Under CI: the runner's workspace, and the repositories that the current folder lies in."""
    if not under_ci():
        return []
    named = [Path(os.environ[name]).absolute() for name in _CHECKOUTS if os.environ.get(name)]
    here = Path.cwd()
    return [*named, *(it for it in [*reversed(here.parents), here] if (it / ".git").exists())]


def in_checkout(path: str | os.PathLike[str]) -> bool:
    """Whether a pull request decides what is at `path`. Outside CI, none does."""
    spelled = Path(os.path.abspath(os.path.expanduser(path)))
    real = Path(os.path.realpath(spelled))
    return any(
        spelled.is_relative_to(it) or real.is_relative_to(it.resolve()) for it in checkouts()
    )


def refuse_models_from(path: str | os.PathLike[str]) -> None:
    """Raises ConfigurationError for a file by which a pull request would choose the model."""
    if os.path.isfile(os.path.expanduser(path)) and in_checkout(path):
        raise ConfigurationError(
            f"Under CI, no model configuration is read from the checkout, and {path} lies in it: a "
            "pull request could send your prompts to its own server. Use --model and --base-url, "
            "put the JSON itself in OAI_CONFIG_LIST, or keep the file elsewhere."
        )


def check_options(options: Mapping[str, Any], interactive: bool = False) -> None:
    """Raises ConfigurationError if a command would ask questions or trust the checkout."""
    if not under_ci():
        return
    if interactive or options.get("approve"):
        flag = "--interactive" if interactive else "--approve"
        raise ConfigurationError(f"Nobody can answer questions under CI. Leave {flag} out.")
    listed = None if options.get("base_url") else variable("OAI_CONFIG_LIST")
    is_local = str(options.get("model")).partition(":")[0] == "local"
    if not is_local and (config := options.get("config") or listed):
        refuse_models_from(config)
