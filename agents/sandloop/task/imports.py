"""Adding the imports that a script plainly means. Told of one, a small model drops another."""

import ast

from ..code_blocks import CodeBlock, parse

_MODULES = "collections csv datetime functools glob itertools json math os pathlib random re sys"
_TYPES = "Any Callable Dict Iterable List Optional Sequence Set Tuple Union"
_STATEMENTS = {
    "pd": "import pandas as pd",
    "np": "import numpy as np",
    "plt": "import matplotlib.pyplot as plt",
    "sns": "import seaborn as sns",
    "yf": "import yfinance as yf",
    "Path": "from pathlib import Path",
    **{name: f"from collections import {name}" for name in ("Counter", "defaultdict")},
    **{name: f"from typing import {name}" for name in _TYPES.split()},
    **{name: f"import {name}" for name in _MODULES.split()},
}


def with_imports(block: CodeBlock) -> CodeBlock:
    """Only for a usual name that the script uses and defines nowhere, so it could not have run."""
    if block.language != "python" or not (module := parse(block.code)):
        return block
    used, bound = set[str](), set[str]()
    for node in ast.walk(module):
        if isinstance(node, ast.Name):
            (used if isinstance(node.ctx, ast.Load) else bound).add(node.id)
        elif isinstance(node, ast.alias):
            bound.add(node.asname or node.name.partition(".")[0])
        else:
            bound.update(getattr(node, field, "") for field in ("name", "arg", "rest"))
    missing = [it for name, it in _STATEMENTS.items() if name in used - bound]
    if not missing or "*" in bound:
        return block
    lines = block.code.split("\n")
    place = _first_line(module) - 1
    return CodeBlock("\n".join([*lines[:place], *missing, *lines[place:]]), block.language)


def _first_line(module: ast.Module) -> int:
    """Of what follows the comments, the docstring and any `__future__` import."""
    body = module.body[ast.get_docstring(module) is not None :]
    first = next(it for it in body if getattr(it, "module", None) != "__future__")
    return min(it.lineno for it in [first, *getattr(first, "decorator_list", ())])
