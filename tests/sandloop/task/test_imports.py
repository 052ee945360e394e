import pytest

from sandloop import CodeBlock, ScriptedModel, solve
from sandloop.task.imports import with_imports


@pytest.mark.parametrize(
    ("before", "after"),
    [
        ("", "print(Path('a'))\n"),
        (
            '# filename: a.py\n"""Doc."""\nfrom __future__ import annotations\n',
            "@Path\ndef f(): ...\n",
        ),
    ],
)
def test_a_missing_import_goes_where_it_may_stand(before, after):
    added = with_imports(CodeBlock(before + after, "python"))
    assert added.code == f"{before}from pathlib import Path\n{after}"


@pytest.mark.parametrize(
    "code",
    [
        "import os.path\nos.getcwd()",
        "from datetime import datetime\ndatetime.now()",
        "def f(json): return json",
        "class Path: ...\nPath()",
        "for re in []: print(re)",
        "from mine import *\npd.x",
        "print(pd",
        "print(total)",
    ],
)
def test_a_name_that_may_be_the_scripts_own_is_left(code):
    assert with_imports(CodeBlock(code, "python")).code == code


def test_it_costs_no_turn(require):
    model = ScriptedModel(["```python\nPath('a.json').write_text(json.dumps([1]))\n```"])
    result = solve("Save it.", model=model, expect=["a.json"], backend=require("native"))
    assert (result.status, result.turns) == ("verified", 1)
