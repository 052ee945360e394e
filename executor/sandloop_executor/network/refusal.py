"""Why a request was not served: told to the code as an HTTP error, and to the caller as a note."""

from .allowlist import Target

_MOST_KEPT = 10


class Refusal(Exception):
    target: Target | None = None
    """Where the request was to go. The proxy fills it in."""

    def __init__(self, status: int, reason: str) -> None:
        super().__init__(reason)
        self.status, self.reason = status, reason


class NotAllowed(Refusal):
    """The allow-list does not admit `target`, or the private `address` that its name leads to."""

    def __init__(self, target: Target, address: Target | None = None) -> None:
        self.host = (address or target).as_entry()
        self.entry = (address or target).suggestion()
        self.subject = target.as_entry()
        if address:
            self.subject += " (not a public address)"
        # What the host's names resolve to is for the caller to know, and not for the code.
        super().__init__(403, _note([self.subject], None if address else self.entry))


class Refusals:
    """A block's refusals, as its result gives them. Code can cause any number, so few are kept."""

    def __init__(self) -> None:
        self._not_allowed: dict[str, NotAllowed] = {}
        self._reasons: list[str] = []

    def add(self, refusal: Refusal) -> None:
        if isinstance(refusal, NotAllowed):
            if len(self._not_allowed) < _MOST_KEPT:
                self._not_allowed.setdefault(refusal.host, refusal)
        elif refusal.reason not in self._reasons and len(self._reasons) < _MOST_KEPT:
            self._reasons.append(refusal.reason)

    @property
    def hosts(self) -> list[str]:
        return list(self._not_allowed)

    @property
    def notes(self) -> list[str]:
        """Hosts that one preset would allow share a note."""
        subjects: dict[str, list[str]] = {}
        for refusal in self._not_allowed.values():
            subjects.setdefault(refusal.entry, []).append(refusal.subject)
        return [_note(names, entry) for entry, names in subjects.items()] + self._reasons


def _note(subjects: list[str], entry: str | None) -> str:
    remedy = f' To allow it, pass --allow {entry} (in Python, allow=["{entry}"]).' if entry else ""
    return f"Network access to {', '.join(subjects)} was refused.{remedy}"
