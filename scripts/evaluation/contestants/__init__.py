"""Who attempts the problems."""

from . import ag2, sandloop
from .contestant import Contestant, Ending

__all__ = ["CONTESTANTS", "Contestant", "Ending"]

CONTESTANTS: dict[str, type[Contestant]] = {"sandloop": sandloop.Sandloop, "ag2": ag2.AG2Classic}
