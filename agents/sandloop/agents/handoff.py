"""`Handoff`: a tool with which a model passes the conversation on."""

import re
import zlib
from dataclasses import dataclass

from sandloop_executor.errors import ConfigurationError

from ..tools import FunctionTool

_LONGEST_TARGET = 43
"""With the prefix and a checksum, that makes the 64 characters that a tool's name may have."""


@dataclass(frozen=True, slots=True)
class Handoff:
    """`name` and `description` are the tool's, and `message` is what the team then hears."""

    target: str
    description: str = ""
    name: str = ""
    message: str = ""

    def __post_init__(self) -> None:
        if not isinstance(self.target, str) or not self.target.strip():
            raise ConfigurationError(f"A handoff's target is a name, not {self.target!r}.")
        defaults = {
            "description": f"Pass the conversation on to {self.target}.",
            "name": f"transfer_to_{_for_a_tool(self.target)}",
            "message": f"Transferred to {self.target}, who takes over from here.",
        }
        for field, default in defaults.items():
            object.__setattr__(self, field, getattr(self, field) or default)

    def as_tool(self) -> FunctionTool:
        # A small model may add arguments, which must not keep it from handing off.
        async def hand_off(**_: object) -> str:
            return self.message

        return FunctionTool(hand_off, self.description, self.name)


def _for_a_tool(target: str) -> str:
    """Targets that differ in more than case stay distinct."""
    safe = re.sub(r"[^a-z0-9_-]", "_", target.lower())[:_LONGEST_TARGET]
    if safe == target.lower():
        return safe
    return f"{safe}_{zlib.crc32(target.encode(errors='replace')):08x}"
