"""Sandloop, with its defaults."""

import json
from pathlib import Path

from evaluation.contestants.contestant import Ending
from evaluation.terms import Problem, Terms
from sandloop import ModelError, a_solve


class Sandloop:
    label = "Sandloop"

    async def attempt(
        self, problem: Problem, terms: Terms, base_url: str, work_dir: Path
    ) -> Ending:
        try:
            result = await a_solve(
                problem.wording,
                files=problem.inputs,
                expect=[problem.output],
                config=json.dumps([terms.entry(base_url)]),
                max_turns=terms.calls,
                backend="docker",
                work_dir=work_dir,
                check=problem.check,
            )
        except ModelError as error:
            return Ending("error", str(error))
        transcript = [{"source": it.source, "content": it.content} for it in result.messages]
        return Ending(result.status, result.reason, transcript)
