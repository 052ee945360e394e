"""What a page shows in the window, as text with numbered controls."""

import re
from contextlib import suppress
from dataclasses import dataclass, field
from pathlib import Path
from typing import Self

from playwright.async_api import ElementHandle, Error, Frame, JSHandle, Page

from ..documents import DocumentError
from ..documents.download import without_secrets
from .chromium import VIEWPORT

_SCRIPT = Path(__file__).with_suffix(".js").read_text("utf-8")
_MOST_CHARACTERS = 8000
_MOST_FRAMES = 10


@dataclass
class View:
    text: str = ""
    _frames: list[tuple[range, JSHandle]] = field(default_factory=list)
    """For each, the numbers of its controls, and what the script gave."""

    @classmethod
    async def of(cls, page: Page) -> Self:
        view = cls()
        text, above, below = await view._read(page.main_frame)
        for frame in await inner_frames(page, in_the_window=True):
            with suppress(Error):  # An advertisement comes and goes.
                text += f"\n{(await view._read(frame))[0]}"
        shown = "\n".join(filter(None, (it.strip() for it in re.sub(" +", " ", text).split("\n"))))
        beyond = [side for side, part in (("above", above), ("below", below)) if part > 0.01]
        head = f"{await page.title():.200} ({without_secrets(page.url):.300})"
        foot = f"\n(There is more {' and '.join(beyond)}.)" if beyond else ""
        view.text = f"{head}\n{shown[:_MOST_CHARACTERS] or '(The page shows no text.)'}{foot}"
        return view

    async def control(self, number: int) -> ElementHandle:
        for numbers, seen in self._frames:
            if number in numbers:
                try:
                    found = await seen.evaluate_handle(
                        "(it, n) => it.controls[n]", numbers.index(number)
                    )
                except Error:
                    raise DocumentError(
                        f"The page with control {number} is gone. Go back, or visit it again."
                    ) from None
                if element := found.as_element():
                    return element
        raise DocumentError(f"There is no control {number} in view.")

    async def _read(self, frame: Frame) -> tuple[str, float, float]:
        first = self._frames[-1][0].stop if self._frames else 1
        seen = await frame.evaluate_handle(_SCRIPT, first)
        text, controls, above, below = await seen.evaluate(
            "(it, most) => [it.text.slice(0, most), it.controls.length, it.above, it.below]",
            2 * _MOST_CHARACTERS,
        )
        self._frames.append((range(first, first + controls), seen))
        return text, above, below


async def inner_frames(page: Page, in_the_window: bool = False) -> list[Frame]:
    """Those that a reader can see."""
    shown = []
    for frame in page.frames[1:_MOST_FRAMES]:
        with suppress(Error):
            box = await (await frame.frame_element()).bounding_box() if frame.url else None
            if box and box["width"] > 1:
                is_here = -box["height"] < box["y"] < VIEWPORT[1]
                shown += [frame] * (is_here or not in_the_window)
    return shown
