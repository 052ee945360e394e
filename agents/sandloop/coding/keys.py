"""A program's own folder is often its work directory too, and may have an API key typed in."""

from contextlib import suppress
from pathlib import Path

from sandloop_executor.errors import ConfigurationError
from sandloop_executor.guest.tree import TooManyFiles, Tree

from ..models.endpoint import keys_in_use

_LARGEST = 8 * 2**20
_MOST_BYTES = 256 * 2**20
"""Keys are in scripts, notebooks and settings. The smallest files are read first, up to this."""


def refuse_keys_in(work_dir: Path) -> None:
    """Raises ConfigurationError if a file that would enter the sandbox holds a key in use."""
    if not (keys := [key.encode() for key in keys_in_use()]):
        return
    try:
        files = Tree(str(work_dir)).changes().files
    except (OSError, TooManyFiles):
        return  # The sandbox refuses such a folder in better words.
    room = _MOST_BYTES
    for size, name in sorted((status.st_size, name) for name, status in files.items()):
        room -= size
        if size > _LARGEST or room < 0:
            return
        content = b""
        with suppress(OSError):
            content = (work_dir / name).read_bytes()
        if any(key in content for key in keys):
            raise ConfigurationError(
                f"{work_dir / name} holds an API key, and would be copied into the sandbox. "
                'Give the code a folder of its own, such as work_dir="coding", '
                "or move the key to a variable or to OAI_CONFIG_LIST."
            )
