"""`/v1/sandboxes`."""

from fastapi import APIRouter, Request, Response

from sandloop_executor.result import ExecutionResult

from ..core import Service
from ..schemas import Block, FileInfo, FileList, NewSandbox, SandboxList, SandboxState
from .bodies import chunks, declared_size, read_json
from .description import GIVES_BYTES, TAKES_BYTES, takes
from .replies import download, while_connected

_ALL, _ONE, _FILE = "/v1/sandboxes", "/v1/sandboxes/{id}", "/v1/sandboxes/{id}/files/{path:path}"


def add_routes(router: APIRouter, service: Service) -> None:
    sandboxes, most = service.sandboxes, service.capacity

    @router.post(f"{_ONE}/executions", openapi_extra=takes(Block))
    async def execute_in_sandbox(id: str, request: Request) -> ExecutionResult:
        """Run a block. Blocks of one sandbox take turns."""
        with service.queue.place():
            block = await read_json(request, Block, most)
            async with while_connected(request.receive):
                result = await sandboxes.run(id, block)
        service.metrics.executions.labels(result.status).inc()
        return result

    @router.post(_ALL, status_code=201, openapi_extra=takes(NewSandbox))
    async def create_sandbox(request: Request) -> SandboxState:
        """Start a sandbox that keeps its files, and with `kernel` its variables."""
        with service.queue.place(), service.sandbox_places.place() as place:
            order = await read_json(request, NewSandbox, most)
            async with while_connected(request.receive):
                return await sandboxes.create(order, place)

    @router.get(_ALL)
    async def list_sandboxes() -> SandboxList:
        return SandboxList(sandboxes=sandboxes.all())

    @router.get(_ONE)
    async def get_sandbox(id: str) -> SandboxState:
        """Like every request to a sandbox, this restarts its idle time."""
        return sandboxes.state(id)

    @router.delete(_ONE, status_code=204)
    async def delete_sandbox(id: str) -> None:
        """End it, and remove its files."""
        await sandboxes.delete(id)

    @router.post(f"{_ONE}/cancel", status_code=204)
    async def cancel_block(id: str) -> None:
        """Stop the running block, if there is one. Its result has the status `cancelled`."""
        sandboxes.cancel(id)

    @router.get(f"{_ONE}/files")
    async def list_sandbox_files(id: str) -> FileList:
        return await sandboxes.listing(id)

    @router.put(_FILE, openapi_extra=TAKES_BYTES)
    async def put_sandbox_file(id: str, path: str, request: Request) -> FileInfo:
        """Store the body as a file, in place of any of that name."""
        with service.queue.place():
            body = chunks(request, most.max_upload, "--max-upload")
            return await sandboxes.put(id, path, body, declared_size(request))

    @router.get(_FILE, response_class=Response, responses=GIVES_BYTES)
    async def get_sandbox_file(id: str, path: str) -> Response:
        with service.streams.place() as place:
            return download(await sandboxes.open(id, path), path, place)

    @router.delete(_FILE, status_code=204)
    async def delete_sandbox_file(id: str, path: str) -> None:
        await sandboxes.unlink(id, path)
