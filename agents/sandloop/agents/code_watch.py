"""Noticing that a reply has gone on past its code."""

from ..code_blocks import find_code, up_to_last_code

_PROSE_BETWEEN_BLOCKS = 200
"""After this much text behind a script, no further block is waited for."""
_PROSE_BEFORE_AN_ANSWER = 600
"""Code that comes after more than this may be a draft, in reasoning that is not marked as such."""


class CodeWatch:
    """Follows a reply as it streams, parsing it only once for each fence."""

    def __init__(self) -> None:
        self._text = ""
        self._judged_fence = -1

    def has_moved_on(self, piece: str) -> bool:
        self._text += piece
        fence = self._text.rfind("```")
        if fence == self._judged_fence or len(self._text) - fence < _PROSE_BETWEEN_BLOCKS:
            return False
        self._judged_fence = fence
        if self._text.find("```") > _PROSE_BEFORE_AN_ANSWER:
            return False
        blocks = find_code(self._text)
        # A shell command or a saved module is usually the preparation for a script still to come.
        has_script = any(block.language == "python" and not block.file_name for block in blocks)
        return has_script and len(up_to_last_code(self._text)) < fence + 10
