"""`/v1/runs`."""

from typing import Annotated, Literal

from fastapi import APIRouter, Header, Query, Request, Response

from ..core import Service
from ..feed import Position
from ..schemas import Answer, FileList, NewRun, Resumption, RunList, RunState
from .bodies import read_json, read_with_files
from .description import GIVES_BYTES, takes
from .replies import download, event_stream

_ALL, _ONE = "/v1/runs", "/v1/runs/{id}"
_EVENT_ID = r"^([0-9]{1,15}(\.[0-9]{1,15})?)?$"


def add_routes(router: APIRouter, service: Service) -> None:
    runs, most = service.runs, service.capacity

    @router.post(_ALL, status_code=201, openapi_extra=takes(NewRun, with_files=True))
    async def create_run(request: Request) -> RunState:
        """Start a run. It goes on whether or not anyone reads its events."""
        with service.run_places.place() as place:
            async with read_with_files(request, NewRun, most) as (order, uploads):
                return await runs.start(order, uploads, place)

    @router.post(f"{_ONE}/resume", openapi_extra=takes(Resumption, with_files=True))
    async def resume_run(id: str, request: Request) -> RunState:
        """Ask a follow-up, carry on an interrupted run, or try a failed one again."""
        await runs.let_it_land(id)
        with service.run_places.place() as place:
            async with read_with_files(request, Resumption, most) as (order, uploads):
                return await runs.resume(id, order, uploads, place)

    @router.get(_ALL)
    async def list_runs(
        limit: Annotated[int, Query(ge=1, le=200)] = 20,
        offset: Annotated[int, Query(ge=0, lt=2**53)] = 0,
    ) -> RunList:
        """Those that were last written to come first."""
        return await runs.listing(limit, offset)

    @router.get(_ONE)
    async def get_run(id: str) -> RunState:
        return await runs.state(id)

    @router.delete(_ONE, status_code=204)
    async def delete_run(id: str) -> None:
        """Remove it, with its uploads and the work directory that was made for it."""
        await runs.delete(id)

    @router.get(
        f"{_ONE}/events",
        response_class=Response,
        responses={200: {"content": {"text/event-stream": {}}}},
    )
    async def follow_run(
        id: str, last_event_id: Annotated[str, Header(pattern=_EVENT_ID)] = ""
    ) -> Response:
        """Its events, as server-sent events. The stream ends when the run is no longer going."""
        with service.streams.place() as place:
            return event_stream(await runs.events(id, Position.parse(last_event_id)), place)

    @router.post(f"{_ONE}/input", status_code=204, openapi_extra=takes(Answer))
    async def answer_run(id: str, request: Request) -> None:
        """Answer the question that it is waiting on."""
        with service.queue.place():
            await runs.answer(id, await read_json(request, Answer, most))

    @router.post(f"{_ONE}/cancel")
    async def cancel_run(id: str) -> RunState:
        """Stop it. It is left `interrupted`, with its files, and can be resumed."""
        return await runs.cancel(id)

    @router.get(f"{_ONE}/files")
    async def list_run_files(id: str) -> FileList:
        return await runs.file_list(id)

    @router.get(f"{_ONE}/files/{{path:path}}", response_class=Response, responses=GIVES_BYTES)
    async def get_run_file(id: str, path: str) -> Response:
        with service.streams.place() as place:
            return download(await runs.open_file(id, path), path, place)

    @router.get(f"{_ONE}/export", response_class=Response, responses=GIVES_BYTES)
    async def export_run(id: str, format: Literal["html", "ipynb", "py"] = "html") -> Response:
        """The run as a report, a notebook or a script."""
        with service.streams.place() as place:
            return download(await runs.export(id, format), f"run-{id}.{format}", place)
