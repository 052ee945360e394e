"""One tab, and what came of each action on it. All of it lives on the bridge's loop."""

import asyncio
from collections.abc import Awaitable, Callable
from contextlib import AsyncExitStack, suppress
from pathlib import Path
from urllib.parse import urlsplit

from playwright.async_api import BrowserContext, Download, Error, Page, Request

from sandloop_executor.bridge import on_background_loop
from sandloop_executor.network.allowlist import Target
from sandloop_executor.network.gate import Allow, Gate, in_words

from ..documents import DocumentError
from ..documents.pager import Pager
from ..documents.reading import content_of, text_in
from ..documents.saving import save_new
from .chromium import Launch, chromium
from .view import View

Action = Callable[[Page], Awaitable[str | None]]
"""Gives its own result, or None for the page as it is afterwards."""

_STEP_SECONDS = 45
_LOAD_MS, _CONTROL_MS, _SETTLE_MS = 20_000, 5_000, 3_000
_QUIET_SECONDS = 0.15
_DOWNLOADING = "Download is starting"


class Browser:
    """A mistake or a fault of the page is a DocumentError."""

    def __init__(self, launch: Launch, allow: Allow, downloads_folder: Path | None) -> None:
        self.view = View()
        self.document: Pager | None = None
        """What the last action downloaded, if it did."""
        self._launch, self._gate, self._downloads_folder = launch, Gate(allow), downloads_folder
        self._running = AsyncExitStack()
        self._context: BrowserContext | None = None
        self._download: Download | None = None
        self._loading: set[Request] = set()
        self._destination = ""
        self._in_order = asyncio.Lock()

    async def start(self) -> None:
        """Unless it is running. Raises BrowserError."""
        await on_background_loop(self._start())

    async def do(self, action: Action) -> str:
        return await on_background_loop(self._do(action))

    async def screenshot(self) -> bytes | None:
        """None while there is no page to show."""
        return await on_background_loop(self._screenshot())

    async def close(self) -> None:
        await on_background_loop(self._close())

    async def _start(self) -> None:
        async with self._in_order:
            await self._page()

    async def _do(self, action: Action) -> str:
        async with self._in_order:
            page = await self._page()
            self._gate.refusals.clear()
            self._download, self._destination = None, ""
            try:
                async with asyncio.timeout(_STEP_SECONDS):
                    return await self._act(action, page)
            except TimeoutError:
                await self._stop()
                raise DocumentError(
                    "The page stopped answering, so the browser was closed."
                ) from None
            except Error as error:
                if "crash" in error.message or "has been closed" in error.message:
                    await self._stop()
                raise DocumentError(self._refusal() or error.message.splitlines()[0]) from None

    async def _act(self, action: Action, page: Page) -> str:
        try:
            if (result := await action(page)) is not None:
                return result
        except Error as error:
            if _DOWNLOADING not in error.message:
                raise
            self._download = self._download or await page.wait_for_event("download")
        page = await self._settled()
        if self._download:
            return await self._take(self._download)
        self.document = None
        if refusal := self._refusal():
            raise DocumentError(refusal)
        try:
            self.view = await View.of(page)
        except Error:  # It moved on by itself while it was being read.
            self.view = await View.of(await self._settled())
        return self.view.text

    async def _settled(self) -> Page:
        """The newest tab, once it has been quiet for a moment or has had its time."""
        with suppress(TimeoutError):
            async with asyncio.timeout(_SETTLE_MS / 1000):
                await asyncio.sleep(_QUIET_SECONDS)
                while self._loading and not self._download:
                    await asyncio.sleep(_QUIET_SECONDS)
        self._loading.clear()
        page = await self._page()
        with suppress(Error):
            await page.wait_for_load_state("domcontentloaded", timeout=_SETTLE_MS)
        return page

    async def _take(self, download: Download) -> str:
        name, path = download.suggested_filename, await download.path()
        try:
            # The browser's folder is its own to write in, and a link there could lead anywhere.
            if path.is_symlink():
                raise DocumentError(f"{name} could not be downloaded.")
            data = await asyncio.to_thread(content_of, path, name)
        finally:
            await download.delete()
        saved = ""
        if self._downloads_folder:
            name = (await asyncio.to_thread(save_new, self._downloads_folder, name, data)).name
            saved = f"Saved as {name}.\n"
        try:
            text = await asyncio.to_thread(text_in, data, name, Path(name).suffix)
        except DocumentError as error:
            return f"{saved}{error}"
        self.document = Pager(name, text)
        return saved + self.document.show(1)

    async def _page(self) -> Page:
        if self._context is None:
            async with AsyncExitStack() as stack:
                await stack.enter_async_context(self._gate)
                context = await stack.enter_async_context(chromium(self._launch, self._gate))
                self._context, self._running = context, stack.pop_all()
            context.set_default_timeout(_CONTROL_MS)
            context.set_default_navigation_timeout(_LOAD_MS)
            context.on("request", self._note_request)
            context.on("requestfinished", lambda request: self._loading.discard(request))
            context.on("requestfailed", lambda request: self._loading.discard(request))
            context.on("page", self._watch)
            for page in context.pages:
                self._watch(page)
        return self._context.pages[-1] if self._context.pages else await self._context.new_page()

    def _watch(self, page: Page) -> None:
        page.on("download", lambda download: setattr(self, "_download", download))
        page.on("filechooser", lambda _: None)  # With a listener, no dialog offers the disk.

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
        with suppress(Error):
            await self._running.aclose()

    def _note_request(self, request: Request) -> None:
        self._loading.add(request)
        with suppress(Error):  # The first request of a new tab has no frame yet.
            if not request.is_navigation_request() or request.frame.parent_frame:
                return
        self._destination = request.url

    def _refusal(self) -> str | None:
        """Of the page itself. Its adverts and the browser's own calls may be refused too."""
        with suppress(ValueError):
            url = urlsplit(self._destination)
            asked = Target.parse(url.netloc.rpartition("@")[2], 80 if url.scheme == "http" else 443)
            return next((in_words(it) for it in self._gate.refusals if it.target == asked), None)
        return None
