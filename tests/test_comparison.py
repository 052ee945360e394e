"""The judge of scripts/compare. The comparison itself needs AG2, and is run by that script."""

from pathlib import Path

import pytest

ROOT = Path(__file__).parents[1]


def run(*contents, role="user"):
    history = [{"content": content, "role": role} for content in contents]
    return {"result": {"chat_history": history}, "requests": []}


@pytest.mark.parametrize(
    ("theirs", "ours", "entries"),
    [
        (run("a"), run("a"), []),
        (run(None), run(""), ["Content"]),
        (run("a", "4 TERMINATE", "b"), run("a", "4 TERMINATE"), ["Trailing TERMINATE"]),
        (run("a"), run("b"), [None]),
        (run("a"), run("a", role="assistant"), [None]),
        (run("a", "b", "c"), run("a", "b"), [None]),
        (run("a"), run("a", "b"), [None]),
    ],
)
def test_only_listed_differences_are_explained(monkeypatch, theirs, ours, entries):
    monkeypatch.syspath_prepend(ROOT / "scripts")
    from comparison.differences import differences
    from comparison.explanations import explanation_of

    assert [explanation_of(it) for it in differences(theirs, ours)] == entries
    page = (ROOT / "docs" / "autogen.md").read_text()
    assert all(f"| {entry} |" in page for entry in filter(None, entries))
