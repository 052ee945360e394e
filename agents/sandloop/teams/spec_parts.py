"""The parts of a team file: its plain values, and its termination conditions."""

from collections.abc import Iterator, Sequence
from typing import Annotated, Any, Literal, Self

from pydantic import BaseModel, BeforeValidator, Field, StringConstraints, model_validator

from .. import conditions
from ..conditions import TerminationCondition
from ..conditions.combined import AndTerminationCondition, OrTerminationCondition
from ..events import BaseMessage, ExecutionReport


def _no_switch(value: Any) -> Any:
    if isinstance(value, bool):
        raise ValueError("Input should be a number")
    return value


_ONE_SHORT_LINE = r"^[^\x00-\x1f\x7f-\x9f]{1,64}$"

Name = Annotated[str, StringConstraints(strip_whitespace=True, pattern=_ONE_SHORT_LINE)]
Names = Annotated[list[Name], Field(min_length=1, max_length=50)]
Text = Annotated[str, Field(max_length=20_000)]
Count = Annotated[int, Field(ge=1, le=10**9), BeforeValidator(_no_switch)]


class Part(BaseModel, frozen=True, extra="forbid", use_attribute_docstrings=True):
    pass


class MaxMessages(Part, frozen=True):
    kind: Literal["max_messages"]
    count: Count
    """How many messages a run may have, the task included."""

    def build(self) -> TerminationCondition:
        return conditions.MaxMessageTermination(self.count)


class TextMention(Part, frozen=True):
    kind: Literal["text_mention"]
    text: Annotated[str, Field(min_length=1, max_length=1000)]
    """The words that end the run, such as APPROVE."""
    sources: Names | None = None
    """Whose words count. By default, anyone's."""

    def build(self) -> TerminationCondition:
        return conditions.TextMentionTermination(self.text, self.sources)


class TokenUsage(Part, frozen=True):
    kind: Literal["token_usage"]
    total: Count | None = None
    """The most tokens in all."""
    prompt: Count | None = None
    """The most tokens read."""
    completion: Count | None = None
    """The most tokens written."""

    @model_validator(mode="after")
    def _has_a_limit(self) -> Self:
        if not (self.total or self.prompt or self.completion):
            raise ValueError("Give `total`, `prompt` or `completion`")
        return self

    def build(self) -> TerminationCondition:
        return conditions.TokenUsageTermination(self.total, self.prompt, self.completion)


class Timeout(Part, frozen=True):
    kind: Literal["timeout"]
    seconds: Annotated[float, Field(gt=0, le=10**7), BeforeValidator(_no_switch)]
    """How long a run may take."""

    def build(self) -> TerminationCondition:
        return conditions.TimeoutTermination(self.seconds)


class HandoffTo(Part, frozen=True):
    kind: Literal["handoff"]
    target: Name = "user"
    """A handoff to this name ends the run."""

    def build(self) -> TerminationCondition:
        return conditions.HandoffTermination(self.target)


class SourceMatch(Part, frozen=True):
    kind: Literal["source_match"]
    sources: Names
    """The run ends when one of these has spoken."""

    def build(self) -> TerminationCondition:
        return conditions.SourceMatchTermination(self.sources)


class TextFrom(Part, frozen=True):
    kind: Literal["text_message"]
    source: Name
    """The run ends when this member replies with text, and not with a handoff."""

    def build(self) -> TerminationCondition:
        return conditions.TextMessageTermination(self.source)


class ChecksPass(Part, frozen=True):
    """Code has run cleanly, and the run's expected files and checks, if it has any, hold."""

    kind: Literal["checks_pass"]

    def build(self) -> TerminationCondition:
        return CleanReportTermination()


class Combination(Part, frozen=True):
    kind: Literal["all", "any"]
    of: Annotated[list["Condition"], Field(min_length=1, max_length=20)]
    """The conditions to combine."""

    def build(self) -> TerminationCondition:
        combine = AndTerminationCondition if self.kind == "all" else OrTerminationCondition
        return combine(*(condition.build() for condition in self.of))


Condition = Annotated[
    MaxMessages
    | TextMention
    | TokenUsage
    | Timeout
    | HandoffTo
    | SourceMatch
    | TextFrom
    | ChecksPass
    | Combination,
    Field(discriminator="kind"),
]
Place = tuple[str | int, ...]


def leaves(listed: Sequence[Condition], place: Place = ()) -> Iterator[tuple[Place, Condition]]:
    """The conditions that combine no others, each with its place."""
    for number, condition in enumerate(listed):
        if isinstance(condition, Combination):
            yield from leaves(condition.of, (*place, number, "of"))
        else:
            yield (*place, number), condition


class CleanReportTermination(TerminationCondition):
    """A stored run's executor tries the checks itself, and reports a problem unless they pass."""

    judges_work = True

    async def check(self, messages: Sequence[BaseMessage]) -> str | None:
        reports = [it for it in messages if isinstance(it, ExecutionReport) and it.results]
        return "The code ran cleanly" if reports and not reports[-1].problem else None
