"""The helpers that AutoGen's programs take from its `code_utils`."""

from types import SimpleNamespace

from ..code_blocks import find_code, parse
from ..models.protocol import text_of
from .protocol import Content

UNKNOWN = "unknown"


def content_str(content: Content) -> str:
    """The text of a message's `content`."""
    return text_of({"content": content})


def extract_code(text: Content) -> list[tuple[str, str]]:
    """The (language, code) that an executor would run. With none, `[("unknown", text)]`."""
    text = content_str(text)
    found = [(block.language, block.code.removesuffix("\n")) for block in find_code(text)]
    return found or [(UNKNOWN, text)]


def infer_lang(code: str) -> str:
    if code.startswith(("python ", "python3 ", "pip ", "pip3 ")):
        return "sh"
    return "python" if parse(code) else UNKNOWN


def create_virtual_env(dir_path: str, **env_args: object) -> SimpleNamespace:
    """A `virtual_env_context`. Nothing is made: what code installs stays in its sandbox."""
    return SimpleNamespace(env_dir=dir_path)
