"""The MCP server, through the SDK's own client."""

import asyncio
import base64
import io
import os
import signal
import subprocess
import sys

import pytest
from mcp import Client, StdioServerParameters
from PIL import Image

from sandloop import AsyncSandbox
from sandloop.mcp_server import server_for

PLOT = """
import matplotlib.pyplot as plt
plt.plot([int(line) for line in open("squares.txt")])
plt.show()
kept = 42
"""


def test_a_client_gets_a_plot_from_the_command(require, tmp_path):
    flags = ["--backend", require("docker"), "--kernel", "--work-dir", str(tmp_path)]
    command = StdioServerParameters(
        command=sys.executable, args=["-m", "sandloop", "mcp", *flags], env=dict(os.environ)
    )

    async def talk():
        async with Client(command) as client:
            tools = {tool.name: tool for tool in (await client.list_tools()).tools}
            assert tools.keys() == {"run_code", "put_file", "get_file"}
            await client.call_tool("put_file", {"path": "squares.txt", "content": "1\n4\n9\n"})
            plotted = await client.call_tool("run_code", {"code": PLOT})
            return plotted, await client.call_tool("run_code", {"code": "print(kept)"})

    plotted, later = asyncio.run(talk())
    _, picture = plotted.content
    assert not plotted.is_error
    assert picture.mime_type == "image/png"
    assert len(Image.open(io.BytesIO(base64.b64decode(picture.data))).getcolors(10**6)) > 10
    assert later.content[0].text == "42"


@pytest.fixture
def call(require, tmp_path):
    """Makes each `(tool, arguments)` call on one sandbox, and returns the results."""

    async def call(*calls):
        box = AsyncSandbox(backend=require("native"), work_dir=tmp_path)
        async with box, Client(server_for(box, "")) as client:
            return [await client.call_tool(*each) for each in calls]

    return lambda *calls: asyncio.run(call(*calls))


def test_files_go_in_and_out_as_they_are(call):
    data = base64.b64encode(bytes(range(256))).decode()
    _, _, binary, text = call(
        (
            "put_file",
            {"path": "in/a.bin", "content": f"{data[:76]}\n{data[76:]}", "encoding": "base64"},
        ),
        ("run_code", {"code": "cp in/a.bin b.bin; echo é > c.txt", "language": "sh"}),
        ("get_file", {"path": "b.bin"}),
        ("get_file", {"path": "c.txt"}),
    )
    assert binary.content[0].resource.blob == data
    assert text.content[0].text == "é\n"


def test_text_that_looks_like_json_is_written_unchanged(call, tmp_path):
    call(("put_file", {"path": "a.json", "content": '{"a":  [1]}'}))
    assert (tmp_path / "a.json").read_text() == '{"a":  [1]}'


def test_each_failure_is_a_result_that_names_its_cause(call, tmp_path):
    (tmp_path / "large").write_bytes(bytes(9 * 1024 * 1024))
    (tmp_path / "swells").write_bytes(b"\xff" * 8_000_000)
    causes = {
        "too large to send": ("get_file", {"path": "swells"}),
        "ZeroDivisionError": ("run_code", {"code": "1/0"}),
        "no file 'absent'": ("get_file", {"path": "absent"}),
        "at most 8": ("get_file", {"path": "large"}),
        "not a path inside": ("put_file", {"path": "../out", "content": ""}),
        "not base64": ("put_file", {"path": "a", "content": "?", "encoding": "base64"}),
    }
    for cause, result in zip(causes, call(*causes.values()), strict=True):
        assert result.is_error
        assert cause in result.content[0].text


def test_the_model_cannot_name_its_way_to_what_stays_outside(call, tmp_path):
    (tmp_path / ".env").write_text("KEY=secret")
    (tmp_path / "alias").symlink_to(".env")
    (tmp_path / "tools").mkdir()
    (tmp_path / "tools/pyvenv.cfg").touch()
    results = call(
        ("get_file", {"path": ".env"}),
        ("get_file", {"path": "alias"}),
        ("put_file", {"path": ".git/hooks/pre-commit", "content": "x"}),
        ("put_file", {"path": "tools/bin/python", "content": "x"}),
    )
    assert all("off limits" in result.content[0].text for result in results)
    assert {path.name for path in tmp_path.rglob("*")} == {".env", "alias", "tools", "pyvenv.cfg"}


def test_a_bad_option_ends_the_command_and_leaves_stdout_to_the_protocol():
    command = [sys.executable, "-m", "sandloop", "mcp", "--memory", "lots"]
    ended = subprocess.run(command, stdin=subprocess.DEVNULL, capture_output=True, text=True)
    assert (ended.returncode, ended.stdout) == (2, "")
    assert "memory" in ended.stderr


def test_only_pictures_that_a_client_can_take_are_shown(call, tmp_path):
    noise = Image.frombytes("L", (1700, 1700), os.urandom(1700**2))
    noise.save(tmp_path / "noise", "PNG", compress_level=0)
    Image.new("L", (8001, 1)).save(tmp_path / "wide", "PNG")
    code = "cp wide 1.png; head -c 99 noise > 2.png; for n in 3 4 5; do cp noise $n.png; done"
    (result,) = call(("run_code", {"code": code, "language": "sh"}))
    assert [it.type for it in result.content] == ["text", "image", "image", "text"]
    assert base64.b64decode(result.content[1].data) == (tmp_path / "noise").read_bytes()
    assert result.content[-1].text.startswith("[3 of the pictures are not shown")


def test_a_long_call_reports_progress_and_can_be_cancelled(require, tmp_path, monkeypatch):
    monkeypatch.setattr("sandloop.mcp_server._PULSE", 0.01)

    async def talk():
        box = AsyncSandbox(backend=require("native"), work_dir=tmp_path)
        async with box, Client(server_for(box, "")) as client:
            beats = asyncio.Queue()
            endless = client.call_tool(
                "run_code",
                {"code": "while True: pass"},
                progress_callback=lambda *it: beats.put(it[0]),
            )
            calling = asyncio.create_task(endless)
            assert [await beats.get(), await beats.get()] == [1, 2]
            calling.cancel()
            return await client.call_tool("run_code", {"code": "print('\x1b[31mnext')"})

    assert asyncio.run(talk()).content[0].text == "next"


def test_ctrl_c_ends_the_command_while_stdin_is_open(require):
    command = [sys.executable, "-m", "sandloop", "mcp", "--backend", require("native")]
    with subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE) as server:
        os.write(server.stdin.fileno(), b'{"jsonrpc": "2.0", "id": 1, "method": "ping"}\n')
        assert b'"id":1' in server.stdout.readline()
        server.send_signal(signal.SIGINT)
        assert server.wait(30) == -signal.SIGINT
