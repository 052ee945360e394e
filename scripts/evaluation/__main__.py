"""Runs every chosen contestant on every chosen problem. Progress goes to stderr."""

import argparse
import asyncio
import itertools
import sys
import tempfile
from pathlib import Path

from docker.errors import DockerException

from evaluation import data_tasks, humaneval, records, report
from evaluation.attempt import attempt
from evaluation.contestants import CONTESTANTS
from evaluation.options import parse_options
from evaluation.tasks import SPLITS, TASKS
from evaluation.terms import EvaluationError, Problem, Terms
from sandloop import SandloopError
from sandloop.models import choose_model, open_model
from sandloop.models.endpoint import Endpoint
from sandloop_executor.progress import log_progress


async def evaluate(options: argparse.Namespace, scratch: Path) -> str:
    choice = choose_model(options.model, base_url=options.base_url)
    terms = Terms(
        choice.model, options.calls, options.temperature, options.reply_tokens, options.seconds
    )
    results = records.load(options.out, terms) if options.out else []
    problems = await chosen_problems(options, scratch)
    contestants = [CONTESTANTS[name]() for name in dict.fromkeys(options.contestants)]
    done = {(record.task, record.contestant) for record in results}
    pairs = itertools.product(problems, contestants)
    waiting = (pair for pair in pairs if (pair[0].name, pair[1].label) not in done)

    async def work(endpoint: Endpoint) -> None:
        for problem, contestant in waiting:
            results.append(record := await attempt(contestant, problem, terms, endpoint))
            if options.out:
                records.append(options.out, record)
            print(report.line(record), file=sys.stderr)

    async with open_model(choice, log_progress) as client:
        try:
            async with asyncio.TaskGroup() as group:
                for _ in range(options.jobs):
                    # Only the client knows which port a local model was given.
                    group.create_task(work(client.endpoint))
        except ExceptionGroup as errors:
            raise errors.exceptions[0] from None

    names = {problem.name for problem in problems}
    return report.summary([record for record in results if record.task in names], terms)


async def chosen_problems(options: argparse.Namespace, folder: Path) -> list[Problem]:
    if options.humaneval:
        entries = humaneval.load(options.humaneval)
        names = narrowed(list(entries)[: options.first], options.only)
        return [humaneval.problem(entries[name], folder) for name in names]
    names = list(TASKS) if options.split == "all" else [it.name for it in SPLITS[options.split]]
    return await data_tasks.problems(narrowed(names, options.only), folder)


def narrowed(names: list[str], only: list[str] | None) -> list[str]:
    if unknown := [name for name in only or [] if name not in names]:
        raise EvaluationError(f"{unknown[0]} is not among the chosen tasks: {', '.join(names)}.")
    return [name for name in names if not only or name in only]


if __name__ == "__main__":
    try:
        with tempfile.TemporaryDirectory() as scratch:
            print(asyncio.run(evaluate(parse_options(), Path(scratch))))
    except (DockerException, EvaluationError, OSError, SandloopError) as error:
        sys.exit(f"evaluate: {error}")
    except KeyboardInterrupt:
        sys.exit(130)
