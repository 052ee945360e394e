"""Asking the models of a list in turn, until one answers."""

import logging
from collections.abc import Awaitable, Callable, Sequence

from sandloop_executor.errors import SandloopError

from .protocol import ContentFilterError, CreateResult, PromptTooLongError


class Fallback:
    """Every call starts at the top of the list. `names` are the models', for messages."""

    def __init__(self, names: Sequence[str]) -> None:
        self._names = names
        self._reported: set[int] = set()

    async def first_answer(
        self, ask: Callable[[int], Awaitable[CreateResult | None]]
    ) -> CreateResult:
        """`ask` takes a place in the list, and returns None to pass an answer over.

        If all fail, the last one's error is raised, with the others' in its message. A prompt that
        a content filter refused is not taken to another provider.
        """
        errors: list[SandloopError] = []
        for place, name in enumerate(self._names):
            try:
                if result := await ask(place):
                    return result
            except ContentFilterError:
                raise
            except SandloopError as error:
                errors.append(error)
                if place + 1 < len(self._names) and place not in self._reported:
                    self._reported.add(place)
                    logging.getLogger("sandloop").warning(
                        "%s failed, so %s is asked instead. %s", name, self._names[place + 1], error
                    )
        # A prompt that is too long is the one failure that the caller can mend.
        raised = next((it for it in errors if isinstance(it, PromptTooLongError)), errors[-1])
        if others := " ".join(dict.fromkeys(str(it) for it in errors if str(it) != str(raised))):
            raised.args = (f"{raised} The other models of the list failed too: {others}",)
        raise raised
