"""`Inputs`: the files that a program finds. They are sent from where they lie, and only read."""

import json
import os
import stat
import time
from collections.abc import Callable, Collection, Iterable, Iterator, Mapping
from dataclasses import dataclass, field
from functools import cached_property
from pathlib import Path
from typing import Self

from sandloop_executor.errors import ConfigurationError
from sandloop_executor.guest import wire
from sandloop_executor.guest.files import file_frames
from sandloop_executor.guest.tree import NOT_PLAIN, UNREADABLE, Tree, parents
from sandloop_executor.home import sandloop_home
from sandloop_executor.omissions import Omissions
from sandloop_executor.sandbox import StrPath
from sandloop_executor.workdir import changes_in, checked_name

from .paths import absolute, to_read

_PAGE = 4096
_CLASHES_SHOWN = 10


@dataclass
class Inputs:
    """Each entry is under its name in the sandbox."""

    files: dict[str, str] = field(default_factory=dict)
    """Where each lies on the host."""
    texts: dict[str, bytes] = field(default_factory=dict)
    executable: Collection[str] = ()
    """Those of `texts` that may be run."""
    links: dict[str, str] = field(default_factory=dict)
    """They are made again inside, where they can lead only to the sandbox's own files."""
    folders: set[str] = field(default_factory=set)
    notes: list[str] = field(default_factory=list)
    """What was left out."""
    named: dict[Path, str] = field(default_factory=dict)
    """The paths that were given, and what each is called inside."""

    @classmethod
    def of(cls, paths: Iterable[StrPath], besides: Collection[Path] = ()) -> Self:
        """Each path goes in under its last name, and `.` or `DIR/.` as what it holds.

        One that lies in a folder that is also given keeps its place there. Sandloop's own state
        and the paths in `besides` stay out of folders. Raises ConfigurationError.
        """
        inputs, omissions = cls(), Omissions()
        besides = [*besides, sandloop_home().resolve()]
        left_out: dict[str, str] = {}
        for given in sorted(paths, key=lambda it: len(absolute(it).parts)):
            source, name = to_read(given), inputs._place(given)
            try:
                if source.is_dir():
                    left_out |= inputs._add_folder(name, source, besides)
                else:
                    inputs._add_file(name, source)
            except OSError as error:
                raise ConfigurationError(
                    f"The input {given} cannot be read: {error.strerror}. Check its path."
                ) from None
        for name, reason in left_out.items():
            if name not in inputs.files and name not in inputs.named.values():
                omissions.add(name, reason)
        inputs.notes = omissions.take_notes()
        return inputs

    @classmethod
    def of_texts(cls, texts: Mapping[str, str]) -> Self:
        encoded = {checked_name(it): texts[it].encode(errors="surrogatepass") for it in texts}
        folders = {folder for name in encoded for folder in parents(name)}
        if clash := folders & encoded.keys():
            raise ConfigurationError(f"{clash.pop()} is both a file and a folder. Rename one.")
        return cls(texts=encoded, folders=folders)

    def name_of(self, path: StrPath) -> str:
        return self.named[absolute(path)]

    def only(self, keeps: Callable[[str], bool]) -> "Inputs":
        files = {name: it for name, it in self.files.items() if keeps(name)}
        links = {name: it for name, it in self.links.items() if keeps(name)}
        folders = {folder for name in [*files, *links] for folder in parents(name)}
        return Inputs(files, links=links, folders=folders)

    def sparing(self, shared: "Inputs") -> "Inputs":
        """Without what came in by `DIR/.` alone, and would replace something that `shared` names.

        Or a submission could bring its own version of the tests that grade it.
        """
        named, meant = set(shared.named.values()) - {"."}, set(self.named.values())
        ways = {folder for name in named for folder in parents(name)}

        def is_taken(name: str, *kinds: Collection[str]) -> bool:
            path = [*parents(name), name]
            is_guarded = name in ways or not named.isdisjoint(path)
            return is_guarded and meant.isdisjoint(path) and any(name in it for it in kinds)

        plain = (shared.files, shared.links)
        clashes = {it for it in self.folders if is_taken(it, *plain)}
        clashes |= {it for it in [*self.files, *self.links] if is_taken(it, *plain, shared.folders)}
        if not clashes:
            return self

        def keeps(name: str) -> bool:
            return clashes.isdisjoint([name, *parents(name)])

        kept = self.only(keeps)
        kept.folders.update(filter(keeps, self.folders))
        listed = ", ".join(sorted(clashes)[:_CLASHES_SHOWN])
        kept.notes = [*self.notes, f"Not copied, as --file gives the same name: {listed}."]
        kept.named = self.named
        return kept

    @cached_property
    def size(self) -> int:
        """The room that they take inside, where each file fills whole pages."""
        on_disk = (os.stat(it).st_size for it in self.files.values() if os.path.exists(it))
        return sum(size + -size % _PAGE for size in [*on_disk, *map(len, self.texts.values())])

    @cached_property
    def digest(self) -> str:
        """It covers all that a program could tell the inputs by, but for their times."""
        import hashlib

        def of_file(source: str) -> tuple[str, int]:
            try:
                with open(source, "rb") as file:
                    is_executable = os.fstat(file.fileno()).st_mode & stat.S_IXUSR
                    return hashlib.file_digest(file, "sha256").hexdigest(), is_executable
            except OSError as error:
                raise _gone(source, error) from None

        files = {name: of_file(source) for name, source in self.files.items()}
        texts = {name: hashlib.sha256(text).hexdigest() for name, text in self.texts.items()}
        whole = json.dumps([files, texts, self.links, sorted(self.folders)], sort_keys=True)
        return hashlib.sha256(whole.encode()).hexdigest()

    def frames(self) -> Iterator[bytes]:
        """The inputs on the wire. Raises ConfigurationError if a file has gone meanwhile."""
        for name in sorted(self.folders):
            yield wire.message("folder", path=name)
        for name, target in self.links.items():
            yield wire.message("link", path=name, target=target)
        for name, source in self.files.items():
            try:
                yield from file_frames(Tree(os.devnull), name, os.lstat(source), source)
            except OSError as error:
                raise _gone(source, error) from None
        now = time.time_ns()
        for name, text in self.texts.items():
            runs = name in self.executable
            yield wire.message("file", path=name, size=len(text), executable=runs, modified=now)
            for start in range(0, len(text), wire.CHUNK):
                yield wire.frame(wire.DATA, wire.FILE, text[start : start + wire.CHUNK])
            yield wire.frame(wire.END, wire.FILE)

    def _place(self, given: StrPath) -> str:
        path = absolute(given)
        around = next((it for it in self.named if path.is_relative_to(it)), None)
        if around:
            name = (self.named[around] / path.relative_to(around)).as_posix()
        elif os.path.basename(os.fspath(given).rstrip("/" + os.sep)) == ".":
            name = "."
        else:
            name = checked_name(path.name)
        self.named[path] = name
        return name

    def _add_file(self, name: str, source: Path) -> None:
        if not stat.S_ISREG(source.stat().st_mode):
            raise ConfigurationError(f"The input {source} is not a plain file or a folder.")
        source.open("rb").close()
        self._claim(name, str(source))
        self._add_folders(parents(name))

    def _add_folder(self, name: str, source: Path, besides: Collection[Path]) -> dict[str, str]:
        """Returns what is left out, with the reasons."""
        found = changes_in(Tree(str(source)))
        prefix = "" if name == "." else f"{name}/"
        skipped = tuple(
            f"{it.relative_to(source).as_posix()}/" for it in besides if source in it.parents
        )

        def kept(paths: Iterable[str]) -> Iterator[str]:
            return (path for path in paths if not f"{path}/".startswith(skipped))

        left_out = {}
        self._add_folders([*parents(prefix), *(prefix + path for path in kept(found.folders))])
        for path in kept(found.files):
            if os.access(f"{source}/{path}", os.R_OK):
                self._claim(prefix + path, f"{source}/{path}")
            else:
                left_out[prefix + path] = UNREADABLE
        for path in kept(found.left_out):
            if found.left_out[path] == NOT_PLAIN and (source / path).is_symlink():
                self.links[prefix + path] = _target_of(source / path, source)
            else:
                left_out[prefix + path] = found.left_out[path]
        return left_out

    def _add_folders(self, names: Collection[str]) -> None:
        for name in self.files.keys() & names:
            raise _clash(name)
        self.folders.update(names)
        for name in names:
            self.links.pop(name, None)

    def _claim(self, name: str, source: str) -> None:
        if self.files.setdefault(name, source) != source or name in self.folders:
            raise _clash(name)
        self.links.pop(name, None)


def _target_of(link: Path, root: Path) -> str:
    """An absolute link into the folder must follow the folder to its new place."""
    target = os.readlink(link)
    if Path(target).is_relative_to(root):
        target = os.path.relpath(target, link.parent)
    return target.replace(os.sep, "/")


def _clash(name: str) -> ConfigurationError:
    return ConfigurationError(f"Two inputs are named {name}. Rename one, or pass their folders.")


def _gone(source: str, error: OSError) -> ConfigurationError:
    return ConfigurationError(f"The input {source} can no longer be read: {error.strerror}.")
