"""`/v1/executions`."""

from fastapi import APIRouter, Request

from ..core import Service
from ..schemas import OneUse, OneUseResult
from .bodies import read_json
from .description import takes
from .replies import while_connected


def add_routes(router: APIRouter, service: Service) -> None:
    @router.post("/v1/executions", openapi_extra=takes(OneUse))
    async def execute(request: Request) -> OneUseResult:
        """Run a block in a sandbox that is used for nothing else. Code that fails is a result."""
        with service.queue.place():
            order = await read_json(request, OneUse, service.capacity)
            async with while_connected(request.receive):
                result = await service.executions.run(order)
        service.metrics.executions.labels(result.status).inc()
        return result
