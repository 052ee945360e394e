"""What a group says to its members and to the model that picks the speaker."""

from pathlib import Path


def prompt(name: str) -> str:
    return Path(__file__).with_name(f"{name}.txt").read_text("utf-8").strip()
