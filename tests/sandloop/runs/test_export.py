import base64
import hashlib
import os
import re
import subprocess
import sys
from html.parser import HTMLParser
from pathlib import Path

import nbformat
import pytest
from jupyter_client.manager import run_kernel
from markdown_it import MarkdownIt

from sandloop import ConfigurationError, ScriptedModel, export
from tests.sandloop.runs.scripts import PIXEL, fenced, store_run

DRAW = f"import base64\nwith open('dot.png', 'wb') as f:\n    f.write(base64.b64decode('{PIXEL}'))"
HOSTILE = (
    '</title></pre><script>alert(1)</script> <img src="http://127.0.0.1:9/a" onerror=b> '
    "![c](http://127.0.0.1:9/c) [d](javascript:d) <http://127.0.0.1:9/e>\rraise SystemExit(9)"
)


def run_script(path):
    done = subprocess.run([sys.executable, path], capture_output=True, text=True)
    assert done.returncode == 0, done.stderr
    return done.stdout


def run_notebook(path):
    notebook, printed = nbformat.read(path, 4), []
    nbformat.validate(notebook)
    with run_kernel(kernel_name=notebook.metadata.kernelspec.name, startup_timeout=200) as kernel:
        for cell in (cell for cell in notebook.cells if cell.cell_type == "code"):
            reply = kernel.execute_interactive(
                cell.source, output_hook=lambda it: printed.append(it["content"].get("text", ""))
            )
            assert reply["content"]["status"] == "ok", reply["content"]
    return "".join(printed)


def run_elsewhere(name):
    path = export("last", name)
    os.mkdir(path.suffix)
    os.chdir(path.suffix)
    return {".py": run_script, ".ipynb": run_notebook}[path.suffix](path)


class Page(HTMLParser):
    def __init__(self, markup):
        super().__init__()
        self.tags, self.text = [], ""
        self.feed(markup)

    def handle_starttag(self, tag, attributes):
        self.tags.append((tag, dict(attributes)))

    def handle_data(self, data):
        self.text += data


@pytest.mark.parametrize("name", ["run.py", "run.ipynb"])
def test_scripts_of_every_sort_run_from_top_to_bottom(record, name):
    Path("data").mkdir()
    Path("data/n.txt").write_text("6")
    first = record(
        fenced("print('nothing came of this')\n1 / 0"),
        fenced(
            "# filename: tool.py\nFACTOR = 1", "import tool\nopen('left', 'w').write('!')\n1 / 0"
        ),
        fenced("# filename: tool.py\n'''a''' \"\"\"b\\n\"\"\"\nFACTOR = 7 * 1")
        + f"\n{fenced('cp data/n.txt copy.txt', language='sh')}\n"
        + fenced(
            "import sys, tool\nprint(tool.FACTOR * int(open('copy.txt').read()))\nsys.exit()",
            "!cat left",
        ),
        "Done.",
        files=["data"],
        task=HOSTILE,
    )
    first.ask("Draw.", model=ScriptedModel([fenced(DRAW), HOSTILE]))
    printed = run_elsewhere(name)
    assert "42\n!" in printed and "nothing came" not in printed
    assert Path("dot.png").read_bytes() == base64.b64decode(PIXEL)


@pytest.mark.parametrize("name", ["run.py", "run.ipynb"])
def test_cells_keep_the_variables_of_one_that_failed(record, name):
    record(fenced("x = 6\n1 / 0"), fenced("display(x * 7)\nprint(x + 90)"), "Done.", kernel=True)
    assert "96\n" in run_elsewhere(name)


def test_a_script_keeps_figures_apart_and_saves_them_before_showing(record):
    start = "import matplotlib.pyplot as plt\nplt.plot([1, 2])\n"
    ending = "print(len(plt.gca().lines))\nplt.show()\nplt.savefig('b.png')"
    record(fenced(start + "plt.savefig('a.png')", start + ending), expect=["b.png"], memory="1g")
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("MPLBACKEND", "agg")
        assert run_elsewhere("run.py") == "1\n"
    assert "plt.savefig('b.png')\nplt.show()" in Path("../run.py").read_text()


def test_a_notebook_has_the_recorded_outputs_and_no_live_markup(record):
    record(fenced(f"{DRAW}\nprint('drawn')"), HOSTILE, task=HOSTILE)
    cells = nbformat.read(export("last", "run.ipynb"), 4).cells
    (code,) = (cell for cell in cells if cell.cell_type == "code")
    assert code.source.startswith(DRAW)
    assert (code.outputs[0].text, code.outputs[1].data["image/png"]) == ("drawn\n", PIXEL)
    prose = "\n\n".join(cell.source for cell in cells if cell.cell_type == "markdown")
    page = Page(MarkdownIt().render(prose))
    assert {tag for tag, _ in page.tags} == {"h2", "p", "br"}
    assert "<script>alert(1)</script>" in page.text


def test_a_report_embeds_its_charts_and_keeps_text_as_text(record):
    drawing = "open('\"><b onclick=x>.svg', 'w').write('<svg/>')\nopen('fake.png', 'w').write('x')"
    reply = f'{HOSTILE}\n\n```"><script>\n<script>\n```\n'
    code = f"{DRAW}\n{drawing}\nprint({HOSTILE!r})"
    record(reply + fenced(code), f"**So:** {HOSTILE}", task=HOSTILE)
    markup = export("last", "run.html").read_text()
    page = Page(markup)
    assert not {tag for tag, _ in page.tags} & {"script", "a", "link", "iframe", "b"}
    attributes = {name for _, attributes in page.tags for name in attributes}
    assert attributes == {
        "lang",
        "charset",
        "http-equiv",
        "content",
        "name",
        "class",
        "src",
        "alt",
        "open",
    }
    assert [it["src"] for tag, it in page.tags if tag == "img"] == [
        f"data:image/png;base64,{PIXEL}",
        "data:image/svg+xml;base64,PHN2Zy8+",
    ]
    assert "<strong>So:</strong>" in markup and page.text.count("<script>alert(1)</script>") >= 5
    style = re.search("<style>(.*?)</style>", markup, re.DOTALL)[1].encode()
    digest = base64.b64encode(hashlib.sha256(style).digest()).decode()
    assert f"default-src 'none'; img-src data:; style-src 'sha256-{digest}'" in markup


def test_a_file_is_replaced_only_on_request(command):
    store_run("abc", kind="fix")
    Path("run.html").write_text("mine")
    refused = command("export", "abc", "--to", "run.html")
    assert (refused.exit_code, "--overwrite" in refused.stderr) == (2, True)
    assert Path("run.html").read_text() == "mine"
    assert command("export", "abc", "--to", "run.html", "--overwrite").exit_code == 0
    assert "interrupted" in Page(Path("run.html").read_text()).text


@pytest.mark.parametrize(
    ("name", "reason"),
    [("a.pdf", ".ipynb"), ("no/a.html", "cannot be written"), ("a.py", "no code")],
)
def test_what_cannot_be_exported_leaves_no_file(name, reason):
    store_run("abc")
    with pytest.raises(ConfigurationError, match=reason):
        export("abc", name)
    assert os.listdir() == []
