"""What a task is."""

from collections.abc import Callable, Mapping
from contextlib import chdir
from dataclasses import dataclass
from pathlib import Path
from types import ModuleType

from .answers import Answer
from .formats import Save

Reference = Callable[[Path], object]


@dataclass(frozen=True)
class Task:
    name: str
    """Its kind and its place in that kind, as in `dates-2`."""
    wording: str
    inputs: Mapping[str, Save]
    output: str
    answer: Answer
    """Worked out from the data before it is saved, so that it owes nothing to the reference."""
    reference: Reference
    """Reads the inputs from the current folder, and writes the output to the given path."""

    def save_inputs(self, folder: Path) -> None:
        for name, save in self.inputs.items():
            (folder / name).parent.mkdir(parents=True, exist_ok=True)
            save(folder / name)

    def run_reference(self, folder: Path) -> None:
        with chdir(folder):
            self.reference(Path(self.output))

    def fault(self, folder: Path) -> str | None:
        """What is wrong with the output in `folder`, or None if the task is solved."""
        path = folder / self.output
        return self.answer.fault(path.read_bytes()) if path.is_file() else "no output"


def task(
    name: str, wording: str, inputs: Mapping[str, Save], output: str, answer: Answer
) -> Callable[[Reference], Task]:
    """Makes a task of the reference solution that it decorates."""
    return lambda reference: Task(name, wording, inputs, output, answer, reference)


def tasks_in(*modules: ModuleType) -> list[Task]:
    return [it for module in modules for it in vars(module).values() if isinstance(it, Task)]
