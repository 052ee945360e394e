"""A stored run as a file to keep or pass on.

notebook, script   its code, to be run again
cells, helpers     which blocks those two take, in what form, and what they call
report, markup     all that happened, as one HTML page
"""

import os
from importlib import import_module
from pathlib import Path

from sandloop_executor.errors import ConfigurationError

from ..recording import Recording

_FORMATS = {".ipynb": ".notebook", ".py": ".script", ".html": ".report"}


def export(run: str, to: str | os.PathLike[str], *, overwrite: bool = False) -> Path:
    """Write a run in the format that the file's ending names, and return the file's path.

    `run` is an id, the start of one, or `last`.

    Raises:
        ConfigurationError: there is no such run or format, or the file exists or cannot be written.
        StoreError: the run store cannot be read.
    """
    path = Path(to).expanduser().absolute()
    if (module := _FORMATS.get(path.suffix.lower())) is None:
        raise ConfigurationError(f"Name a file that ends in one of {', '.join(_FORMATS)}.")
    text = import_module(module, __name__).render(Recording.load(run))
    try:
        with path.open("wb" if overwrite else "xb") as file:
            file.write(text.encode(errors="replace"))
    except FileExistsError:
        raise ConfigurationError(f"{path} exists. Use another name, or --overwrite.") from None
    except OSError as error:
        raise ConfigurationError(f"{path} cannot be written: {error.strerror}.") from error
    return path
