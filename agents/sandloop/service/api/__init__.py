"""The HTTP side: one router for each resource, behind one guard."""

from fastapi import APIRouter, FastAPI
from starlette.types import ASGIApp

from ..core import Service
from . import description, errors, executions, runs, sandboxes, status, studio, teams
from .guard import Guard


def make_app(service: Service) -> ASGIApp:
    app = FastAPI(
        title="Sandloop",
        version=service.info.version,
        summary="Sandboxes for untrusted code, and runs of tasks and teams.",
        docs_url=None,  # Both of FastAPI's own pages load scripts from a CDN.
        redoc_url=None,
        redirect_slashes=False,
        generate_unique_id_function=lambda route: route.name,
        exception_handlers=errors.HANDLERS,
    )
    for resource in (executions, sandboxes, runs, teams, status, studio):
        router = APIRouter(tags=[resource.__name__.rpartition(".")[2]], responses=errors.DESCRIBED)
        resource.add_routes(router, service)
        app.include_router(router)
    description.complete(app, public=[status.HEALTH])
    return Guard(app, service, public={status.HEALTH, *studio.FILES})
