"""One lasting sandbox as the tools of an MCP server."""

import asyncio
import base64
import io
import itertools
import os
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from importlib.metadata import version
from pathlib import Path
from typing import Annotated, Literal

from mcp.server import MCPServer
from mcp.server.mcpserver import Context
from mcp.server.mcpserver.exceptions import ToolError
from mcp.types import (
    BlobResourceContents,
    CallToolResult,
    ContentBlock,
    EmbeddedResource,
    ImageContent,
    TextContent,
    ToolAnnotations,
)
from PIL import Image
from pydantic import Field

from sandloop_executor.errors import ConfigurationError, SandloopError
from sandloop_executor.guest.tree import is_virtual_environment, parents, why_left_out
from sandloop_executor.options import format_size
from sandloop_executor.result import ExecutionResult
from sandloop_executor.sandbox import AsyncSandbox
from sandloop_executor.workdir import checked_name

from .text import uncoloured

_PATIENCE = 5
"""Seconds that a client is kept waiting for the sandbox. Building its image takes far longer."""
_LARGEST_FILE = 8 * 1024 * 1024
_LARGEST_REPLY = 10_000_000
"""A client on the TypeScript SDK drops the connection at a message of 10 MiB."""
_MOST_PICTURES, _LARGEST_PICTURE, _LONGEST_SIDE = 8, 3 * 1024 * 1024, 8000
_PULSE = 5.0

FileName = Annotated[str, Field(description="A path relative to the work directory.")]


async def serve(box: AsyncSandbox) -> None:
    """Answer on stdin and stdout until the client leaves, and then close the sandbox."""
    describing = asyncio.create_task(box.describe())
    try:
        await asyncio.wait([describing], timeout=_PATIENCE)
        await server_for(box, describing.result() if describing.done() else "").run_stdio_async()
    finally:
        describing.cancel()
        await asyncio.gather(describing, return_exceptions=True)
        await box.close()


def server_for(box: AsyncSandbox, description: str) -> MCPServer[None]:
    """`description` tells the client's model what the sandbox offers."""
    server: MCPServer[None] = MCPServer(
        "sandloop", version=version("sandloop"), log_level="WARNING"
    )
    offline = ToolAnnotations(open_world_hint=False)

    @server.tool(
        description="Run code in a sandbox. Returns what it printed, the names of the files that "
        f"it wrote, and its figures as images. Nobody can type input. {description}".strip()
    )
    async def run_code(
        code: Annotated[str, Field(description="The whole program. Print what you want to see.")],
        context: Context[None],
        language: Literal["python", "sh"] = "python",
    ) -> CallToolResult:
        with _told_to_the_model(), _showing_life(context):
            result = await box.run(code, language)
            content = await asyncio.to_thread(_shown, result, box.work_dir)
        return CallToolResult(content=content, is_error=result.status != "ok")

    @server.tool(annotations=offline, structured_output=False)
    async def put_file(
        path: FileName, content: str, encoding: Literal["text", "base64"] = "text"
    ) -> str:
        """Write a file in the sandbox's work directory, replacing one of that name."""
        with _told_to_the_model():
            data = content.encode() if encoding == "text" else _decoded(content)
            _check_size(path, len(data))
            await box.put(_open_to_the_model(box.work_dir, path), data)
        return f"Wrote {path} ({len(data):,} bytes)."

    @server.tool(annotations=offline.model_copy(update={"read_only_hint": True}))
    async def get_file(path: FileName) -> CallToolResult:
        """Read a file in the sandbox's work directory: as text, as an image, or as bytes."""
        with _told_to_the_model():
            name = _open_to_the_model(box.work_dir, path)
            with suppress(FileNotFoundError):
                _check_size(name, (box.work_dir / name).stat().st_size)
            content = [_as_content(box.work_dir / name, await box.get(name))]
        if not _fits(content):
            raise ToolError(f"Once encoded, {name} is too large to send. Work on it with run_code.")
        return CallToolResult(content=content)

    return server


@contextmanager
def _told_to_the_model() -> Iterator[None]:
    try:
        yield
    except (SandloopError, OSError) as error:
        raise ToolError(str(error)) from None


@contextmanager
def _showing_life(context: Context[None]) -> Iterator[None]:
    """A client may give up on a call of which it hears no progress."""

    async def pulse() -> None:
        for beat in itertools.count(1):
            await asyncio.sleep(_PULSE)
            await context.report_progress(beat, message="The code is still running.")

    pulsing = asyncio.create_task(pulse())
    try:
        yield
    finally:
        pulsing.cancel()


def _decoded(content: str) -> bytes:
    try:
        return base64.b64decode("".join(content.split()), validate=True)  # Encoders wrap lines.
    except ValueError as error:
        raise ToolError(f"The content is not base64: {error}.") from None


def _open_to_the_model(folder: Path, path: str) -> str:
    """`Sandbox` lets a named file cross whatever it is called. Here a model does the naming."""
    name = checked_name(path)
    for step in [*parents(name), name]:
        place = folder / step
        is_private = why_left_out(place.name) is not None or is_virtual_environment(str(place))
        if is_private or os.path.islink(place):
            raise ConfigurationError(
                f"{step} is off limits: credentials, .git, environments, caches and links stay "
                "outside the sandbox."
            )
    return name


def _check_size(name: str, size: int) -> None:
    if size > _LARGEST_FILE:
        raise ConfigurationError(
            f"{name} has {size:,} bytes, and a message takes at most {format_size(_LARGEST_FILE)}. "
            "Work on it with run_code."
        )


def _fits(content: list[ContentBlock]) -> bool:
    return sum(len(it.model_dump_json().encode()) for it in content) <= _LARGEST_REPLY


def _shown(result: ExecutionResult, folder: Path) -> list[ContentBlock]:
    content: list[ContentBlock] = [TextContent(type="text", text=uncoloured(str(result)))]
    names = [name for name in result.files if name.lower().endswith((".png", ".jpg", ".jpeg"))]
    for path in (folder / name for name in names):
        if len(content) <= _MOST_PICTURES and path.stat().st_size <= _LARGEST_PICTURE:
            picture = _as_picture(path.read_bytes())
            if picture and _fits([*content, picture]):
                content.append(picture)
    if left_out := len(names) + 1 - len(content):
        note = f"[{left_out} of the pictures are not shown: too many, too large, or damaged.]"
        content.append(TextContent(type="text", text=note))
    return content


def _as_picture(data: bytes) -> ImageContent | None:
    """Only one that a model's API takes, since a client sends it again with every later turn."""
    try:
        with Image.open(io.BytesIO(data), formats=["PNG", "JPEG"]) as picture:
            kind, side = "image/png" if picture.format == "PNG" else "image/jpeg", max(picture.size)
            picture.verify()  # No pixel is decoded on the host.
    except Exception:  # Pillow has no one class for a damaged file.
        return None
    if side > _LONGEST_SIDE:
        return None
    return ImageContent(type="image", data=base64.b64encode(data).decode(), mime_type=kind)


def _as_content(path: Path, data: bytes) -> ContentBlock:
    if picture := _as_picture(data):
        return picture
    try:
        return TextContent(type="text", text=data.decode())
    except UnicodeDecodeError:
        blob = BlobResourceContents(uri=path.as_uri(), blob=base64.b64encode(data).decode())
        return EmbeddedResource(type="resource", resource=blob)
