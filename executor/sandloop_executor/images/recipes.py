"""The files that each of our images is built from, and the tag that they give it."""

import hashlib
from pathlib import Path

from sandloop_executor.errors import ConfigurationError

IMAGE_NAMES = ("default", "minimal")


def recipe(name: str) -> dict[str, bytes]:
    """The files that the image called `name` is built from, by their names in the build."""
    if name not in IMAGE_NAMES:
        raise ConfigurationError(
            f"Sandloop has no image called {name!r}. Choose one of: {', '.join(IMAGE_NAMES)}."
        )
    folder = _recipe_folder()
    files = ("Dockerfile", "precompile.py", f"{name}.txt")
    # Git on Windows may have changed the line ends, and the tag must be the same everywhere.
    return {file: (folder / file).read_bytes().replace(b"\r\n", b"\n") for file in files}


def image_tag(name: str = "default") -> str:
    """The tag of one of our images. It follows the recipe, so a changed recipe is built anew."""
    digest = hashlib.sha256(b"\0".join(recipe(name).values())).hexdigest()
    return f"sandloop-{name}:{digest[:12]}"


def _recipe_folder() -> Path:
    """A wheel carries the folder inside this package; a checkout has it at its top."""
    package = Path(__file__).parent
    shipped = package / "sandbox-images"
    return shipped if shipped.is_dir() else package.parents[2] / "sandbox-images"
