"""What every answer forgives: the encoding, and rounding."""

import math


def decoded(content: bytes) -> str:
    try:
        return content.decode("utf-8-sig")
    except UnicodeDecodeError:
        return content.decode("cp1252", errors="replace")


def is_close(found: float, expected: float) -> bool:
    """Right to two places; or rounded further, where that costs less than a thousandth."""
    if math.isclose(found, expected, abs_tol=0.00501):
        return True
    is_rounded = found in (round(expected), round(expected, 1))
    return is_rounded and math.isclose(found, expected, rel_tol=0.001)
