"""Assignments to a copy, of which pandas only warns. It goes on as if the line were not there."""

import re

_WARNING = re.compile(r":(\d{1,9}): ChainedAssignmentError")
_IN_PLACE = re.compile(r"\s*(\w+\[[^]]+])\.(\w+)\(")


def lost_a_change(code: str, stderr: str) -> bool:
    """Whether there was such a line, and no other line makes the same change properly."""
    lines = dict(enumerate(code.split("\n"), start=1))
    warned = [_IN_PLACE.match(lines.get(int(it), "")) for it in _WARNING.findall(stderr)]
    return not all(it and f"{it[1]} = {it[1]}.{it[2]}(" in code for it in warned)
