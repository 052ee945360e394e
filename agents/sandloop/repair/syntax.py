"""Python source as statements with names and lines. Nothing here runs it."""

import ast
import re
import warnings
from collections.abc import Iterable, Iterator

Function = ast.FunctionDef | ast.AsyncFunctionDef
Definition = Function | ast.ClassDef
Import = ast.Import | ast.ImportFrom


def parse(text: str) -> ast.Module | None:
    parsed = _parsed(text)
    return parsed if isinstance(parsed, ast.Module) else None


def mistake_in(text: str) -> str:
    """Why it does not parse."""
    error = _parsed(text)
    if isinstance(error, SyntaxError):
        return f"{error.msg}: {(error.text or '').strip()[:100]}"
    return "it is too complex"


def _parsed(text: str) -> ast.Module | Exception:
    try:
        with warnings.catch_warnings(action="ignore"):
            return ast.parse(printable(text).lstrip("\ufeff"))
    except (SyntaxError, ValueError, RecursionError, MemoryError) as error:
        return error


def printable(text: str) -> str:
    """Without the bytes of another encoding, which files are read with so as to keep them."""
    return text.encode(errors="replace").decode()


def lines_of(text: str) -> list[str]:
    """As Python and git count them: a form feed ends no line."""
    return re.findall(r"[^\n]*\n|[^\n]+", text)


def span(node: ast.stmt) -> slice:
    """Its lines, decorators included, counted from 0."""
    first = min(it.lineno for it in [node, *getattr(node, "decorator_list", [])])
    return slice(first - 1, node.end_lineno)


def name_of(node: ast.stmt) -> str | None:
    """The one name that a definition or an assignment binds."""
    match node:
        case ast.Assign(targets=[ast.Name(id=name)]) | ast.AnnAssign(target=ast.Name(id=name)):
            return name
    return node.name if isinstance(node, Definition) else None


def members(body: Iterable[ast.stmt]) -> Iterator[ast.stmt]:
    """The statements of a module or a class, those under `if` and `try` too."""
    for node in body:
        if isinstance(node, ast.If | ast.Try):
            handled = [it for handler in getattr(node, "handlers", []) for it in handler.body]
            yield from members([*node.body, *handled, *node.orelse])
        else:
            yield node


def named(
    body: Iterable[ast.stmt], owner: ast.ClassDef | None = None
) -> Iterator[tuple[str, ast.stmt, ast.ClassDef | None]]:
    """Everything with a name, and the class that it is in."""
    for node in members(body):
        if name := name_of(node):
            yield name, node, owner
        if isinstance(node, ast.ClassDef):
            yield from named(node.body, node)


def imported_names(node: Import) -> list[str]:
    return [alias.asname or alias.name.partition(".")[0] for alias in node.names]


def used_names(node: ast.AST) -> list[str]:
    """Attributes, and the variables that it does not set itself, in the order of the source."""
    variables = [it for it in ast.walk(node) if isinstance(it, ast.Name)]
    own = {it.id for it in variables if isinstance(it.ctx, ast.Store)}
    parts: list[ast.Name | ast.Attribute] = [it for it in variables if it.id not in own]
    parts += [it for it in ast.walk(node) if isinstance(it, ast.Attribute)]
    parts.sort(key=lambda it: (it.end_lineno, it.end_col_offset))
    return list(dict.fromkeys(it.id if isinstance(it, ast.Name) else it.attr for it in parts))


def docstring_of(node: ast.stmt) -> ast.stmt | None:
    """A function's, if it has lines of its own and is not all that there is."""
    if isinstance(node, Function) and ast.get_docstring(node) and node.body[1:]:
        return node.body[0] if span(node.body[0]).stop < node.body[1].lineno else None
    return None


def decorators(node: ast.stmt) -> list[str]:
    return [ast.unparse(it) for it in getattr(node, "decorator_list", [])]


def is_overload(node: ast.stmt) -> bool:
    return any(it.endswith("overload") for it in decorators(node))
