"""OpenAI's Responses API, for the models that need it. Nothing is stored on the server."""

from collections.abc import Iterator, Mapping
from typing import Any

from .dialect import Body
from .prices import Billing
from .protocol import ChatMessage, ContentPart, FunctionCall, Usage
from .reply import Delta

_MOVED = {
    "max_tokens": ("max_output_tokens",),
    "max_completion_tokens": ("max_output_tokens",),
    "reasoning_effort": ("reasoning", "effort"),
    "verbosity": ("text", "verbosity"),
    "response_format": ("text", "format"),
}


def translated(chat: Body) -> Body:
    """The same request as one for chat completions."""
    body = {"store": False, **chat}
    body.pop("stream_options", None)
    body["input"] = [item for message in body.pop("messages") for item in _items(message)]
    if "tools" in body:  # Here a tool is strict unless it says otherwise.
        body["tools"] = [{"strict": False, **_flat(it)} for it in body["tools"]]
    for name in ("tool_choice", "response_format"):
        if isinstance(body.get(name), Mapping):
            body[name] = _flat(body[name])
    for name, (outer, *inner) in _MOVED.items():
        if name in body:
            value = body.pop(name)
            body[outer] = {**body.get(outer, {}), inner[0]: value} if inner else value
    return body


def read(event: Mapping[str, Any]) -> Delta:
    """One event of a stream, or a whole response."""
    match event.get("type"):
        case "response.output_text.delta" | "response.refusal.delta":
            return Delta(text=event["delta"])
        case "response.reasoning_summary_text.delta" | "response.reasoning_text.delta":
            return Delta(thought=event["delta"])
        case "response.output_item.added":
            return Delta(opens_a_message=event["item"]["type"] == "message")
        case "response.completed" | "response.incomplete" | "response.failed":
            return _ending(event["response"])
        case "error":
            return Delta(failure=event)
        case None if "output" in event:
            messages = (item for item in event["output"] if item["type"] == "message")
            return _ending(event)._replace(text="\n\n".join(map(_text, messages)))
    return Delta()


def _text(message: Mapping[str, Any]) -> str:
    return "".join(it.get("text") or it.get("refusal", "") for it in message["content"])


def _ending(response: Mapping[str, Any]) -> Delta:
    status = response.get("status") or "completed"
    if status not in ("completed", "incomplete"):
        return Delta(failure=response.get("error") or {"message": f"its status is {status}"})
    cause = (response.get("incomplete_details") or {}).get("reason")
    cut_by = "content_filter" if cause == "content_filter" else "length"
    counted = response.get("usage") or {}
    return Delta(
        calls=[
            (n, FunctionCall(item["call_id"], item["name"], item["arguments"]))
            for n, item in enumerate(response["output"])
            if item["type"] == "function_call"
        ],
        finish_reason=cut_by if cause or status == "incomplete" else "stop",
        usage=Usage(
            prompt_tokens=counted["input_tokens"], completion_tokens=counted["output_tokens"]
        )
        if counted
        else None,
        billing=Billing.of(counted.get("input_tokens_details"), response.get("service_tier")),
        model=response.get("model"),
    )


def _flat(tagged: Mapping[str, Any]) -> Body:
    return {"type": tagged["type"], **tagged.get(tagged["type"], {})}


def _items(message: ChatMessage) -> Iterator[Body]:
    content = message["content"]
    if message["role"] == "tool":
        yield {
            "type": "function_call_output",
            "call_id": message["tool_call_id"],
            "output": content,
        }
    elif isinstance(content, list):
        yield {"role": message["role"], "content": [_part(it) for it in content]}
    elif content is not None:
        yield {"role": message["role"], "content": content}
    for call in message.get("tool_calls", ()):
        yield {"type": "function_call", "call_id": call["id"], **call["function"]}


def _part(part: ContentPart) -> ContentPart:
    if picture := part.get("image_url"):
        detail = picture.get("detail", "auto")
        return {"type": "input_image", "image_url": picture["url"], "detail": detail}
    return part | {"type": "input_text"} if "text" in part else part
