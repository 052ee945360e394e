"""What the host reads from a block's source: its language, and whether it can start warm."""

import re

from .errors import ConfigurationError
from .options import MIB, format_size, unknown

MAX_CODE = 16 * MIB

LANGUAGES = {
    **dict.fromkeys(("python", "py", "python3"), "python"),
    **dict.fromkeys(("sh", "bash", "shell"), "sh"),
    **dict.fromkeys(("javascript", "js", "node"), "javascript"),
}

# The first three, and libraries that spend most of their own import on them.
_WARM = {"numpy", "pandas", "matplotlib", "scipy", "seaborn", "sklearn", "yfinance"}

_LEADING_STATEMENT = re.compile(
    r"""
    [\s;\ufeff]+ | \#.* | [rR]?(?P<quote>\"\"\"|''')(?s:.*?)(?P=quote)
    | import[ \t]+(?P<modules>[\w., \t]+)
    | from[ \t]+(?P<module>[\w.]+)[ \t]+import[ \t]*(?:\([^)]*\)|[\w*, \t]+)
    """,
    re.VERBOSE,
)
_MAY_CHANGE_IMPORTS = re.compile(
    r"environ\[[^\]\n]{1,80}\]\s*=(?!=)|environ\.(?:update|setdefault|pop)|putenv|sys\.modules"
)


def checked_language(code: str, language: str) -> str:
    """The language's one name. Raises ConfigurationError if the block cannot be run."""
    if not isinstance(code, str):
        raise ConfigurationError(f"Code must be text, not {type(code).__name__}.")
    if len(code) > MAX_CODE:
        raise ConfigurationError(
            f"A block may be at most {format_size(MAX_CODE)}. Pass data in as a file with `put`."
        )
    if (name := language.strip().lower()) not in LANGUAGES:
        raise ConfigurationError(unknown("language", language, LANGUAGES))
    return LANGUAGES[name]


def imports_before_warm(code: str) -> list[str] | None:
    """The modules that a script imports at its top, if the warm interpreter's are among them.

    None means that it must start bare. Reading only the top keeps the host from parsing code
    that it does not trust.
    """
    modules: list[str] = []
    at = 0
    while len(modules) < 200 and (statement := _LEADING_STATEMENT.match(code, at)):
        at = statement.end()
        for name in (statement["modules"] or statement["module"] or "").split(","):
            modules += re.findall(r"^\s*(\w+)", name)
    if _WARM.isdisjoint(modules) or _MAY_CHANGE_IMPORTS.search(code):
        return None
    return modules
