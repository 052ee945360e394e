"""Telling the caller, briefly, what did not cross between the two work directories."""

_MAX_REASONS = 10
_MAX_EXAMPLES = 5


class Examples:
    """The first few of any number of paths."""

    def __init__(self) -> None:
        self._first: list[str] = []
        self._more = 0

    def __bool__(self) -> bool:
        return bool(self._first)

    def __str__(self) -> str:
        return ", ".join(self._first) + (f" and {self._more:,} more" if self._more else "")

    def add(self, path: str) -> None:
        if len(self._first) < _MAX_EXAMPLES:
            self._first.append(printable(path, 120))
        else:
            self._more += 1


class Omissions:
    """Paths and reasons may come from the guest, so no number or size of them is kept."""

    def __init__(self) -> None:
        self._by_reason: dict[str, Examples] = {}

    def add(self, path: str, reason: str) -> None:
        if not reason:
            return
        reason = printable(reason, 60)
        if reason in self._by_reason or len(self._by_reason) < _MAX_REASONS:
            self._by_reason.setdefault(reason, Examples()).add(path)

    def take_notes(self) -> list[str]:
        groups, self._by_reason = self._by_reason, {}
        return [f"Not copied ({reason}): {paths}." for reason, paths in groups.items()]


def printable(text: str, limit: int) -> str:
    return "".join(letter if letter.isprintable() else "?" for letter in text[:limit])
