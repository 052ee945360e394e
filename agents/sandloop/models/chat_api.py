"""Reading chat completions. Compatible servers leave out fields that OpenAI always sends."""

from collections.abc import Mapping
from typing import Any

from .prices import Billing
from .protocol import FunctionCall, Usage, text_of
from .reply import Delta

_REASONS = {
    "eos": "stop",
    "model_length": "length",
    **dict.fromkeys(("error", "abort", "aborted", "insufficient_system_resource"), "failed"),
}
"""What other servers call them. An unknown one would make half a reply pass for a whole one."""


def read(event: Mapping[str, Any]) -> Delta:
    """One chunk of a stream, or a whole completion."""
    choice: Any = next((it for it in event.get("choices") or () if not it.get("index")), {})
    said = choice.get("delta") or choice.get("message") or {}
    thought = said.get("reasoning_content") or said.get("reasoning")
    calls = said.get("tool_calls") or ()
    if legacy := said.get("function_call"):
        calls = calls or [{"function": legacy}]
    given = choice.get("finish_reason") or ("stop" if "message" in choice else "")
    reason = _REASONS.get(given) or given.partition(":")[0]  # Gemini adds its cause.
    if reason == "failed":
        return Delta(failure=choice.get("error") or {"message": given})
    counted = event.get("usage") or {}
    return Delta(
        text=text_of(said) or said.get("refusal") or "",
        thought=thought if isinstance(thought, str) else "",
        calls=[
            (it.get("index") or n, FunctionCall.from_tool_call(it)) for n, it in enumerate(calls)
        ],
        finish_reason=reason or None,
        usage=_usage(counted) if counted else None,
        billing=Billing.of(counted.get("prompt_tokens_details"), event.get("service_tier")),
        model=event.get("model"),
        signature=next(filter(None, (it.get("extra_content") for it in calls)), None),
    )


def _usage(counted: Mapping[str, Any]) -> Usage:
    return Usage(
        prompt_tokens=counted.get("prompt_tokens") or 0,
        completion_tokens=counted.get("completion_tokens") or 0,
    )
