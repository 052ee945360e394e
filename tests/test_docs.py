"""Every Python example in the README and the docs runs, and every link leads somewhere."""

import os
import re
import subprocess
import sys
from pathlib import Path

import pytest
from markdown_it import MarkdownIt

from tests.rig.model_server import ModelServer

ROOT = Path(__file__).parents[1]
PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]
EXAMPLES = {
    f"{page.name}:{token.map[0] + 1}": token.content
    for page in PAGES
    for token in MarkdownIt().parse(page.read_text())
    if token.type == "fence" and token.info == "python"
}
CHART = "```python\nimport matplotlib.pyplot as p\np.plot([1, 4, 9])\np.savefig('chart.png')\n```"


@pytest.mark.parametrize("place", EXAMPLES)
def test_example_runs(place, require, tmp_path, request):
    code = EXAMPLES[place]
    if place.startswith("memory.md"):
        request.getfixturevalue("embedder")
    backend = require("docker" if "docker" in code else "native")
    with ModelServer([CHART]) as model:
        env = {"OPENAI_MODEL": "m", "OPENAI_BASE_URL": model.base_url, "SANDLOOP_BACKEND": backend}
        subprocess.run([sys.executable, "-c", code], cwd=tmp_path, env=os.environ | env, check=True)


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_links_resolve(page):
    for name, anchor in re.findall(r"\]\((?!http)([^)#]*)#?([^)]*)\)", page.read_text()):
        target = page.parent / name if name else page
        assert target.exists()
        if anchor:
            headings = re.findall(r"^#+ (.*)", target.read_text(), re.M)
            assert anchor in [heading.lower().replace(" ", "-") for heading in headings]
