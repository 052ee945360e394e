"""Making untrusted text safe to show."""

import re

_COLOUR = re.compile(r"\x1b\[[0-9;]*m")
_CONTROL = re.compile(r"[\x00-\x08\x0b-\x1f\x7f-\x9f\u202a-\u202e\u2066-\u2069\ud800-\udfff]")


def uncoloured(text: str) -> str:
    return _COLOUR.sub("", text)


def inert(text: object) -> str:
    """Text from a model, a sandbox or a file name, with nothing that a terminal would act on."""
    lines = uncoloured(str(text)).replace("\r\n", "\n")
    return _CONTROL.sub("\N{REPLACEMENT CHARACTER}", lines)
