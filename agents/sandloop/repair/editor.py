"""`Editor`: the participant that makes a reply's edits and checks them."""

import asyncio
from collections.abc import Sequence

from ..agents.user_input import ask, is_no, is_yes
from ..events import BaseChatMessage, Emit, ExecutionReport, ModelReply
from ..task.checks import Failure
from ..task.options import TaskOptions
from ..task.record import History, QuestionEvent
from .edits import BadEdit, edited_files, read_edits
from .excerpts import Excerpts
from .patch import Change, as_patch
from .prompts import prompt
from .syntax import printable
from .workspace import Workspace

_NO_EDIT = "There was no edit in the reply."
_DECLINED = "The user declined the edit."
_CUT_OFF = "The reply was cut off or empty, so nothing was changed."
_NO_CHANGE = "That edit changed nothing: the code is the same as before."


class Editor:
    name = "editor"

    def __init__(self, workspace: Workspace, history: History, options: TaskOptions) -> None:
        self._workspace, self._history, self._options = workspace, history, options
        self._shown: Excerpts | None = None
        self._first: Excerpts | None = None

    async def describe(self, failure: Failure | None) -> str:
        """A failure, the source that it is about, and the request for an edit."""
        task = self._history.question.text
        self._shown = await self._workspace.excerpts(failure.places if failure else (), task)
        self._first = self._first or self._shown
        parts = [failure.report if failure else "", str(self._shown)]
        if not self._shown.paths:
            parts.append(f"The files are: {self._workspace.listing()}")
        return "\n\n".join([*filter(None, parts), prompt("request")])

    async def respond(self, messages: Sequence[BaseChatMessage], emit: Emit) -> ExecutionReport:
        report = await self._attempt(messages[-1], emit)
        earlier = self._history.since_last(QuestionEvent).all(ExecutionReport)
        # The model's context now starts afresh from the first failure, and so must the files.
        if report.problem and report.problem in (it.problem for it in earlier):
            self._workspace.undo()
            self._shown = self._first
        return report

    async def _attempt(self, reply: BaseChatMessage, emit: Emit) -> ExecutionReport:
        try:
            texts = await self._edits_of(reply)
        except BadEdit as mistake:
            return self._refusal(printable(str(mistake)))
        if texts and self._options.get("approve") and (report := await self._veto(texts, emit)):
            return report
        # If this editor has shown nothing, the edit may have been made before an interruption.
        if not texts and self._shown:
            return self._refusal(_NO_CHANGE)
        self._workspace.write(texts)
        if not (failure := await self._workspace.check(emit)):
            return ExecutionReport(source=self.name, content="The checks passed.", results=[])
        content = await self.describe(failure)
        return ExecutionReport(
            source=self.name, content=content, results=[failure.result], problem=failure.problem
        )

    async def _edits_of(self, reply: BaseChatMessage) -> dict[str, str]:
        if isinstance(reply, ModelReply) and not reply.is_whole:
            raise BadEdit(_CUT_OFF)
        if not (edits := read_edits(reply.content)):
            raise BadEdit(_NO_EDIT)
        shown = self._shown or await self._workspace.excerpts((), self._history.question.text)
        return await asyncio.to_thread(edited_files, edits, self._workspace.sources, shown)

    async def _veto(self, texts: dict[str, str], emit: Emit) -> ExecutionReport | None:
        sources = self._workspace.sources
        old = {path: sources.text(path) for path in texts if path in sources.names}
        diff = as_patch([Change(path, old.get(path), texts[path]) for path in texts], prefix="")
        question = f"{printable(diff)}Make this edit? [y]es, [n]o, or say what to change: "
        answer = await ask(self._options.get("input_func") or input, question, self.name, emit)
        if is_yes(answer):
            return None
        if is_no(answer):
            return self._refusal(_DECLINED).model_copy(update={"declined": True})
        return self._refusal(f"The user did not allow that edit, and says: {answer}")

    def _refusal(self, problem: str) -> ExecutionReport:
        path = next(iter(self._shown.paths if self._shown else ()), "the file's path")
        content = "\n\n".join([problem, prompt("replacing", path=path), prompt("request")])
        return ExecutionReport(source=self.name, content=content, results=[], problem=problem)
