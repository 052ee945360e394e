"""One message, with a cause and a remedy, for each way that a request to a model fails."""

import re
import textwrap
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from typing import Any

import openai

from sandloop_executor.errors import ConfigurationError, SandloopError

from .dialect import Body, Refused, blamed
from .endpoint import Endpoint
from .protocol import ContentFilterError, ModelError, ModelTimeoutError, PromptTooLongError

_TOO_LONG = re.compile(
    r"context[ _](length|size|window)|(prompt|input) is too long|maximum (prompt|model) length"
    r"|input token count.{0,40}exceeds|string_above_max_length",
    re.IGNORECASE,
)
_FILTERED = re.compile(r"content_filter|invalid_prompt|bio_policy|\w+_policy_violation")
_MOST_TO_READ = 2000
_LONGEST_WAIT = 120
"""The SDK does not retry where a server asks for more seconds than these."""


def refusal(error: openai.APIStatusError, endpoint: Endpoint, request: Body) -> Exception:
    """What to raise for an HTTP error: `Refused`, if another wording might be accepted."""
    plain = explain_status(error, endpoint, request)
    # A chat template that objects to a history does so by failing, which some servers call a 500.
    is_about_wording = error.status_code in (400, 404, 422, 500, 501)
    if not is_about_wording or isinstance(plain, PromptTooLongError | ContentFilterError):
        return plain
    return Refused(plain, request, str(error.param or ""), _said(error.body)[:_MOST_TO_READ])


def endpoint_of(client: openai.AsyncOpenAI) -> Endpoint:
    return Endpoint(str(client.base_url), client.api_key or "none")


@contextmanager
def explained(client: openai.AsyncOpenAI, request: Mapping[str, Any]) -> Iterator[None]:
    """Around a call on a client that the user has made. `request` holds at least the model."""
    try:
        yield
    except openai.APIError as error:
        endpoint = endpoint_of(client)
        if isinstance(error, openai.APIStatusError):
            raise explain_status(error, endpoint, request) from None
        raise explain(error, endpoint) from None


def explain(error: openai.APIError, endpoint: Endpoint) -> SandloopError:
    """The error to raise in place of the SDK's, where there is no HTTP status."""
    if isinstance(error, openai.APITimeoutError):
        return ModelTimeoutError(
            f"{endpoint} did not answer in time. "
            "Check that it can be reached, or raise `timeout` in the model's configuration."
        )
    if isinstance(error, openai.APIConnectionError):
        return ModelError(
            f"The connection to {endpoint} failed{_aside(_root_cause(error), endpoint)}. "
            "Check that the server is running and that the base URL is right."
        )
    return failed_midway(endpoint, error.body)


def failed_midway(endpoint: Endpoint, body: object) -> ModelError:
    """For an error that came after HTTP 200."""
    code, said = str(body.get("code")) if isinstance(body, Mapping) else "", _said(body)
    aside = _aside(said, endpoint)
    kind = PromptTooLongError if _TOO_LONG.search(f"{code} {said}") else ModelError
    return _lasting(code, endpoint, aside) or kind(
        f"{endpoint} failed in the middle of its reply{aside}. Try again."
    )


def not_an_api(endpoint: Endpoint, symptom: str) -> ConfigurationError:
    return ConfigurationError(
        f"{endpoint} is not an OpenAI-compatible API: it {symptom}. "
        "Check the base URL, which usually ends in /v1."
    )


def broke_off(endpoint: Endpoint) -> ModelError:
    return ModelError(f"The reply from {endpoint} broke off before it was finished. Try again.")


def explain_status(
    error: openai.APIStatusError, endpoint: Endpoint, request: Mapping[str, Any]
) -> SandloopError:
    status, said = error.status_code, _said(error.body)
    aside = _aside(said or f"HTTP {status}", endpoint)
    if lasting := _lasting("insufficient_quota" if status == 402 else error.code, endpoint, aside):
        return lasting
    if error.code in ("model_not_found", "DeploymentNotFound") or (
        status == 404 and re.search(r"\bmodel\b", said, re.IGNORECASE)
    ):
        return ConfigurationError(
            f"{endpoint} has no model {request['model']!r}{aside}. "
            "Give --model a name that this server offers."
        )
    if status in (401, 403):
        problem = "refused the API key" if endpoint.api_key else "wants an API key"
        return ConfigurationError(
            f"{endpoint} {problem}{aside}. "
            "Give a valid `api_key` in the model's configuration, or set OPENAI_API_KEY "
            "(which goes only to OpenAI, OPENAI_BASE_URL or --base-url)."
        )
    is_too_long = status in (400, 422, 500) and _TOO_LONG.search(f"{error.code} {said}")
    # No wait helps a request that is by itself over the account's tokens a minute.
    if is_too_long or status == 413 or (status == 429 and said.startswith("Request too large")):
        return PromptTooLongError(
            f"The conversation is too long for {request['model']!r}{aside}. "
            "Shorten it, or use a model with a larger context."
        )
    if status == 429:
        wait = error.response.headers.get("retry-after", "")
        remedy = "Wait and try again, or raise `max_retries` in the model's configuration."
        if wait.isdecimal() and float(wait) > _LONGEST_WAIT:
            remedy = f"It asks for a wait of {wait:.12} s."
        return ModelError(f"{endpoint} is applying a rate limit{aside}. {remedy}")
    if status >= 500 or status in (408, 409):
        return ModelError(f"{endpoint} failed with HTTP {status}{aside}. Try again later.")
    if status not in (400, 422) and said:
        return ConfigurationError(
            f"{endpoint} answered HTTP {status}{aside}. "
            "If that does not explain it, check the base URL, which usually ends in /v1."
        )
    if status not in (400, 422):
        return not_an_api(endpoint, f"answered HTTP {status}")
    if parameter := blamed(request.keys() - {"model", "messages"}, str(error.param or ""), said):
        return ConfigurationError(
            f"{endpoint} refused the parameter `{parameter}`{aside}. "
            "Change it or remove it in the model's configuration."
        )
    return ConfigurationError(
        f"{endpoint} refused the request{aside}. Check the model's name and its parameters."
    )


def _lasting(code: object, endpoint: Endpoint, aside: str) -> ModelError | None:
    """The failures that come with any status or in a stream, and that no second try mends."""
    if code == "insufficient_quota":
        return ModelError(
            f"The account at {endpoint} is out of credit{aside}. Add some, or use another model."
        )
    if _FILTERED.fullmatch(str(code)):
        return ContentFilterError(
            f"The content filter at {endpoint} refused the prompt{aside}. Reword the request."
        )
    return None


def _said(body: object) -> str:
    """The server's own explanation. A page of HTML is not one."""
    match body:
        case [{"error": inner}, *_]:  # As Gemini wraps it.
            body = inner
    if isinstance(body, Mapping):
        body = body.get("message") or body.get("detail") or body
    said = str(body or "").strip()
    return "" if said.startswith("<") else said


def _root_cause(error: BaseException) -> str:
    """The deepest message in a chain of errors: the outer ones only say that it failed."""
    cause = error.__cause__ or error.__context__
    return (cause and _root_cause(cause)) or str(error)


def _aside(text: str, endpoint: Endpoint) -> str:
    # Redacted first, since shortening could cut a key into something that no longer matches.
    line = textwrap.shorten(endpoint.redact(text), 300, placeholder=" ...")
    printable = "".join(filter(str.isprintable, line)).removesuffix(".")
    return f" ({printable})" if printable else ""
