"""Python functions as tools: their schemas, and running a model's calls to them."""

from .calling import run_call
from .function_tool import FunctionTool
from .signature import ToolError

__all__ = ["FunctionTool", "ToolError", "run_call"]
