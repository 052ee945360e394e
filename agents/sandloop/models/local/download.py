"""Downloads a chat model's weights and tokenizer from Hugging Face.

Usage: download.py REPOSITORY FOLDER safetensors|gguf

It runs as a script so that it can be killed. It prints `total BYTES` before the weights are
fetched. If it fails, its last line is the reason.
"""

import json
import sys
from functools import partial
from pathlib import Path

UNUSABLE = 3
"""The exit code for a repository that no further attempt would make usable."""

_DESCRIPTION = ["*.json", "*.jinja", "tokenizer.model"]
_SAFETENSORS = "model*.safetensors"
GGUF = "*[Qq]4_[Kk]_[Mm].gguf"
"""Weights that are already quantised. Makers publish them in a repository named NAME-GGUF."""


def chat_template(folder: Path) -> str:
    """The Jinja template of a downloaded model, or "" if it has none."""
    if (own_file := folder / "chat_template.jinja").exists():
        return own_file.read_text(encoding="utf-8")
    if (config := folder / "tokenizer_config.json").exists():
        return str(json.loads(config.read_bytes()).get("chat_template") or "")
    return ""


def main(repository: str, folder: Path, as_gguf: bool) -> int:
    from huggingface_hub import HfApi, errors, snapshot_download

    source, pattern = (f"{repository}-GGUF", GGUF) if as_gguf else (repository, _SAFETENSORS)
    fetch = partial(snapshot_download, local_dir=folder, ignore_patterns="*/*")
    try:
        # Asked first because a download that cannot reach the hub settles for the files it has.
        HfApi().model_info(repository)
        weights = []
        if not as_gguf or HfApi().repo_exists(source):
            weights = snapshot_download(
                source,
                local_dir=folder,
                allow_patterns=pattern,
                ignore_patterns="*/*",
                dry_run=True,
            )
        if as_gguf and len(weights) != 1:
            print(f"Ollama 0.34.1 and later need {source} to hold exactly one Q4_K_M file")
            return UNUSABLE
        if not weights:
            print("it has no safetensors weights")
            return UNUSABLE
        fetch(repository, allow_patterns=_DESCRIPTION)
        if not chat_template(folder):
            print("it has no chat template")
            return UNUSABLE
        print("total", sum(file.file_size or 0 for file in weights), flush=True)
        fetch(source, allow_patterns=pattern)
    except errors.RepositoryNotFoundError:
        print("Hugging Face has no such model, or wants an HF_TOKEN that may read it")
        return UNUSABLE
    except Exception as error:
        print(" ".join(f"{type(error).__name__}: {error}".split()))
        return 1
    return 0


if __name__ == "__main__":
    sys.exit(main(sys.argv[1], Path(sys.argv[2]), sys.argv[3] == "gguf"))
