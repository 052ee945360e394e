"""Small programs that look at files inside the sandbox, so that the host never parses them.

Each is a module or a package with a `look_at(paths, *arguments)`, which says one thing of each
path. They run on Python 3.9, with whatever libraries the image has.
"""

import json
import shlex
from collections.abc import Sequence
from functools import cache
from pathlib import Path

from sandloop_executor.sandbox import AsyncSandbox

from ...events import Emit, NoticeEvent

_DRIVER = """
import json, os, pathlib, sys, tempfile
with tempfile.TemporaryDirectory() as folder:
    for name, source in {sources!r}.items():
        pathlib.Path(folder, name).parent.mkdir(exist_ok=True)
        pathlib.Path(folder, name).write_text(source, "utf-8")
    sys.path.insert(0, folder)
    from {program} import look_at
    os.chdir(os.environ["SANDLOOP_WORK_DIR"])
    print("\\n" + json.dumps(look_at(*{arguments!r})))
"""


async def probe(
    box: AsyncSandbox, program: str, names: Sequence[str], emit: Emit, *arguments: str
) -> list[str] | None:
    """What the program says of each file, or None if it failed."""
    driver = _DRIVER.format(
        sources=_sources(program), program=program, arguments=[list(names), *arguments]
    )
    # Its own interpreter, and no folder on its path: neither a kernel's state nor a module counts.
    script = "import sys; sys.path[:] = filter(None, sys.path)" + driver
    result = await box.run(f"cd / && printf %s {shlex.quote(script)} | python3 -", "sh", timeout=60)
    for note in result.notes:
        emit(NoticeEvent(source="sandloop", content=note))
    try:
        said = [str(line) for line in json.loads(result.stdout.splitlines()[-1])]
    except (ValueError, IndexError, TypeError, RecursionError):
        return None
    return said if len(said) == len(names) else None


@cache
def _sources(program: str) -> dict[str, str]:
    here = Path(__file__).parent
    files = [*here.glob(f"{program}.py"), *here.glob(f"{program}/*.py")]
    return {file.relative_to(here).as_posix(): file.read_text("utf-8") for file in files}
