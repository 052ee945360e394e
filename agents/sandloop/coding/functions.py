"""The user's own functions, as a module that a model's code can import."""

import ast
import inspect
import shlex
import textwrap
from collections.abc import Callable, Iterable, Sequence
from copy import copy
from string import Template
from typing import Any, NamedTuple, TypeVar

from sandloop_executor.errors import ConfigurationError
from sandloop_executor.sandbox import AsyncSandbox

from ..prompting import Prompts

F = TypeVar("F", bound=Callable[..., Any])

_HEADER = "# Written by Sandloop from an executor's `functions`. Changes here are lost.\n"
_SECONDS_TO_INSTALL = 600


class Alias(NamedTuple):
    """`name as alias`."""

    name: str
    alias: str

    def __str__(self) -> str:
        return f"{self.name} as {self.alias}"


class ImportFromModule:
    """`from module import ...`."""

    def __init__(self, module: str, imports: str | Iterable[str | Alias]) -> None:
        names = [imports] if isinstance(imports, str) else map(str, imports)
        self.statement = f"from {module} import {', '.join(names)}"


def with_requirements(
    python_packages: Iterable[str] = (),
    global_imports: Iterable[str | Alias | ImportFromModule] = (),
) -> Callable[[F], F]:
    """Marks what a function needs installed, and imported at the top of its module."""

    def mark(function: F) -> F:
        vars(function).update(python_packages=[*python_packages], global_imports=[*global_imports])
        return function

    return mark


class FunctionsModule:
    """Raises ConfigurationError for a bad name, or a function whose source cannot be found."""

    def __init__(self, name: str, functions: Sequence[Callable[..., Any]]) -> None:
        if not name.isidentifier():
            raise ConfigurationError(f"`functions_module` must be a module's name, not {name!r}.")
        self._name, self._functions = name, functions
        self._definitions = [_definition(function) for function in functions]

    def for_prompt(self, template: str | None) -> str:
        template = template or Prompts(__file__)("functions")
        stubs = "\n\n".join(map(_stub, self._definitions))
        return Template(template).safe_substitute(module_name=self._name, functions=stubs)

    async def install(self, box: AsyncSandbox) -> None:
        """Save the module, install what it needs, and check that it imports."""
        file = box.work_dir / f"{self._name}.py"
        if file.exists() and not file.read_bytes().startswith(_HEADER.encode()):
            raise ConfigurationError(
                f"{file} would be overwritten. Give another `functions_module`."
            )
        await box.put(file.name, self._source())
        command = f"python3 -c 'import {self._name}'"
        if packages := self._marked("python_packages"):
            command = f"python3 -m pip install --quiet -- {shlex.join(packages)} && {command}"
        result = await box.run(command, "sh", timeout=_SECONDS_TO_INSTALL)
        if result.status != "ok":
            raise ConfigurationError(
                "The executor's functions cannot be loaded. Name what they need with "
                f"`with_requirements`.\n{str(result)[-2000:]}"
            )

    def _marked(self, mark: str) -> list[Any]:
        return list(dict.fromkeys(it for f in self._functions for it in getattr(f, mark, ())))

    def _source(self) -> str:
        imports = [
            getattr(it, "statement", f"import {it}") for it in self._marked("global_imports")
        ]
        # Annotations may name what only the user's own program imports.
        top = _HEADER + "\n".join(["from __future__ import annotations", *imports])
        return "\n\n\n".join([top, *map(ast.unparse, self._definitions)]) + "\n"


def _definition(function: Callable[..., Any]) -> ast.FunctionDef | ast.AsyncFunctionDef:
    try:
        found = ast.parse(textwrap.dedent(inspect.getsource(function))).body[0]
    except (OSError, TypeError, SyntaxError):
        found = None
    if not isinstance(found, ast.FunctionDef | ast.AsyncFunctionDef):
        raise ConfigurationError(
            f"The source of {function!r} cannot be found. Define it in a file or a notebook."
        )
    found.decorator_list = [
        it for it in found.decorator_list if "with_requirements(" not in ast.unparse(it)
    ]
    return found


def _stub(definition: ast.FunctionDef | ast.AsyncFunctionDef) -> str:
    """The signature and the docstring."""
    stub = copy(definition)
    stub.body = definition.body[: ast.get_docstring(definition) is not None]
    stub.body.append(ast.Expr(ast.Constant(...)))
    return ast.unparse(stub)
