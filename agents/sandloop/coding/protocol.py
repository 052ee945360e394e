"""What an agent knows about a code executor."""

from typing import Protocol, runtime_checkable

from pydantic import BaseModel

from ..code_blocks import CodeBlock, find_code
from ..models.protocol import ContentPart, text_of

Content = str | list[ContentPart] | None


class CodeResult(BaseModel, defer_build=True):
    """Of the blocks of one reply: the last exit code, and all that they printed."""

    exit_code: int
    output: str


class CommandLineCodeResult(CodeResult):
    code_file: str | None = None
    """Where the first block is saved."""


class IPythonCodeResult(CodeResult):
    output_files: list[str] = []
    """The files that the blocks wrote, with the figures that they showed."""


@runtime_checkable
class CodeExtractor(Protocol):
    def extract_code_blocks(self, message: Content) -> list[CodeBlock]: ...


class MarkdownCodeExtractor:
    """Finds the blocks that can run, by the rule of `sandloop.code_blocks`."""

    def extract_code_blocks(self, message: Content) -> list[CodeBlock]:
        return find_code(text_of({"content": message}))


@runtime_checkable
class CodeExecutor(Protocol):
    """A class of the user's own that has these may be an agent's `executor`."""

    @property
    def code_extractor(self) -> CodeExtractor: ...

    def execute_code_blocks(self, code_blocks: list[CodeBlock]) -> CodeResult:
        """Run the blocks in order, up to the first that fails."""

    def restart(self) -> None:
        """Forget all but the files."""
