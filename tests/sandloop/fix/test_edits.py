"""The forms in which models write an edit."""

import pytest

from sandloop.repair.edits import BadEdit, edited_files, read_edits
from sandloop.repair.excerpts import Excerpts
from sandloop.repair.sources import Sources
from sandloop.task.checks.testimony import Place

PATH = "src/shop/cart.py"
CART = '''\
"""Carts."""

import functools

LIMIT = 3


@functools.cache
def double(n):
    return n + 2


class Cart:
    def size(self):
        return 0

    @property
    def name(self):
        return "cart"

    @name.setter
    def name(self, value):
        pass


class Box:
    def size(self):
        return 1
'''
DOUBLED = CART.replace("n + 2", "n * 2")
SIZED = CART.replace("return 0", "return 9")
NEW = "def double(n):\n    return n * 2\n"
PAIR = "<<<<<<< SEARCH\n{}\n=======\n{}\n>>>>>>> REPLACE\n"


@pytest.fixture
def edit(tmp_path):
    (tmp_path / PATH).parent.mkdir(parents=True)
    (tmp_path / PATH).write_text(CART)
    (tmp_path / PATH).with_name("__init__.py").touch()

    def edit(reply, shown_line=None):
        sources = Sources(tmp_path)
        shown = Excerpts(sources, is_judge=lambda path: False)
        shown.gather([Place(path=PATH, line=shown_line)] if shown_line else [])
        return edited_files(read_edits(reply), sources, shown)

    return edit


def fenced(code, tag="python"):
    return f"```{tag}\n{code}```\n"


@pytest.mark.parametrize(
    "reply",
    [
        NEW,
        fenced(NEW, ""),
        fenced(f"# filename: {PATH}\n{NEW}"),
        fenced(f"# filename: cart.py\n{NEW}"),
        fenced(f"# shop/cart.py\n{NEW}"),
        f"**{PATH}**\n{fenced(NEW)}",
        fenced(DOUBLED),
        fenced(f"# filename: {PATH}\n{DOUBLED}"),
        fenced(f"from shop.cart import double\n{NEW}\nx = double(2)\nprint(x)\n"),
        fenced(f"{NEW}\ndef test_double():\n    assert double(3) == 6\n"),
        "It was:\n" + fenced("def double(n):\n    return n + 2\n") + "Now:\n" + fenced(NEW),
        fenced(NEW) + "Run:\n" + fenced("pytest -q\n", "sh") + fenced("1 passed in 2 s\n", ""),
        fenced(f"{NEW}\nclass Cart:\n    def size(self):\n        ...\n"),
        PAIR.format("    return n + 2", "    return n * 2"),
        fenced(f"# filename: {PATH}\n" + PAIR.format("return n + 2", "return n * 2")),
        f"{PATH}\n" + fenced(PAIR.format("n + 2", "n * 2")),
        fenced(
            f"--- a/{PATH}\n+++ b/{PATH}\n@@ -1 +1 @@\n-    return n + 2\n+    return n * 2\n",
            "diff",
        ),
        fenced(NEW).replace("\n", "\r\n"),
    ],
)
def test_each_form_makes_the_same_edit(edit, reply):
    assert edit(reply) == {PATH: DOUBLED}


@pytest.mark.parametrize(
    "code",
    [
        "def size(self):\n    return 9\n",
        f"# filename: {PATH}\n    def size(self):\n        return 9\n",
        "class Cart:\n    # ...\n    def size(self):\n        return 9\n",
    ],
)
def test_a_method_replaces_the_one_that_was_shown(edit, code):
    assert edit(fenced(code), shown_line=15) == {PATH: SIZED}


def test_a_setter_is_told_from_its_getter(edit):
    code = "@name.setter\ndef name(self, value):\n    self.x = value\n"
    assert edit(fenced(code)) == {PATH: CART.replace("pass", "self.x = value")}


def test_what_a_function_needs_comes_with_it(edit):
    code = "import math, os\nLIMIT = 4\ndef two():\n    return math.floor(2.5)\n"
    scope = {}
    exec(edit(fenced(f"{code}def double(n):\n    return n * two()\n"))[PATH], scope)
    assert (scope["double"](5), scope["LIMIT"], scope["__doc__"]) == (10, 4, "Carts.")


def test_a_string_is_not_indented_with_its_method(edit):
    scope = {}
    exec(edit(fenced('def size(self):\n    return """a\nb"""\n'), shown_line=15)[PATH], scope)
    assert scope["Cart"]().size() == "a\nb"


def test_a_long_docstring_is_not_shown_and_is_kept(edit, tmp_path):
    text = 'def double(n):\n    """Twice.\n' + "    More.\n" * 9 + '    """\n    return n + 2\n'
    (tmp_path / PATH).write_text(text)
    shown = Excerpts(Sources(tmp_path), is_judge=lambda path: False)
    shown.gather([Place(path=PATH, line=13)])
    assert "More" not in str(shown)
    assert edit(str(shown).replace("+", "*")) == {PATH: text.replace("+", "*")}


def test_a_new_module_joins_its_package(edit):
    assert edit(fenced(f"# filename: shop/more.py\n{NEW}")) == {"src/shop/more.py": NEW}


@pytest.mark.parametrize(
    ("reply", "mistake"),
    [
        (fenced("def double(n:\n    pass\n"), "not valid Python"),
        (fenced("def size(self):\n    return 9\n"), "Cart and Box each have a size"),
        (fenced("def unheard_of():\n    pass\n"), "not clear which file"),
        (f"{PATH}\n" + PAIR.format("nothing", "else"), "not in src/shop/cart.py: nothing"),
        (PAIR.format("def size(self):", "def length(self):"), "2 times"),
        (PAIR.format("return n + 2", "return (n"), "would not be valid Python"),
        *(
            (fenced(f"# filename: {name}\nx = 1\n"), "not a file that can be changed")
            for name in ("../out.py", "/etc/x.py", ".git/config", ".env", "src", f"{PATH}/x.py")
        ),
    ],
)
def test_a_bad_edit_is_explained(edit, reply, mistake):
    with pytest.raises(BadEdit, match=mistake):
        edit(reply)


@pytest.mark.parametrize(
    "reply",
    [
        f"The sum is wrong. Here is the function:\n\n{NEW}\nThis now multiplies by two.\n",
        f"It adds.\n# filename: {PATH}\n{NEW}",
    ],
)
def test_code_with_no_fence_is_found_amid_prose(reply):
    (found,) = read_edits(reply)
    assert found.text.strip() == NEW.strip()


def test_prose_alone_is_no_edit_and_prose_in_a_string_is_code():
    assert not read_edits("I would\nimport the module\nfrom there, or define a\nclass for it.")
    code = 'def f():\n    """One.\n\nThis goes on.\n"""\n'
    assert read_edits(code)[0].text.strip() == code.strip()


@pytest.mark.parametrize(
    "code",
    [f"import re  # Needed.\n\n{NEW}", f"LIMIT = 10\n\n{NEW}", "# Tool\n\nIt adds.\n\nRun it.\n"],
)
def test_no_line_of_an_edit_is_taken_for_prose(code):
    heading = "# File: README.md\n" * code.startswith("#")
    assert read_edits(f"Fixed:\n\n{heading}{code}")[0].text.strip() == code.strip()


def test_prose_between_two_files_ends_only_the_first():
    edits = read_edits(f"# filename: a.py\n{NEW}\nThen the other:\n\n# filename: b.py\n{NEW}")
    assert [(it.path, it.text.strip()) for it in edits] == [(f"{n}.py", NEW.strip()) for n in "ab"]
