import ast
import time

import pytest
from hypothesis import given
from hypothesis import strategies as st

from sandloop import ConfigurationError
from sandloop_executor.source import MAX_CODE, checked_language, imports_before_warm

names = st.sampled_from(["os", "os.path", "numpy", "pandas", "matplotlib.pyplot", "numpyro", "é"])
IMPORTS = [
    "import {0}",
    "import {0} as short, {1}  # import scipy",
    "import {0}, \\\n    {1}",
    "import {0}; import {1}",
    "from {0} import a, b as c",
    "from {0} import *",
    "from {0} import (  # (or seaborn)\n    a,\n    b,\n)",
]
FILLERS = ["", "  ", "# import scipy", '"""Text.\nimport scipy\n"""', "r'''import scipy'''"]
OTHERS = ["important = 1", "from_here = 1", "print('import scipy')", "if x:\n    import scipy"]
statements = st.builds(str.format, st.sampled_from(IMPORTS * 2 + FILLERS + OTHERS), names, names)


def leading_imports(code):
    """By Python's own parser."""
    for node in ast.parse(code).body:
        match node:
            case ast.Import(aliases):
                yield from (alias.name.split(".")[0] for alias in aliases)
            case ast.ImportFrom(module):
                yield module.split(".")[0]
            case ast.Expr(ast.Constant()):
                continue
            case _:
                return


@given(st.lists(statements), st.sampled_from(["\n", "\r\n"]))
def test_leading_imports_are_read_as_python_reads_them(lines, newline):
    code = "\n".join([*lines, ""]).replace("\n", newline)
    modules = list(dict.fromkeys(leading_imports(code)))
    is_warm = {"numpy", "pandas", "matplotlib"} & set(modules)
    assert imports_before_warm(code) == (modules if is_warm else None)


@pytest.mark.parametrize(
    "line",
    [
        "os.environ['A'] = 'b'",
        "os.environ['A'] += 'b'",
        "os.environ |= more",
        "os.environ.setdefault('A', 'b')",
        "del os.environ['A']",
        "os.putenv('A', 'b')",
        "load_dotenv()",
        "sys.modules['pandas'] = None",
        "sys.path.insert(0, 'vendor')",
    ],
)
def test_what_could_change_a_later_import_starts_bare(line):
    assert imports_before_warm(f"import numpy\n{line}") is None


@pytest.mark.parametrize("line", ["os.environ['A'] == 'b'", "a = os.environ.get('A')"])
def test_reading_a_variable_starts_warm(line):
    assert imports_before_warm(f"import numpy\n{line}") == ["numpy"]


@pytest.mark.parametrize(
    ("start", "repeated"),
    [
        ("", "#\n"),
        ("", "''''''"),
        ("'''", "''x"),
        ("import ", "a,"),
        ("import ", " "),
        ("from a import ", " "),
        ("from a import (", "#"),
        ("", "from a import (\n"),
        ("x\n", "environ["),
        ("x\nenviron[a]", " "),
    ],
)
def test_hostile_source_is_read_quickly_and_gives_little(start, repeated):
    code = f"import numpy\n{start}" + repeated * (MAX_CODE // len(repeated))
    began = time.thread_time()
    assert imports_before_warm(code) in (None, ["numpy"])
    assert time.thread_time() - began < 3


def test_a_language_has_one_name():
    assert [checked_language("", name) for name in (" Py", "bash")] == ["python", "sh"]


@pytest.mark.parametrize(
    ("code", "language", "message"),
    [
        (b"1", "python", "must be text"),
        ("1", "pyton", "Did you mean 'python'"),
        ("1", None, "no language"),
    ],
)
def test_a_block_that_cannot_run_is_refused(code, language, message):
    with pytest.raises(ConfigurationError, match=message):
        checked_language(code, language)


def test_a_huge_block_is_refused():
    with pytest.raises(ConfigurationError, match="at most 16 MiB"):
        checked_language("#" * (MAX_CODE + 1), "python")
