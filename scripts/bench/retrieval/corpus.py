"""Real manuals, cut to a number of chunks, and questions about them."""

import subprocess
from collections.abc import Sequence
from pathlib import Path
from typing import NamedTuple

import platformdirs

from sandloop.retrieval.config import RetrieveConfig

SPLITS = ("tuning", "held_out")

_PACKAGES = ("python3.11-doc", "python-django-doc", "linux-doc-6.1")
_LIBRARY = "usr/share/doc/python3.11/html/_sources/library"


class Question(NamedTuple):
    text: str
    page: str
    phrases: list[str]

    def is_answered_by(self, source: str, content: str) -> bool:
        words = " ".join(content.split())
        return source.endswith(f"/{self.page}") and any(it in words for it in self.phrases)


def questions(splits: Sequence[str] = SPLITS) -> list[Question]:
    files = (Path(__file__).with_name(f"{split}.txt") for split in splits)
    lines = (line for file in files for line in file.read_text("utf-8").splitlines())
    rows = (line.split(" | ") for line in lines if not line.startswith("#"))
    return [Question(text, f"{page}.rst.txt", said.split(" ;; ")) for text, page, said in rows]


def fill(folder: Path, size: int, config: RetrieveConfig) -> None:
    """With the pages that the questions are about, and then others, up to `size` chunks."""
    top = _unpacked()
    asked = {top / _LIBRARY / question.page for question in questions()}
    pages = sorted(top.glob("**/_sources/**/*.txt"), reverse=True)  # Python, Django, Linux.
    for number, page in enumerate(sorted(pages, key=lambda it: it not in asked)):
        parts = config.split(text := page.read_text("utf-8"))
        if len(parts) > size:
            continue
        (path := folder / str(number) / page.name).parent.mkdir(parents=True)
        path.write_text(text, "utf-8")
        size -= len(parts)


def _unpacked() -> Path:
    top = platformdirs.user_cache_path("sandloop-benchmark", appauthor=False) / "manuals"
    if not (top / "unpacked").exists():
        top.mkdir(parents=True, exist_ok=True)
        subprocess.run(["apt-get", "download", "-qq", *_PACKAGES], cwd=top, check=True)
        for package in top.glob("*.deb"):
            subprocess.run(["dpkg", "--extract", package, top], check=True)
        (top / "unpacked").touch()
    return top
