"""The options that `solve` and `batch` share. A batch with no tasks must load no model code."""

from pathlib import Path
from typing import TYPE_CHECKING

from sandloop_executor.options import SandboxOptions

if TYPE_CHECKING:
    from .models import ModelClient


class ModelOptions(SandboxOptions, total=False):
    """A sandbox's, with the model that works in it and what that may spend."""

    model: "str | ModelClient | None"
    base_url: str | None
    config: str | Path | None
    max_turns: int
    max_tokens: int | None
    max_cost: float | None
    deadline: float | None
