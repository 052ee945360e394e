"""Small programs that look at files inside the sandbox, so that the host never parses them.

Each has a `look(path) -> str`, and runs on Python 3.9 with whatever libraries the image has.
"""

import json
import shlex
from collections.abc import Sequence
from pathlib import Path

from sandloop_executor.sandbox import AsyncSandbox

from ...events import Emit, NoticeEvent

_DRIVER = """
import json, os
paths = [os.path.join(os.environ["SANDLOOP_WORK_DIR"], name) for name in {names!r}]
print("\\n" + json.dumps([look(path) for path in paths]))
"""


async def probe(
    box: AsyncSandbox, program: str, names: Sequence[str], emit: Emit
) -> list[str] | None:
    """What the program says of each file, or None if it failed."""
    source = Path(__file__).with_name(f"{program}.py").read_text("utf-8")
    script = shlex.quote(source + _DRIVER.format(names=list(names)))
    # Its own interpreter, started elsewhere: neither a kernel's state nor a local module counts.
    result = await box.run(f"cd / && printf %s {script} | python3 -", "sh", timeout=60)
    for note in result.notes:
        emit(NoticeEvent(source="sandloop", content=note))
    try:
        said = [str(line) for line in json.loads(result.stdout.splitlines()[-1])]
    except (ValueError, IndexError, TypeError, RecursionError):
        return None
    return said if len(said) == len(names) else None
