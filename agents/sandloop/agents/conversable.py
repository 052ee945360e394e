"""`ConversableAgent`: AutoGen 0.2's agent. It holds the state; `chatting` and `replying` act."""

import inspect
from collections import defaultdict
from collections.abc import Awaitable, Callable, Mapping, Sequence
from functools import cached_property
from typing import Any, Literal

from ..cancellation import CancellationToken
from ..events import BaseChatMessage, Emit
from ..state import State
from .base import BaseChatAgent
from .chatting import exchange, nesting, queues, starting, summaries
from .chatting.history import History
from .chatting.membership import Membership, Turn
from .chatting.messages import as_message
from .chatting.visiting import Visitor
from .errors import ArgumentError, refuse_unknown
from .forms import blocking
from .protocols import Agent, Message, Reply
from .replying import (
    chain,
    code,
    code_overrides,
    human,
    model,
    registering,
    termination,
    tools,
    usage,
)
from .replying.fitting import ChatWindow
from .replying.hooks import Hook, Hooks
from .replying.stop_word import says_stop

Config = Mapping[str, Any] | Literal[False] | None


class ConversableAgent(BaseChatAgent):
    """Keeps a history with each peer, and replies by the first of these that has an answer: a
    person, a tool, a code executor, a model, `default_auto_reply`. docs/chats.md has the details.

    Each method `x` that may wait has a form `a_x` to await. A subclass may override either.
    """

    MAX_CONSECUTIVE_AUTO_REPLY = termination.DEFAULT_LIMIT
    DEFAULT_SUMMARY_PROMPT = summaries.DEFAULT_PROMPT

    def __init__(
        self,
        name: str,
        system_message: str | None = "You are a helpful assistant.",
        is_termination_msg: Callable[[Message], Any] | None = None,
        max_consecutive_auto_reply: int | None = None,
        human_input_mode: str = "TERMINATE",
        function_map: Mapping[str, registering.Function] | None = None,
        code_execution_config: Config | Literal[True] = False,
        llm_config: Config = None,
        default_auto_reply: Reply | None = "",
        description: str | None = None,
        chat_messages: Mapping[Agent, list[Message]] | None = None,
        silent: bool | None = None,
        **unknown: object,
    ) -> None:
        refuse_unknown("agent argument", unknown, ARGUMENTS)
        if not (is_termination_msg is None or callable(is_termination_msg)):
            raise ArgumentError("`is_termination_msg` must be a function of the message.")
        self._system_prompt = _checked_prompt(system_message)
        super().__init__(name, self._system_prompt if description is None else description)
        self.human_input_mode = termination.checked_mode(human_input_mode)
        self.silent = silent
        self.chat_messages = History.of(chat_messages)
        self.reply_at_receive: defaultdict[Agent, bool] = defaultdict(bool)
        self.llm_config, self.client = model.connect(llm_config)
        self._is_termination_msg = is_termination_msg or says_stop
        self._default_auto_reply = default_auto_reply
        self._human_input: list[str] = []
        self._input_reader: Callable[[str], Awaitable[str]] | None = None
        self._finished_chats: Any = []
        self._model_window: ChatWindow | None = None
        self._visitor: Visitor | None = None
        self._reply_gate = termination.ReplyGate(
            max_consecutive_auto_reply, self.MAX_CONSECUTIVE_AUTO_REPLY
        )
        self._reply_hooks = Hooks()
        self._tool_registry = registering.Registry()
        self._tool_registry.update(function_map or {})
        self._code_runner = code.runner_for(code_execution_config)
        self._reply_chain = chain.ReplyChain(
            [
                *(None, termination.check_termination_and_human_reply),
                *(None, tools.generate_function_call_reply),
                *(None, tools.generate_tool_calls_reply),
                *([code.generate_code_execution_reply] if self._code_runner else ()),
                *(None, model.generate_oai_reply),
            ]
        )

    def __repr__(self) -> str:
        return f"<{type(self).__name__} {self.name!r}>"

    # Chats

    a_send = exchange.send
    send = blocking(a_send)
    a_receive = exchange.receive
    receive = blocking(a_receive)
    _process_received_message = exchange.process_received
    _print_received_message = exchange.print_received
    _message_to_dict = staticmethod(as_message)

    a_initiate_chat = starting.initiate_chat
    initiate_chat = blocking(a_initiate_chat)
    a_generate_init_message = starting.generate_init_message
    generate_init_message = blocking(a_generate_init_message)
    a_initiate_chats = queues.start_when_ready
    initiate_chats = blocking(queues.start_in_order)
    register_nested_chats = nesting.register_nested_chats

    def get_chat_results(self, chat_index: Any = None) -> Any:
        """Of the last `initiate_chats`: all of them, or one."""
        return self._finished_chats if chat_index is None else self._finished_chats[chat_index]

    def stop_reply_at_receive(self, sender: Agent | None = None) -> None:
        for peer in list(self.reply_at_receive) if sender is None else [sender]:
            self.reply_at_receive[peer] = False

    def _prepare_chat(self, peer: Agent, clear_history: bool) -> None:
        self.reply_at_receive[peer] = True
        self.reset_consecutive_auto_reply_counter(peer)
        if clear_history:
            self.clear_history(peer)
            self._human_input = []

    # History

    @property
    def _oai_messages(self) -> History:
        """AutoGen's own name for `chat_messages`, which many programs use."""
        return self.chat_messages

    @_oai_messages.setter
    def _oai_messages(self, chat_messages: Mapping[Agent, list[Message]]) -> None:
        self.chat_messages = History.of(chat_messages)

    def last_message(self, agent: Agent | None = None) -> Message | None:
        return self.chat_messages.last(agent)

    def chat_messages_for_summary(self, agent: Agent) -> list[Message]:
        return self.chat_messages[agent]

    def clear_history(
        self, recipient: Agent | None = None, nr_messages_to_preserve: int | None = None
    ) -> None:
        self.chat_messages.forget(recipient, nr_messages_to_preserve)

    def reset(self) -> None:
        """Forget histories, counters and usage. Tools, hooks and reply functions stay."""
        self.clear_history()
        self.reset_consecutive_auto_reply_counter()
        self.stop_reply_at_receive()
        self._reply_chain.reset()
        usage.clear_usage(self)

    # Replies

    a_generate_reply = chain.generate_reply
    generate_reply = blocking(a_generate_reply)
    register_reply = chain.register_reply

    def replace_reply_func(
        self, old_reply_func: chain.ReplyFunction, new_reply_func: chain.ReplyFunction
    ) -> None:
        self._reply_chain.replace(old_reply_func, new_reply_func)

    def register_hook(self, hookable_method: str, hook: Hook) -> None:
        self._reply_hooks.register(hookable_method, hook)

    @property
    def hook_lists(self) -> dict[str, list[Hook]]:
        return self._reply_hooks.lists

    # Ending, and the person

    a_check_termination_and_human_reply = termination.check_termination_and_human_reply
    check_termination_and_human_reply = blocking(a_check_termination_and_human_reply)
    a_get_human_input = human.get_human_input
    get_human_input = blocking(a_get_human_input)

    def max_consecutive_auto_reply(self, sender: Agent | None = None) -> int:
        return self._reply_gate.limit(sender)

    def update_max_consecutive_auto_reply(self, value: int, sender: Agent | None = None) -> None:
        self._reply_gate.set_limit(value, sender)

    def reset_consecutive_auto_reply_counter(self, sender: Agent | None = None) -> None:
        self._reply_gate.restart(sender)

    # Tools and code

    register_for_llm = registering.register_for_llm
    register_for_execution = registering.register_for_execution
    update_tool_signature = registering.update_tool_signature
    update_function_signature = registering.update_function_signature
    a_execute_function = tools.execute_function
    execute_function = blocking(a_execute_function)
    a_generate_tool_calls_reply = tools.generate_tool_calls_reply
    generate_tool_calls_reply = blocking(a_generate_tool_calls_reply)
    a_generate_function_call_reply = tools.generate_function_call_reply
    generate_function_call_reply = blocking(a_generate_function_call_reply)
    a_generate_code_execution_reply = code.generate_code_execution_reply
    generate_code_execution_reply = blocking(a_generate_code_execution_reply)
    a_execute_code_blocks = code_overrides.execute_code_blocks
    execute_code_blocks = blocking(a_execute_code_blocks)
    a_run_code = code_overrides.run_code
    run_code = blocking(a_run_code)

    def register_function(self, function_map: Mapping[str, registering.Function | None]) -> None:
        """Let this agent run these functions. None removes one."""
        self._tool_registry.update(function_map)

    def can_execute_function(self, name: str | Sequence[str]) -> bool:
        return self.function_map.keys() >= ({name} if isinstance(name, str) else set(name))

    @property
    def function_map(self) -> dict[str, registering.Function]:
        return self._tool_registry.functions

    @property
    def code_executor(self) -> Any:
        return self._code_runner and self._code_runner.executor

    # The model

    a_generate_oai_reply = model.generate_oai_reply
    generate_oai_reply = blocking(a_generate_oai_reply)
    register_model_client = model.register_model_client
    get_total_usage = usage.get_total_usage
    get_actual_usage = usage.get_actual_usage
    print_usage_summary = usage.print_usage_summary

    @property
    def system_message(self) -> str:
        return self._system_prompt

    @property
    def _oai_system_message(self) -> list[Message]:
        return [{"role": "system", "content": self.system_message}] if self.system_message else []

    def update_system_message(self, system_message: str) -> None:
        self._system_prompt = _checked_prompt(system_message)

    # As a member of a team

    @cached_property
    def _team_turn(self) -> Turn:
        """The 0.6 forms put their own in its place."""
        return Membership(self, ConversableAgent("team"))

    @property
    def produced_message_types(self) -> Sequence[type[BaseChatMessage]]:
        return self._team_turn.produced_message_types

    async def respond(
        self, messages: Sequence[BaseChatMessage], emit: Emit
    ) -> BaseChatMessage | None:
        return await self._team_turn.respond(messages, emit)

    def is_idle(self, messages: Sequence[BaseChatMessage]) -> bool:
        return isinstance(self._team_turn, Membership) and self._team_turn.is_idle(messages)

    async def on_run_end(self) -> None:
        if isinstance(self._team_turn, Membership):
            await self._team_turn.end_run()

    async def on_reset(self, cancellation_token: CancellationToken | None = None) -> None:
        self.reset()

    def state(self) -> State:
        """What it remembers of a team. A chat is plain JSON already, in `chat_messages`."""
        return self._team_turn.state()

    async def load_state(self, state: Mapping[str, Any]) -> None:
        await self._team_turn.load_state(state)


ARGUMENTS = tuple(inspect.signature(ConversableAgent).parameters)[:-1]


def _checked_prompt(system_message: object) -> str:
    if not isinstance(system_message, str | None):
        raise ArgumentError(f"`system_message` must be text, not {type(system_message).__name__}.")
    return system_message or ""
