"""`sandloop exec`. It is parsed by argparse, since typer takes longer to load than it to run."""

import argparse
import sys
from typing import Any, NoReturn, get_args

from . import exits, flag_tables

_USAGE = "sandloop exec [OPTIONS] (FILE [ARG]... | -c CODE | - | -- CMD...)"
_OWN: flag_tables.Table = {
    "language": (str, "NAME", "Of the code: python, sh or javascript (python)."),
    "stdin": (bool, None, "Pass stdin on. Otherwise the program's is closed."),
    "expect": (list[str], "NAME", "A file, folder or pattern to bring back. Repeatable."),
    "json": (bool, None, "Print one JSON object on stdout, and nothing else."),
}


def exec(arguments: list[str]) -> int:
    """Run a file, some code or a command in a new sandbox, with no model.

    The exit code is the program's; 124 on a timeout; 125 if Sandloop itself fails.
    """
    at = arguments.index("--") if "--" in arguments else len(arguments)
    options = _parse(arguments[:at])
    try:
        from .executing import Invocation, execute

        invocation = Invocation(
            words=options.pop("words", []),
            command=arguments[at + 1 :] if arguments[at:] else None,
            code=options.pop("code", None),
            language=options.pop("language", None),
            passes_stdin=options.pop("stdin", False),
        )
        return execute(invocation, options, as_json=options.pop("json", False))
    except KeyboardInterrupt:
        return exits.INTERRUPTED
    except BrokenPipeError:
        return exits.BROKEN_PIPE
    except Exception:  # Python's own exit code, 1, would pass for the program's.
        sys.excepthook(*sys.exc_info())
        return exits.NOT_THE_PROGRAM


class _Parser(argparse.ArgumentParser):
    def error(self, message: str) -> NoReturn:
        self.exit(exits.NOT_THE_PROGRAM, f"sandloop: error: {message}\nusage: {_USAGE}\n")


def _parse(arguments: list[str]) -> dict[str, Any]:
    """The options that are given."""
    parser = _Parser(usage=_USAGE, description=exec.__doc__, allow_abbrev=False)
    parser.add_argument("words", nargs="*", help=argparse.SUPPRESS)
    parser.add_argument("-c", dest="code", help="The code to run.")
    sandbox = {name: it for name, it in flag_tables.SANDBOX.items() if name != "kernel"}
    for title, table in {"program": _OWN, "files": flag_tables.PROJECT, "sandbox": sandbox}.items():
        group = parser.add_argument_group(title)
        for name, (kind, metavar, text) in table.items():
            how: dict[str, Any] = {"metavar": metavar, "type": kind}
            if kind is bool:
                how = {"action": "store_const", "const": True}
            elif get_args(kind):
                how |= {"action": "append", "type": get_args(kind)[0]}
            group.add_argument(flag_tables.flag_of(name), dest=name, help=text, **how)
    given = vars(parser.parse_intermixed_args(arguments))
    try:
        given["env"] = given["env"] and flag_tables.variables(given["env"])
    except ValueError as error:
        parser.error(f"argument --env: {error}")
    return {name: value for name, value in given.items() if value is not None}
