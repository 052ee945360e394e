"""Studio in a real browser."""

import re
import subprocess
import sys

import pytest
from playwright.sync_api import expect, sync_playwright

from sandloop.teams.spec import TeamSpec
from tests.rig.model_server import Call, Reply
from tests.rig.yahoo import YahooStandIn
from tests.sandloop.cli.test_stock_chart import PRICES, RIGHT, TASK
from tests.sandloop.service.serving import SMALL, TOKEN, fenced, served

MARKUP = "<img src=x onerror=alert(1)><b id=planted>"
PATIENCE_MS = 60_000


@pytest.fixture(scope="module")
def api(model):
    with YahooStandIn(PRICES) as yahoo, pytest.MonkeyPatch.context() as patch:
        for name, value in yahoo.env.items():
            patch.setenv(name, value)
        options = {"backend": "native", "memory": "511m", "allow": ["yahoo-finance"]}
        with served(options | {"model": "m", "base_url": model.base_url}) as client:
            yield client


@pytest.fixture(scope="module")
def context(api, chromium):
    expect.set_options(timeout=PATIENCE_MS)
    with sync_playwright() as playwright:
        browser = playwright.chromium.launch(executable_path=chromium, args=["--no-proxy-server"])
        yield browser.new_context(base_url=str(api.base_url), reduced_motion="reduce")


@pytest.fixture
def page(context, api):
    """Signed in. The test fails if a script does, or if the policy has to stop anything."""
    faults, urls = [], []
    with context.new_page() as page:
        page.on("pageerror", lambda error: faults.append(error))
        page.on("dialog", lambda dialog: (faults.append(dialog.message), dialog.dismiss()))
        page.on("console", lambda it: "Policy" in it.text and faults.append(it.text))
        page.on("request", lambda request: urls.append(request.url))
        page.set_default_timeout(PATIENCE_MS)
        page.goto(f"/#token={TOKEN}")
        expect(page.get_by_label("Task", exact=True)).to_be_focused()
        assert TOKEN not in page.url
        yield page
    assert not faults
    own = f"http://127.0.0.1:{api.port}/"
    assert all(url.startswith(own) and TOKEN not in url for url in urls)


def press(page, name):
    page.get_by_role("button", name=name, exact=True).click()


def say(page, text, label="Task"):
    page.get_by_label(label, exact=True).fill(text)
    expect(page.locator(".composer .primary")).to_be_enabled()
    page.keyboard.press("Enter")


def comes_to(page, status):
    expect(page.locator(".bar").get_by_role("status")).to_have_text(status)


def saved_by(page, name):
    with page.expect_download() as download:
        press(page, name)
    return download.value.path().read_bytes()


def test_the_stock_task_and_a_follow_up(page, model):
    model.will(RIGHT)
    press(page, "Options")
    page.get_by_label("Files it must write").fill("chart.png")
    say(page, TASK)
    comes_to(page, "Verified")
    expect(page.get_by_role("img", name="chart.png")).to_have_js_property("naturalWidth", 640)
    expect(page.locator(".code .keyword").first).to_have_text("import")
    expect(page.locator(".outcome")).to_contain_text(re.compile(r"META [+-]\d"))
    assert saved_by(page, "Download chart.png").startswith(b"\x89PNG")

    model.will(fenced("print('META')"), "**META** did better:\n\n| a | b |\n|---|---|\n| 1 | 2 |")
    say(page, "Which did better?", "Follow-up")
    comes_to(page, "Finished")
    expect(page.locator(".prose strong")).to_have_text("META")
    expect(page.get_by_role("cell")).to_have_text(["1", "2"])
    press(page, "Export")
    assert b"Which did better?" in saved_by(page, "Download Report")
    page.keyboard.press("Escape")

    page.get_by_role("link", name="Runs", exact=True).click()
    page.get_by_role("table").get_by_role("link", name=TASK).click()
    expect(page.locator(".verdict .badge")).to_have_text(["Verified", "Finished"])
    press(page, "Delete the run")
    page.go_back()
    expect(page.locator("dialog")).to_have_count(0)
    page.go_forward()
    press(page, "Delete the run")
    press(page, "Delete")
    expect(page.get_by_role("link", name=TASK)).to_have_count(0)


def test_approving_stopping_and_resuming(page, model):
    model.will(fenced("print(1)"), fenced("print(6 * 7)"), Reply("It is going", hang=True), "Done.")
    press(page, "Options")
    page.get_by_label("Ask me before running code").check()
    say(page, "Multiply.")
    comes_to(page, "Waiting")
    page.reload()
    page.get_by_label("Or say what to change").fill("Six by seven.")
    page.keyboard.press("Enter")
    expect(page.locator(".question")).to_contain_text("print(6 * 7)")
    expect(page.locator(".outcome")).to_have_count(0)
    press(page, "Run it")
    expect(page.locator(".outcome samp")).to_have_text("42")
    expect(page.locator("[aria-busy=true] .prose")).to_have_text("It is going")
    press(page, "Stop")
    comes_to(page, "Interrupted")
    press(page, "Resume")
    comes_to(page, "Finished")
    expect(page.locator(".said").last).to_contain_text("Done.")


def test_markup_stays_text_everywhere(page, model):
    drawing = '<svg xmlns="http://www.w3.org/2000/svg" onload="alert(1)" width="9" height="9"/>'
    code = f"print({MARKUP!r})\nopen({MARKUP + '.svg'!r}, 'w').write({drawing!r})"
    model.will(f"{MARKUP}\n{fenced(code)}", f"# {MARKUP}\n[a](javascript:alert(1)) ![b](/x)")
    page.evaluate(
        """name => {
            const dataTransfer = new DataTransfer();
            dataTransfer.items.add(new File(["x"], name));
            dispatchEvent(new DragEvent("drop", { dataTransfer }));
        }""",
        f"{MARKUP}.txt",
    )
    expect(page.get_by_label("Attached files")).to_contain_text(MARKUP)
    say(page, MARKUP)
    comes_to(page, "Finished")
    for place in (".bar h1", ".asked > p", ".asked .chip", ".prose h3", "figcaption", ".recent"):
        expect(page.locator(place)).to_contain_text(MARKUP)
    expect(page.locator(".outcome samp")).to_have_text(MARKUP)
    expect(page.locator("figure img")).to_have_attribute("src", re.compile("^data:image/svg"))
    press(page, "Files")
    expect(page.locator("dialog strong")).to_have_text([f"{MARKUP}.svg", f"{MARKUP}.txt"])
    expect(page.locator("#planted, [onerror], .prose a, .prose img")).to_have_count(0)


def test_a_team_is_built_in_forms_and_runs_here_and_from_the_command(page, model, tmp_path):
    page.get_by_role("link", name="Teams").click()
    page.get_by_role("link", name="New team").click()
    page.get_by_label("Team name").fill("checked")
    press(page, "Add agent")
    critic = page.get_by_role("group", name="Agent 3")
    critic.get_by_label("Name", exact=True).fill("coder")
    critic.get_by_label("Instructions").fill("Find fault.")
    critic.get_by_label("Model").select_option("m")
    page.get_by_label("Text", exact=True).fill("APPROVE")
    press(page, "Save")
    expect(page.get_by_role("alert")).to_contain_text("coder")
    critic.get_by_label("Name", exact=True).fill("critic")
    press(page, "Save")
    (tmp_path / "checked.yaml").write_bytes(saved_by(page, "Download the file"))

    replies = [fenced("print(6 * 7)"), "APPROVE"]
    model.will(*replies)
    press(page, "Save and use")
    say(page, "Multiply.")
    comes_to(page, "Finished")
    expect(page.locator(".said h2")).to_contain_text(["coder", "critic"])
    assert "Find fault." in str(model.requests[-1])

    model.will(*replies)
    flags = ["--model", "m", "--base-url", model.base_url, "--backend", "native"]
    command = [sys.executable, "-m", "sandloop", "run", "Multiply.", "--team", "checked.yaml"]
    done = subprocess.run([*command, *flags], cwd=tmp_path, capture_output=True, text=True)
    assert (done.returncode, "critic" in done.stdout) == (0, True), done.stderr


def test_a_page_waits_out_a_restart_and_its_team_carries_on(context, model):
    options = SMALL | {"model": "m", "base_url": model.base_url}
    writes = Reply(fenced("print(6 * 7)"), calls=[Call("transfer_to_sandbox", {})])
    back = Call("transfer_to_desk", {})
    model.will(Call("transfer_to_coder", {}), writes, back, Reply("It is", hang=True), "It is 42.")
    with context.new_page() as page:
        with served(options) as api:
            page.goto(f"http://127.0.0.1:{api.port}/#token={TOKEN}")
            page.get_by_label("Who does it").select_option("desk")
            say(page, "Multiply.")
            expect(page.locator("[aria-busy=true] .prose")).to_have_text("It is")
        expect(page.locator(".strip")).to_contain_text("The connection to the server is lost")
        with served(options, port=api.port):
            comes_to(page, "Interrupted")
            press(page, "Resume")
            comes_to(page, "Finished")
        expect(page.locator(".handoff").first).to_have_text("desk hands over to coder")
        expect(page.locator(".prose")).to_contain_text(["print(6 * 7)", "It is 42."])
        expect(page.locator(".code")).to_have_count(1)


def test_the_forms_have_every_field_of_a_team_file(page):
    words = page.evaluate("import('/studio/builder/vocabulary.js').then(it => ({ ...it }))")
    tables = [words[name] for name in ("RULES", "MEMBERS", "CONDITIONS")]
    keys = {key for table in tables for it in table.values() for key, *_ in it["inputs"]}
    keys |= {"kind", "name", "members", "until", "max_turns", "of"}
    parts = [it["properties"] for it in TeamSpec.model_json_schema()["$defs"].values()]
    assert {name for part in parts for name in part} == keys
    kinds = {it for part in parts for it in part["kind"].get("enum") or [part["kind"]["const"]]}
    assert kinds == {kind for table in tables for kind in table}


def test_any_markdown_is_drawn_quickly_and_whole(page):
    """Seeded texts of the pieces that the parser knows, and long runs of each."""
    lost = page.evaluate(
        """async () => {
            const { markdown } = await import("/studio/lib/markdown.js");
            const { highlight } = await import("/studio/lib/highlight.js");
            const { h } = await import("/studio/lib/dom.js");
            const pieces = ["\\n", " ", "```", "`", "**", "_", "> ", "- ", "1. ", "# ", "|", "|-|",
                "'''", '"', "\\\\", "/*", " W ", "---"];
            let seed = 1;
            const pick = () => pieces[(seed = (seed * 48271) % 2147483647) % pieces.length];
            const several = (length, make) => Array.from({ length }, make);
            // What follows a fence's language is not shown.
            const texts = several(1000, () => several(25, pick).join("").replace(/```.*W/g, "```"));
            texts.push(...pieces.map((piece) => piece.repeat(5000)));
            const count = (text) => text.split("W").length;
            const read = (parts) => h("div", parts).textContent;
            const drawn = (text) => read(markdown(text, (code, tag) => `${tag} ${code}`));
            return texts.filter((text) => count(drawn(text)) !== count(text)
                || ["py", "sh", "js"].some((it) => read(highlight(text, it)) !== text));
        }"""
    )
    assert lost == []


def test_signing_in_on_a_narrow_screen(page):
    page.set_viewport_size({"width": 360, "height": 700})
    press(page, "Menu")
    press(page, "Sign out")
    for token in ("wrong", TOKEN):
        page.get_by_label("Token").fill(token)
        page.keyboard.press("Enter")
        if token != TOKEN:
            expect(page.get_by_role("alert")).to_contain_text("not this server's")
    for path, title in [("", "New task"), ("runs", "Runs"), ("new-team", "New team")]:
        page.goto(f"/#/{path}")
        expect(page).to_have_title(f"{title} · Sandloop")
        assert page.locator("main").evaluate("it => it.scrollWidth <= 360"), path
