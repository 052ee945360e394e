"""Runs programs in one library's environment: a program a line on stdin, what it left on stdout."""

import builtins
import io
import json
import os
import sys
import tempfile
import traceback
from contextlib import chdir, redirect_stdout
from typing import Any


def observed(value: Any) -> Any:
    """A result, an agent or a group as plain data. None for anything else."""
    if hasattr(value, "chat_history"):
        fields = ("chat_history", "summary", "human_input", "cost")
        return {field: getattr(value, field) for field in fields}
    if hasattr(value, "chat_messages") and not isinstance(value, type):
        return {peer.name: messages for peer, messages in value.chat_messages.items() if messages}
    if hasattr(value, "agent_names") and not isinstance(value, type):
        return {"messages": value.messages}
    return None


def run(source: str, typed: list[str]) -> dict[str, Any]:
    answers = iter(typed)
    builtins.input = lambda prompt="": next(answers)
    names: dict[str, Any] = {"__name__": "__main__"}
    with tempfile.TemporaryDirectory() as folder, chdir(folder), redirect_stdout(io.StringIO()):
        try:
            exec(compile(source, "program.py", "exec"), names)
        except Exception:
            return {"crash": traceback.format_exc()}
    left = {name: observed(value) for name, value in names.items()}
    return {name: it for name, it in left.items() if it} | {"seen": names.get("seen")}


if __name__ == "__main__":
    report = os.fdopen(os.dup(1), "w")
    os.dup2(2, 1)
    for line in sys.stdin:
        print(json.dumps(run(**json.loads(line)), default=observed), file=report, flush=True)
