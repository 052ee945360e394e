"""Asking the models of a list in turn, until one answers."""

import logging
from collections.abc import Awaitable, Callable, Sequence
from functools import partial

from sandloop_executor.errors import SandloopError

from .protocol import ContentFilterError, CreateResult, PromptTooLongError
from .reply import OnText


class Fallback:
    """Every call starts at the top of the list. `names` are the models', for messages."""

    def __init__(self, names: Sequence[str]) -> None:
        self._names = names
        self._reported: set[int] = set()

    async def first_answer(
        self,
        ask: Callable[[int, OnText | None], Awaitable[CreateResult | None]],
        on_text: OnText | None,
    ) -> CreateResult:
        """`ask` takes a place in the list and a listener, and returns None to pass an answer over.

        If all fail, the last one's error is raised, with the others' in its message. A prompt that
        a content filter refused is not taken to another provider, and a reply that `on_text` has
        begun to hear is not continued by another model.
        """
        has_begun = False

        def listen(listener: OnText, text: str) -> None:
            nonlocal has_begun
            has_begun = True
            listener(text)

        errors: list[SandloopError] = []
        for place, name in enumerate(self._names):
            try:
                if result := await ask(place, partial(listen, on_text) if on_text else None):
                    return result
            except SandloopError as error:
                if has_begun or isinstance(error, ContentFilterError):
                    raise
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
