"""Which file each edit is for, and what the files then hold."""

import posixpath
import textwrap
from collections.abc import Callable, Iterable, Sequence

from sandloop_executor.guest.tree import parents, why_left_out
from sandloop_executor.workdir import is_confined

from .. import syntax
from ..excerpts import Excerpts
from ..sources import Sources
from .merging import Fragment, is_whole_file, merge
from .reading import BadEdit, Code, Edit, Replacement
from .replacing import holds, replace

_NAME_THE_FILE = "Start the block with `# filename: ` and the file's path."


def edited_files(edits: Sequence[Edit], sources: Sources, shown: Excerpts) -> dict[str, str]:
    """The new text of each file that changes. Nothing is written.

    Raises:
        BadEdit: one of the edits cannot be made.
    """
    files = _Files(sources, shown)
    mistakes = []
    for edit in edits:
        try:
            files.edit(edit)
        except BadEdit as mistake:
            if isinstance(edit, Replacement) or edit.path:
                raise
            mistakes.append(mistake)  # Beside a real edit, it is an example or sample output.
    changed = files.changed()
    if mistakes and not files.texts:
        raise mistakes[0]
    for path, text in changed.items():
        was_valid = path.endswith(".py") and (path not in sources.names or sources.module(path))
        if was_valid and not syntax.parse(text):
            raise BadEdit(f"{path} would not be valid Python: {syntax.mistake_in(text)}")
    return changed


class _Files:
    def __init__(self, sources: Sources, shown: Excerpts) -> None:
        self.texts: dict[str, str] = {}
        self._sources, self._shown = sources, shown

    def changed(self) -> dict[str, str]:
        return {
            path: text
            for path, text in self.texts.items()
            if path not in self._sources.names or text != self._sources.text(path)
        }

    def edit(self, edit: Edit) -> None:
        path = self._resolved(edit.path) if edit.path else self._found(edit)
        if isinstance(edit, Replacement):
            self.texts[path] = replace(self._text(path), edit.old, edit.new, path)
        else:
            self.texts[path] = self._with_code(path, edit)

    def _text(self, path: str) -> str:
        if path in self.texts:
            return self.texts[path]
        return self._sources.text(path) if path in self._sources.names else ""

    def _with_code(self, path: str, code: Code) -> str:
        text = self._text(path)
        if not path.endswith(".py"):
            return code.text
        fragment, module = Fragment(code.text), syntax.parse(text)
        if module is None:
            return _over_broken(text, fragment, path)
        if not module.body:
            return text + textwrap.dedent(code.text)
        if code.path and is_whole_file(fragment, module):
            return code.text
        return merge(text, module, fragment, str(self._shown), adds=bool(code.path))

    def _resolved(self, given: str) -> str:
        path = posixpath.normpath(given.removeprefix("/sandbox/"))
        if not is_confined(path) or any(why_left_out(it) is not None for it in path.split("/")):
            raise BadEdit(f"{given} is not a file that can be changed.")
        if homes := self._sources.ending_in(path):
            return self._only(homes, f"Several files are called {given}.")
        root = self._sources.root
        if (root / path).exists() or any((root / it).is_file() for it in parents(path)):
            raise BadEdit(f"{given} is not a file that can be changed.")
        # A new module of a package that lies further down, as in src/.
        beside = self._sources.ending_in(posixpath.join(posixpath.dirname(path), "__init__.py"))
        if "/" in path and len(beside) == 1:
            return posixpath.join(posixpath.dirname(beside[0]), posixpath.basename(path))
        return path

    def _found(self, edit: Edit) -> str:
        if isinstance(edit, Replacement):
            homes = self._first_with(lambda path: holds(self._text(path), edit.old))
            return self._only(homes, "It is not clear which file holds those lines.")
        names = Fragment(edit.text).names
        homes = [path for name in names for path in self._sources.defining(name)]
        return self._only(dict.fromkeys(homes), "It is not clear which file that code is for.")

    def _first_with(self, fits: Callable[[str], bool]) -> list[str]:
        return [*filter(fits, self._shown.paths)] or [*filter(fits, self._sources.names)]

    def _only(self, paths: Iterable[str], doubt: str) -> str:
        paths = list(paths)
        likeliest = [path for path in self._shown.paths if path in paths][:1] or paths
        if len(likeliest) != 1:
            raise BadEdit(f"{doubt} {_NAME_THE_FILE}")
        return likeliest[0]


def _over_broken(text: str, fragment: Fragment, path: str) -> str:
    """A file that does not parse can only be replaced, and a part of it must not pass for all."""
    if len(syntax.lines_of(fragment.text)) < 0.8 * len(syntax.lines_of(text)):
        raise BadEdit(f"{path} cannot be parsed, so change its lines with SEARCH and REPLACE.")
    return fragment.text
