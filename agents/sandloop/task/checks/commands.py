"""Which of the user's files a command runs, as opposed to those that it only looks at."""

import posixpath
import re
import shlex
from collections.abc import Iterable, Iterator
from itertools import dropwhile

from .snapshot import Snapshot

_INTERPRETER = re.compile(r"python[\d.]*|(ba|da|z)?sh|source|\.|node|ruby|perl|Rscript|coverage")
_TEST_RUNNERS = ("pytest", "py.test", "unittest")
_PREAMBLE = re.compile(r"\w+=.*|-.*|[\d.]+[smh]?|env|exec|time|timeout|if|then|else|do|!|uv|run")
_OPTIONS_WITH_A_VALUE = ("-W", "-X", "-o")


def scripts_of(commands: Iterable[str], snapshot: Snapshot) -> set[str]:
    """Those that the commands run, and those that shell scripts and makefiles among them run."""
    scripts: set[str] = set()
    unread = list(commands)
    while unread:
        named = {name for words in _simple_commands(unread.pop()) for name in _run_by(words)}
        for name in _existing(named, snapshot) - scripts:
            scripts.add(name)
            if not name.endswith(".py"):
                unread.append(snapshot.text(name))
    return scripts


def _simple_commands(text: str) -> Iterator[list[str]]:
    for line in text.replace("\\\n", " ").splitlines():
        lexer = shlex.shlex(line.lstrip("\t@").replace("$(PYTHON)", "python"), None, True, "();|&")
        lexer.whitespace_split = True
        try:
            tokens = list(lexer)
        except ValueError:  # A quotation that goes on in the next line.
            tokens = line.split()
        words: list[str] = []
        for token in [*tokens, ";"]:
            if token.strip("();|&"):
                words.append(token)
            else:
                yield words
                words = []


def _run_by(words: list[str]) -> Iterator[str]:
    words = list(dropwhile(lambda word: word != "." and _PREAMBLE.fullmatch(word), words))
    if not words:
        return
    program, arguments = posixpath.basename(words[0]), words[1:]
    if "/" in words[0]:
        yield words[0]
    if program == "make":
        yield "Makefile"
    elif program in _TEST_RUNNERS and "--doctest-modules" not in arguments:
        for argument in arguments:
            yield argument.partition("::")[0]
            if program == "unittest":
                yield argument.replace(".", "/") + ".py"
    elif _INTERPRETER.fullmatch(program):
        yield from _interpreted(arguments)


def _interpreted(arguments: list[str]) -> Iterator[str]:
    for position, argument in enumerate(arguments):
        option = arguments[position - 1] if position else ""
        if option == "-m":
            yield from (argument.replace(".", "/") + end for end in (".py", "/__main__.py"))
            yield from _run_by(arguments[position:])
        elif option == "-c":
            yield from (name for words in _simple_commands(argument) for name in _run_by(words))
        elif argument.startswith("-") or argument == "run" or option in _OPTIONS_WITH_A_VALUE:
            continue
        else:
            yield argument
        return


def _existing(named: set[str], snapshot: Snapshot) -> set[str]:
    paths = {posixpath.normpath(re.sub(r"^(/sandbox|\$\S*?)/", "", name)) for name in named}
    exact = {path for path in paths if path in snapshot.names}
    # After a `cd`, a name is relative to some folder further down.
    ends = tuple(f"/{path}" for path in paths - exact if "." in path[1:])
    return exact | {name for name in snapshot.names if name.endswith(ends)}
