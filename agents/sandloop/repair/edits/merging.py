"""Putting a model's definitions in the place of those with the same names.

Nothing is removed unless the model gives a whole file. Examples of use are dropped.
"""

import ast
from collections.abc import Iterator, Sequence

from .. import syntax
from .reading import BadEdit
from .replacing import indentation, shifted

Splice = tuple[slice, list[str]]


class Fragment:
    """Python from a reply, which may be indented as it was in its class."""

    def __init__(self, code: str) -> None:
        self.text = code
        if module := syntax.parse(code):
            self.lines, self.body = syntax.lines_of(code), module.body
        elif module := syntax.parse(nested := f"if 1:\n{code}"):
            self.lines = syntax.lines_of(nested)
            self.body = [*getattr(module.body[0], "body", []), *module.body[1:]]
        else:
            raise BadEdit(f"The code is not valid Python: {syntax.mistake_in(code)}")

    @property
    def names(self) -> list[str]:
        """What it defines, or failing that what it assigns."""
        defined = [it.name for it in self.body if isinstance(it, syntax.Definition)]
        return defined or [name for it in self.body if (name := syntax.name_of(it))]

    def source(self, node: ast.stmt, indent: str) -> list[str]:
        lines = syntax.span(node)
        given, literal = indentation(self.lines[node.lineno - 1]), _inside_strings(node)
        return [
            line if number in literal else shifted(line, given, indent)
            for number, line in enumerate(self.lines[lines], lines.start)
        ]


def is_whole_file(fragment: Fragment, module: ast.Module) -> bool:
    def outline(body: Sequence[ast.stmt]) -> set[str]:
        names = {name for name, _, _ in syntax.named(body)}
        return names | _imported(body) | ({"__doc__"} if body and _is_docstring(body[0]) else set())

    is_flush_left = all(node.col_offset == 0 for node in fragment.body)
    # Otherwise merging loses nothing, and keeps the file's comments.
    has_program = any(map(_is_program, [*fragment.body, *module.body]))
    return is_flush_left and has_program and outline(module.body) <= outline(fragment.body)


def merge(text: str, module: ast.Module, fragment: Fragment, shown: str, adds: bool) -> str:
    """`shown` is what the model has seen. With `adds`, even what nothing uses is added."""
    merger = _Merger(syntax.lines_of(text.removesuffix("\n") + "\n"), module, fragment, shown)
    lines = list(merger.lines)
    splices = sorted(merger.splices(adds), key=lambda it: (it[0].start, it[0].stop))
    for place, new in reversed(splices):
        lines[place] = new
    return "".join(lines)


class _Merger:
    def __init__(self, lines: list[str], module: ast.Module, new: Fragment, shown: str) -> None:
        self.lines, self._module, self._new, self._shown = lines, module, new, shown

    def splices(self, adds: bool) -> Iterator[Splice]:
        # Of two versions of one function, the first is the model quoting the bug.
        latest = {
            (syntax.name_of(it), *syntax.decorators(it)[:1]): it
            for it in self._new.body
            if syntax.name_of(it)
        }
        pairs = [(node, *self._counterpart(node)) for node in latest.values()]
        kept = [node for node, old, _ in pairs if old or isinstance(node, syntax.Definition)]
        used = {name for node in kept for name in syntax.used_names(node)}
        owner = next((owner for _, old, owner in pairs if old and owner), None)
        for node, old, _ in pairs:
            if old:
                yield from self._replace(old, node)
            elif syntax.name_of(node) in used or (adds and node in kept):
                yield self._add(node, owner if _is_method(node) else None)
        yield from self._imports(used)

    def _counterpart(self, node: ast.stmt) -> tuple[ast.stmt | None, ast.ClassDef | None]:
        def fit(old: ast.stmt, owner: ast.ClassDef | None) -> tuple[bool, ...]:
            return (
                bool(owner) == _is_method(node),
                not syntax.is_overload(old),
                _parameters(old) == _parameters(node),
                syntax.decorators(old) == syntax.decorators(node),
                not owner or self.lines[owner.lineno - 1] in self._shown,
                "".join(self.lines[syntax.span(old)]) in self._shown,
            )

        found = [
            (old, owner)
            for name, old, owner in syntax.named(self._module.body)
            if name == syntax.name_of(node) and (not owner or isinstance(node, syntax.Definition))
        ]
        best = [it for it in found if fit(*it) == max(fit(*other) for other in found)]
        if len(owners := {owner.name: None for _, owner in best if owner}) > 1:
            raise BadEdit(
                f"{' and '.join(owners)} each have a {syntax.name_of(node)}. "
                "Put the `class` line above yours."
            )
        return best[-1] if best else (None, None)

    def _replace(self, old: ast.stmt, new: ast.stmt) -> Iterator[Splice]:
        if isinstance(old, ast.ClassDef) and isinstance(new, ast.ClassDef):
            yield from self._replace_members(old, new)
        elif ast.dump(old) != ast.dump(new) and not _is_placeholder(new):
            place = syntax.span(old)
            if not syntax.decorators(new):
                place = slice(old.lineno - 1, place.stop)
            source = self._new.source(new, indentation(self.lines[old.lineno - 1]))
            yield place, self._with_docstring_of(old, new, source)

    def _with_docstring_of(self, old: ast.stmt, new: ast.stmt, source: list[str]) -> list[str]:
        docstring = syntax.docstring_of(old)
        if not docstring or not isinstance(new, syntax.Function) or ast.get_docstring(new):
            return source
        first = syntax.span(new.body[0]).start - syntax.span(new).start
        if len(indentation(source[first])) <= len(indentation(source[0])):  # A one-line function.
            return source
        above = [n for n in range(first) if source[n].strip()[:1] not in ("", "#")][-1] + 1
        lines = self.lines[syntax.span(docstring)]
        kept = [shifted(line, indentation(lines[0]), indentation(source[first])) for line in lines]
        body = source[above:]
        return [*source[:above], *kept, *(body if body[0].strip() else body[1:])]

    def _replace_members(self, old: ast.ClassDef, new: ast.ClassDef) -> Iterator[Splice]:
        for node in filter(syntax.name_of, new.body):
            same = [it for it in old.body if syntax.name_of(it) == syntax.name_of(node)]
            alike = [it for it in same if syntax.decorators(it) == syntax.decorators(node)]
            yield from self._replace((alike or same)[-1], node) if same else [self._add(node, old)]
        if new.bases and list(map(ast.dump, new.bases)) != list(map(ast.dump, old.bases)):
            heading = self.lines[old.lineno - 1]
            if heading.rstrip().endswith(":"):
                bases = ", ".join(map(ast.unparse, [*new.bases, *new.keywords]))
                line = f"{indentation(heading)}class {old.name}({bases}):\n"
                yield slice(old.lineno - 1, old.lineno), [line]

    def _add(self, node: ast.stmt, owner: ast.ClassDef | None) -> Splice:
        if owner:
            indent = indentation(self.lines[owner.body[-1].lineno - 1])
            return _at(syntax.span(owner).stop), ["\n", *self._new.source(node, indent)]
        source, name = self._new.source(node, ""), syntax.name_of(node)
        # Ahead of whatever may need it as the module loads.
        users = {syntax.name_of(it) for it in self._new.body if name in syntax.used_names(it)}
        for old in self._module.body:
            if name in syntax.used_names(old) or syntax.name_of(old) in users - {None}:
                return _at(syntax.span(old).start), [*source, "\n", "\n"]
        return _at(len(self.lines)), ["\n", "\n", *source]

    def _imports(self, used: set[str]) -> Iterator[Splice]:
        body = self._module.body
        defined = {syntax.name_of(it) for it in [*syntax.members(body), *self._new.body]}
        missing = used - _imported(body) - defined
        leading = [it for it in body if isinstance(it, syntax.Import)] or body[:1]
        is_after = leading and (
            isinstance(leading[-1], syntax.Import) or _is_docstring(leading[-1])
        )
        lines = syntax.span(leading[-1]) if leading else _at(len(self.lines))
        for node in self._new.body:
            if isinstance(node, syntax.Import) and missing & set(syntax.imported_names(node)):
                yield _at(lines.stop if is_after else lines.start), self._new.source(node, "")


def _at(line: int) -> slice:
    return slice(line, line)


def _imported(body: Sequence[ast.stmt]) -> set[str]:
    imports = (it for it in syntax.members(body) if isinstance(it, syntax.Import))
    return {name for node in imports for name in syntax.imported_names(node)}


def _parameters(node: ast.stmt) -> list[str]:
    arguments = (
        [*node.args.posonlyargs, *node.args.args] if isinstance(node, syntax.Function) else []
    )
    return [argument.arg for argument in arguments]


def _is_method(node: ast.stmt) -> bool:
    return node.col_offset > 0 or _parameters(node)[:1] in (["self"], ["cls"])


def _is_docstring(node: ast.stmt) -> bool:
    return isinstance(node, ast.Expr) and isinstance(node.value, ast.Constant)


def _is_program(node: ast.stmt) -> bool:
    return not (syntax.name_of(node) or isinstance(node, syntax.Import) or _is_docstring(node))


def _is_placeholder(node: ast.stmt) -> bool:
    """A body of `...` is how a model says that a function stays as it is."""
    return isinstance(node, syntax.Function) and all(map(_is_docstring, node.body))


def _inside_strings(node: ast.stmt) -> set[int]:
    """The lines, counted from 0, whose indentation is part of a value."""
    docstrings = {it.value for it in ast.walk(node) if isinstance(it, ast.Expr)}
    strings = (it for it in ast.walk(node) if isinstance(it, ast.Constant | ast.JoinedStr))
    return {
        number
        for string in strings
        if string not in docstrings
        for number in range(string.lineno, string.end_lineno or 0)
    }
