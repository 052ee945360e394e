"""Images of all kinds, runtimes, and what the engine is left with."""

import asyncio
import io
import os
import tarfile
from pathlib import Path

import pytest

from sandloop import AsyncSandbox, Sandbox, SandboxError
from sandloop_executor.backends import engine
from sandloop_executor.images import ensure_image
from tests.sandloop_executor.observing import containers_of, printed


@pytest.fixture
def client(require):
    require("docker")
    return engine.connect()


@pytest.fixture(autouse=True)
def new_containers(client):
    """Every test here must leave none, whether or not its sandbox started."""
    before = containers_of(os.getpid())
    yield lambda: containers_of(os.getpid()) - before
    assert containers_of(os.getpid()) <= before


@pytest.fixture
def derive(client):
    """`derive(*instructions)` builds an image on the minimal one, for this test only."""
    tag = f"sandloop-test:{os.urandom(4).hex()}"

    def derive(*instructions, python=None):
        # The label keeps the layers from being shared with another run of these tests.
        lines = [f"FROM {ensure_image(client, 'minimal')}", f"LABEL test={tag}", *instructions]
        recipe = "\n".join(lines).encode()
        context = io.BytesIO()
        with tarfile.open(fileobj=context, mode="w") as archive:
            entry = tarfile.TarInfo("Dockerfile")
            entry.size = len(recipe)
            archive.addfile(entry, io.BytesIO(recipe))
            if python:
                archive.add(python, "python", filter=_if_needed_to_run)
        context.seek(0)
        client.images.build(fileobj=context, custom_context=True, tag=tag, forcerm=True)
        return tag

    yield derive
    if client.images.list(tag):
        client.images.remove(tag)


def _if_needed_to_run(entry):
    unneeded = {"test", "site-packages", "__pycache__", "include", "share", "idlelib"}
    return None if unneeded & set(Path(entry.name).parts) or entry.name.endswith(".a") else entry


def installation_of(version):
    """The prefix of a Python of that version that pyenv keeps."""
    root = Path(os.environ.get("PYENV_ROOT") or Path.home() / ".pyenv")
    return next(root.glob(f"versions/{version}.*"), None) or pytest.skip(f"No Python {version}.")


WITH_PYTHON = (
    "COPY python /opt/python",
    "ENV PATH=/opt/python/bin:$PATH LD_LIBRARY_PATH=/opt/python/lib",
)


@pytest.mark.parametrize("version", ["3.9", "3.13"])
def test_other_pythons_run_the_guest(derive, version):
    image = derive(*WITH_PYTHON, python=installation_of(version))
    with Sandbox(image=image, env={"WORD": "there"}, memory="128m") as box:
        box.put("in", "hello ")
        code = "import os, sys; open('out', 'w').write(open('in').read() + os.environ['WORD'])"
        assert printed(box, f"{code}; print(sys.version)").startswith(version)
        assert box.get("out") == b"hello there"
        assert box.run("1 / 0").stderr.endswith("ZeroDivisionError: division by zero\n")
        assert box.run("while True: pass", timeout=0.1).status == "timeout"
        assert box.run("b'x' * 2**30").status == "out_of_memory"
        assert box.describe().startswith(f"Python {version} with the standard library only")


def test_a_python_that_is_too_old_is_named(derive):
    image = derive(*WITH_PYTHON, python=installation_of("3.8"))
    with pytest.raises(SandboxError, match=r"its Python is 3\.8.*\n.*3\.9 or newer"):
        Sandbox(image=image).start()


def test_an_image_without_python_is_named(derive):
    image = derive("ENV PATH=/nowhere")
    with pytest.raises(SandboxError, match=f"{image}.*no `python3`.*3.9 or newer"):
        Sandbox(image=image).start()


def test_the_minimal_image_runs_scripts():
    with Sandbox(image="minimal") as box:
        assert printed(box, "print(1)") == "1"
        assert "No module named 'pandas'" in box.run("import pandas").stderr


def test_a_kernel_in_the_minimal_image_says_what_is_missing():
    with pytest.raises(SandboxError, match=r"(?s)No module named.*need ipykernel") as raised:
        Sandbox(image="minimal", kernel=True).start()
    assert "Traceback" not in str(raised.value)


def test_what_an_image_declares_gives_it_nothing(derive, new_containers, client):
    image = derive(
        "RUN mkdir -m 777 /data && mkdir -m 700 /sandbox",
        "VOLUME /data/ /tmp",
        "USER root",
        "WORKDIR /elsewhere",
        'ENTRYPOINT ["false"]',
        'CMD ["--no-such-flag"]',
    )
    with Sandbox(image=image) as box:
        assert printed(box, "touch here /tmp/there && id -u", "sh") != "0"
        assert "Read-only" in box.run("touch /data/file", "sh").stderr
        [container] = new_containers()
        assert not any(mount["RW"] for mount in client.api.inspect_container(container)["Mounts"])


def test_the_engine_keeps_neither_output_nor_variables(new_containers, client):
    with Sandbox(image="minimal", env={"TOKEN": "made-up-secret"}) as box:
        assert printed(box, "echo $TOKEN", "sh") == "made-up-secret"
        [container] = new_containers()
        assert "made-up-secret" not in str(client.api.inspect_container(container))
        with pytest.raises(OSError, match="does not support reading"):
            client.api.logs(container)


def test_a_container_that_is_removed_from_outside_is_replaced(new_containers, client):
    with Sandbox(image="minimal") as box:
        printed(box, "echo 1 > file", "sh")
        [container] = new_containers()
        result = box.run("echo; sleep 600", "sh", on_output=lambda _: client.api.kill(container))
        assert result.status == "crashed"
        assert printed(box, "cat file", "sh") == "1"


def test_a_runtime_is_chosen_by_name(client):
    with Sandbox(image="minimal", runtime=client.info()["DefaultRuntime"]) as box:
        assert printed(box, "print(1)") == "1"
    with pytest.raises(SandboxError, match=r"no-such-runtime.*docker info"):
        Sandbox(image="minimal", runtime="no-such-runtime").start()


def test_a_start_that_is_cancelled_leaves_no_container(new_containers):
    async def main():
        starting = asyncio.create_task(AsyncSandbox(image="minimal").start())
        while not new_containers():
            await asyncio.sleep(0.005)
        starting.cancel()
        with pytest.raises(asyncio.CancelledError):
            await starting

    asyncio.run(main())
