"""What the server says of itself."""

from fastapi import APIRouter
from fastapi.responses import PlainTextResponse
from prometheus_client import CONTENT_TYPE_LATEST, generate_latest

from ..core import Service
from ..refusals import Draining
from ..schemas import Health, ServerInfo

HEALTH = "/healthz"


def add_routes(router: APIRouter, service: Service) -> None:
    @router.get(HEALTH)
    async def check_health() -> Health:
        """It fails while the server is draining."""
        if service.is_draining:
            raise Draining
        return Health()

    @router.get("/v1/server")
    async def describe_server() -> ServerInfo:
        """Its models and limits."""
        return service.info

    @router.get("/metrics", response_class=PlainTextResponse)
    async def get_metrics() -> PlainTextResponse:
        """In Prometheus's text format."""
        text = generate_latest(service.metrics.registry)
        return PlainTextResponse(text, media_type=CONTENT_TYPE_LATEST)
