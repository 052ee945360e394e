"""Schemathesis against every route. It passes if no reply is a server error or off its schema."""

import os
import subprocess
import sys
import tempfile
import venv
from pathlib import Path

import platformdirs
from tests.rig.model_server import ModelServer
from tests.sandloop.service.serving import TOKEN, fenced, server_process

CONSTRAINTS = Path(__file__).parents[2] / "constraints.txt"
CHECKS = "not_a_server_error,status_code_conformance,response_schema_conformance,ignored_auth"

# Made-up ids find nothing, so these routes are also tried with real ones.
CONFIG = """
[[operations]]
include-path-regex = "^/v1/sandboxes/.+/"
parameters = {{ "path.id" = "{box}" }}

[[operations]]
include-path-regex = "^/v1/runs/.+/"
parameters = {{ "path.id" = "{run}" }}
"""


def schemathesis() -> Path:
    """From an environment of its own, since its pytest plug-in would slow every native sandbox."""
    folder = platformdirs.user_cache_path("sandloop-fuzzing", appauthor=False)
    stamp, wanted = folder / "installed.txt", sys.version + CONSTRAINTS.read_text()
    if not (stamp.exists() and stamp.read_text() == wanted):
        print(f"Installing Schemathesis in {folder}", file=sys.stderr)
        venv.create(folder, clear=True, symlinks=True)
        pip = [sys.executable, "-m", "pip", "--python", folder / "bin" / "python"]
        subprocess.run([*pip, "install", "-q", "-c", CONSTRAINTS, "schemathesis"], check=True)
        stamp.write_text(wanted)
    return folder / "bin" / "schemathesis"


def main() -> int:
    program = schemathesis()
    replies = [fenced("open('out.txt', 'w').write('42')"), "Done. TERMINATE"]
    with tempfile.TemporaryDirectory() as folder, ModelServer(replies) as model:
        os.environ["SANDLOOP_HOME"] = folder
        flags = ["--model", "m", "--base-url", model.base_url, "--max-turns", 3, "--timeout", 5]
        with server_process(*flags, "--backend", "native", "--pool", 1) as (_, api):
            box, run = api.ok("POST", "sandboxes")["id"], api.ended(api.start())["id"]
            Path(folder, "schemathesis.toml").write_text(CONFIG.format(box=box, run=run))
            arguments = [f"http://127.0.0.1:{api.port}/openapi.json", "--checks", CHECKS]
            arguments += ["--header", f"Authorization: Bearer {TOKEN}", "--max-examples", "12"]
            arguments += ["--phases", "examples,coverage,fuzzing"]
            return subprocess.call([program, "run", *arguments, *sys.argv[1:]], cwd=folder)


if __name__ == "__main__":
    sys.exit(main())
