import pytest
from hypothesis import given
from hypothesis import strategies as st

from sandloop.code_blocks import CodeBlock, find_code, up_to_last_code

PRINT = [CodeBlock("print(1)\n", "python")]


@pytest.mark.parametrize(
    "reply",
    [
        "```python\nprint(1)\n```",
        "Here:\r\n\r\n``` Python  \r\nprint(1)\r\n```\r\nDone.",
        "```py\nprint(1)\n```",
        "```python3 title=x\nprint(1)\n```",
        "~~~python\nprint(1)\n~~~",
        "1. Run this:\n   ```python\n   print(1)\n   ```",
        "<answer>\n```python\nprint(1)\n```\n</answer>",
        '```json\n{"a": 1}\n```\n```python\nprint(1)\n```\n```text\n1\n```',
        "```python\nprint(1)\n```\nOutput:\n```\nprint(2)\n```",
        "```\nprint(1)\n```\nOutput:\n```\n1\n```",
        "print(1)",
        "print(1)\nTERMINATE",
        "Here is the code: ```python\nprint(1)\n```",
        "```python\nprint(1)\n",
    ],
)
def test_finds_the_one_program(reply):
    assert find_code(reply) == PRINT


@pytest.mark.parametrize(
    "reply",
    ["", "Done", "42", "sqrt(2)", "Use `print(1)` for that.", "```\n[1, 2]\n```", "```python\n```"],
)
def test_prose_and_sample_output_are_not_code(reply):
    assert find_code(reply) == []


@pytest.mark.parametrize("code", ["import os\nprint(os.sep\n", "open('a', 'w').write('1')\n"])
def test_an_untagged_program_is_never_taken_for_an_answer(code):
    assert find_code(f"```\n{code}```") == [CodeBlock(code, "python")]


@pytest.mark.parametrize("heading", ["#" * 80, "# Why print( failed"])
def test_prose_under_a_heading_is_not_code(heading):
    assert find_code(f"{heading}\nAll is done.") == []


def test_backticks_in_a_string_stay_in_the_block():
    code = 'print("```")\nprint(2)\n'
    assert find_code(f"```python\n{code}```") == [CodeBlock(code, "python")]


def test_blocks_keep_their_order_and_languages():
    blocks = find_code("```bash\nls\n```\nthen\n```python\nprint(1)\n```")
    assert blocks == [CodeBlock("ls\n", "sh"), *PRINT]


def test_what_follows_the_code_is_dropped():
    kept = "Try:\n```python\n1/0\n```"
    assert up_to_last_code(f"{kept}\nOutput: 8. Done. TERMINATE") == kept


def test_notebook_lines_do_what_was_meant(capfd):
    exec(CodeBlock("%matplotlib inline\nif True:\n    !echo hi\n", "python").as_script())
    assert capfd.readouterr().out == "hi\n"


def test_valid_python_is_never_rewritten():
    block = CodeBlock('text = """\n!important\n"""\n', "python")
    assert block.as_script() == block.code


LINES = st.sampled_from(["```", "```python", "````", "~~~", "print(1)", "> ", "- ", "", "\r", "\0"])


@given(st.lists(LINES | st.text(max_size=5)).map("\n".join))
def test_trimming_a_reply_keeps_its_code(reply):
    def code(text):
        return [block.code.strip() for block in find_code(text)]

    assert code(up_to_last_code(reply)) == code(reply)


def test_a_bare_module_is_code_if_it_names_its_file():
    (block,) = find_code("# filename: a.py\ndef double(n):\n    return 2 * n")
    assert block.file_name == "a.py"
    assert not find_code("# filename: a.txt\nHello")
