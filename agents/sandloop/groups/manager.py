"""`GroupChatManager`: the agent through which a group is addressed."""

import sys
from typing import Any

from sandloop_executor.errors import ConfigurationError

from ..agents.chatting.scene import scene_of
from ..agents.chatting.visiting import as_chatter
from ..agents.conversable import ConversableAgent
from ..agents.errors import ArgumentError, RequirementError
from ..agents.forms import blocking
from ..agents.protocols import Agent, Message
from ..agents.replying.chain import Outcome, messages_for
from ..agents.replying.registering import offered
from . import resuming
from .floor import Floor
from .group_chat import GroupChat


class GroupChatManager(ConversableAgent):
    """Replies to a message by running the group on it. Its model is the one that picks speakers."""

    def __init__(
        self,
        groupchat: GroupChat,
        name: str = "chat_manager",
        max_consecutive_auto_reply: int | None = sys.maxsize,
        human_input_mode: str = "NEVER",
        system_message: str | None = "Chairs a group of agents.",
        silent: bool = False,
        **options: Any,
    ) -> None:
        if not isinstance(groupchat, GroupChat):
            raise ArgumentError(f"`groupchat` must be a GroupChat, not {type(groupchat).__name__}.")
        super().__init__(
            name,
            system_message,
            max_consecutive_auto_reply=max_consecutive_auto_reply,
            human_input_mode=human_input_mode,
            **options,
        )
        if offered(self.llm_config):
            raise ConfigurationError(
                "A manager calls no tools. Give it an llm_config without `tools` or `functions`."
            )
        self.groupchat = self._groupchat = groupchat
        self.last_speaker: Agent | None = None
        self._silent = silent
        self.register_reply(Agent, GroupChatManager.run_chat)

    async def a_run_chat(
        self, messages: list[Message] | None = None, sender: Agent | None = None, config: Any = None
    ) -> Outcome:
        """Run the group on the last message. Its members do the talking, so there is no reply."""
        if sender is None or not (messages := messages_for(self, messages, sender)):
            raise RequirementError("A group needs a message, and the `sender` of it.")
        outer = scene_of(self)
        floor = Floor(self, sender, messages[-1], silent=self._silent or outer.silent)
        outer.why_silent = await floor.run(map(as_chatter, self.groupchat.agents))
        return True, None

    run_chat = blocking(a_run_chat)
    a_resume = resuming.resume
    resume = blocking(a_resume)
    messages_to_string = staticmethod(resuming.to_string)
    messages_from_string = staticmethod(resuming.from_string)

    def chat_messages_for_summary(self, agent: Agent) -> list[Message]:
        return self.groupchat.messages

    def reset(self) -> None:
        super().reset()
        self.groupchat.reset()

    def _prepare_chat(self, peer: Agent, clear_history: bool) -> None:
        if clear_history:
            self.groupchat.reset()
        super()._prepare_chat(peer, clear_history)
        for member in map(as_chatter, self.groupchat.agents):
            if member is not peer and isinstance(member, ConversableAgent):
                member._prepare_chat(self, clear_history)
                super()._prepare_chat(member, clear_history)
