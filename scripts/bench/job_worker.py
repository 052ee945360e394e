"""A peer running programs.json, each in a new sandbox, in its own environment."""

import json
import os
import sys
from pathlib import Path

from bench.adapters import OpenBox, load_adapter


def passes(open_box: OpenBox, program: str) -> bool:
    box = open_box()
    try:
        return box.run(program).strip().endswith("passed")
    finally:
        box.discard()


def main(entry: str, image: str) -> None:
    replies = os.fdopen(os.dup(1), "w")
    os.dup2(2, 1)
    programs = json.loads(Path("programs.json").read_text())
    with load_adapter(entry)(image) as open_box:
        print(passes(open_box, "print('passed')"), file=replies, flush=True)
        sys.stdin.read()
        print(sum(passes(open_box, it) for it in programs), file=replies, flush=True)


if __name__ == "__main__":
    main(*sys.argv[1:])
