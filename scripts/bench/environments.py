"""Each peer has an environment of its own, kept between runs in the user's cache folder."""

import subprocess
import sys
import venv

import platformdirs

from bench.contestants import PEER_REQUIREMENTS


def python_for(project: str) -> str:
    """The interpreter that has `project` installed, which is done now if need be."""
    if project == "sandloop":
        return sys.executable
    folder = platformdirs.user_cache_path("sandloop-benchmark", appauthor=False) / project
    python, stamp = folder / "bin" / "python", folder / "installed.txt"
    requirement = PEER_REQUIREMENTS[project]
    wanted = f"{requirement} on Python {sys.version}"
    if not (python.exists() and stamp.exists() and stamp.read_text() == wanted):
        print(f"Installing {requirement} in {folder}", file=sys.stderr)
        venv.create(folder, clear=True, symlinks=True)
        pip = [sys.executable, "-m", "pip", "--python", str(python)]
        subprocess.run([*pip, "install", "--quiet", *requirement.split()], check=True)
        stamp.write_text(wanted)
    return str(python)
