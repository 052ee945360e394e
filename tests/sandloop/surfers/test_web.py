"""A real Chromium, on sites that are served on loopback."""

import asyncio
import json
import os
import re
import socket
import threading
from unittest.mock import patch

import psutil
import pytest
from playwright.async_api import ElementHandle
from playwright.async_api import TimeoutError as PlaywrightTimeout

from sandloop import (
    ConfigurationError,
    MultimodalWebSurfer,
    OpenAIChatCompletionClient,
    SandloopError,
    ScriptedModel,
)
from sandloop.surfers import browser
from sandloop.surfers.downloads import Downloads
from tests.rig.documents import Pages, pdf
from tests.rig.model_server import Call, ModelServer, Response
from tests.sandloop.surfers.driving import call, results_of

SHOP = """<title>Shop</title><h1>Welcome</h1><p hidden>Unseen</p>
<a href=/long target=_blank>Catalogue</a> <a href=/terms.pdf>Terms</a>
<form action=/search><label>Find <input name=q></label><input type=password name=p value=hunter2>
<select name=size aria-label=Size><option>small<option>large</select><input type=submit></form>
<button onclick="fetch('/late').then(it => it.text()).then(it => this.after(it))">More</button>
<div id=host></div><script>host.attachShadow({mode: 'open'}).innerHTML = 'In the shadow'</script>
<table><tr><td>Rye<td>17.35</table><iframe src=/frame></iframe>"""
LONG = "".join(f"<p style='height: 100px'>Item {n}." for n in range(60))

pytestmark = pytest.mark.usefixtures("chromium")


@pytest.fixture
def site():
    pages = {"/": SHOP, "/long": LONG, "/late": "Loaded late", "/search": "Three results"}
    pages |= {"/frame": "<button onclick='this.after(6 * 7)'>Framed</button>"}
    with Pages(pages | {"/terms.pdf": pdf("Returns within 28 days.")}) as site:
        yield site


def on(label, tool="click", **arguments):
    def step(page):
        found = re.search(rf'\[(\d+): [^"]*"{label}"', page)
        assert found, page
        return call(tool, control=int(found[1]), **arguments)

    return step


def surf(site, *steps, **options):
    options.setdefault("search_url", f"{site.url}/search?q={{}}")
    return results_of(MultimodalWebSurfer, *steps, allow=[site.authority], **options)


def test_visiting_clicking_typing_scrolling_reading_and_downloading(site, tmp_path):
    shop, late, framed, _, sent, back, top, lower, found, whole, _, terms, _, searched, stale = (
        surf(
            site,
            call("visit_url", url=site.url),
            on("More"),
            on("Framed"),
            on("Size", "type_text", text="large"),
            on("Find", "type_text", text="rye & co", press_enter=True),
            call("go_back"),
            on("Catalogue"),
            call("scroll"),
            call("find_on_page", text="item 50"),
            call("read_page"),
            call("go_back"),
            on("Terms"),
            call("go_back"),
            call("web_search", query="a&b"),
            call("click", control=1),
            downloads_folder=tmp_path,
        )
    )
    assert shop.startswith(f"Shop ({site.url}/)\nWelcome\n")
    assert all(it in shop for it in ("In the shadow", "Rye\t17.35", "of small, large"))
    assert not any(it in shop for it in ("Unseen", "hunter2", "attachShadow"))
    assert ("Loaded late" in late, "] 42" in framed, "Three results" in sent) == (True,) * 3
    assert "/search?q=rye+%26+co&p=hunter2&size=large" in site.paths
    assert "Welcome" in back
    assert ("Item 0." in top, "Item 9." in top, top.endswith("more below.)")) == (True, False, True)
    assert ("Item 0." in lower, "Item 9." in lower, "Item 50." in found) == (False, True, True)
    assert all(f"Item {n}." in whole for n in range(60))
    assert terms.startswith("Saved as terms.pdf.") and "Returns within 28 days." in terms
    assert (tmp_path / "terms.pdf").read_bytes() == site.pages["/terms.pdf"]
    assert "/search?q=a%26b" in searched
    assert "no control 1" in stale


def test_nothing_gets_past_the_address_rules_or_onto_the_disk(site, tmp_path, monkeypatch):
    monkeypatch.setenv("OPENAI_API_KEY", "sk-not-for-the-browser")
    (secret := tmp_path / "secret.html").write_text("Top secret")
    seen = []

    def inspect(page):
        for process in psutil.Process().children(recursive=True):
            if "chromium" in process.name() and not any(
                "--type=" in it for it in process.cmdline()
            ):
                seen.append((process.uids().real, process.cmdline(), process.environ()))
        return on("Local")(page)

    with Pages({"/": "Private"}) as other, socket.socket(type=socket.SOCK_DGRAM) as udp:
        udp.bind(("127.0.0.1", 0))
        stun = f"stun:127.0.0.1:{udp.getsockname()[1]}"
        site.pages["/away"] = {"status": 302, "Location": other.url}
        site.pages["/"] = f"""<a href="{secret.as_uri()}">Local</a><img src={other.url}/img>
            <iframe src="{secret.as_uri()}"></iframe><script>
            fetch('{other.url}/fetch'); new WebSocket('ws://{other.authority}/socket');
            const peer = new RTCPeerConnection({{iceServers: [{{urls: '{stun}'}}]}});
            peer.createDataChannel(''); peer.setLocalDescription();</script>"""
        refused = [other.url, f"https://{other.authority}", f"{site.url}/away"]
        not_web = [secret.as_uri(), str(secret), f"view-source:{secret.as_uri()}", "chrome://gpu"]
        page, clicked, *rest = surf(
            site,
            call("visit_url", url=site.url),
            inspect,
            *(call("visit_url", url=url) for url in [*refused, *not_web]),
        )
        with pytest.raises(BlockingIOError):
            udp.recv(1, socket.MSG_DONTWAIT)
    assert not other.requests
    assert "Local" in page and "Top secret" not in page + clicked
    assert all(f'"{other.authority}" is not in `allow`' in it for it in rest[:3])
    assert all("Only http and https" in it for it in rest[3:])
    assert seen
    for user, command, variables in seen:
        assert (user == 0, "--no-sandbox" in command, "OPENAI_API_KEY" in variables) == (False,) * 3
    assert not any("chromium" in it.name() for it in psutil.Process().children(recursive=True))


def test_a_page_that_hangs_is_left_behind(site, monkeypatch):
    site.pages["/spin"] = "<script>setTimeout(() => { for (;;); })</script>"

    def impatiently(page):
        monkeypatch.setattr(browser, "_STEP_SECONDS", 1)
        return call("visit_url", url=f"{site.url}/spin")

    def patiently(page):
        monkeypatch.undo()
        return call("visit_url", url=site.url)

    stuck, shop = surf(site, impatiently, patiently)
    assert ("stopped answering" in stuck, "Welcome" in shop) == (True, True)


def test_dialogs_frames_and_slow_or_broken_pages(site, monkeypatch):
    answer = threading.Event()

    class Slow(dict):
        def get(self, path):
            if path == "/slow":
                answer.wait(30)
            return super().get(path)

    site.pages = Slow(site.pages, **{"/broken": {"status": 500}})
    site.pages["/slow"] = f"""<button onclick="this.after(confirm('Sure?'))">Ask</button>
        <div style="height: 700px; overflow: auto">{LONG}</div><p style="height: 900px"></p>
        <iframe srcdoc="Far below"></iframe>"""
    site.pages["/"] = "<a href=/slow>Slow</a>"
    click = ElementHandle.click

    async def give_up_at_once(self):
        monkeypatch.undo()
        async with (await self.owner_frame()).page.expect_request("**/slow"):
            await click(self, no_wait_after=True)
        asyncio.get_running_loop().call_soon(answer.set)
        raise PlaywrightTimeout("Timeout exceeded.")

    monkeypatch.setattr(ElementHandle, "click", give_up_at_once)
    broken, _, slow, asked, boxed, framed, whole = surf(
        site,
        call("visit_url", url=f"{site.url}/broken"),
        call("visit_url", url=site.url),
        on("Slow"),
        on("Ask"),
        call("find_on_page", text="item 50"),
        call("find_on_page", text="far below"),
        call("read_page"),
    )
    assert (broken.startswith("Error"), "Item 0." in slow, "Item 50." in boxed) == (True,) * 3
    assert asked.startswith("A dialog was dismissed (confirm): Sure?\n") and "] false" in asked
    assert ("Far below" in framed, "Far below" in whole) == (True, True)


def test_a_slow_download_is_not_taken_for_a_later_steps_result(site, tmp_path):
    asked_again, begun = threading.Event(), threading.Event()

    class Late(dict):
        def get(self, path):
            if path == "/a.csv":
                asked_again.wait(30)
            elif path == "/search":
                asked_again.set()
                begun.wait(30)
            return super().get(path)

    add = Downloads.add
    site.pages = Late(site.pages, **{"/": "<a download href=/a.csv>Get</a>", "/a.csv": b"rye,17"})
    with patch.object(Downloads, "add", lambda *given: begun.set() or add(*given)):
        *_, searched, read, direct = surf(
            site,
            call("visit_url", url=site.url),
            on("Get"),
            call("web_search", query="x"),
            call("read_download", number=1),
            call("visit_url", url=f"{site.url}/terms.pdf#page=1"),
            downloads_folder=tmp_path,
        )
    assert "read_download(1)" in searched and searched.endswith("Three results")
    assert (read.endswith("rye,17"), direct.endswith("28 days.")) == (True, True)
    assert (tmp_path / "a.csv").read_text() == "rye,17"


def test_a_model_sees_one_screenshot_until_it_says_that_it_cannot(site, tmp_path):
    blind = Response.error(400, "This model does not support image input.")

    async def run(server):
        client = OpenAIChatCompletionClient("m", base_url=server.base_url)
        options = {"allow": [site.authority], "to_save_screenshots": True, "debug_dir": tmp_path}
        async with MultimodalWebSurfer("web", client, start_page=site.url, **options) as surfer:
            return (await surfer.run(task="Look.")).messages[-1].content

    scroll = Call("scroll")
    with ModelServer([scroll, scroll, blind, scroll, "Rye is 17.35."]) as server:
        assert asyncio.run(run(server)) == "Rye is 17.35."
    prompts = [json.dumps(request["messages"]) for request in server.requests]
    assert [it.count("data:image/jpeg") for it in prompts] == [1, 1, 1, 0, 0]
    assert "Welcome" in prompts[0]
    assert os.listdir(tmp_path) == ["screenshot.jpg"]


def test_a_start_that_is_cancelled_leaves_no_process(site):
    before = set(psutil.Process().children())

    async def run():
        options = {"allow": [site.authority], "search_url": f"{site.url}/?q={{}}"}
        async with MultimodalWebSurfer("web", ScriptedModel(["Hi."]), **options) as surfer:
            running = asyncio.create_task(surfer.run(task="Look."))
            while not (running.done() or set(psutil.Process().children()) - before):
                await asyncio.sleep(0.01)
            running.cancel()
            await asyncio.wait([running])

    asyncio.run(run())
    assert set(psutil.Process().children()) <= before


def test_what_is_wrong_with_the_set_up_is_the_callers_error(site):
    with pytest.raises(SandloopError, match="Chromium did not start"):
        surf(site, call("scroll"), executable_path="/bin/false")
    with pytest.raises(ConfigurationError, match="Only http"):
        surf(site, call("scroll"), start_page="file:///")
