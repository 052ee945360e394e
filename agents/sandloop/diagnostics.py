"""What works on this machine, found by trying it, and the remedy for what does not."""

import asyncio
import os
import sys
from collections.abc import AsyncIterator
from dataclasses import dataclass, replace
from typing import Literal

from sandloop_executor.backends import cgroups, engine
from sandloop_executor.bridge import in_daemon_thread
from sandloop_executor.errors import SandloopError
from sandloop_executor.images import image_tag
from sandloop_executor.images.registry import is_present
from sandloop_executor.options import SandboxOptions, Settings
from sandloop_executor.sandbox import AsyncSandbox

from .models import HostedModel, LocalModel, StopReply, choose_model, local, open_model
from .models.choice import DEFAULT_LOCAL_MODEL, NoModelError

State = Literal["ok", "note", "broken"]

_MODEL_TIME = 30

# For each limit: code that passes it, and the status that shows that it held.
_TRIALS = {
    "time": ("while True: pass", 0.2, "timeout"),
    "memory": ("import time; hog = b'x' * 2**28; time.sleep(2)", 10, "out_of_memory"),
    "processes": ("import os, time\nfor _ in range(7): os.fork()\ntime.sleep(2)", 10, "limit"),
    "disk": ("open('/tmp/hog', 'wb').write(bytes(2**25))", 10, "limit"),
}


@dataclass(frozen=True, slots=True)
class Finding:
    subject: str
    state: State
    detail: str
    usable: bool = False
    """Whether this shows a backend on which a task can run."""


async def examine_backends(options: SandboxOptions) -> AsyncIterator[Finding]:
    """A cluster is tried only if it is the backend that `options` or the environment names."""
    try:
        on_pods = Settings.of(options).backend == "kubernetes"
    except SandloopError as error:
        yield Finding("options", "broken", str(error))
        return
    if on_pods:
        yield await _try_limits("pod limits", options | {"backend": "kubernetes"})
        return
    for examine in (examine_docker, examine_native):
        async for finding in examine():
            yield finding


async def examine_docker() -> AsyncIterator[Finding]:
    try:
        client = await in_daemon_thread(engine.connect)
        version = (await in_daemon_thread(lambda: engine.vet(client))).version
        is_built = await in_daemon_thread(lambda: is_present(client, image_tag()))
    except (SandloopError, OSError) as error:
        yield Finding("docker", "broken", str(error))
        return
    yield Finding("docker", "ok", f"engine {version}", usable=not is_built)
    if is_built:
        yield Finding("image", "ok", image_tag())
        yield await _try_limits("docker limits", {"backend": "docker"})
    else:
        remedy = "It is built on first use, or now with `sandloop image build`."
        yield Finding("image", "note", f"{image_tag()} is not built yet. {remedy}")


async def examine_native() -> AsyncIterator[Finding]:
    if sys.platform != "linux":
        yield Finding("native", "note", "It is for Linux only.")
        return
    box = AsyncSandbox(backend="native")
    try:
        async with box:
            offers = (await box.describe()).partition(". ")[0]
    except SandloopError as error:
        yield Finding("native", "broken", str(error))
        return
    yield Finding("native", "ok", offers)
    yield await _try_limits("native limits", {"backend": "native"})
    if cgroup := cgroups.create(box.settings):
        cgroup.remove()
    else:
        yield Finding(
            "native cgroup",
            "note",
            "This user cannot make one, so a watchdog holds the memory limit, and code can pass it "
            "briefly. For hard limits, use Docker, or run under `systemd-run --user --scope`.",
        )


async def examine_model(
    model: str | None = None, base_url: str | None = None, config: str | None = None
) -> AsyncIterator[Finding]:
    try:
        choice = choose_model(model, base_url=base_url, config=config)
    except NoModelError as error:
        yield Finding("model", "note", str(error))
        yield _local_model(DEFAULT_LOCAL_MODEL, if_missing="note")
        return
    except SandloopError as error:
        yield Finding("model", "broken", str(error))
        return
    if isinstance(choice, LocalModel):
        yield _local_model(choice.model, if_missing="broken")
    else:
        yield await _hosted_model(choice)


async def _try_limits(subject: str, options: SandboxOptions) -> Finding:
    failed = []
    options = options | {"memory": "192m", "processes": 48}
    try:
        async with AsyncSandbox(**options) as box:
            for limit, (code, timeout, status) in _TRIALS.items():
                if (await box.run(code, timeout=timeout)).status != status:
                    failed.append(limit)
    except SandloopError as error:
        return Finding(subject, "broken", str(error))
    if failed:
        remedy = "Enable the memory and pids cgroup controllers, or use another backend."
        return Finding(subject, "broken", f"Not held: {', '.join(failed)}. {remedy}")
    return Finding(subject, "ok", f"each held when tried: {', '.join(_TRIALS)}", usable=True)


def _local_model(repository: str, if_missing: State) -> Finding:
    subject = "local model"
    if os.name != "posix":
        return Finding(subject, if_missing, "It needs WSL, or your own Ollama with --base-url.")
    if local.find_ollama():
        if local.is_imported(repository):
            return Finding(subject, "ok", f"{repository} is ready")
        return Finding(subject, "note", f"{repository} is downloaded on first use.")
    if installer := local.find_installer():
        steps = f"Ollama is installed with {installer.name}, and {repository} downloaded,"
        return Finding(subject, "note", f"{steps} on first use.")
    return Finding(subject, if_missing, "It needs Ollama: https://ollama.com/download")


async def _hosted_model(choice: HostedModel) -> Finding:
    def heard_enough(text: str) -> None:
        raise StopReply

    try:
        async with (
            asyncio.timeout(_MODEL_TIME),
            open_model(replace(choice, fallbacks=())) as client,
        ):
            await client.create([{"role": "user", "content": "Say OK."}], on_text=heard_enough)
    except SandloopError as error:
        return Finding("model", "broken", str(error))
    except TimeoutError:
        silence = f"{choice.model} said nothing in {_MODEL_TIME} s. Check the server."
        return Finding("model", "broken", silence)
    return Finding("model", "ok", f"{choice.model} answers")
