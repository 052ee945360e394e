"""Right answers, which judge a file: strict on the value, and fair on the form."""

from typing import Protocol

from .charts import Bars, Pie
from .tables import Table
from .values import Json, Name, Number

__all__ = ["Answer", "Bars", "Json", "Name", "Number", "Pie", "Table"]


class Answer(Protocol):
    def fault(self, content: bytes) -> str | None:
        """What is wrong with a file that has this content, or None if it is right."""
