"""Reading JSON Lines as people save them."""

import io
import json
from collections.abc import Iterator
from pathlib import Path

from sandloop_executor.errors import ConfigurationError
from sandloop_executor.options import MIB, format_size

from .. import strict_json

_LONGEST_LINE = 32 * MIB


def numbered_lines(path: Path | None) -> Iterator[tuple[int, str]]:
    """Those that are not blank, from a file or else from stdin. Raises ConfigurationError."""
    name = path or "Stdin"
    try:
        with open(path or 0, "rb", closefd=bool(path)) as file:
            encoding = json.detect_encoding(file.peek(4)[:4])
            text = io.TextIOWrapper(file, encoding, "surrogateescape")
            for number, line in enumerate(iter(lambda: text.readline(_LONGEST_LINE), ""), 1):
                if len(line) == _LONGEST_LINE:
                    raise ConfigurationError(
                        f"{name}, line {number}: a job may be at most "
                        f"{format_size(_LONGEST_LINE)}. Put its data in a file."
                    )
                # Files that were joined have a byte-order mark each.
                if (line := line.lstrip("\ufeff").rstrip()).strip("\x1a"):
                    yield number, line
    except UnicodeError:
        raise ConfigurationError(f"{name} is not UTF-8 text. Save it as that.") from None
    except OSError as error:
        raise ConfigurationError(f"{name} cannot be read: {error.strerror}.") from None


def parsed(line: str) -> object:
    """Raises ConfigurationError."""
    if line.lstrip().startswith("["):
        raise ConfigurationError("Give one object a line, and no list: `jq -c '.[]'` does that.")
    try:
        line.encode()
        return strict_json.loads(line)
    except strict_json.RepeatedKey as error:
        raise ConfigurationError(f"{error}.") from None
    except UnicodeError:
        raise ConfigurationError("This is not UTF-8 text. Save the file as that.") from None
    except json.JSONDecodeError as error:
        raise ConfigurationError(
            f"This is not JSON ({error.msg.removesuffix(' at')}, column {error.colno}). "
            "Each job is one whole object on one line."
        ) from None
    except (RecursionError, ValueError):
        raise ConfigurationError("This is nested too deeply, or has too long a number.") from None
