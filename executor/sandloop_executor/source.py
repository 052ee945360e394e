"""What the host reads from a block's source: its language, and whether it can start warm."""

import re

from .errors import ConfigurationError
from .options import KIB, MIB, format_size, unknown

MAX_CODE = 16 * MIB

LANGUAGES = {
    **dict.fromkeys(("python", "py", "python3"), "python"),
    **dict.fromkeys(("sh", "bash", "shell"), "sh"),
    **dict.fromkeys(("javascript", "js", "node"), "javascript"),
}

# The first three, and libraries that spend most of their own import on them.
_WARM = {"numpy", "pandas", "matplotlib", "scipy", "seaborn", "sklearn", "yfinance"}

_TOP = 64 * KIB
_LEADING_STATEMENT = re.compile(
    r"""
    [\s;\ufeff]+ | \#[^\r\n]* | [rR]?(?P<quote>\"\"\"|\'\'\')(?s:.*?)(?P=quote)
    | import[ \t]++(?P<modules>(?:[\w., \t]|\\\r?\n)++)
    | from[ \t]++(?P<module>[\w.]++)[ \t]++import[ \t]*+
      (?:\((?:[^)\#]|\#.*+)*+\) | (?:[\w*, \t]|\\\r?\n)++)
    """,
    re.VERBOSE,
)
# Each of these begins with fixed text, which `re` finds far faster than a choice of texts.
_MAY_CHANGE_IMPORTS = [
    re.compile(r"environb?(?:\[[^\]\n]{1,80}+\]\s*+\+?=(?!=)|\.(?:update|setdefault|pop)|\s*+\|=)"),
    re.compile(r"sys\.(?:modules|meta_path|path\.insert)"),
    re.compile(r"del os\.environ"),
    re.compile(r"putenv"),
    re.compile(r"load_dotenv"),
    re.compile(r"pip3?[\W]{1,8}install"),
]


def checked_language(code: str, language: str) -> str:
    """The language's one name. Raises ConfigurationError if the block cannot be run."""
    if not isinstance(code, str):
        raise ConfigurationError(f"Code must be text, not {type(code).__name__}.")
    if len(code) > MAX_CODE:
        raise ConfigurationError(
            f"A block may be at most {format_size(MAX_CODE)}. Pass data in as a file with `put`."
        )
    if (name := str(language).strip().lower()) not in LANGUAGES:
        raise ConfigurationError(unknown("language", str(language), LANGUAGES))
    return LANGUAGES[name]


def imports_before_warm(code: str) -> list[str] | None:
    """The modules that a script imports at its top, if the warm interpreter's are among them.

    None means that it must start bare. Reading only the top keeps the host from parsing code
    that it does not trust.
    """
    modules: list[str] = []
    at = 0
    while statement := _LEADING_STATEMENT.match(code, at, _TOP):
        at = statement.end()
        if names := statement["modules"] or statement["module"]:
            modules += re.findall(r"(?:^|,)[\s\\]*+(\w+)", names)
    if at == _TOP or _WARM.isdisjoint(modules):
        return None
    if any(sign.search(code) for sign in _MAY_CHANGE_IMPORTS):
        return None
    return list(dict.fromkeys(modules))
