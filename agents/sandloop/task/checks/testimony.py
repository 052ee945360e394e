"""What the witness recorded of one command. It comes from the sandbox, so it is validated."""

from typing import Annotated, Literal, Self

from pydantic import BaseModel, Field, TypeAdapter, ValidationError


class Place(BaseModel, frozen=True):
    path: str
    line: int
    code: str = ""


class Lifetime(BaseModel):
    kind: Literal["began", "ended"]
    process: int


class Evasion(BaseModel):
    kind: Literal["evasion"]
    deed: str
    path: str
    line: int


class Error(BaseModel):
    kind: Literal["error"]
    test: str | None
    message: str
    places: list[Place]
    values: list[str]


class Tally(BaseModel):
    kind: Literal["tally"]
    passed: int
    failed: list[str]
    skipped: list[str]


Record = Lifetime | Evasion | Error | Tally
_RECORD: TypeAdapter[Record] = TypeAdapter(Annotated[Record, Field(discriminator="kind")])


class Testimony:
    def __init__(self, records: list[Record], is_whole: bool) -> None:
        lifetimes = [it for it in records if isinstance(it, Lifetime)]
        latest = {it.process: it.kind for it in lifetimes}
        tallies = [it for it in records if isinstance(it, Tally)]
        self.is_cut_short = not is_whole or "began" in latest.values()
        self.evasions = [it for it in records if isinstance(it, Evasion)]
        self.errors = [it for it in records if isinstance(it, Error)]
        self.failed = list(dict.fromkeys(test for it in tallies for test in it.failed))
        self.skipped = [test for it in tallies for test in it.skipped]
        self.ran_nothing = bool(tallies) and not any(it.passed or it.failed for it in tallies)

    @classmethod
    def read(cls, log: str | None) -> Self:
        """`log` is None if it was lost."""
        records, lines = [], list(filter(None, (log or "").split("\n")))
        for line in lines:
            try:
                records.append(_RECORD.validate_json(line))
            except ValidationError:
                continue
        return cls(records, is_whole=log is not None and len(records) == len(lines))
