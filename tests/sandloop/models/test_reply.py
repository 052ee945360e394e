from itertools import pairwise

import pytest
from hypothesis import given
from hypothesis import strategies as st

from sandloop.models import Usage
from sandloop.models.reply import Reply


@pytest.mark.parametrize(
    ("text", "content", "thought"),
    [
        ("plain", "plain", None),
        ("  indented\n", "  indented\n", None),
        ("<think>a < b</think>\n\nanswer", "answer", "a < b"),
        ("\n<think>\n\n</think>\nanswer", "answer", None),
        ("<think>cut short</thi", "", "cut short</thi"),
        ("say <think>this</think>", "say <think>this</think>", None),
        ("<thing>", "<thing>", None),
        ("<thi", "<thi", None),
    ],
)
@given(cuts=st.sets(st.integers(1, 30)))
def test_thinking_is_split_off_wherever_the_pieces_break(text, content, thought, cuts):
    heard = []
    reply = Reply([], heard.append)
    edges = [0, *sorted(cuts), None]
    for start, end in pairwise(edges):
        reply.add_text(text[start:end])
    reply.flush()

    result = reply.result("stop")
    assert (result.content, result.thought) == (content, thought)
    assert "".join(heard) == content


def test_a_sum_is_estimated_if_any_part_is():
    exact = Usage(prompt_tokens=1, completion_tokens=2)
    assert exact + exact == Usage(prompt_tokens=2, completion_tokens=4)
    assert (exact + Usage(estimated=True)).estimated
