"""The container images: our own, built from sandbox-images/, and any other, pulled.

Everything here blocks and nothing prints.
"""

from typing import TYPE_CHECKING

from sandloop_executor.images.recipes import IMAGE_NAMES, image_tag

if TYPE_CHECKING:
    from sandloop_executor.images.supply import build_image, ensure_image

__all__ = ["IMAGE_NAMES", "build_image", "ensure_image", "image_tag"]


def __getattr__(name: str) -> object:
    # These two load the Docker SDK, which a caller who only wants a tag should not wait for.
    if name in ("build_image", "ensure_image"):
        from sandloop_executor.images import supply

        return getattr(supply, name)
    raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
