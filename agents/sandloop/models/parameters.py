"""The request parameters that are known by name. Any other goes under `extra_body`."""

import difflib
from collections.abc import Iterable

_OF_OPENAI = """
    temperature top_p max_tokens max_completion_tokens frequency_penalty presence_penalty seed stop
    logit_bias logprobs top_logprobs n reasoning_effort verbosity service_tier user metadata store
    response_format tool_choice parallel_tool_calls stream prediction modalities audio
    prompt_cache_key prompt_cache_retention safety_identifier web_search_options moderation
    prompt_cache_options
"""
_OF_OTHER_SERVERS = """
    top_k top_a min_p typical_p min_tokens repetition_penalty repeat_penalty repeat_last_n mirostat
    mirostat_tau mirostat_eta length_penalty stop_token_ids ignore_eos skip_special_tokens grammar
    guided_json guided_regex guided_choice chat_template_kwargs cache_prompt enable_thinking
    reasoning thinking think keep_alive provider
"""
PARAMETERS = frozenset((_OF_OPENAI + _OF_OTHER_SERVERS).split())


def meant_by(name: str, others: Iterable[str], closeness: float = 0.7) -> str | None:
    """The parameter, or the one of `others`, that `name` looks like a misspelling of."""
    close = difflib.get_close_matches(name, {*others, *PARAMETERS} - {name}, 1, closeness)
    return close[0] if close else None


def not_known(name: str, kind: str, others: Iterable[str]) -> str:
    """Sending it on could put a misspelt key in a request, or the request at another provider."""
    meant = meant_by(name, others)
    remedy = f"did you mean `{meant}`? If not, remove it" if meant else "remove it"
    return (
        f"`{name}` is not a known {kind}; {remedy}, or put it under `extra_body` "
        "to send it with each request"
    )
