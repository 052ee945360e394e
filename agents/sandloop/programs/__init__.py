"""Running one untrusted program on a copy of some files, as `exec` and each job of a batch do.

stage                   a new sandbox for each program, with the same files and packages
inputs, results, paths  what goes in, what comes back, and the links that neither may follow
setups, requirements    installing dependencies, and which files that depends on
snapshot                runs inside: packs and unpacks what a setup did
"""

from .inputs import Inputs
from .results import Results
from .setups import Setup
from .stage import Stage

__all__ = ["Inputs", "Results", "Setup", "Stage"]
