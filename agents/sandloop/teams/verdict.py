"""Whether a team's run succeeded. As for a task, what the members say never decides that."""

from collections.abc import Sequence

from ..agents.code_executor import NO_CODE
from ..code_blocks import find_code
from ..conditions import TerminationCondition
from ..conditions.base import is_by_limit
from ..events import (
    BaseChatMessage,
    BaseMessage,
    CodeStartedEvent,
    ExecutionReport,
    HandoffMessage,
    ModelReply,
    StopMessage,
    UserInputRequestedEvent,
)
from ..task.record import History, QuestionEvent, RunEndedEvent, Status
from .magentic_one import MagenticOneGroupChat
from .spec import TeamSpec
from .spec_parts import TextMention, leaves


class RunTermination(TerminationCondition):
    """Ends a run when the user declines a block, or, if `at_once`, when the checks pass."""

    def __init__(self, at_once: bool) -> None:
        self._at_once = at_once

    async def check(self, messages: Sequence[BaseMessage]) -> str | None:
        for report in (it for it in messages if isinstance(it, ExecutionReport)):
            if report.declined:
                return report.problem
            if self._at_once and report.results and not report.problem:
                return "The checks passed"
        return None


def verdict(
    spec: TeamSpec, history: History, ending: StopMessage, has_code_to_run: bool
) -> RunEndedEvent:
    question, latest = history.question, history.since_last(QuestionEvent)
    reports = [it for it in latest.all(ExecutionReport) if it.results or it.declined]
    last_run = reports[-1] if reports else history.failure_being_retried()
    problem = last_run.problem if last_run else None
    why = f"{ending.content.rstrip('.')}."
    if latest.since_last(ExecutionReport).last(CodeStartedEvent):
        return _ended("failed", f"{why} The last code was cut short.")
    if question.has_checks and last_run and not problem:
        passed = ", ".join([*question.expect, *(f"`{it}`" for it in question.check)])
        return _ended("verified", f"The checks passed: {passed}.", _answer(spec, latest))
    if isinstance(asked := latest.last(BaseMessage), UserInputRequestedEvent):
        return _ended("failed", f"It was the turn of {asked.source}, and nobody was there to ask.")
    if problem:
        return _ended("failed", why if problem == why else f"{why} Last problem: {problem}")
    if question.has_checks:
        return _ended("failed", f"{why} No code had run, so the checks have not passed.")
    if is_by_limit(ending) and (ending.source == "sandloop" or _has_a_goal(spec)):
        return _ended("failed", why)
    if unrun := _unrun(latest, has_code_to_run):
        return _ended("failed", f"{why} {unrun}")
    return _ended("finished", why, _answer(spec, latest))


def _unrun(latest: History, has_code_to_run: bool) -> str | None:
    """Why the newest code never ran. What was then said of its result is made up."""
    fault, is_offered = None, False
    for message in latest.all(BaseChatMessage):
        if not isinstance(message, ExecutionReport):
            is_offered = is_offered or bool(find_code(message.to_runnable_text()))
            continue
        if message.results:
            fault = None
        elif is_offered and message.problem != NO_CODE:
            fault = f"Last problem: {message.problem}"
        is_offered = False
    return "The last code was not run." if is_offered and has_code_to_run else fault


def _has_a_goal(spec: TeamSpec) -> bool:
    """A team with none is meant to go on until one of its own limits."""
    waits = any(not condition.build().is_limit for condition in spec.until)
    return waits or spec.kind in ("swarm", "magentic_one")


def _answer(spec: TeamSpec, latest: History) -> str:
    """The closing words, or what the last code printed. An approval is not an answer."""
    said = latest.all(BaseChatMessage)
    words = {it.text for _, it in leaves(spec.until) if isinstance(it, TextMention)} - {"TERMINATE"}
    for message in reversed(said):
        if isinstance(message, ExecutionReport):
            text = "".join(result.stdout for result in message.results)
        elif isinstance(message, ModelReply | HandoffMessage):
            text = message.to_runnable_text()
            text = "" if find_code(text) or any(word in text for word in words) else text
        else:
            is_final = message is said[-1] and message.source == MagenticOneGroupChat.manager
            text = message.to_text() if is_final else ""
        if answer := text.strip().removesuffix("TERMINATE").strip():
            return answer
    return ""


def _ended(status: Status, reason: str, answer: str = "") -> RunEndedEvent:
    return RunEndedEvent(source="sandloop", status=status, reason=reason, answer=answer)
