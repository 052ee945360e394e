"""The user's check commands, run where the model's changes cannot bend them."""

from .checking import Checks, Failure
from .events import CheckEndedEvent, CheckStartedEvent

__all__ = ["CheckEndedEvent", "CheckStartedEvent", "Checks", "Failure"]
