"""The user's check commands, run where the model's changes cannot bend them.

checking            one run of the commands, from start to end
snapshot            the user's files, and what has changed since
rules, commands     which changes count
bench, witness      the fresh sandbox, and what watches the tests inside it
testimony, verdict  what the witness saw, and what the model is told
"""

from .bench import Environment
from .checking import Checks
from .events import CheckEndedEvent, CheckStartedEvent
from .verdict import Failure

__all__ = ["CheckEndedEvent", "CheckStartedEvent", "Checks", "Environment", "Failure"]
