"""Puts the witness in place, and says which module names are taken here."""

from __future__ import annotations

import json
import os
import pkgutil
import shlex
import shutil
import sys
import tempfile
from pathlib import Path

_COMMANDS = ("python", "python3", "pytest", "py.test", "coverage")


def install(files: dict[str, str], import_from: list[str]) -> None:
    folder = Path(tempfile.mkdtemp(prefix="witness-"))
    for name, text in files.items():
        _write(folder / name, text)
    root = os.environ["SANDLOOP_WORK_DIR"]
    before = shlex.quote(str(folder))
    after = shlex.quote("".join(":" + os.path.normpath(f"{root}/{it}") for it in import_from))
    python_path = f'export PYTHONPATH={before}"${{PYTHONPATH:+:$PYTHONPATH}}"{after}'
    # A command such as `PYTHONPATH=lib pytest` would otherwise go unwatched.
    for name in _COMMANDS:
        if real := shutil.which(name):
            script = f'#!/bin/sh\n{python_path}\nexec {shlex.quote(real)} "$@"\n'
            _write(folder / "bin" / name, script).chmod(0o755)
    _write(folder / "activate", f'{python_path}\nexport PATH={before}/bin:"$PATH"\n')
    modules = {*sys.builtin_module_names, *(module.name for module in pkgutil.iter_modules())}
    print(json.dumps({"folder": str(folder), "root": root, "modules": sorted(modules)}))


def _write(path: Path, text: str) -> Path:
    path.parent.mkdir(exist_ok=True)
    path.write_text(text, "utf-8")
    return path
