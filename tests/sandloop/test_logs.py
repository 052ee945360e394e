import json
import re
import unicodedata

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from sandloop import ConfigurationError, ci
from sandloop.logs import ForLog, ForTerminal, defused

PIECES = [
    *[":", "::", "::error::", "#", "##", "[", "##[group]", "vso[", "##vso[task.setvariable]"],
    *["teamcity[", "section_", "start:1:a", "section_end:1:a\r\x1b[0K", "a", " ", "\t", "\n", "\r"],
    *["\x1b", "[0m", "\x1b[31m", "\x1b]0;title\x07", "\x9b", "\x08", "\0", "\x0b", "\x85"],
    *["\u200b", "\ufeff", "\xa0", "\u2028", "\u202e", "é"],
]
texts = st.lists(st.sampled_from(PIECES), max_size=12).map("".join)
writes = st.lists(st.tuples(st.sampled_from([0, 1]), texts, st.integers(1, 9)), max_size=5)


def pieces_of(data, size):
    return (data[at : at + size] for at in range(0, len(data), size))


def assert_harmless(log):
    """As the runners read a log, and as one would that overlooks invisible characters."""
    assert not re.search(r"[\x00-\x08\x0b-\x1f\x7f-\x9f]", log)
    for line in "".join(it for it in log if unicodedata.category(it) != "Cf").splitlines():
        assert not line.lstrip().startswith("::")
        assert not re.search(r"##(vso|teamcity)?\[|section_(start|end):", line)


@settings(max_examples=500)
@given(writes, st.sampled_from([3, 1000]))
def test_no_cut_or_mix_of_streams_gets_a_command_into_the_log(writes, longest_line):
    filters, log = [ForLog(longest_line), ForLog(longest_line)], b""
    for stream, text, size in writes:
        for piece in pieces_of(text.encode(), size):
            log += filters[stream].feed(piece)
    log += b"".join(it.feed(b"", final=True) for it in filters)
    assert_harmless(log.decode())
    assert log[-1:] in (b"", b"\n")  # The next program's output cannot finish a command either.


@given(texts)
def test_json_keeps_its_meaning(text):
    safe = defused(json.dumps({"output": text}))
    assert_harmless(safe)
    assert json.loads(safe) == {"output": text}


@given(texts, st.integers(1, 9))
def test_a_terminal_gets_the_same_text_however_it_is_cut(text, size):
    cut = ForTerminal()
    shown = b"".join(map(cut.feed, pieces_of(text.encode(), size))) + cut.feed(b"", final=True)
    assert not re.search(r"[\x00-\x08\x0b-\x1f\x7f-\x9f]", shown.decode())
    assert shown.split() == ForTerminal().feed(text.encode(), final=True).split()


def test_ordinary_output_is_left_alone():
    text = "tests/test_a.py::test_b[x] PASSED\n## Heading\nstd::vector a[1]  # note\n\tdéjà vu\n"
    assert defused(text) == text


def test_hostile_lines_take_linear_time():
    for unit in ("#", "#é", " ", "é", "##a", "\x1b[1"):
        assert defused(unit * 100_000 + "\n").endswith("\n")


@pytest.mark.parametrize("variable", ["CI", "GITHUB_ACTIONS", "GITLAB_CI"])
def test_under_ci_nothing_is_asked_and_the_checkout_names_no_model(variable, tmp_path, monkeypatch):
    for name in ("CI", "GITHUB_ACTIONS", "GITLAB_CI", "TF_BUILD"):
        monkeypatch.setenv(name, "false")
    (tmp_path / "checkout/.git").mkdir(parents=True)
    monkeypatch.chdir(tmp_path / "checkout")
    (outside := tmp_path / "models.json").write_text("[]")
    (tmp_path / "checkout/linked.json").symlink_to(outside)
    refused = [{"approve": True}, {"config": "linked.json"}, {}]
    monkeypatch.setenv("OAI_CONFIG_LIST", "linked.json")
    for options in refused:
        ci.check_options(options)
    monkeypatch.setenv(variable, "true")
    for options in refused:
        with pytest.raises(ConfigurationError, match="CI"):
            ci.check_options(options)
    for options in ({"config": outside}, {"config": '[{"model": "m"}]'}, {"base_url": "http://x"}):
        ci.check_options(options)
