"""The scripts of the differential test, read from the text files in `scripts/`.

=== name => exit code (the only start to try)
the script; a line `# imports` marks where the test may add its own
--- path of a file beside it
that file's text
"""

import re
from dataclasses import dataclass, field
from pathlib import Path

_HEADING = re.compile(r"(?P<name>.*?)(?: => (?P<code>\d+))?(?: \((?P<start>\w+)\))?")


@dataclass
class Script:
    name: str
    code: str
    exit_code: int = 0
    start: str | None = None
    """`bare`, `warm` or `fresh`. None for a script that is tried both bare and warm."""
    files: dict[str, str] = field(default_factory=dict)

    def code_for(self, start):
        if start != "warm":
            return self.code
        if "# imports" in self.code:
            return self.code.replace("# imports", "import numpy, witness")
        return f"import numpy, witness\n{self.code}"


def read(topic):
    text = (Path(__file__).with_name("scripts") / f"{topic}.txt").read_text("utf-8")
    for heading, body in _sections("===", text)[1].items():
        parts = _HEADING.fullmatch(heading)
        code, files = _sections("---", body)
        yield Script(parts["name"], code, int(parts["code"] or 0), parts["start"], files)


def _sections(mark, text):
    first, *rest = re.split(rf"^{mark} (.*)\n", text, flags=re.MULTILINE)
    return first, dict(zip(rest[::2], rest[1::2], strict=True))


# What an editor would not leave alone in a text file.
ENCODINGS = [
    Script("byte order mark", "\ufeff# imports\nprint('é')\n"),
    Script("CRLF", "# imports\r\nprint(repr('''a\r\nb'''))\r\n1 / 0\r\n", 1),
    Script("CR", "# imports\rprint(1)\rprint(2)\r"),
    Script("no final newline", "if True:\n\tprint('é')\x0c"),
    Script("coding line", "# coding: latin-1\n# imports\nprint('é')\n"),
    Script("unknown coding", "# coding: nonsense\nprint(1)\n", 1, "bare"),
    Script("not UTF-8", "print('\udc80')\n", 1, "bare"),
    Script("error after wide characters", "名前 = '🙂' +* 2\n", 1, "bare"),
    Script("empty", "", 0, "bare"),
]
