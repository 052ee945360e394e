"""A built team as JSON.

Such files get passed around, so one holds no key, and cannot name a server or widen a sandbox.
"""

import json
import os
from collections.abc import Mapping
from pathlib import Path, PureWindowsPath
from typing import Any, Self, TypeVar

from pydantic import AliasChoices, BaseModel, Field, TypeAdapter, ValidationError

from sandloop_executor.errors import ConfigurationError

from ..models.parameters import PARAMETERS

T = TypeVar("T")

VERSION = 1

_LONGEST = 2**22
_OF_A_MODEL = PARAMETERS | {"timeout", "cache_seed"}
_OF_A_SANDBOX = ("timeout", "last_n_messages", "work_dir")


class AgentConfig(BaseModel):
    name: str
    model: str | list[str] = []
    tags: list[str] = []
    system_message: str = ""
    description: str = Field(default="", validation_alias=AliasChoices("description", "profile"))


class TeamConfig(BaseModel):
    building_task: str
    agent_configs: list[AgentConfig] = Field(min_length=1, max_length=100)
    coding: bool
    default_llm_config: dict[str, Any] = {}
    code_execution_config: dict[str, Any] | None = None
    version: int = Field(default=VERSION, le=VERSION)

    def portable(self) -> tuple[Self, list[str]]:
        """With only what a file may hold, and the names of the settings that were left out."""
        of_model, of_sandbox = self.default_llm_config, self.code_execution_config or {}
        model = {key: it for key, it in of_model.items() if key in _OF_A_MODEL}
        sandbox = {key: of_sandbox[key] for key in _OF_A_SANDBOX if key in of_sandbox}
        if "work_dir" in sandbox:
            sandbox["work_dir"] = folder = str(sandbox["work_dir"])
            if not _is_a_subfolder(folder):
                del sandbox["work_dir"]
        left_out = [*(of_model.keys() - model.keys()), *(of_sandbox.keys() - sandbox.keys())]
        kept = {"default_llm_config": model, "code_execution_config": sandbox}
        return self.model_copy(update=kept), sorted(left_out)


def read(shape: type[T], file: str | os.PathLike[str] | None, text: str | None) -> T:
    origin = "The JSON" if file is None else str(file)
    try:
        if file is not None:
            with Path(file).expanduser().open(encoding="utf-8-sig") as opened:
                text = opened.read(_LONGEST + 1)
        if text is None or len(text) > _LONGEST:
            raise ConfigurationError("Give a file, or JSON text, of up to 4 MiB.")
        return TypeAdapter(shape).validate_json(text)
    except OSError as error:
        raise ConfigurationError(f"{origin} cannot be read ({error.strerror}).") from None
    except UnicodeError:
        raise ConfigurationError(f"{origin} is not UTF-8 text. Save it as UTF-8.") from None
    except ValidationError as error:
        first = error.errors()[0]
        if first["loc"] == ("version",):
            raise ConfigurationError(f"{origin} is from a newer Sandloop. Upgrade.") from None
        where = f" at `{'.'.join(map(str, first['loc']))}`" * bool(first["loc"])
        raise ConfigurationError(f"{origin} cannot be used{where}. {first['msg']}.") from None


def write(config: Mapping[str, Any], file: Path) -> None:
    try:
        file.write_text(json.dumps(config, indent=2) + "\n", "utf-8")
    except (OSError, TypeError) as error:
        raise ConfigurationError(f"The team cannot be saved as {file} ({error}).") from None


def _is_a_subfolder(folder: str) -> bool:
    path = PureWindowsPath(folder)  # Which knows both kinds of separator.
    return bool(path.parts) and not path.anchor and not any(it[0] in ".~" for it in path.parts)
