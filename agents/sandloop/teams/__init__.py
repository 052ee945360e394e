"""Teams: each is a rule for who speaks next, on the one `Conversation` loop.

team, options, sitting      what all teams share: a run, and what its condition is shown
table, saving               what a team remembers, and that as JSON
round_robin, selector,
swarm, magentic_one         the four rules; ledger and prompts/ serve them
spec*, documents, files,
assembly, ready/            a team as a file: its shape, reading it, and building the team
run, metering, verdict,
journal                     such a team as a stored run
"""

from .magentic_one import MagenticOneGroupChat
from .round_robin import RoundRobinGroupChat
from .selector import SelectorGroupChat
from .swarm import Swarm
from .team import Team, TeamError

__all__ = [
    "MagenticOneGroupChat",
    "RoundRobinGroupChat",
    "SelectorGroupChat",
    "Swarm",
    "Team",
    "TeamError",
]
