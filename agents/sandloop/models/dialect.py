"""What one server takes. Names of models go stale, so it is learnt from the server's refusals."""

import json
import re
from collections.abc import Collection, Mapping
from typing import Any, Literal, NamedTuple

from sandloop_executor.errors import SandloopError

from . import templates
from .protocol import ChatMessage, text_of
from .question import Question, prompt

Body = dict[str, Any]

_NO_TOOLS = re.compile(
    r"(not|n't) support (tool|function)s?\b(?! choice)|support tool use"
    r"|--jinja|enable-auto-tool-choice"
    r"|(tools|tool (use|call\w*)|function call\w*)\W+(is |are )?not (supported|enabled|available)"
    r"|(unsupported|unknown|unrecognized) (param\w*|field|request argument supplied)\W+tools\b",
    re.IGNORECASE,
)
_STRICT_ROLES = re.compile(
    r"alternat(e|ing|ion)|system (message|role|prompt|instruction)|(unexpected|unknown|last) role"
    r"|roles? (are|is) (not )?supported|messages\S*\Wname\b|'name'\].{0,40}extra",
    re.IGNORECASE,
)
_BAD_SCHEMA = re.compile(r"invalid (json[ _])?schema", re.IGNORECASE)
_WANTS_RESPONSES = re.compile(r"v1/responses|responses (api|endpoint)", re.IGNORECASE)


class Refused(Exception):
    """A server's no to `body`. `error` is what to raise if the request cannot be put otherwise."""

    def __init__(self, error: SandloopError, body: Body, param: str, said: str) -> None:
        super().__init__()
        self.error, self.body, self.param, self.said = error, body, param, said

    @property
    def is_of_one_schema(self) -> bool:
        """It says nothing of what the server would do with another."""
        return bool(_BAD_SCHEMA.search(self.said))


def blamed(names: Collection[str], param: str, said: str) -> str | None:
    """Only OpenAI fills in `param`; other servers name the parameter in their prose."""
    return next((it for it in names if re.search(rf"\b{re.escape(it)}\b", param or said)), None)


class Dialect(NamedTuple):
    is_openai: bool
    """OpenAI's own service, or Azure's: it takes turns in any order, and reads a JSON schema."""
    responses_api: bool = False
    tools: bool = True
    vision: bool = True
    json_mode: Literal["json_schema", "json_object", None] = "json_schema"
    roles: Literal["any", "alternating", "no system"] = "any"
    signed_calls: bool = False
    refused_wishes: frozenset[str] = frozenset()

    def body(self, model: str, question: Question) -> Body:
        """The request, in the form of chat completions."""
        body: Body = {**question.parameters, "model": model, "messages": self._messages(question)}
        body |= self._wishes(question)
        if question.tools:
            body["tools"] = [{"type": "function", "function": it} for it in question.tools]
        if question.json_format and self.json_mode:
            as_asked = self.json_mode == "json_schema"
            body["response_format"] = question.json_format if as_asked else {"type": "json_object"}
        return body

    def after(self, refusal: Refused, question: Question) -> "Dialect | None":
        """A dialect that avoids what was refused, if there is one."""
        body, said = refusal.body, refusal.said
        if not self.responses_api and self._needs_responses(refusal):
            return self._replace(responses_api=True)
        if "thought_signature" in said:
            return None if self.signed_calls else self._replace(signed_calls=True)
        if "tools" in body and _NO_TOOLS.search(said) and "parallel" not in said.lower():
            return self._replace(tools=False)
        if refusal.is_of_one_schema and question.is_users_format:
            return None
        if asked := body.get("response_format"):
            names = ("response_format", "json_schema", "json_object", "text.format")
            if blamed(names, refusal.param, said):
                had_schema = asked["type"] == "json_schema"
                return self._replace(json_mode="json_object" if had_schema else None)
        if wish := blamed(self._wishes(question), refusal.param, said):
            return self._replace(refused_wishes=self.refused_wishes | {wish})
        if _STRICT_ROLES.search(f"{refusal.param} {said}"):
            if self.roles != "no system":
                return self._replace(roles="alternating" if self.roles == "any" else "no system")
            if self.tools and any("tool_calls" in it for it in body["messages"]):
                return self._replace(tools=False)
        return None

    def _needs_responses(self, refusal: Refused) -> bool:
        # OpenAI's newer models take tools together with reasoning only there.
        over_reasoning = "tools" in refusal.body and refusal.param == "reasoning_effort"
        return bool(_WANTS_RESPONSES.search(refusal.said)) or (self.is_openai and over_reasoning)

    def _wishes(self, question: Question) -> Body:
        """What is sent although the user did not configure it, and so may be given up."""
        wishes: Body = {}
        if question.parameters.get("stream", "stream" not in self.refused_wishes):
            wishes = {"stream_options": {"include_usage": True}}
            wishes |= {} if "stream" in question.parameters else {"stream": True}
        if question.temperature is not None:
            wishes["temperature"] = question.temperature
        return {name: it for name, it in wishes.items() if name not in self.refused_wishes}

    def _messages(self, question: Question) -> list[ChatMessage]:
        messages = question.messages
        if not self.vision:
            messages = templates.without_pictures(messages)
        if question.json_format and (words := self._json_request(question.json_format, messages)):
            messages = templates.with_instruction(messages, words)
        if self.roles != "any":
            return templates.alternating(messages, with_system=self.roles == "alternating")
        return messages if self.is_openai else templates.ending_in_a_question(messages)

    def _json_request(self, wanted: Mapping[str, Any], messages: list[ChatMessage]) -> str | None:
        """Other servers hold a model to a schema without showing it one."""
        schema = wanted.get("json_schema", {}).get("schema")
        is_asked = any("json" in text_of(it).lower() for it in messages)
        if not schema:
            return None if is_asked else prompt("json")
        if self.json_mode == "json_schema" and (self.is_openai or is_asked):
            return None
        return prompt("json_schema").format(schema=json.dumps(schema, ensure_ascii=False))
