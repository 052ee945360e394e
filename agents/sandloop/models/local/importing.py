"""Turning a Hugging Face repository into an Ollama store that holds that one model."""

import asyncio
import json
import os
import re
import shutil
import sys
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path

from sandloop_executor.errors import ConfigurationError
from sandloop_executor.home import sandloop_home
from sandloop_executor.progress import OnProgress, Progress

from ..protocol import ModelError
from . import download, process
from .ollama import Ollama, serve
from .setup_lock import setting_up

_Report = Callable[[str, float | None], None]

_QUANTISATION = "q4_K_M"
_WEIGHTS_LINE = re.compile(r"^FROM (.+)$", re.MULTILINE)
_DEFAULT_SYSTEM_PROMPT = re.compile(r"<\|im_start\|>system(?:\n|\\n)([^{}<\"]+)<\|im_end\|>")


def is_imported(repository: str) -> bool:
    """Whether the model can be served without a download."""
    return _store(repository).exists()


async def ensure_imported(program: Path, repository: str, on_progress: OnProgress) -> Path:
    """The model's store, which is made first if need be. It appears whole or not at all."""
    store = _store(repository)
    if store.exists():
        return store
    job = f"Setting up {repository}"

    def report(detail: str, fraction: float | None) -> None:
        on_progress(Progress(job, detail, fraction))

    async with setting_up(store, job, on_progress):
        if not store.exists():
            await _import(program, repository, store, report)
    return store


def _store(repository: str) -> Path:
    return sandloop_home() / "models" / repository.replace("/", "--")


async def _import(program: Path, repository: str, store: Path, report: _Report) -> None:
    # The download outlasts an interruption, since it is the one step that is dear to repeat.
    source, scratch = Path(f"{store}.download"), Path(f"{store}.scratch")
    await _remove(scratch)
    try:
        async with serve(program, scratch / "draft") as draft:
            await _download(repository, source, report, as_gguf=not draft.can_convert)
            if draft.can_convert:
                modelfile = await _quantise(draft, repository, source, report)
            else:
                modelfile = f"FROM {next(source.glob(download.GGUF))}"
        report("finishing", None)
        if draft.can_convert:
            modelfile = await _with_its_tokenizer(modelfile, source, scratch)
        modelfile += _settings(source)
        # A second store gets only the final weights; the first holds two unquantised copies.
        async with serve(program, scratch / "final") as final:
            await _create(final, repository, modelfile)
        final.store.rename(store)
        await _remove(source)
    except ConfigurationError:
        await _remove(source)
        raise
    finally:
        await _remove(scratch)


async def _download(repository: str, folder: Path, report: _Report, as_gguf: bool) -> None:
    total = 0

    def note_total(output: str) -> None:
        nonlocal total
        if announced := re.search(r"^total (\d+)\n", output, re.MULTILINE):
            total = int(announced[1])

    for leftover in folder.rglob("*.incomplete"):  # A file that was cut short starts afresh.
        leftover.unlink()
    report("downloading", None)
    form = "gguf" if as_gguf else "safetensors"
    command = [sys.executable, "-P", download.__file__, repository, str(folder), form]
    env = os.environ | {"HF_HUB_DISABLE_PROGRESS_BARS": "1"}
    async with process.start(command, env, note_total) as exited:
        while not exited.done():
            if total:
                report(f"downloading {total / 1e9:.1f} GB", min(_size(folder) / total, 1))
            await asyncio.wait([exited], timeout=0.2)
    result = exited.result()
    if result.code == download.UNUSABLE:
        raise _unusable(repository, result.last_words)
    if result.code:
        raise ModelError(
            f"{repository} could not be downloaded ({result.last_words}). "
            "Check the name, the connection to huggingface.co and the free disk space."
        )


async def _quantise(ollama: Ollama, repository: str, source: Path, report: _Report) -> str:
    """Import the download, and return the Modelfile that Ollama worked out for it."""

    def follow(output: str) -> None:
        if percentages := re.findall(r"quantizing .*? (\d+)%", output):
            report("quantising", int(percentages[-1]) / 100)

    report("converting", None)
    await _create(
        ollama, repository, f"FROM {source}", "--quantize", _QUANTISATION, on_output=follow
    )
    shown = await ollama.command("show", "--modelfile", repository)
    if shown.code:
        raise _failed(repository, shown)
    if "TEMPLATE {{ .Prompt }}\n" in shown.output and "\nRENDERER " not in shown.output:
        raise _unusable(repository, "Ollama does not know its chat template")
    return shown.output


def _settings(source: Path) -> str:
    """Put right the ways in which Ollama runs the model differently from its makers."""
    # Code repeats names, and a penalty on repetition makes the model reach for the wrong one.
    lines = "\nPARAMETER repeat_penalty 1\n"
    # Ollama swaps the model's template for a stock one, which has no default system prompt.
    if system := _DEFAULT_SYSTEM_PROMPT.search(download.chat_template(source)):
        lines += f'\nSYSTEM """{system[1]}"""\n'
    return lines


async def _with_its_tokenizer(modelfile: str, source: Path, scratch: Path) -> str:
    """Ollama does not recognise SmolLM's pre-tokenizer, and its fallback splits code otherwise."""
    if _splits_like_smollm(source) and (line := _WEIGHTS_LINE.search(modelfile)):
        weights, corrected = line[1], str(scratch / "corrected.gguf")
        tool = [sys.executable, "-P", "-m", "gguf.scripts.gguf_new_metadata"]
        result = await process.run([*tool, "--pre-tokenizer", "smollm", weights, corrected])
        if result.code:
            raise _failed("the model's tokenizer", result)
        modelfile = modelfile.replace(weights, corrected)
    return modelfile


def _splits_like_smollm(source: Path) -> bool:
    tokenizer = source / "tokenizer.json"
    match json.loads(tokenizer.read_bytes()).get("pre_tokenizer") if tokenizer.exists() else None:
        case {"pretokenizers": [{"individual_digits": True}, {"type": "ByteLevel"}]}:
            return True
    return False


async def _create(
    ollama: Ollama,
    repository: str,
    modelfile: str,
    *options: str,
    on_output: Callable[[str], None] | None = None,
) -> None:
    path = ollama.store / "Modelfile"
    path.write_text(modelfile, encoding="utf-8")
    result = await ollama.command("create", repository, "-f", path, *options, on_output=on_output)
    path.unlink()
    if result.code and "unsupported architecture" in result.last_words:
        raise _unusable(repository, "this version of Ollama does not support its architecture")
    if result.code:
        raise _failed(repository, result)


def _unusable(repository: str, reason: str) -> ConfigurationError:
    return ConfigurationError(
        f"{repository} cannot be the local model: {reason}. "
        "Name an instruction-tuned model, or use --model local for the default."
    )


def _failed(subject: str, result: process.Exit) -> ModelError:
    return ModelError(
        f"Importing {subject} failed ({result.last_words}). Check that {sandloop_home()} has room "
        "for four times the download, and that Ollama is up to date."
    )


def _size(folder: Path) -> int:
    size = 0
    for path in folder.rglob("*"):
        with suppress(FileNotFoundError):  # A file is renamed when it is complete.
            size += path.stat().st_size
    return size


async def _remove(folder: Path) -> None:
    await asyncio.to_thread(shutil.rmtree, folder, ignore_errors=True)
