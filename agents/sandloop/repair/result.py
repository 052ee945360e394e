"""What `fix` gives."""

from collections.abc import Sequence
from pathlib import Path
from typing import Self

from pydantic import Field

from ..task import SolveResult
from .patch import Change, apply, as_patch
from .repository import top_of


class FixResult(SolveResult, frozen=True):
    patch: str = ""
    """The changes that the checks passed with, for `git apply`. Empty if the run failed.

    Bytes that are not UTF-8 are held as by `errors="surrogateescape"`.
    """
    changes: Sequence[Change] = Field(default=(), exclude=True, repr=False)
    repository: Path = Field(default=Path(), exclude=True)

    def with_changes(self, changes: Sequence[Change], repository: Path) -> Self:
        folders = repository.relative_to(top_of(repository) or repository).parts
        patch = as_patch(changes, prefix="".join(f"{folder}/" for folder in folders))
        files = [change.path for change in changes]
        fields = {"patch": patch, "files": files, "changes": changes, "repository": repository}
        return self.model_copy(update=fields | {"answer": ""})

    def apply(self) -> None:
        """Make the patch's changes in the repository: all of them, or none.

        Raises:
            ApplyError: a file has changed since it was copied, or cannot be written.
        """
        apply(self.changes, self.repository)
