"""`plt.show()` has no window, so it gives files."""

import io
import shlex
import shutil

import pytest
from PIL import Image

from sandloop import Sandbox

PLOT = (
    "import matplotlib.pyplot as plt\nplt.figure(figsize=(2, 2))\nplt.plot([1, 3], color='red')\n"
)


@pytest.fixture(scope="module")
def started(require):
    with Sandbox(backend=require("native")) as box:
        yield box


@pytest.fixture
def box(started):
    shutil.rmtree(started.work_dir)
    return started


def has_red(picture):
    colours = Image.open(io.BytesIO(picture)).convert("RGB").getcolors(2**24)
    return (255, 0, 0) in {colour for _, colour in colours}


@pytest.mark.parametrize(
    ("ending", "files"),
    [
        ("pass", []),
        ("plt.show()", ["figure-1.png"]),
        ("plt.show(); plt.show()", ["figure-1.png"]),
        ("plt.gcf().show(); plt.show()", ["figure-1.png"]),
        ("plt.show(block=False); plt.show()", ["figure-1.png"]),
        ("plt.figure(); plt.show()", ["figure-1.png"]),
        ("import os; os.chdir('/tmp'); plt.show()", ["figure-1.png"]),
        ("plt.savefig('a.png'); plt.show()", ["a.png"]),
        ("plt.savefig('a.png', bbox_inches='tight', dpi=200); plt.show()", ["a.png"]),
        ("plt.savefig('a.png'); plt.savefig('/tmp/b.png'); plt.show()", ["a.png"]),
        ("plt.savefig('/tmp/a.png'); plt.show()", ["figure-1.png"]),
        ("import io; plt.savefig(io.BytesIO()); plt.show()", ["figure-1.png"]),
        ("plt.savefig('a.png'); plt.title('new'); plt.show()", ["a.png", "figure-1.png"]),
        ("plt.show(); plt.savefig('a.png')", ["a.png", "figure-1.png"]),
        ("plt.show(); plt.savefig('a.png'); plt.show()", ["a.png", "figure-1.png"]),
        ("f = plt.gcf(); plt.show(); f.savefig('a.png')", ["a.png", "figure-1.png"]),
        ("plt.figure(); plt.plot([2, 1], 'r'); plt.show()", ["figure-1.png", "figure-2.png"]),
        ("plt.show(); plt.plot([2, 1], 'r'); plt.show()", ["figure-1.png", "figure-2.png"]),
    ],
)
def test_each_figure_is_saved_once_and_is_not_blank(box, ending, files):
    result = box.run(PLOT + ending)
    assert (result.output, result.files) == ("", files)
    assert all(has_red(box.get(name)) for name in files)


def test_a_figure_saved_in_another_format_is_not_repeated(box):
    assert box.run(PLOT + "plt.savefig('a.svg'); plt.show()").files == ["a.svg"]


def test_a_shown_figure_is_not_drawn_on_again(box):
    box.run(PLOT + "plt.show(); plt.plot([2, 1], 'b'); plt.show()")
    assert not has_red(box.get("figure-2.png"))


def test_a_later_block_keeps_earlier_figures(box):
    box.run(PLOT + "plt.show()")
    assert box.run(PLOT + "plt.show()").files == ["figure-2.png"]


def test_python_started_by_a_shell_block_shows_figures_too(box):
    result = box.run(f"python3 -c {shlex.quote(PLOT + 'plt.show()')}", "sh")
    assert result.files == ["figure-1.png"]
    assert has_red(box.get("figure-1.png"))


def test_a_figure_that_cannot_be_drawn_leaves_no_empty_file(box):
    result = box.run(PLOT + r"plt.title(r'$\nothing$'); plt.show()")
    assert (result.status, result.files) == ("error", [])
