"""The agent, on the Responses API."""

import re
from collections.abc import Coroutine, Iterable, Mapping, Sequence
from pathlib import Path
from typing import Any

import openai
from openai.types.responses import Response

from sandloop_executor.errors import ConfigurationError
from sandloop_executor.options import count, unknown
from sandloop_executor.sandbox import StrPath

from ..agents import BaseChatAgent
from ..agents.toolbox import Tool, Toolbox
from ..cancellation import CancellationToken, cancellable
from ..code_blocks import CodeBlock
from ..events import (
    BaseChatMessage,
    CodeOutputEvent,
    CodeStartedEvent,
    Emit,
    ModelReply,
    NoticeEvent,
    ToolCallExecutionEvent,
    ToolCallRequestEvent,
)
from ..models import ChatMessage, CreateResult, responses_api
from ..models.failures import endpoint_of, explained, failed_midway
from ..models.history import for_the_wire
from ..models.prices import at_list_price
from ..models.reply import Reply
from ..state import Saved, State, stamped
from .files import HostedFiles

_BUILT_IN = ("code_interpreter", "file_search")
_RETIRED = ("assistant_id", "thread_id", "tool_resources")
_LOST = re.compile(
    r"previous.response|container.*(?:expired|not found)|container_id", re.IGNORECASE
)
_STATE = "OpenAIAssistantAgentState"


class OpenAIAssistantAgent(BaseChatAgent):
    """OpenAI keeps the conversation and runs the built-in tools. Functions run here.

    `tools` are functions, "code_interpreter", "file_search", or any tool in the API's own form.
    Files that a reply cites are saved in `output_dir`, by default a new folder, and listed in
    `files`. `parameters` go into each request.
    """

    def __init__(
        self,
        name: str,
        description: str,
        client: openai.AsyncOpenAI,
        model: str,
        instructions: str,
        tools: Iterable[Tool | str | Mapping[str, Any]] | None = None,
        *,
        output_dir: StrPath | None = None,
        max_tool_iterations: int = 10,
        **parameters: Any,
    ) -> None:
        super().__init__(name, description)
        if not isinstance(client, openai.AsyncOpenAI):
            raise ConfigurationError("`client` must be an openai.AsyncOpenAI or AsyncAzureOpenAI.")
        parameters = {option: it for option, it in parameters.items() if it is not None}
        for option in parameters.keys() & _RETIRED:
            raise ConfigurationError(
                f"`{option}` belongs to the Assistants API, which is retired. Leave it out; "
                "`load_state` carries a conversation over, and the `on_upload` methods send files."
            )
        if parameters.get("store") is False:
            raise ConfigurationError(
                "This agent needs OpenAI to store its responses. To store nothing, use an "
                "AssistantAgent on OpenAIChatCompletionClient(..., responses_api=True)."
            )
        for option in filter(parameters.get, ("stream", "background")):
            raise ConfigurationError(f"This agent waits for whole responses. Leave out `{option}`.")
        if isinstance(tools, str | Mapping) or callable(tools):
            raise ConfigurationError("`tools` is a list. Put brackets around one.")
        given = list(tools or ())
        self._built_in = [it for it in given if isinstance(it, str)]
        for tool in set(self._built_in).difference(_BUILT_IN):
            raise ConfigurationError(unknown("built-in tool", tool, _BUILT_IN))
        self._as_given = [dict(it) for it in given if isinstance(it, Mapping)]
        functions = [it for it in given if not isinstance(it, str | Mapping)]
        self._toolbox = Toolbox(functions, (), "{result}", None)
        self._rounds = count("max_tool_iterations", max_tool_iterations, least=1)
        # A connection that was kept would fail on the next event loop, and an HTTP client for
        # each loop would lose the proxy and certificates of the caller's own.
        client = client.with_options(default_headers={"Connection": "close"})
        self._client, self._hosted = client, HostedFiles(client, output_dir)
        self._request = {**parameters, "model": model, "instructions": instructions}
        self._said: list[ChatMessage] = []
        self._last_response: str | None = None
        self.files: list[Path] = []

    async def respond(self, messages: Sequence[BaseChatMessage], emit: Emit) -> ModelReply:
        """Nothing is remembered of a turn that is cut short, so none has a call left open."""
        heard = [turn for it in messages for turn in it.to_model_message().as_messages()]
        heard = heard or [{"role": "user", "content": "Go on."}]
        responses = []
        with explained(self._client, self._request):
            response = await self._open_turn(heard, emit)
            for rounds_left in reversed(range(self._rounds + 1)):
                responses.append(response)
                said = await self._read(response)
                self._show_code(response, emit)
                if not ((calls := said.tool_calls) and rounds_left):
                    break
                emit(
                    ToolCallRequestEvent(
                        source=self.name,
                        content=calls,
                        thought=said.content,
                        models_usage=said.usage,
                    )
                )
                results = await self._toolbox.run(calls)
                emit(ToolCallExecutionEvent(source=self.name, content=results))
                last = {} if rounds_left > 1 else {"tool_choice": "none"}
                response = await self._create(
                    [it.as_message() for it in results], response.id, last
                )
        files, missed = await self._hosted.fetch_cited(responses)
        for name in missed:
            notice = f"{name:.200} could not be fetched from OpenAI. Ask for it again."
            emit(NoticeEvent(source=self.name, content=notice))
        self.files += (path for path in files if path not in self.files)
        self._said += [*heard, {"role": "assistant", "content": said.content}]
        self._last_response = None if calls else response.id
        return ModelReply(
            source=self.name,
            content=said.content,
            finish_reason=said.finish_reason,
            models_usage=said.usage,
            metadata={"files": "\n".join(map(str, files))} if files else {},
        )

    async def on_upload_for_code_interpreter(
        self,
        file_paths: StrPath | Iterable[StrPath],
        cancellation_token: CancellationToken | None = None,
    ) -> None:
        await self._call(self._hosted.add_for_code(file_paths), cancellation_token)

    async def on_upload_for_file_search(
        self,
        file_paths: StrPath | Iterable[StrPath],
        cancellation_token: CancellationToken | None = None,
    ) -> None:
        await self._call(self._hosted.add_for_search(file_paths), cancellation_token)

    async def delete_uploaded_files(
        self, cancellation_token: CancellationToken | None = None
    ) -> None:
        await self._call(self._hosted.delete_uploads(), cancellation_token)

    async def delete_vector_store(
        self, cancellation_token: CancellationToken | None = None
    ) -> None:
        await self._call(self._hosted.delete_vector_store(), cancellation_token)

    async def on_reset(self, cancellation_token: CancellationToken | None = None) -> None:
        """Forget the conversation. What was uploaded stays."""
        self._said, self._last_response = [], None

    delete_assistant = on_reset

    def state(self) -> State:
        hosted = self._hosted
        ids = {"for_code": hosted.for_code, "for_search": hosted.for_search}
        said = {"messages": self._said, "last_response": self._last_response}
        return stamped(_STATE, **said, **ids, vector_store=hosted.vector_store)

    async def load_state(self, state: Mapping[str, Any]) -> None:
        saved, hosted = Saved(state, _STATE), self._hosted
        self._said, self._last_response, hosted.for_code, hosted.for_search, hosted.vector_store = (
            saved.get("messages", list[dict[str, Any]]),
            saved.get("last_response", str | None),
            saved.get("for_code", list[str]),
            saved.get("for_search", list[str]),
            saved.get("vector_store", str | None),
        )

    async def _open_turn(self, heard: list[ChatMessage], emit: Emit) -> Response:
        """The server forgets a container in minutes and a response in weeks. The words are here."""
        if self._last_response:
            try:
                return await self._create(for_the_wire(heard), self._last_response, {})
            except (openai.BadRequestError, openai.NotFoundError) as error:
                if not _LOST.search(error.message):
                    raise
            notice = (
                "The server has lost this conversation's state. It goes on from its text alone."
            )
            emit(NoticeEvent(source=self.name, content=notice))
        return await self._create(for_the_wire([*self._said, *heard]), None, {})

    async def _create(
        self, messages: list[ChatMessage], previous: str | None, more: Mapping[str, Any]
    ) -> Response:
        functions = {"tools": self._toolbox.schemas, "store": True}
        body = responses_api.translated(functions | self._request | {"messages": messages, **more})
        own = {tool["type"]: tool for tool in self._hosted_tools()}
        for given in self._as_given:
            body["tools"].append(_with_uploads(given, own.pop(given.get("type"), {})))
        body["tools"] += own.values()
        if any(tool["type"] == "code_interpreter" for tool in body["tools"]):
            body["include"] = [*body.get("include", ()), "code_interpreter_call.outputs"]
        body |= {"previous_response_id": previous} if previous else {}
        return await self._client.responses.create(model=body.pop("model"), extra_body=body)

    async def _read(self, response: Response) -> CreateResult:
        endpoint, reply = endpoint_of(self._client), Reply((), None)
        delta = responses_api.read({"output": (), **response.to_dict(warnings=False)})
        if delta.failure:
            raise failed_midway(endpoint, delta.failure)
        reply.add(delta)
        reply.flush()
        said = reply.result(reply.finish_reason or "stop")
        models = said.model, self._request["model"]
        usage = await at_list_price(said.usage, reply.billing, str(endpoint), *models)
        return said.model_copy(update={"usage": usage})

    def _hosted_tools(self) -> Iterable[dict[str, Any]]:
        if "code_interpreter" in self._built_in or self._hosted.for_code:
            container = {"type": "auto", "file_ids": self._hosted.for_code}
            yield {"type": "code_interpreter", "container": container}
        if self._hosted.vector_store:  # With no store to search, the API refuses the tool.
            yield {"type": "file_search", "vector_store_ids": [self._hosted.vector_store]}

    def _show_code(self, response: Response, emit: Emit) -> None:
        """What the server ran."""
        for item in response.output:
            if item.type == "code_interpreter_call":
                emit(CodeStartedEvent(source=self.name, block=CodeBlock(item.code or "", "python")))
                for logs in (it.logs for it in item.outputs or () if it.type == "logs"):
                    emit(CodeOutputEvent(source=self.name, content=logs))

    async def _call(self, work: Coroutine[Any, Any, None], token: CancellationToken | None) -> None:
        with explained(self._client, self._request):
            await cancellable(work, token)


def _with_uploads(given: dict[str, Any], own: dict[str, Any]) -> dict[str, Any]:
    """A tool in the API's form, with this agent's files too. A request takes one of each kind."""
    if stores := own.get("vector_store_ids"):
        return given | {"vector_store_ids": [*given.get("vector_store_ids", ()), *stores]}
    if files := own.get("container", {}).get("file_ids"):
        if not isinstance(container := given.get("container", {"type": "auto"}), Mapping):
            raise ConfigurationError(
                "Uploads cannot go into a container that you name. Add them there."
            )
        return given | {
            "container": {**container, "file_ids": [*container.get("file_ids", ()), *files]}
        }
    return given
