"""`FunctionTool`: a Python function that a model may call."""

import inspect
import json
import re
from collections.abc import Callable, Mapping
from functools import cached_property, partial
from typing import Any

from pydantic import BaseModel
from pydantic_core import to_jsonable_python

from sandloop_executor.bridge import call_back

from ..cancellation import CancellationToken, cancellable
from .signature import Signature, ToolError


class FunctionTool:
    """A plain or async function, with the name and the description that a model knows it by.

    By default those are the function's own name and its docstring. AutoGen's `global_imports` and
    `strict` have no effect: a tool is never saved, and its arguments are always checked.

    Raises:
        ToolError: `func` is not callable, or the name is one that servers refuse.
    """

    def __init__(
        self,
        func: Callable[..., Any],
        description: str | None = None,
        name: str | None = None,
        global_imports: object = (),
        strict: bool = False,
    ) -> None:
        if not callable(func):
            raise ToolError(f"A tool must be a function, not a {type(func).__name__}.")
        original = func.func if isinstance(func, partial) else func
        self.func = func
        self.name: str = name or getattr(original, "__name__", type(original).__name__)
        self.description = description or inspect.getdoc(original) or ""
        if not re.fullmatch(r"[\w-]{1,64}", self.name, re.ASCII):
            raise ToolError(
                f"{self.name!r} cannot be a tool's name. "
                "Give `name` up to 64 ASCII letters, digits, underscores or hyphens."
            )

    def __repr__(self) -> str:
        return f"<FunctionTool {self.name}>"

    @cached_property
    def schema(self) -> dict[str, Any]:
        """In OpenAI's form. Raises ToolError for a parameter that cannot be described."""
        about = {"description": self.description, "name": self.name}
        return {"type": "function", "function": about | {"parameters": self._signature.schema()}}

    async def run_json(
        self, args: Mapping[str, Any], cancellation_token: CancellationToken | None = None
    ) -> Any:
        """Check and convert the arguments, and call the function without blocking the loop."""
        positional, named = self._signature.bind(args, cancellation_token)
        call = call_back(partial(self.func, *positional, **named))
        return await cancellable(call, cancellation_token)

    def return_value_as_string(self, value: Any) -> str:
        """Text stays as it is. Anything else is JSON where it has such a form."""
        try:
            if isinstance(value, BaseModel):
                return value.model_dump_json(fallback=str)
            plain = to_jsonable_python(value, fallback=_plain)
        except Exception:  # The tool has run. Told of an error, the model would run it again.
            return str(value)
        return plain if isinstance(plain, str) else json.dumps(plain, ensure_ascii=False)

    @cached_property
    def _signature(self) -> Signature:
        return Signature(self.func, self.name)


def _plain(value: Any) -> Any:
    """NumPy's numbers and arrays have plain equals. Other objects speak for themselves."""
    return value.tolist() if type(value).__module__ == "numpy" else str(value)
