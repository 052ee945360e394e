"""Installing a project's dependencies in one sandbox, for programs in others to find.

A setup is untrusted too. What it changes is packed inside its sandbox and unpacked inside the
next, so the host never opens it. The cache's key covers all that the setup was shown, and no
program's sandbox is ever packed: to change an entry, one has to ask for another.
"""

import asyncio
import json
import os
import shutil
import time
from collections.abc import AsyncIterator, MutableMapping, Sequence
from contextlib import ExitStack, asynccontextmanager, suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Self

from sandloop_executor.errors import ConfigurationError
from sandloop_executor.guest.wanted import is_wanted
from sandloop_executor.home import sandloop_home
from sandloop_executor.listener import OnBytes
from sandloop_executor.network.pip import indexes_digest
from sandloop_executor.network.refusal import Refusal
from sandloop_executor.options import GIB, SandboxOptions
from sandloop_executor.progress import OnProgress
from sandloop_executor.result import ExecutionResult
from sandloop_executor.single_use import Program, SingleUseSandbox
from sandloop_executor.workdir import checked_name

from ..ci import in_checkout
from .inputs import Inputs
from .paths import replacing
from .sandboxes import send, single_use

SETUP_TIME = 900

_ARCHIVE = ".sandloop-setup.tar"
_SNAPSHOT = Path(__file__).with_name("snapshot.py")
# Without this, a script that failed halfway would be cached as one that worked.
_STRICT = "set -e; command set -o pipefail 2>/dev/null || :; "
_WEEK = 7 * 24 * 60 * 60
_CACHE_SIZE = 5 * GIB
_REUSED = "The setup was taken from the cache."
_NOT_CACHED = "The setup was not cached, as SANDLOOP_HOME lies among the untrusted files. Move it."


@dataclass(frozen=True, slots=True)
class Setup:
    command: str
    files: Sequence[str] = ()
    """Names and patterns of the inputs that it needs. None given means all that it might."""
    allow: Sequence[str] = ()

    @classmethod
    def take_from(cls, options: MutableMapping[str, Any]) -> Self | None:
        """Removes `setup`, `setup_files` and `setup_allow`. Raises ConfigurationError."""
        command = options.pop("setup", None)
        files, allow = (options.pop(name, None) or () for name in ("setup_files", "setup_allow"))
        files, allow = ([it] if isinstance(it, str) else list(it) for it in (files, allow))
        if not command and (files or allow):
            raise ConfigurationError("--setup-file and --setup-allow need a --setup. Give one.")
        return cls(command, [*map(checked_name, files)], allow) if command else None

    def share_of(self, inputs: Inputs) -> Inputs:
        """The fewer files it sees, the more commits share its entry in the cache."""
        from .requirements import files_read_by

        if not self.files:
            read = files_read_by(self.command, inputs)
            return inputs if read is None else inputs.only(read.__contains__)
        for pattern in self.files:
            if not any(is_wanted(name, pattern) for name in inputs.files):
                raise ConfigurationError(
                    f"The setup file {pattern} is not among the inputs. Copy it in with --file."
                )
        return inputs.only(lambda name: any(is_wanted(name, it) for it in self.files))


def check_setup(command: str, result: ExecutionResult, output: str = "") -> None:
    """Raises ConfigurationError if it failed. `output` is what the user has yet to see of it."""
    if result.status != "ok":
        said = "\n".join([output, *result.notes]).strip()
        raise ConfigurationError(
            f"The setup `{command}` failed with exit code {result.exit_code}. "
            f"Give a --setup that works.\n{said}".strip()
        )


@asynccontextmanager
async def snapshot_of(
    setup: Setup,
    inputs: Inputs,
    options: SandboxOptions,
    on_progress: OnProgress,
    on_bytes: OnBytes | None,
) -> AsyncIterator[tuple[Inputs, list[str]]]:
    """What to send to a sandbox before `restore`, and notes for the user."""
    import tempfile

    allow = [*options.get("allow", ()), *setup.allow]
    options = {**options, "work_dir": None, "install": True, "allow": allow}
    seen, home = setup.share_of(inputs), sandloop_home().resolve()
    with ExitStack() as stack:
        cache, notes = home / "setups", []
        if in_checkout(home) or any(home.is_relative_to(it.resolve()) for it in inputs.named):
            cache, notes = Path(stack.enter_context(tempfile.TemporaryDirectory())), [_NOT_CACHED]
        async with single_use(options, on_progress) as box:
            if box.backend == "host":
                raise ConfigurationError("A setup needs a sandbox. Use another backend than host.")
            archive = cache / f"{await _key(setup, seen, box)}.tar"
            if archive.is_file():
                notes.append(_REUSED)
            else:
                await _make(setup, seen, box, on_bytes)
            await asyncio.to_thread(_keep, archive, box)
        yield Inputs({_ARCHIVE: str(archive)}), notes


async def restore(box: SingleUseSandbox, expected: Sequence[str]) -> None:
    """Any `expected` files are taken now, or they would later pass for the program's work."""
    await _snapshot(box, "unpack", expected)


async def _key(setup: Setup, seen: Inputs, box: SingleUseSandbox) -> str:
    import hashlib

    settings, script = box.settings, _SNAPSHOT.read_text("utf-8")
    described, indexes = await asyncio.gather(_snapshot(box, "describe"), _indexes())
    system = [box.backend, settings.image, box.image_id, described.stdout, indexes]
    given = [setup.command, settings.env, sorted(settings.allow.entries), script]
    files = await asyncio.to_thread(lambda: seen.digest)
    week = time.time() // _WEEK  # So that what is not pinned does not grow old.
    whole = json.dumps([system, given, files, week], sort_keys=True)
    return hashlib.sha256(whole.encode()).hexdigest()


async def _indexes() -> str:
    """Another index may have other packages by the same names."""
    with suppress(Refusal):  # A pip that does not start installs nothing.
        return await indexes_digest()
    return ""


async def _make(
    setup: Setup, seen: Inputs, box: SingleUseSandbox, on_bytes: OnBytes | None
) -> None:
    await send(box, seen)
    await _snapshot(box, "mark")
    timeout = max(box.settings.timeout, SETUP_TIME)
    script = Program(_STRICT + setup.command, "sh")
    result = await box.run_program(script, timeout=timeout, on_bytes=on_bytes)
    check_setup(setup.command, result, "" if on_bytes else result.output[-2000:])
    if _ARCHIVE not in (await _snapshot(box, "pack", [_ARCHIVE])).files:
        raise ConfigurationError("What the setup installed is too large to keep. Raise `memory`.")


async def _snapshot(
    box: SingleUseSandbox, step: str, wanted: Sequence[str] = ()
) -> ExecutionResult:
    command = ["python3", "-I", "-c", _SNAPSHOT.read_text("utf-8"), step, _ARCHIVE]
    result = await box.run_program(Program(command=command), wanted=wanted, timeout=SETUP_TIME)
    if result.status != "ok":
        said = " ".join(result.notes) or result.output.strip().rpartition("\n")[2][-500:]
        raise ConfigurationError(f"The setup's work could not be carried over ({step}): {said}")
    return result


def _keep(archive: Path, box: SingleUseSandbox) -> None:
    """Store the box's archive unless there is one, and drop those that were used longest ago."""
    try:
        if not archive.is_file():
            archive.parent.mkdir(0o700, parents=True, exist_ok=True)
            with replacing(archive) as partial:
                shutil.move(box.work_dir / _ARCHIVE, partial)
    except OSError as error:
        raise ConfigurationError(
            f"The setup cannot be kept in {archive.parent}: {error.strerror}. Set SANDLOOP_HOME."
        ) from None
    with suppress(OSError):  # Another process may be at it too.
        os.utime(archive)
        room = _CACHE_SIZE
        for entry in sorted(archive.parent.iterdir(), key=os.path.getmtime, reverse=True):
            room -= entry.stat().st_size
            if entry != archive and (room < 0 or time.time() - entry.stat().st_mtime > _WEEK):
                entry.unlink()
