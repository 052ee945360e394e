"""`AgentBuilder`: a model designs a team for a task."""

from .builder import AgentBuilder

__all__ = ["AgentBuilder"]
