import re
import shutil
import subprocess
import sys
import zipfile
from pathlib import Path

import pytest

from sandloop_executor.errors import ConfigurationError
from sandloop_executor.images import IMAGE_NAMES, image_tag, recipes

PROJECT = Path(__file__).parents[3]
RECIPES = PROJECT / "sandbox-images"


def python(*arguments, cwd):
    return subprocess.check_output([sys.executable, *arguments], cwd=cwd, text=True).split()


def test_a_tag_changes_with_its_own_recipe_only(tmp_path, monkeypatch):
    default, minimal = image_tag("default"), image_tag("minimal")
    folder = shutil.copytree(RECIPES, tmp_path / "recipes")
    monkeypatch.setattr(recipes, "_recipe_folder", lambda: folder)

    (folder / "minimal.txt").write_text("pip==24.0\n")

    assert re.fullmatch("sandloop-default:[0-9a-f]{12}", default)
    assert image_tag("default") == default
    assert image_tag("minimal") != minimal


def test_a_tag_is_the_same_in_a_windows_checkout(tmp_path, monkeypatch):
    tag = image_tag()
    for name, content in recipes.recipe("default").items():
        (tmp_path / name).write_bytes(content.replace(b"\n", b"\r\n"))
    monkeypatch.setattr(recipes, "_recipe_folder", lambda: tmp_path)

    assert image_tag() == tag


def test_an_unknown_name_is_refused_with_the_known_ones():
    with pytest.raises(ConfigurationError, match="default, minimal"):
        image_tag("huge")


@pytest.mark.parametrize("name", IMAGE_NAMES)
def test_every_package_offered_is_pinned(name):
    offered = re.findall(r"^[\w-]+", (RECIPES / f"{name}.in").read_text(), re.MULTILINE)
    pinned = dict(line.split("==") for line in (RECIPES / f"{name}.txt").read_text().split())

    assert offered
    assert set(offered) <= set(pinned)


def test_the_wheel_finds_its_own_recipes_without_loading_the_docker_sdk(tmp_path):
    python("-m", "hatchling", "build", "-t", "wheel", "-d", tmp_path, cwd=PROJECT)
    (wheel,) = tmp_path.glob("*.whl")
    installed = tmp_path / "site-packages"
    with zipfile.ZipFile(wheel) as archive:
        archive.extractall(installed)

    location, tag, sdk_loaded = python(
        "-c",
        "import sys, sandloop_executor.images as images\n"
        "print(images.__file__, images.image_tag(), 'docker' in sys.modules)",
        cwd=installed,
    )

    assert Path(location).is_relative_to(installed)
    assert (tag, sdk_loaded) == (image_tag(), "False")
