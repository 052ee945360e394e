"""The command line."""

import argparse
from pathlib import Path

from evaluation.contestants import CONTESTANTS
from evaluation.tasks import SPLITS


def parse_options() -> argparse.Namespace:
    parser = argparse.ArgumentParser(
        prog="scripts/evaluate",
        description="Gives Sandloop and AG2 Classic the same tasks and model, and prints Markdown.",
    )
    add = parser.add_argument
    add("--model", help="a model's name, `local` or `local:ORG/NAME`; default: as for sandloop run")
    add("--base-url", metavar="URL", help="any server with OpenAI's chat completions")
    add("--calls", type=_positive, default=4, metavar="N", help="model calls a task; default: 4")
    add("--temperature", type=float, default=0.2, metavar="T", help="default: 0.2")
    add("--reply-tokens", type=_positive, default=1024, metavar="N", help="default: 1024")
    add("--seconds", type=_positive, default=900, metavar="N", help="for a task; default: 900")
    add("--jobs", type=_positive, default=1, metavar="N", help="tasks at a time; default: 1")
    add("--split", choices=[*SPLITS, "all"], default="tuning", help="default: tuning")
    add("--contestants", nargs="+", choices=list(CONTESTANTS), help="default: all")
    add("--only", nargs="+", metavar="NAME", help="of the chosen tasks, such as dates-2")
    add("--humaneval", type=Path, metavar="PATH", help="these tasks instead, for Sandloop alone")
    add("--first", type=_positive, default=40, metavar="N", help="of HumanEval; default: 40")
    add("--out", type=Path, metavar="FILE.jsonl", help="keep the results; skip those already there")

    options = parser.parse_args()
    eligible = ["sandloop"] if options.humaneval else list(CONTESTANTS)
    options.contestants = options.contestants or eligible
    if not set(options.contestants) <= set(eligible):
        parser.error("only Sandloop runs --humaneval")
    return options


def _positive(text: str) -> int:
    if not text.isdecimal() or int(text) < 1:
        raise argparse.ArgumentTypeError("must be a whole number, at least 1")
    return int(text)
