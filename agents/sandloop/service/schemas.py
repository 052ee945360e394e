"""What requests and replies hold. A request has no field for an endpoint, a key or a host path."""

from dataclasses import dataclass, field
from typing import Annotated, Literal

from pydantic import BaseModel, BeforeValidator, ConfigDict, Field

from sandloop_executor.result import ExecutionResult

from ..code_blocks import CodeBlock
from ..models import Usage
from ..store import RunSummary
from ..task.record import Status
from ..teams.files import load_team
from ..teams.spec import TeamSpec

MOST_UPLOADS = 100

Positive = Annotated[float, Field(gt=0, allow_inf_nan=False)]
Count = Annotated[int, Field(gt=0, lt=2**53)]
Size = Count | Annotated[str, Field(max_length=20, examples=["512m"])]
Texts = Annotated[list[Annotated[str, Field(max_length=4096)]], Field(max_length=100)]


def _defined(team: object) -> object:
    """Text stays a name: `load_team` would take it for a path on the server."""
    return load_team(team) if isinstance(team, dict) else team


class Order(BaseModel):
    """A request's body. What it leaves out is as the server has it."""

    model_config = ConfigDict(
        extra="forbid", strict=True, val_json_bytes="base64", use_attribute_docstrings=True
    )


class Block(Order):
    code: Annotated[str, Field(examples=["print(6 * 7)"])]
    language: Annotated[str, Field(max_length=20, examples=["python", "sh"])] = "python"
    timeout: Positive | None = None
    """Seconds."""


class Narrowing(Order):
    """Options of a sandbox. None may go beyond the server's own."""

    kernel: bool | None = None
    timeout: Positive | None = None
    """Seconds for each block."""
    memory: Size | None = None
    cpus: Annotated[Positive, Field(ge=0.1)] | None = None
    processes: Count | None = None
    max_output: Size | None = None
    allow: Texts | None = None
    install: bool | None = None


class OneUse(Narrowing, Block):
    """A block, and the sandbox that is made for it."""

    files: Annotated[dict[str, bytes], Field(max_length=MOST_UPLOADS)] = {}
    """Inputs by name, in base64."""


class NewSandbox(Narrowing):
    idle: Positive | None = None
    """Seconds without a request, after which it is removed."""


class Resumption(Narrowing):
    """With no `task`, an interrupted run carries on and a failed one tries again."""

    task: str | None = None
    expect: Texts = []
    """Files that the run must write."""
    check: Texts = []
    """Commands that must pass, in a fresh sandbox."""
    model: str | None = None
    """One of the names that `/v1/server` lists."""
    approve: bool | None = None
    """Wait at `/input` before each block."""
    max_turns: Count | None = None
    max_tokens: Count | None = None
    max_cost: Positive | None = None
    deadline: Positive | None = None


class NewRun(Resumption):
    """A task, for the usual two agents or for a team."""

    task: Annotated[str, Field(examples=["Plot the first ten squares."])]
    team: Annotated[str | TeamSpec | None, BeforeValidator(_defined)] = None
    """A name that `/v1/teams` lists, or a whole definition."""


class Answer(Order):
    text: str
    """For an approval: `yes`, `no`, or what to change."""
    question: int | None = None
    """The id of the question that it answers. If another is open by now, it is refused."""


@dataclass(frozen=True, slots=True)
class OneUseResult(ExecutionResult):
    contents: dict[str, str] = field(default_factory=dict)
    """The files that were written, in base64, since the sandbox is gone."""


class SandboxState(BaseModel):
    id: str
    kernel: bool
    busy: bool
    idle: float


class SandboxList(BaseModel):
    sandboxes: list[SandboxState]


class FileInfo(BaseModel):
    path: str
    size: int


class FileList(BaseModel):
    files: list[FileInfo]
    truncated: bool = False


class Question(BaseModel):
    """What a run waits to be told."""

    id: int
    """That of its event."""
    prompt: str
    block: CodeBlock | None
    """The code to approve, if that is what is asked."""


class RunState(BaseModel):
    """How a run's latest question stands, in the terms of `sandloop run --json`."""

    id: str
    task: str
    status: Status | Literal["running", "waiting", "interrupted"]
    reason: str
    answer: str
    turns: int
    files: list[str]
    usage: Usage
    question: Question | None = None


class RunList(BaseModel):
    runs: list[RunSummary]
    more: bool


class Team(BaseModel):
    name: str
    ready: bool
    """It comes with Sandloop, and cannot be changed."""
    path: str
    """What to give `sandloop run --team` on the server's machine."""
    spec: TeamSpec | None
    problem: str | None = None
    """Why the file cannot be used, if it has no `spec`."""


class TeamList(BaseModel):
    teams: list[Team]


class ServerInfo(BaseModel):
    version: str
    backend: str
    models: list[str]
    """The first is the default. With none, the server takes no runs."""
    ceiling: dict[str, bool | int | float | list[str] | None]
    """The most that a request may ask for."""
    capacity: dict[str, int | float]


class Health(BaseModel):
    status: Literal["ok"] = "ok"


class Cause(BaseModel):
    code: str
    message: str


class Failure(BaseModel):
    """The body of every reply with a status of 400 or more."""

    error: Cause
