"""`MultimodalWebSurfer`."""

import os
from collections.abc import Sequence
from pathlib import Path
from typing import Any, Self

from sandloop_executor.errors import ConfigurationError
from sandloop_executor.extras import needing
from sandloop_executor.network.gate import Allow
from sandloop_executor.sandbox import StrPath

from ..cancellation import CancellationToken
from ..documents.download import is_url
from ..documents.saving import save_new
from ..events import BaseChatMessage, Emit, TextMessage
from ..models import Image, ModelClient
from .surfer import Surfer, prompt

SEARCH_URL = "https://www.bing.com/search?q={}"


class MultimodalWebSurfer(Surfer):
    """Browses with Chromium. Its model reads the page, and if it can, sees it too.

    `allow` is as for a sandbox, and by default any public address. `search_url` has `{}` where the
    query goes. The browser starts when it is needed, and lasts until `close` or a reset.
    """

    def __init__(
        self,
        name: str,
        model_client: ModelClient,
        downloads_folder: StrPath | None = None,
        description: str | None = None,
        debug_dir: StrPath | None = None,
        headless: bool = True,
        start_page: str | None = None,
        *,
        allow: Allow = None,
        search_url: str = SEARCH_URL,
        executable_path: StrPath | None = None,
        browser_channel: str | None = None,
        browser_sandbox: bool = True,
        to_save_screenshots: bool = False,
        animate_actions: bool = False,
        **options: Any,
    ) -> None:
        with needing("browser", "The web surfer"):
            from .browser import Browser
            from .browsing import Web, web_address
            from .chromium import Launch

        if to_save_screenshots and debug_dir is None:
            raise ConfigurationError("`to_save_screenshots` needs a `debug_dir`.")
        if not (is_url(search_url) and "{}" in search_url):
            raise ConfigurationError("`search_url` must be a URL with {} where the query goes.")
        program = None if executable_path is None else os.fspath(executable_path)
        launch = Launch(headless, program, browser_channel, browser_sandbox)
        self._browser = Browser(launch, allow, _folder(downloads_folder))
        self._debug_dir = _folder(debug_dir) if to_save_screenshots else None
        self._start_page = start_page and web_address(start_page)
        self._web = web = Web(self._browser, search_url)
        tools = [web.visit_url, web.web_search, web.click, web.type_text, web.hover, web.scroll]
        tools += [web.go_back, web.read_page, web.find_on_page, web.read_download]
        options["description"] = description
        super().__init__(name, model_client, "web", tools, self._sight, options)

    async def __aenter__(self) -> Self:
        return self

    async def __aexit__(self, *exception: object) -> None:
        await self.close()

    async def respond(
        self, messages: Sequence[BaseChatMessage], emit: Emit
    ) -> BaseChatMessage | None:
        await self._browser.start()  # Within a tool, a failure would go to the model instead.
        if self._start_page and not (self._browser.view.text or self._browser.document):
            shown = prompt("start_page", page=await self._web.visit_url(self._start_page))
            messages = [TextMessage(source="user", content=shown), *messages]
        reply = await super().respond(messages, emit)
        if self._debug_dir and (picture := await self._browser.screenshot()):
            save_new(self._debug_dir, "screenshot.jpg", picture)
        return reply

    async def on_reset(self, cancellation_token: CancellationToken | None = None) -> None:
        await self._browser.close()
        await super().on_reset(cancellation_token)

    async def close(self) -> None:
        await self._browser.close()
        await super().close()

    async def _sight(self) -> list[str | Image]:
        picture = await self._browser.screenshot()
        return [prompt("screenshot"), Image.from_bytes(picture)] if picture else []


def _folder(given: StrPath | None) -> Path | None:
    return None if given is None else Path(given).expanduser().absolute()
