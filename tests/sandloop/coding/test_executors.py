import asyncio
import gc
import socket
import threading
import time
from pathlib import Path

import pytest

from sandloop import ConfigurationError, NoticeEvent, OpenAIChatCompletionClient, SandboxError
from sandloop.coding import (
    Alias,
    CodeBlock,
    CodeExecutor,
    CodeResult,
    DockerCommandLineCodeExecutor,
    ImportFromModule,
    LocalCommandLineCodeExecutor,
    MarkdownCodeExtractor,
    executor_for,
    release,
    run_blocks,
    with_requirements,
)
from sandloop.coding.jupyter import DockerJupyterServer, JupyterCodeExecutor, LocalJupyterServer

KEY = "sk-very-secret-0123456789"


@pytest.fixture(autouse=True)
def elsewhere(tmp_path, monkeypatch, require):
    require("native")
    monkeypatch.chdir(tmp_path)
    monkeypatch.delenv("AUTOGEN_USE_DOCKER", raising=False)


def python(code):
    return CodeBlock(code=code, language="python")


def in_chat(executor, *blocks, events=None):
    emit = [].append if events is None else events.append
    return asyncio.run(run_blocks(executor, list(blocks), source="proxy", emit=emit))


def test_the_extractor_takes_any_content():
    extract = MarkdownCodeExtractor().extract_code_blocks
    assert extract([{"type": "text", "text": "```py\nprint(1)\n```"}]) == [python("print(1)\n")]
    assert extract(None) == []


def test_blocks_run_in_order_up_to_the_first_failure_and_are_kept():
    blocks = [python("print('one')"), CodeBlock("echo two; exit 3", "bash"), python("print('no')")]
    with LocalCommandLineCodeExecutor(work_dir="coding") as executor:
        assert isinstance(executor, CodeExecutor)
        result = executor.execute_code_blocks(code_blocks=blocks)
    assert (result.exit_code, result.output) == (3, "one\ntwo\n")
    assert Path(result.code_file).read_text() == "print('one')"


def test_async_with_ends_the_sandbox():
    async def run(executor, code):
        async with executor:
            return (await executor.a_execute_code_blocks([CodeBlock(code, "sh")])).exit_code

    executor = LocalCommandLineCodeExecutor()
    assert asyncio.run(run(executor, "touch /tmp/a")) == 0
    assert asyncio.run(run(executor, "test -e /tmp/a")) == 1


def test_what_is_saved_refused_and_stopped():
    def run(code, language="python"):
        result = executor.execute_code_blocks([CodeBlock(code, language)])
        return result.exit_code, result.output

    with LocalCommandLineCodeExecutor(
        60, work_dir="w", execution_policies={"bash": False}
    ) as executor:
        assert run("# filename: a/run.sh\ntouch ran", "sh") == (0, "Code saved to a/run.sh\n")
        assert run("puts 1", "ruby") == (1, "unknown language ruby")
        assert run("# filename: ../x.py\n")[0] == 1
    assert [str(it) for it in Path().rglob("*") if it.is_file()] == ["w/a/run.sh"]
    with LocalCommandLineCodeExecutor(timeout=0.2) as executor:
        exit_code, output = run("while True: pass")
    assert exit_code == 124 and output.startswith("Timeout\n")


def test_no_docker_means_native_with_the_network_open_and_is_said_once():
    executor, events = executor_for({"use_docker": False, "last_n_messages": 2}), []
    Path("private.txt").write_text("")
    first = in_chat(
        executor, python("import os; print(os.listdir()); open('a', 'w')"), events=events
    )
    box = executor.sandbox
    asyncio.run(release(executor))
    again = in_chat(executor, CodeBlock("ls a", "sh"), events=events)
    executor.stop()

    assert (box.backend, box.settings.timeout) == ("native", 600)
    assert box.settings.allow.public and box.settings.install
    with pytest.raises(SandboxError, match="closed"):
        box.run("")
    assert "private" not in first.output
    assert again == CodeResult(exit_code=0, output="\na\n")
    opened, folder = (it.content for it in events if isinstance(it, NoticeEvent))
    assert "public internet" in opened and str(box.work_dir) in folder


@pytest.mark.parametrize(
    ("config", "variable", "backend", "is_open"),
    [
        ({}, "", None, False),
        ({}, "False", "native", True),
        ({"use_docker": True}, "0", "docker", False),
        ({"use_docker": "python:3-slim"}, "", "docker", False),
        ({"use_docker": False, "allow": ["yahoo-finance"]}, "", "native", False),
        ({"use_docker": False, "backend": "host"}, "", "host", False),
        ({"executor": "ipython-embedded"}, "", "native", True),
    ],
)
def test_where_settings_put_the_code(config, variable, backend, is_open, monkeypatch):
    monkeypatch.setenv("AUTOGEN_USE_DOCKER", variable)
    settings = executor_for(config).sandbox.settings
    assert (settings.backend, settings.allow.public, settings.image) == (backend, is_open, None)


@pytest.mark.parametrize(
    ("make", "message"),
    [
        (lambda: executor_for({"workdir": "x"}), "'workdir'. Did you mean 'work_dir'"),
        (lambda: executor_for({"timeout": -1}), "`timeout`"),
        (lambda: executor_for({"use_docker": 1.5}), "`use_docker`"),
        (lambda: executor_for({"executor": "commandline-local", "timeout": 1}), "`timeout`"),
        (lambda: executor_for({"executor": "local"}), "no executor 'local'"),
        (lambda: executor_for({"executor": LocalJupyterServer()}), "cannot be a LocalJupyter"),
        (lambda: executor_for(True), "must be a dict"),
        (lambda: DockerCommandLineCodeExecutor(timout=1), "'timout'"),
        (lambda: DockerJupyterServer(memroy="1g"), "'memroy'"),
        (lambda: JupyterCodeExecutor("python3"), "`jupyter_server`"),
    ],
)
def test_a_bad_setting_is_named_at_once(make, message):
    with pytest.raises(ConfigurationError, match=message):
        make()


def test_the_first_image_that_can_be_had_is_used(require):
    require("docker")
    with socket.socket() as closed:
        closed.bind(("127.0.0.1", 0))
        missing = f"127.0.0.1:{closed.getsockname()[1]}/missing"
        with executor_for({"use_docker": [missing, "python:3-slim"]}) as executor:
            assert in_chat(executor, python("print(1)")).output == "\n1\n"
            assert executor.sandbox.backend == "docker"


def test_with_no_backend_the_error_names_the_host(monkeypatch, tmp_path):
    monkeypatch.setenv("PATH", str(tmp_path))
    monkeypatch.setenv("DOCKER_HOST", f"unix://{tmp_path}/missing.sock")
    with pytest.raises(SandboxError, match=r'(?s)bubblewrap.*missing.sock.*backend="host"'):
        in_chat(executor_for({"use_docker": False}), python("print(1)"))


def test_a_work_directory_with_a_key_in_it_is_refused():
    client = OpenAIChatCompletionClient("m", api_key=KEY)
    Path(".env").write_text(KEY)
    Path("main.py").write_text(f"key = {client.endpoint.api_key!r}")
    with LocalCommandLineCodeExecutor(work_dir=".") as executor:
        with pytest.raises(ConfigurationError, match=r"main\.py holds an API key"):
            in_chat(executor, python(""))
        Path("main.py").write_text("")
        assert in_chat(executor, CodeBlock("cat .env", "sh")).exit_code == 1


def test_a_users_executor_outlives_the_chat_but_not_its_last_reference():
    executor = executor_for({"executor": LocalCommandLineCodeExecutor()})
    in_chat(executor, python("open('/tmp/kept', 'w')"))
    asyncio.run(release(executor))
    assert in_chat(executor, python("open('/tmp/kept')")).exit_code == 0

    core = executor.sandbox.core
    del executor
    deadline = time.monotonic() + 30
    while core._session and time.monotonic() < deadline:
        gc.collect()
        time.sleep(0.05)
    assert core._session is None


def test_a_subclass_that_vets_code_is_not_bypassed():
    class Vetting(LocalCommandLineCodeExecutor):
        def execute_code_blocks(self, code_blocks):
            return CodeResult(exit_code=1, output="refused")

    assert in_chat(Vetting(), python("print(1)")).output == "refused"


@with_requirements(global_imports=[Alias("math", "m"), ImportFromModule("os", ["sep"])])
def root(of: Path) -> str:
    """A square root."""
    return f"{m.sqrt(of)}{sep}"  # noqa: F821


def test_functions_are_a_module_that_never_replaces_the_users_own():
    use = python("from functions import root; print(root(9))")
    with LocalCommandLineCodeExecutor(work_dir="w", functions=[root]) as executor:
        assert in_chat(executor, use).output == "3.0/\n"
        executor.restart()
        Path("w/functions.py").write_text("mine")
        with pytest.raises(ConfigurationError, match="would be overwritten"):
            in_chat(executor, use)
    prompt = executor.format_functions_for_prompt()
    assert 'def root(of: Path) -> str:\n    """A square root."""\n    ...' in prompt


def test_a_kernel_keeps_variables_and_lists_its_files():
    with LocalJupyterServer() as server:
        executor = JupyterCodeExecutor(server, output_dir="out")
        made = in_chat(executor, python("x = 6; open('a.txt', 'w').close()"))
        failed = in_chat(executor, python("print(x * 7); 1 / 0"))
        box = executor.sandbox

    assert made.output_files == [str(Path("out/a.txt").resolve())]
    assert failed.exit_code == 1 and failed.output.startswith("ERROR: ") and "42" in failed.output
    with pytest.raises(SandboxError, match="closed"):
        box.run("")


def test_events_arrive_on_the_callers_loop_before_the_result():
    async def main(executor):
        heard = []

        def emit(event):
            heard.append((event.type, threading.current_thread()))

        await run_blocks(executor, [python("print(1)")], source="proxy", emit=emit)
        return list(heard)

    with LocalCommandLineCodeExecutor() as executor:
        kinds, threads = zip(*asyncio.run(main(executor)), strict=True)
    assert kinds[-1] == "CodeExecutionEvent"
    assert set(threads) == {threading.current_thread()}
