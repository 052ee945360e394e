"""One contestant on one problem: bounded, counted and judged."""

import asyncio
import tempfile
import time
from pathlib import Path

from evaluation.contestants import Contestant, Ending
from evaluation.proxy import CountingProxy
from evaluation.records import Record
from evaluation.terms import EvaluationError, Problem, Terms
from sandloop.models.endpoint import Endpoint


async def attempt(
    contestant: Contestant, problem: Problem, terms: Terms, endpoint: Endpoint
) -> Record:
    proxy = CountingProxy(endpoint, terms)
    with tempfile.TemporaryDirectory() as scratch:
        work_dir = Path(scratch, "work")
        work_dir.mkdir()
        started = time.monotonic()
        try:
            async with proxy.serving() as base_url, asyncio.timeout(terms.seconds):
                ending = await contestant.attempt(problem, terms, base_url, work_dir)
        except TimeoutError:
            ending = Ending("timeout", f"Stopped after {terms.seconds:g} s.")
        seconds = time.monotonic() - started
        fault = await problem.judge(work_dir)

    calls = proxy.calls
    if proxy.is_down or not calls:
        raise EvaluationError(f"The model did not answer: {proxy.failure or ending.reason}")
    if len(calls) > terms.calls:
        raise EvaluationError(f"{contestant.label} made {len(calls)} calls of {terms.calls}.")
    return Record(
        task=problem.name,
        suite=problem.suite,
        contestant=contestant.label,
        solved=fault is None,
        fault=fault,
        status=ending.status,
        reason=ending.reason,
        calls=len(calls),
        generated_tokens=sum(call.generated_tokens for call in calls),
        prompt_tokens=sum(call.prompt_tokens for call in calls),
        seconds=round(seconds, 1),
        terms=terms,
        transcript=ending.transcript,
        exchanges=calls,
    )
