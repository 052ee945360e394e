"""What FastAPI cannot see of the OpenAPI description: bodies that routes read, and the token."""

from collections.abc import Iterable
from typing import Any

from fastapi import FastAPI
from pydantic import BaseModel
from pydantic.json_schema import models_json_schema

_REFERENCE = "#/components/schemas/{model}"
_BYTES = {"type": "string", "format": "binary"}
_taken: dict[type[BaseModel], None] = {}

TAKES_BYTES = {"requestBody": {"content": {"application/octet-stream": {"schema": _BYTES}}}}
GIVES_BYTES: dict[int | str, dict[str, Any]] = {
    200: {"content": {"application/octet-stream": {"schema": _BYTES}}}
}


def takes(model: type[BaseModel], *, with_files: bool = False) -> dict[str, Any]:
    """A route's `openapi_extra`."""
    _taken[model] = None
    content: dict[str, Any] = {
        "application/json": {"schema": {"$ref": _REFERENCE.format(model=model.__name__)}}
    }
    if with_files:
        form = model.model_json_schema(ref_template=_REFERENCE)
        form.pop("$defs", None)
        form["properties"]["files"] = {"type": "array", "items": _BYTES}
        content["multipart/form-data"] = {"schema": form}
    is_needed = any(field.is_required() for field in model.model_fields.values())
    return {"requestBody": {"required": is_needed, "content": content}}


def complete(app: FastAPI, public: Iterable[str]) -> None:
    """FastAPI keeps the description that it first makes, and serves that."""
    whole = app.openapi()
    _, bodies = models_json_schema([(it, "validation") for it in _taken], ref_template=_REFERENCE)
    whole["components"]["schemas"] |= bodies["$defs"]
    whole["components"]["securitySchemes"] = {"token": {"type": "http", "scheme": "bearer"}}
    whole["security"] = [{"token": []}]
    for path in public:
        whole["paths"][path]["get"]["security"] = []
