"""Cheap signs that a script which ran cleanly has the wrong result.

None is proof, so each is put to the model once, and a model that insists is believed. A false one
costs a turn, so each holds back unless its evidence is plain. The task's words are read as English.
"""

from .additions import additions
from .omissions import omissions, unused_selections
from .outputs import flaws_in

DOUBT = "doubt"
"""In the metadata of a report whose problem is one of these."""

__all__ = ["DOUBT", "additions", "flaws_in", "omissions", "unused_selections"]
