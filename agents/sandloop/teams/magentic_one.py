"""`MagenticOneGroupChat`."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from typing import Any, Unpack

from pydantic import NonNegativeInt

from sandloop_executor.errors import ConfigurationError
from sandloop_executor.options import count

from ..agents.context import UnboundedChatCompletionContext
from ..agents.feedback import shorten
from ..agents.member import Member
from ..agents.model_call import ModelCaller
from ..cancellation import CancellationToken
from ..conditions import TerminationCondition
from ..conditions.base import stop
from ..events import (
    BaseChatMessage,
    ExecutionReport,
    PlanMessage,
    StopMessage,
    TextMessage,
    UsageEvent,
)
from ..models import ChatMessage, ModelClient
from ..prompting import filled
from ..state import Saved, State
from . import ledger
from .ledger import Ledger
from .options import TeamOptions
from .prompts import roles, template
from .sitting import Sitting
from .team import Team

_LEDGER_ATTEMPTS = 10
_ROOM_FOR_A_REMINDER = 1500


@dataclass
class _Memory:
    task: str
    facts: str = ""
    plan: str | None = None
    n_rounds: NonNegativeInt = 0
    n_stalls: NonNegativeInt = 0
    planned_at: NonNegativeInt = 0
    """Where in the thread the members last began afresh."""
    has_just_replanned: bool = False
    lacks_ledger: bool = False
    ending: StopMessage | None = None
    """Set with the final answer."""


class MagenticOneGroupChat(Team):
    """An orchestrator plans, and at each step judges the progress and instructs one member.

    No progress, or a loop, adds a stall, and progress takes one away. At `max_stalls` it plans
    anew and the members forget what was said. When the task is done or `max_turns` steps are used
    up, it gives the final answer. `final_answer_prompt` may hold `{task}`.
    """

    manager = "MagenticOneOrchestrator"
    rule_state_type = "MagenticOneOrchestratorState"
    _own: _Memory

    def __init__(
        self,
        participants: Iterable[Member],
        model_client: ModelClient,
        *,
        termination_condition: TerminationCondition | None = None,
        max_turns: int | None = 20,
        max_stalls: int = 3,
        final_answer_prompt: str | None = None,
        **options: Unpack[TeamOptions],
    ) -> None:
        super().__init__(participants, termination_condition, max_turns, **options)
        self._max_stalls = count("max_stalls", max_stalls, least=1)
        self._final_prompt = final_answer_prompt or template("final_answer")
        self._roles = roles(self._table.members.values())
        self._context = UnboundedChatCompletionContext()
        self._caller = ModelCaller(self.manager, model_client, self._context)
        self._restore_rule(None)

    async def _next_speaker(self, sitting: Sitting) -> str | StopMessage:
        own = self._own
        while not own.ending:
            if own.plan is None:
                await self._make_plan(sitting, "facts")
            elif limit := super()._limit_reached(own.n_rounds):
                await self._conclude(sitting, limit)
            elif not (step := await self._judge(sitting)).is_satisfied:
                own.n_stalls = max(own.n_stalls + (1 if step.is_stalled else -1), 0)
                if own.n_stalls < self._max_stalls or own.has_just_replanned:
                    return self._instruct(sitting, step)
                await self._make_plan(sitting, "facts_again")
            elif executor := self._table.with_code_to_run():
                return executor  # Code that has not run has shown nothing yet.
            else:
                await self._conclude(sitting, stop(self.manager, step.reason or "The task is done"))
        ending, own.ending, own.n_rounds = own.ending, None, 0
        return ending

    async def _make_plan(self, sitting: Sitting, stocktaking: str) -> None:
        own, table = self._own, self._table
        asked = self._question(template(stocktaking))
        facts = await self._ask(sitting, asked)
        noted: ChatMessage = {"role": "assistant", "content": facts or "(nothing)"}
        plan = await self._ask(sitting, asked, noted, self._question(template("plan")))
        content = filled(template("briefing"), roles=self._roles, facts=facts, plan=plan)
        if own.plan is not None:
            for member in table.members.values():
                await member.on_reset(CancellationToken())
            own.planned_at, own.has_just_replanned = len(table.thread), True
            table.heard = dict.fromkeys(table.members, own.planned_at)
            self._context.replace()
            content = f"{own.task}\n\n{content}"
        own.facts, own.plan, own.n_stalls = facts, plan, 0
        sitting.announce(PlanMessage(source=self.manager, content=content))

    async def _judge(self, sitting: Sitting) -> Ledger:
        """A model that once gave no ledger in all its attempts gets one, until it does again."""
        own, names = self._own, self._table.members
        question = self._question(template("ledger"))
        shape = ledger.schema(names, may_be_done=bool(sitting.run.turns))
        step = None
        for attempt in range(1 if own.lacks_ledger else _LEDGER_ATTEMPTS):
            temperature = 0.8 if attempt else None
            text = await self._ask(sitting, question, json_output=shape, temperature=temperature)
            if step := ledger.read(text, names):
                break
        own.n_rounds, own.lacks_ledger = own.n_rounds + 1, step is None
        return step or Ledger()

    def _instruct(self, sitting: Sitting, step: Ledger) -> str:
        table, name = self._table, step.next_speaker
        told = TextMessage(source=self.manager, content=step.instruction or template("carry_on"))
        if not name or (table.is_idle(name) and table.members[name].is_idle([told])):
            name = table.with_code_to_run() or self._next_in_order()
        sitting.run.floor, self._own.has_just_replanned = name, False
        sitting.announce(told)
        return name

    def _next_in_order(self) -> str:
        names, last = list(self._table.members), self._table.last_speaker
        after = names.index(last) + 1 if last else 0
        in_order = [*names[after:], *names[:after]]
        return next((name for name in in_order if not self._table.is_idle(name)), in_order[0])

    async def _conclude(self, sitting: Sitting, ending: StopMessage) -> None:
        question = self._question(self._final_prompt)
        # Unless it is reminded of the output, a small model answers with the guess in its notes.
        if output := self._last_output(sitting):
            reminder = filled(template("last_output"), output=output)
            question = {"role": "user", "content": f"{question['content']}\n\n{reminder}"}
        answer = await self._ask(sitting, question)
        self._own.ending = ending
        sitting.announce(TextMessage(source=self.manager, content=answer))

    def _last_output(self, sitting: Sitting) -> str:
        said = self._table.thread[sitting.run.first :]
        ran = [it.results for it in said if isinstance(it, ExecutionReport) and it.results]
        output = "".join(result.output for result in ran[-1]) if ran else ""
        return shorten(output.strip(), _ROOM_FOR_A_REMINDER)

    def _question(self, text: str) -> ChatMessage:
        content = filled(
            text,
            task=shorten(self._own.task, _ROOM_FOR_A_REMINDER),
            facts=self._own.facts,
            roles=self._roles,
            participants=", ".join(self._table.members),
        )
        return {"role": "user", "content": content}

    async def _ask(self, sitting: Sitting, *turns: ChatMessage, **options: Any) -> str:
        created = await self._caller.ask(sitting.emit, then=turns, **options)
        answer = created.content.strip()
        sitting.note(UsageEvent(source=self.manager, content=answer, models_usage=created.usage))
        return answer

    def _limit_reached(self, turns: int) -> None:
        """The orchestrator counts its own steps, and has the last word."""

    def _check_task(self, task: Sequence[BaseChatMessage]) -> None:
        if not (task or self._own.task):
            raise ConfigurationError("A MagenticOneGroupChat plans for a task. Give it one.")

    def _on_task(self, task: Sequence[BaseChatMessage]) -> None:
        if task:
            text = "\n\n".join(message.to_model_text() for message in task)
            self._own = _Memory(task=text, planned_at=self._own.planned_at)

    def _follow(self, messages: Sequence[BaseChatMessage]) -> None:
        for message in messages:
            self._context.add(message)

    def _rule_state(self) -> State:
        return dict(vars(self._own))

    def _restore_rule(self, saved: Saved | None) -> None:
        self._own = saved.whole(_Memory) if saved else _Memory(task="")
        self._context.replace(self._table.thread[self._own.planned_at :])
