"""Finding the code in a model's reply.

Fenced blocks tagged as Python, shell or JavaScript run. If a reply has none, then an untagged block
runs, or a reply with no fence at all, provided that it reads as a Python program. Sample output and
prose do not: a program imports, prints, opens a file, has a call and several statements, or starts
with the name of its file.
"""

import ast
import re
import warnings
from dataclasses import dataclass
from functools import cache
from typing import TYPE_CHECKING

from sandloop_executor.source import LANGUAGES

if TYPE_CHECKING:
    from markdown_it import MarkdownIt

_FILE_NAME = re.compile(r"\s*(?:#|//) ?filename:[ \t]*(\S[^\n]*)")
_NOTEBOOK_LINE = re.compile(r"^(?P<indent>[ \t]*)(?P<mark>[!%])(?P<command>[a-zA-Z].*)$", re.M)
_FENCE_AFTER_PROSE = re.compile(
    r"^[A-Za-z][^`\n]*[:.] *(```(?:python3?|py|bash|sh))(?= *\r?$)", re.M
)
_STARTS_AS_PYTHON = re.compile(
    r"\s*+(?:#.*+\s*+)*+(?:import [\w.]+(?: as \w+)?\s*$|from [\w.]+ import |print\()", re.M
)
_LONGEST_TO_PARSE = 100_000


@dataclass(frozen=True, slots=True)
class CodeBlock:
    code: str
    language: str

    @property
    def file_name(self) -> str | None:
        """The name that a first line of `# filename: x` asks to be saved under."""
        named = _FILE_NAME.match(self.code)
        return named[1].strip() if named else None

    @property
    def script_to_run(self) -> str | None:
        """`x.py`, if this block is nothing but `python x.py`."""
        command = re.fullmatch(r"\s*python3? ([\w.-]+\.py)\s*", self.code)
        return command[1] if command and self.language == "sh" else None

    def as_script(self) -> str:
        """The code, with a notebook's `!command` and `%magic` lines made plain Python."""
        if self.language != "python" or not _NOTEBOOK_LINE.search(self.code) or parse(self.code):
            return self.code
        return _NOTEBOOK_LINE.sub(_as_python, self.code)


def find_code(reply: str) -> list[CodeBlock]:
    return [block for block, _ in _located(reply)]


def up_to_last_code(reply: str) -> str:
    """The reply without what follows its code, which is often a result that the model made up."""
    if located := _located(reply):
        return "\n".join(_lines(reply)[: located[-1][1]]).rstrip()
    return reply


def _located(reply: str) -> list[tuple[CodeBlock, int]]:
    """The blocks to run, each with the number of its last line."""
    fences = [
        (token.info.strip().partition(" ")[0].lower(), token.content, token.map[1])
        for token in _markdown().parse(_FENCE_AFTER_PROSE.sub(r"\1", reply))
        if token.type == "fence" and token.map
    ]
    tagged = [
        (CodeBlock(code, LANGUAGES[tag]), end)
        for tag, code, end in fences
        if tag in LANGUAGES and code.strip()
    ]
    return tagged or [
        (CodeBlock(code, "python"), end)
        for tag, code, end in fences
        or [("", reply.strip().removesuffix("TERMINATE").rstrip() + "\n", len(_lines(reply)))]
        if not tag and _is_program(code)
    ]


def _is_program(code: str) -> bool:
    if (module := parse(code)) is None:
        return bool(_STARTS_AS_PYTHON.match(code))  # Running it tells the model of its mistake.
    if module.body and (named := _FILE_NAME.match(code)) and named[1].strip().endswith(".py"):
        return True
    nodes = list(ast.walk(module))
    called = [node.func for node in nodes if isinstance(node, ast.Call)]
    return (
        any(isinstance(node, ast.Import | ast.ImportFrom) for node in nodes)
        or any(
            isinstance(function, ast.Name) and function.id in ("print", "open")
            for function in called
        )
        or (bool(called) and len(module.body) > 1)
    )


def parse(code: str) -> ast.Module | None:
    try:
        with warnings.catch_warnings(action="ignore"):
            return ast.parse(code) if len(code) <= _LONGEST_TO_PARSE else None
    except (SyntaxError, ValueError, RecursionError, MemoryError):
        return None


def _as_python(line: re.Match[str]) -> str:
    """One line for one, so that a traceback's numbers still fit the reply."""
    if line["mark"] == "!" or line["command"].startswith("pip "):
        return f"{line['indent']}__import__('os').system({line['command']!r})"
    return f"{line['indent']}pass" if line["command"].startswith("matplotlib") else line[0]


def _lines(text: str) -> list[str]:
    return re.split(r"\r\n?|\n", text)


@cache
def _markdown() -> "MarkdownIt":
    from markdown_it import MarkdownIt

    # A fence straight under a tag such as <answer> would otherwise be read as part of the HTML.
    return MarkdownIt("commonmark", {"html": False}).disable("inline")
