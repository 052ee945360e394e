"""Why a connection was not made."""

from .allowlist import Target


class Refusal(Exception):
    """Answered to the client as an HTTP error, and noted in the block's result."""

    def __init__(self, status: int, note: str, host: str | None = None) -> None:
        super().__init__(note)
        self.status, self.note, self.host = status, note, host


def not_allowed(target: Target, because: str = "") -> Refusal:
    entry = target.suggestion()
    return Refusal(
        403,
        f"Network access to {target.as_entry()} was refused{because}. "
        f'To allow it, pass --allow {entry} (in Python, allow=["{entry}"]).',
        target.as_entry(),
    )
