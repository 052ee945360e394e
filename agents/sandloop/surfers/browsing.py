"""The web surfer's tools."""

import re
from contextlib import suppress
from typing import Literal
from urllib.parse import quote_plus

from playwright.async_api import Error, Page

from ..documents import DocumentError
from ..documents.download import is_url, without_secrets
from ..documents.pager import Pager
from .browser import Browser
from .view import inner_frames

_HAS_A_SCHEME = re.compile(r"[a-z][a-z0-9+-]*:(?!\d+(?:/|$))", re.IGNORECASE)
_LONGEST_TEXT = 2_000_000


class Web:
    def __init__(self, browser: Browser, search_url: str) -> None:
        self._browser, self._search_url = browser, search_url

    async def visit_url(self, url: str) -> str:
        """Open a web page."""
        address = web_address(url)

        async def visit(page: Page) -> None:
            await page.goto(address, wait_until="domcontentloaded")

        return await self._browser.do(visit, may_download=True)

    async def web_search(self, query: str) -> str:
        """Search the web."""
        return await self.visit_url(self._search_url.replace("{}", quote_plus(query)))

    async def click(self, control: int) -> str:
        """Click the link or other control with this number."""

        async def click(page: Page) -> None:
            await (await self._browser.view.control(control)).click()

        return await self._browser.do(click, may_download=True)

    async def type_text(self, control: int, text: str, press_enter: bool = False) -> str:
        """Fill in the field with this number, or choose one of its options."""

        async def fill(page: Page) -> None:
            field = await self._browser.view.control(control)
            is_list = await field.evaluate("it => it.tagName === 'SELECT'")
            await (field.select_option(text) if is_list else field.fill(text))
            if press_enter:
                await field.press("Enter")

        return await self._browser.do(fill, may_download=True)

    async def hover(self, control: int) -> str:
        """Hold the pointer over the control with this number, as for a menu."""

        async def hover(page: Page) -> None:
            await (await self._browser.view.control(control)).hover()

        return await self._browser.do(hover)

    async def scroll(self, direction: Literal["down", "up"] = "down") -> str:
        """Show the next or the previous part of the page."""
        step = 1 if direction == "down" else -1

        async def scroll(page: Page) -> str | None:
            if document := self._browser.document:
                return document.show(document.number + step)
            await page.evaluate(_SCROLL, step)
            return None

        return await self._browser.do(scroll)

    async def go_back(self) -> str:
        """Return to the previous page."""

        async def go_back(page: Page) -> None:
            if self._browser.document:
                return  # A download left the page where it was.
            before = page.url
            await page.go_back(wait_until="domcontentloaded")
            if page.url in (before, "about:blank") and len(page.context.pages) > 1:
                await page.close()  # It was the first page of a new tab.

        return await self._browser.do(go_back)

    async def read_page(self, part: int = 1) -> str:
        """Read the page's whole text, in numbered parts, without its controls."""

        async def read(page: Page) -> str:
            return (await self._whole(page)).show(part)

        return await self._browser.do(read)

    async def read_download(self, number: int) -> str:
        """Read the download with this number."""
        return await self._browser.read_download(number)

    async def find_on_page(self, text: str) -> str:
        """Go to the next place on the page that has this text."""

        async def find(page: Page) -> str | None:
            if document := self._browser.document:
                return document.find(text, onward=True)
            if await page.evaluate(_FIND, text):
                return None
            for frame in await inner_frames(page):
                with suppress(Error):
                    if await frame.evaluate(_FIND, text):
                        await (await frame.frame_element()).scroll_into_view_if_needed()
                        return None
            raise DocumentError(f"{text!r} is not on this page.")

        return await self._browser.do(find)

    async def _whole(self, page: Page) -> Pager:
        if self._browser.document:
            return self._browser.document
        text = await page.evaluate(_TEXT, _LONGEST_TEXT)
        for frame in await inner_frames(page):
            with suppress(Error):
                text += "\n" + await frame.evaluate(_TEXT, max(_LONGEST_TEXT - len(text), 0))
        return Pager(without_secrets(page.url)[:300], text)


_TEXT = """most =>
  (document.body?.innerText ?? document.documentElement?.textContent ?? "").slice(0, most)"""
_SCROLL = """step => {
  let area = document.elementFromPoint(innerWidth / 2, innerHeight / 2);
  const scrolls = (it) => it.scrollHeight > it.clientHeight && it.clientHeight > innerHeight / 2
    && /auto|scroll/.test(getComputedStyle(it).overflowY);
  while (area && !scrolls(area)) area = area.parentElement;
  for (const it of [area, document.scrollingElement].filter(Boolean)) {
    const before = it.scrollTop;
    it.scrollBy({ top: step * 0.9 * Math.min(it.clientHeight, innerHeight), behavior: "instant" });
    if (it.scrollTop !== before) return;
  }
}"""
_FIND = """text => {
  if (!text.trim() || !find(text, false, false, true)) return false;
  const found = getSelection().getRangeAt(0), areas = [];
  for (let it = found.startContainer; it; it = it.parentElement)
    if (it.scrollBy && /auto|scroll/.test(getComputedStyle(it).overflowY)) areas.push(it);
  for (const it of [...areas, window]) {
    const box = it.getBoundingClientRect?.() ?? { top: 0, height: innerHeight };
    const wanted = Math.max(box.top, 0) + Math.min(box.height, innerHeight) / 3;
    it.scrollBy({ top: found.getBoundingClientRect().top - wanted, behavior: "instant" });
  }
  return true;
}"""


def web_address(given: str) -> str:
    url = given.strip()
    url = url if _HAS_A_SCHEME.match(url) else f"https://{url}"
    if not is_url(url) or url.startswith("https:///"):
        raise DocumentError(f"{given:.200} is not a web page. Only http and https can be opened.")
    return url
