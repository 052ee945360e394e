"""Each work makes its inputs in the current folder, and gives a call for each interface."""

import itertools
import json
from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
from httpx2 import Client

from sandloop import Sandbox, batch, export, fix, replay, solve

from .clients import command, require, run_over

Calls = tuple[Callable[[], object] | None, ...]

_WRITES = "import os\nprint(len(os.listdir()), file=open('count.txt', 'w'))"
_TASK = "Count the files."
_attempts = itertools.count()


def reply(request: dict[str, Any]) -> str:
    """The scripts do next to nothing, since their own time is not Sandloop's."""
    said = str(request["messages"])
    if "You review" in said:
        return "APPROVE"
    if "You fix bugs" in said:
        return "```python\ndef add(a, b):\n    return a + b\n```"
    if "Keep going" in said:
        return f"```python\nprint({next(_attempts)})\n```"
    return f"```python\n{_WRITES}\n```"


def printing(lines: int, http: Client) -> Calls:
    code = f"for n in range({lines}): print(n)"

    def check(output: str) -> None:
        require(output.endswith(f"{lines - 1}\n"), output[-500:])

    def in_python() -> None:
        with Sandbox() as box:
            check(box.run(code).output)

    return (
        in_python,
        lambda: check(command("exec", "-c", code)),
        lambda: check(http.post("executions", json={"code": code}).json()["output"]),
    )


def task(http: Client, *files: str, **more: str) -> Calls:
    options: Any = {"expect": ["count.txt"]} | more
    flags = [f"--{key}={value}" for key, value in [*more.items(), *(("file", it) for it in files)]]
    return (
        lambda: require((it := solve(_TASK, files=files, **options)).status == "verified", it),
        lambda: command("run", _TASK, "--expect=count.txt", *flags),
        lambda: run_over(http, list(files), task=_TASK, **options),
    )


def task_on(name: str, rows: int, http: Client, **more: str) -> Calls:
    chance = np.random.default_rng(0)
    days = pd.Timestamp("2024-01-01") + pd.to_timedelta(chance.integers(0, 700, rows), "D")
    table = pd.DataFrame({"day": days.astype(str), "kg": chance.gamma(2, 9, rows).round(1)})
    table["port"] = chance.choice(["Hull", "Leith", "Dover"], rows)
    table["crate"] = [f"C{n}" for n in chance.integers(0, rows, rows)]
    if name.endswith(".json"):
        table.to_json(name, orient="records")
    else:
        (table.to_csv if name.endswith(".csv") else table.to_excel)(name, index=False)
    return task(http, name, **more)


def checked_task(tests: int, http: Client) -> Calls:
    Path("test_it.py").write_text(
        "".join(f"def test_{n}(): assert {n + 1}\n" for n in range(tests))
    )
    return task(http, "test_it.py", check="pytest -q")


def repair(files: int, http: Client) -> Calls:
    Path("calc.py").write_text("def add(a, b):\n    return a - b\n")
    Path("test_calc.py").write_text("from calc import add\ndef test(): assert add(2, 3) == 5\n")
    for n in range(files):
        (folder := Path("lib", f"part{n // 50}")).mkdir(parents=True, exist_ok=True)
        body = "".join(f"def f{n}_{it}(x):\n    return x + {it}\n\n" for it in range(60))
        (folder / f"m{n}.py").write_text(body)
    check = "python -m pytest -q test_calc.py"
    return (
        lambda: require("a + b" in (it := fix(".", check=[check])).patch, it),
        lambda: command("fix", "--check", check),
        None,
    )


def jobs(count: int, http: Client) -> Calls:
    given = [{"id": n, "code": f"print({n})"} for n in range(count)]
    Path("jobs.jsonl").write_text("".join(f"{json.dumps(job)}\n" for job in given))
    return (
        lambda: require(batch(given).passed == count, "a job failed"),
        lambda: command("batch", "jobs.jsonl", f"--results={next(_attempts)}.jsonl"),
        None,
    )


def long_run(turns: int) -> str:
    result = solve("Keep going.", max_turns=turns)
    require(result.turns == turns, result)
    return result.id


def showing(turns: int, http: Client) -> Calls:
    run = long_run(turns)
    return None, lambda: command("show", run), lambda: http.get(f"runs/{run}/events")


def exporting(turns: int, http: Client) -> Calls:
    run = long_run(turns)
    return (
        lambda: export(run, f"{next(_attempts)}.html"),
        lambda: command("export", run, "--to", f"{next(_attempts)}.html"),
        lambda: http.get(f"runs/{run}/export", params={"format": "html"}),
    )


def replaying(turns: int, http: Client) -> Calls:
    run = long_run(turns)
    return lambda: require(replay(run).holds, run), lambda: command("replay", run), None


WORKS: dict[str, tuple[Callable[[int, Client], Calls], int]] = {
    "A block in a new sandbox, by lines printed": (printing, 10_000),
    "A task on a CSV file, by rows": (partial(task_on, "in.csv"), 100_000),
    "A task on a JSON file, by rows": (partial(task_on, "in.json"), 20_000),
    "A task on a workbook, by rows": (partial(task_on, "in.xlsx"), 10_000),
    "The `review` team on a CSV file, by rows": (partial(task_on, "in.csv", team="review"), 10_000),
    "A task with a check, by tests": (checked_task, 100),
    "`fix`, by files": (repair, 500),
    "`batch`, by jobs": (jobs, 4),
    "`show`, by turns": (showing, 20),
    "`export`, by turns": (exporting, 20),
    "`replay`, by turns": (replaying, 20),
}
