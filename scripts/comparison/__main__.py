"""Fails unless every difference is one that docs/autogen.md lists."""

import argparse
import sys
from collections import Counter
from pathlib import Path

from comparison.differences import differences
from comparison.explanations import EXPLANATIONS, explanation_of
from comparison.running import Program, Stage

PROGRAMS = Path(__file__).with_name("programs")
PAGE = Path(__file__).parents[2] / "docs" / "autogen.md"


def main() -> int:
    parser = argparse.ArgumentParser(prog="scripts/compare", description=__doc__)
    paths = {path.stem: path for path in sorted(PROGRAMS.glob("*.py"))}
    parser.add_argument("names", nargs="*", metavar="PROGRAM", help="all, unless some are named")
    parser.add_argument("-v", "--verbose", action="store_true", help="show listed ones too")
    options = parser.parse_args()
    for name in set(options.names) - paths.keys():
        parser.error(f"there is no program {name} in {PROGRAMS}")
    page = PAGE.read_text("utf-8")
    faults = [f"{PAGE.name} has no entry {it!r}" for it in EXPLANATIONS if f"| {it} |" not in page]
    programs = [Program.read(paths[name]) for name in options.names or paths]
    totals: Counter[str] = Counter()
    stage = Stage()
    with stage.server, stage.worker("autogen") as ag2, stage.worker("sandloop") as sandloop:
        for program in programs:
            theirs = stage.run(program, "autogen", ag2)
            ours = stage.run(program, "sandloop", sandloop)
            if crashes := [it["crash"] for it in (theirs, ours) if "crash" in it]:
                faults += [f"{program.name} crashed:\n{crash}" for crash in crashes]
                continue
            found = [(it, explanation_of(it)) for it in differences(theirs, ours)]
            faults += [f"{program.name}: unlisted: {it}" for it, entry in found if not entry]
            entries = sorted({entry or "UNLISTED" for _, entry in found})
            totals.update(entries)
            print(f"{program.name:28} {'; '.join(entries) or 'the same'}")
            for difference, entry in found if options.verbose else ():
                print(f"    {entry}: {difference}")
    print(f"\n{len(programs)} programs. How many show each difference:")
    for entry, count in totals.most_common():
        print(f"{count:4} {entry}")
    print(*faults or ["Every difference is listed."], sep="\n")
    return bool(faults)


sys.exit(main())
