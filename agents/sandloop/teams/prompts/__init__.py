"""What the speaker rules ask their models."""

from collections.abc import Iterable

from ...agents.member import Member
from ...prompting import Prompts

template = Prompts(__file__)


def roles(members: Iterable[Member]) -> str:
    return "\n".join(f"{it.name}: {' '.join(it.description.split())}".strip() for it in members)
