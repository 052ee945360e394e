"""Telling a model what a sandbox offers."""

from .channel import Report
from .omissions import printable
from .options import Settings, format_size

# What a model might reach for. Listing their dependencies too would only cost tokens.
_WORTH_NAMING = """
    numpy pandas matplotlib scipy seaborn scikit_learn duckdb pyarrow openpyxl pytest
    polars statsmodels sympy networkx plotly torch xgboost
"""
# A small model uses whatever it hears of, so these are named only where they can work.
_FOR_THE_NETWORK = "yfinance requests beautifulsoup4"


def describe(settings: Settings, inventory: Report) -> str:
    installed = inventory.get("packages", list)
    has_network = settings.allow or settings.backend == "host"
    names = (_WORTH_NAMING + (_FOR_THE_NETWORK if has_network else "")).split()
    packages = [name.replace("_", "-") for name in names if name in installed]
    python = f"Python {printable(inventory.get('python', str), 8)}"
    lines = [
        f"{python} with {', '.join(packages) or 'the standard library only'}.",
        "`pip install` works." if settings.install else "Nothing can be installed.",
        _network(settings),
        "Files last between blocks, and so do variables."
        if settings.kernel
        else "Files last between blocks; variables do not.",
        f"A block may take {settings.timeout:g} s"
        + (
            "." if settings.backend == "host" else f" and {format_size(settings.memory)} of memory."
        ),
    ]
    if inventory.get("node", bool):
        lines.insert(1, "JavaScript runs on node.")
    return " ".join(lines)


def tool_docstring(description: str) -> str:
    return (
        "Run code in a sandbox, and return what it printed and the files that it wrote.\n\n"
        f"{description} Nobody can type input. Figures that are shown are saved as files.\n\n"
        "Args:\n"
        "    code: The whole program. Print whatever you want to see.\n"
        '    language: "python" or "sh".\n'
    )


def _network(settings: Settings) -> str:
    if settings.backend == "host" or settings.allow.public:
        return "The internet can be reached."
    if settings.allow:
        return f"The network reaches only {', '.join(settings.allow.entries)}."
    return "There is no network."
