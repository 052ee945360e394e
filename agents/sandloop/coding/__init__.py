"""AutoGen 0.2's code executors, each a thin front on a `Sandbox`."""

from ..code_blocks import CodeBlock
from . import code_utils
from .command_line import DockerCommandLineCodeExecutor, LocalCommandLineCodeExecutor
from .config import CodeExecutorFactory, executor_for, release, run_blocks
from .functions import Alias, ImportFromModule, with_requirements
from .protocol import (
    CodeExecutor,
    CodeExtractor,
    CodeResult,
    CommandLineCodeResult,
    IPythonCodeResult,
    MarkdownCodeExtractor,
)

__all__ = [
    "Alias",
    "CodeBlock",
    "CodeExecutor",
    "CodeExecutorFactory",
    "CodeExtractor",
    "CodeResult",
    "CommandLineCodeResult",
    "DockerCommandLineCodeExecutor",
    "IPythonCodeResult",
    "ImportFromModule",
    "LocalCommandLineCodeExecutor",
    "MarkdownCodeExtractor",
    "code_utils",
    "executor_for",
    "release",
    "run_blocks",
    "with_requirements",
]
