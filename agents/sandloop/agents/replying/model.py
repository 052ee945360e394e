"""The last step of a reply: asking the model."""

from collections.abc import Mapping
from typing import TYPE_CHECKING, Any

from ... import models
from ...events import ModelClientStreamingChunkEvent
from ...models import CreateResult, ModelClient
from ...prompting import Prompts
from ..chatting.messages import mark_of
from ..chatting.scene import Scene, scene_of
from ..errors import ArgumentError, RequirementError
from ..protocols import Agent, Message, Reply
from ..rendering import unlabelled
from .chain import Outcome, messages_for
from .fitting import ChatWindow
from .registering import offered
from .stop_word import ends_inside_code

if TYPE_CHECKING:
    from ..conversable import ConversableAgent

_ATTEMPTS = 3

_Answer = tuple[Reply | None, str | None]
"""A reply, and why the model stopped, if a model wrote it."""


def connect(llm_config: object) -> tuple[dict[str, Any] | bool, Any]:
    """The agent's own copy of the configuration, and a client for it."""
    if llm_config is None or llm_config is False:
        return False, None
    if not isinstance(llm_config, Mapping):
        raise ArgumentError(
            '`llm_config` must be False or a dict, such as {"config_list": [...]}, '
            f"not a {type(llm_config).__name__}."
        )
    own = _copied(llm_config)
    return own, models.OpenAIWrapper(**own)


def model_of(agent: object) -> ModelClient | None:
    """`agent.client` is AutoGen's blocking wrapper, which programs use and replace."""
    client = getattr(agent, "client", None)
    return client.core if isinstance(client, models.OpenAIWrapper) else client


def register_model_client(
    agent: "ConversableAgent", /, model_client_cls: type, **options: Any
) -> None:
    """Supply the class that an entry of `llm_config` names in `model_client_cls`."""
    if not isinstance(agent.client, models.OpenAIWrapper):
        raise RequirementError(f"{agent.name} has no llm_config that could name a model client.")
    agent.client.register_model_client(model_client_cls, **options)


async def generate_oai_reply(
    agent: "ConversableAgent",
    /,
    messages: list[Message] | None = None,
    sender: Agent | None = None,
    config: Any = None,
) -> Outcome:
    """Ask the model. A reply that is empty or cut off inside its code is asked for again."""
    if not (agent.client or agent._visitor):
        return False, None
    messages, scene = messages_for(agent, messages, sender), scene_of(agent)
    ask, shown = _as_visitor if agent._visitor else _with_own_prompt, messages
    for _ in range(_ATTEMPTS):
        reply, finish_reason = await ask(agent, shown, scene)
        if not (fault := _fault_of(reply, finish_reason)):
            return True, reply
        reminder = Prompts(__file__)("cut_off" if finish_reason == "length" else "no_reply")
        shown = [*messages, {"role": "user", "content": reminder}]
    scene.why_silent = f"The model of {agent.name} was asked {_ATTEMPTS} times, and {fault}."
    return True, None


async def _with_own_prompt(
    agent: "ConversableAgent", messages: list[Message], scene: Scene
) -> _Answer:
    options: dict[str, Any] = {}
    if tools := offered(agent.llm_config):
        options["tools"] = tools
    if isinstance(agent.llm_config, dict) and agent.llm_config.get("stream"):
        options["on_text"] = lambda text: scene.emit(
            ModelClientStreamingChunkEvent(source=agent.name, content=text)
        )
    created = await ask_model(agent, agent._oai_system_message + messages, **options)
    scene.usage = scene.usage + created.usage if scene.usage else created.usage
    if created.tool_calls:
        return dict(created.as_message()), created.finish_reason
    return unlabelled(created.content, agent.name, messages), created.finish_reason


async def _as_visitor(agent: "ConversableAgent", messages: list[Message], scene: Scene) -> _Answer:
    assert agent._visitor
    said = await agent._visitor.reply(messages, scene.emit)
    if said and (mark := mark_of(said.metadata)):
        return {"content": said.to_text(), **mark}, None
    return said.to_text() if said else None, getattr(said, "finish_reason", None)


async def ask_model(
    agent: "ConversableAgent", prompt: list[Message], **options: Any
) -> CreateResult:
    client = model_of(agent)
    assert client
    agent._model_window = agent._model_window or ChatWindow(client.context_window)
    return await agent._model_window.create(client, prompt, **options)


def _fault_of(reply: Reply | None, finish_reason: str | None) -> str | None:
    if finish_reason == "content_filter":
        return "the provider's content filter stopped its reply"
    if finish_reason is None or not isinstance(reply, str):
        return None
    if finish_reason == "length" and ends_inside_code(reply):
        return "its reply was cut off inside its code. Raise max_tokens"
    return None if reply.strip() else "its reply was empty"


def _copied(value: Any) -> Any:
    """Only containers are copied: an entry may hold a live object, such as an HTTP client."""
    if isinstance(value, Mapping):
        return {key: _copied(each) for key, each in value.items()}
    return [_copied(each) for each in value] if isinstance(value, list) else value
