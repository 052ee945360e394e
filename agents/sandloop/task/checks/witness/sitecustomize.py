"""Starts the witness. It is installed beside the package, first on PYTHONPATH."""

import os
import sys
from importlib import import_module
from importlib.machinery import PathFinder
from importlib.util import module_from_spec


def _run_the_one_that_this_hides() -> None:
    others = [folder for folder in sys.path if folder != os.path.dirname(__file__)]
    spec = PathFinder.find_spec("sitecustomize", others)
    if spec and spec.loader:
        spec.loader.exec_module(module_from_spec(spec))


if __name__ == "sitecustomize":
    import_module("sandloop_witness.program").start()
    _run_the_one_that_this_hides()
