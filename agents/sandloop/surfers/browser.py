"""One tab, and what came of each action on it. All of it lives on the bridge's loop."""

import asyncio
import time
from collections import deque
from collections.abc import Awaitable, Callable
from contextlib import AsyncExitStack, suppress
from pathlib import Path
from urllib.parse import urldefrag, urlsplit

from playwright.async_api import BrowserContext, Dialog, Download, Error, Page, Request
from playwright.async_api import TimeoutError as PlaywrightTimeout

from sandloop_executor.bridge import on_background_loop
from sandloop_executor.network.allowlist import Target
from sandloop_executor.network.gate import Allow, Gate, in_words

from ..documents import DocumentError
from ..documents.pager import Pager
from .chromium import Launch, chromium
from .downloads import Downloads
from .view import View

Action = Callable[[Page], Awaitable[str | None]]
"""Gives its own result, or None for the page as it is afterwards."""

_STEP_SECONDS = 45
_LOAD_MS, _CONTROL_MS, _SETTLE_MS = 20_000, 5_000, 3_000
_MOST_NOTES = 5
_QUIET_SECONDS = 0.15
_DOWNLOADING = "Download is starting"
_OVERTAKEN = "interrupted by another navigation"


class Browser:
    """A mistake or a fault of the page is a DocumentError."""

    def __init__(self, launch: Launch, allow: Allow, downloads_folder: Path | None) -> None:
        self.view = View()
        self.document: Pager | None = None
        """The download that is being read in place of the page, if one is."""
        self._launch, self._gate = launch, Gate(allow)
        self._running = AsyncExitStack()
        self._context: BrowserContext | None = None
        self._notes: deque[str] = deque(maxlen=_MOST_NOTES)
        """What has happened that the page does not show."""
        self._downloads = Downloads(downloads_folder, self._notes.append)
        self._may_download, self._own_download = False, 0
        """Whether this step can lead to a file, and the number of the one that it has led to."""
        self._loading: set[Request] = set()
        self._unanswered: set[Request] = set()
        """The newest that asks for a tab's next page, until it has a response."""
        self._destination = ""
        self._in_order = asyncio.Lock()

    async def start(self) -> None:
        """Unless it is running. Raises BrowserError."""
        await on_background_loop(self._start())

    async def do(self, action: Action, may_download: bool = False) -> str:
        return await on_background_loop(self._do(action, may_download))

    async def read_download(self, number: int) -> str:
        return await on_background_loop(self._read_download(number))

    async def screenshot(self) -> bytes | None:
        """None while there is no page to show."""
        return await on_background_loop(self._screenshot())

    async def close(self) -> None:
        await on_background_loop(self._close())

    async def _start(self) -> None:
        async with self._in_order:
            await self._page()

    async def _do(self, action: Action, may_download: bool) -> str:
        async with self._in_order:
            page = await self._page()
            self._gate.refusals.clear()
            self._destination, self._may_download, self._own_download = "", may_download, 0
            earlier = len(self._downloads)
            try:
                async with asyncio.timeout(_STEP_SECONDS):
                    result = await self._act(action, page)
            except TimeoutError:
                await self._stop()
                raise DocumentError(
                    "The page stopped answering, so the browser was closed."
                ) from None
            except Error as error:
                if "crash" in error.message or "has been closed" in error.message:
                    await self._stop()
                raise DocumentError(self._refusal() or error.message.splitlines()[0]) from None
            finally:
                self._may_download = False
            if self._own_download:  # It may have begun only while the page was being read.
                return self._with_notes(await self._read(self._own_download))
            await self._downloads.wait(earlier, _SETTLE_MS / 1000)
            return self._with_notes(result)

    async def _read_download(self, number: int) -> str:
        async with self._in_order:
            return self._with_notes(await self._read(number))

    def _with_notes(self, result: str) -> str:
        told = "\n".join(dict.fromkeys([*self._notes, result]))
        self._notes.clear()
        return told

    async def _act(self, action: Action, page: Page) -> str:
        deadline = time.monotonic() + _LOAD_MS / 1000
        try:
            if (result := await action(page)) is not None:
                return result
        except Error as error:
            if _DOWNLOADING in error.message:
                await self._while(lambda: True, time.monotonic() + _SETTLE_MS / 1000)
            elif not self._has_moved_on(page, error):
                await self._settled(deadline)  # Or its error page would cut into the next step.
                raise
        page = await self._settled(deadline)
        if self._own_download:
            return ""
        self.document = None
        if refusal := self._refusal():
            raise DocumentError(refusal)
        try:
            self.view = await View.of(page)
        except Error:  # It moved on by itself while it was being read.
            self.view = await View.of(await self._settled(deadline))
        return self.view.text

    def _has_moved_on(self, page: Page, error: Error) -> bool:
        """The action worked, and what failed was the wait for its page."""
        is_slow = isinstance(error, PlaywrightTimeout) and bool(self._unanswered)
        return is_slow or page.is_closed() or _OVERTAKEN in error.message

    async def _settled(self, deadline: float) -> Page:
        """The newest tab, once it has been quiet for a moment or has had its time."""
        await asyncio.sleep(_QUIET_SECONDS)
        await self._while(lambda: self._unanswered, deadline)
        if self._unanswered and not self._own_download:
            self._unanswered.clear()
            page = await self._page()  # Which answers nothing for as long as it waits.
            await (await page.context.new_cdp_session(page)).send("Page.stopLoading")
            raise DocumentError(f"The site did not answer within {_LOAD_MS / 1000:g} s.")
        await self._while(lambda: self._loading, time.monotonic() + _SETTLE_MS / 1000)
        self._loading.clear()
        page = await self._page()
        with suppress(Error):
            await page.wait_for_load_state("domcontentloaded", timeout=_SETTLE_MS)
        return page

    async def _while(self, is_busy: Callable[[], object], deadline: float) -> None:
        while is_busy() and not self._own_download and time.monotonic() < deadline:
            await asyncio.sleep(_QUIET_SECONDS)

    async def _read(self, download: int) -> str:
        self.document = None
        try:
            self.document = await self._downloads.read(download, _LOAD_MS / 1000)
        except DocumentError as error:
            return str(error)
        return self.document.show(1)

    async def _page(self) -> Page:
        if self._context is None:
            async with AsyncExitStack() as stack:
                await stack.enter_async_context(self._gate)
                context = await stack.enter_async_context(chromium(self._launch, self._gate))
                self._context, self._running = context, stack.pop_all()
            context.set_default_timeout(_CONTROL_MS)
            context.set_default_navigation_timeout(_LOAD_MS)
            context.on("request", self._note_request)
            context.on("response", lambda response: self._unanswered.discard(response.request))
            context.on("requestfinished", self._note_end)
            context.on("requestfailed", self._note_end)
            context.on("dialog", self._answer)
            context.on("page", self._watch)
            for page in context.pages:
                self._watch(page)
        return self._context.pages[-1] if self._context.pages else await self._context.new_page()

    def _watch(self, page: Page) -> None:
        page.on("download", self._note_download)
        page.on("close", lambda _: self._unanswered.clear())  # Its requests never end.
        page.on("filechooser", lambda _: None)  # With a listener, no dialog offers the disk.

    async def _answer(self, dialog: Dialog) -> None:
        is_leaving = dialog.type == "beforeunload"
        if not is_leaving:
            self._notes.append(f"A dialog was dismissed ({dialog.type}): {dialog.message:.300}")
        with suppress(Error):
            await (dialog.accept() if is_leaving else dialog.dismiss())

    async def _screenshot(self) -> bytes | None:
        async with self._in_order:
            if self._context and self.view.text and not self.document:
                with suppress(Error):
                    return await (await self._page()).screenshot(type="jpeg", quality=80)
            return None

    async def _close(self) -> None:
        async with self._in_order:
            await self._stop()

    async def _stop(self) -> None:
        self._context, self.view, self.document = None, View(), None
        for of_its_pages in (self._downloads, self._notes, self._loading, self._unanswered):
            of_its_pages.clear()
        with suppress(Error):
            await self._running.aclose()

    def _note_download(self, download: Download) -> None:
        """Unless it is where this step was going, an earlier one may have asked for it."""
        number = self._downloads.add(download)
        if self._may_download and urldefrag(download.url).url == urldefrag(self._destination).url:
            self._may_download, self._own_download = False, number
        else:
            name = download.suggested_filename
            self._notes.append(f"A download began: {name:.200}. read_download({number}) reads it.")

    def _note_request(self, request: Request) -> None:
        self._loading.add(request)
        with suppress(Error):  # The first request of a new tab has no frame yet.
            if request.frame.parent_frame:
                return
        if request.is_navigation_request():
            self._destination, self._unanswered = request.url, {request}

    def _note_end(self, request: Request) -> None:
        self._loading.discard(request)
        self._unanswered.discard(request)

    def _refusal(self) -> str | None:
        """Of the page itself. Its adverts and the browser's own calls may be refused too."""
        with suppress(ValueError):
            url = urlsplit(self._destination)
            asked = Target.parse(url.netloc.rpartition("@")[2], 80 if url.scheme == "http" else 443)
            return next((in_words(it) for it in self._gate.refusals if it.target == asked), None)
        return None
