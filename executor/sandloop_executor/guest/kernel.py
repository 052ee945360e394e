"""A real ipykernel, and the process beside it that sends it cells through jupyter_client.

Both write straight to the block's stdout and stderr. So prints, subprocesses and C libraries stay
in order, a flood is never queued in the kernel, and nothing is lost when the kernel dies.
"""

from __future__ import annotations

import json
import os
import re
import signal
import sys
import time
import warnings
from typing import Any, NoReturn

from . import displays, jobs, script
from .facts import print_facts

_COLOURS = re.compile(r"\x1b\[[0-9;]*m")
_CHANNELS = ("shell", "iopub", "stdin", "control", "hb")


def become_kernel(supervisor: int, folder: str) -> NoReturn:
    """Turn this process into the kernel. It and its driver import their libraries side by side."""
    os.makedirs(folder, exist_ok=True)
    address = f"{folder}/{os.getpid()}"
    connection = {
        "transport": "ipc",
        "ip": address,
        "key": os.urandom(16).hex(),
        **{f"{channel}_port": number for number, channel in enumerate(_CHANNELS, 1)},
    }
    try:
        # Forked twice, so that the driver is no child of the kernel for a cell to wait on.
        if os.fork() == 0:
            if os.fork() == 0:
                os.setsid()
                _drive(supervisor, connection)
            os._exit(0)
        os.wait()
        with open(f"{address}.json", "w") as file:
            json.dump(connection, file)
        _run_kernel(supervisor, f"{address}.json")
    except Exception as error:
        print(f"{type(error).__name__}: {error}", file=sys.stderr)
    os._exit(1)


def _run_kernel(supervisor: int, connection_file: str) -> None:
    # The debugger's import takes a fifth of the start, and nothing here can attach one.
    sys.modules["debugpy"] = None  # type: ignore[assignment]
    from ipykernel.kernelapp import IPKernelApp
    from traitlets.config import Config

    config = Config()
    config.HistoryManager.enabled = False
    config.InteractiveShell.xmode = "Plain"
    config.InteractiveShell.colors = "nocolor"
    config.InteractiveShell.display_page = True  # Or `name?` would go to a pager, and be lost.
    config.InteractiveShell.cache_size = 0
    config.Kernel._execute_sleep = 0.0
    app: Any = IPKernelApp.instance(
        config=config, connection_file=connection_file, outstream_class=None
    )
    app.log_connection_info = lambda: None
    app.initialize([])
    del sys.modules["debugpy"]
    _adapt(app.shell)
    displays.take_over(app.shell)
    _report_interrupts(app.shell, supervisor)
    _report_exits(app.shell, supervisor)
    app.start()


def _adapt(shell: Any) -> None:
    shell.events.register("pre_run_cell", lambda cell: jobs.forget_missing_folders())
    shell.events.register("pre_run_cell", lambda cell: _replace_exit(shell))
    # Under a terminal of their own, `!command` lines would have their line ends rewritten.
    shell.system = shell.system_raw
    warnings.filterwarnings("ignore", "To exit: use")
    show_traceback = shell.showtraceback

    def show_facts_first(*arguments: object, **options: object) -> None:
        if error := sys.exc_info()[1]:
            print_facts(error)
        show_traceback(*arguments, **options)

    shell.showtraceback = show_facts_first


def _replace_exit(shell: Any) -> None:
    """IPython's own, which `%reset` brings back, would end the kernel under the next cell."""
    for name in ("exit", "quit"):
        if shell.user_ns.get(name) is shell.exiter:
            shell.push({name: sys.exit}, interactive=False)


def _report_interrupts(shell: Any, supervisor: int) -> None:
    from asyncio import CancelledError

    from tornado.ioloop import IOLoop

    def on_interrupt(shell: Any, *error: object, tb_offset: int | None = None) -> None:
        jobs.report(supervisor, interrupted=True)
        shell.showtraceback(error, tb_offset=tb_offset)

    shell.set_custom_exc((KeyboardInterrupt, CancelledError), on_interrupt)
    # No signal wakes a loop that handles none, so a cell that awaits would miss its interrupt.
    loop: Any = IOLoop.current()
    loop.asyncio_loop.add_signal_handler(signal.SIGURG, lambda: None)


def _report_exits(shell: Any, supervisor: int) -> None:
    """`sys.exit` gives what it would in a script. Jupyter's reply has only the text of its code."""

    def after_cell(result: Any) -> None:
        if result and isinstance(result.error_in_exec, SystemExit):
            jobs.report(supervisor, asked_for=script.exit_code(result.error_in_exec.code))

    shell.events.register("post_run_cell", after_cell)


def _drive(supervisor: int, connection: dict[str, Any]) -> NoReturn:
    from jupyter_client.blocking.client import BlockingKernelClient

    client = BlockingKernelClient()
    client.load_connection_info(connection)  # type: ignore[arg-type]
    while not os.path.exists(f"{connection['ip']}-2"):
        time.sleep(0.005)
    client.start_channels(stdin=False, hb=False, control=False)
    # Output that is published before the subscription has reached the kernel is dropped.
    while True:
        client.kernel_info()
        client.shell_channel.get_msg(timeout=None)
        if client.iopub_channel.socket.poll(20):
            break
    jobs.report(supervisor, driver=os.getpid())
    while True:
        jobs.report(supervisor, finished=_run_cell(client, jobs.receive(supervisor)["code"]))


def _run_cell(client: Any, code: str) -> int:
    request = client.execute(code, allow_stdin=False, stop_on_error=False)
    while True:
        message = client.iopub_channel.get_msg(timeout=None)
        kind, content = message["msg_type"], message["content"]
        if message["parent_header"].get("msg_id") != request:
            continue
        if kind == "error" and content["ename"] != "SystemExit":
            lines = (line.rstrip("\n") for line in content["traceback"])
            print(_COLOURS.sub("", "\n".join(lines)), file=sys.stderr)
        elif kind == "status" and content["execution_state"] == "idle":
            break
    # An interrupt that lands outside the cell's own code leaves the request without a reply.
    while client.shell_channel.socket.poll(100):
        reply = client.shell_channel.get_msg(timeout=None)
        if reply["parent_header"].get("msg_id") == request:
            return int(reply["content"]["status"] != "ok")
    return 1
