"""HumanEval's tasks as problems. Their tests are given to the loop, as its check."""

import gzip
import json
import secrets
from functools import partial
from pathlib import Path

from evaluation.terms import Problem
from sandloop import AsyncSandbox

SUITE = "HumanEval"

_SOLUTION, _TESTS = "solution.py", "test_solution.py"
_WORDING = """\
Complete this file, so that the tests in test_solution.py pass.

```python
# filename: solution.py
{prompt}
```"""
# Some tests call other functions from the prompt, besides the one to be written.
_TEST_FILE = "from solution import *\n\n{test}\n\ncheck({entry_point})\n"


def load(path: Path) -> dict[str, dict[str, str]]:
    opener = gzip.open if path.suffix == ".gz" else open
    with opener(path, "rt", encoding="utf-8") as lines:
        return {entry["task_id"]: entry for entry in map(json.loads, lines)}


def problem(entry: dict[str, str], folder: Path) -> Problem:
    tests = _TEST_FILE.format_map(entry)
    path = folder / entry["task_id"] / _TESTS
    path.parent.mkdir(parents=True)
    path.write_text(tests, "utf-8")
    wording = _WORDING.format(prompt=entry["prompt"].strip())
    judge = partial(_fault, tests)
    return Problem(entry["task_id"], SUITE, wording, [path], _SOLUTION, judge, [f"python {_TESTS}"])


async def _fault(tests: str, work_dir: Path) -> str | None:
    if not (work_dir / _SOLUTION).is_file():
        return "no output"
    # A solution that exits early also gives exit code 0, but it cannot print this.
    proof = secrets.token_hex(8)
    async with AsyncSandbox(backend="docker", work_dir=work_dir.with_name("judging")) as box:
        await box.put(_SOLUTION, work_dir / _SOLUTION)
        result = await box.run(f"{tests}print({proof!r})", timeout=20)
    return None if proof in result.stdout else "the tests do not pass"
