"""`/v1/teams`."""

import asyncio
from typing import Any

from fastapi import APIRouter, Request, Response
from pydantic import RootModel

from ...teams.files import load_team
from ...teams.spec import TeamSpec
from ..core import Service
from ..schemas import Team, TeamList
from .bodies import read_json
from .description import GIVES_BYTES, takes
from .replies import download

_ONE = "/v1/teams/{name}"


def add_routes(router: APIRouter, service: Service) -> None:
    shelf = service.teams

    @router.get("/v1/teams")
    async def list_teams() -> TeamList:
        """The ready teams, and those that have been saved."""
        return TeamList(teams=await asyncio.to_thread(shelf.all))

    @router.get(_ONE)
    async def get_team(name: str) -> Team:
        return await asyncio.to_thread(shelf.get, name)

    @router.get(f"{_ONE}/file", response_class=Response, responses=GIVES_BYTES)
    async def get_team_file(name: str) -> Response:
        """The file that `sandloop run --team` takes."""
        with service.streams.place() as place:
            return download(*await asyncio.to_thread(shelf.open, name), place)

    @router.put(_ONE, openapi_extra=takes(TeamSpec))
    async def save_team(name: str, request: Request) -> Team:
        with service.queue.place():
            body = await read_json(request, RootModel[dict[str, Any]], service.capacity)
            return await asyncio.to_thread(lambda: shelf.save(name, load_team(body.root)))

    @router.delete(_ONE, status_code=204)
    async def delete_team(name: str) -> None:
        await asyncio.to_thread(shelf.delete, name)
