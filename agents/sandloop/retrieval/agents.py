"""`RetrieveUserProxyAgent` and `RetrieveAssistantAgent`."""

import re
import sys
from collections.abc import Callable, Mapping
from typing import Any

from sandloop_executor.errors import ConfigurationError
from sandloop_executor.options import count

from ..agents import AssistantAgent, ConversableAgent, UserProxyAgent
from ..agents.chatting.messages import as_message, carries_call, is_output
from ..agents.chatting.scene import emit, scene_of
from ..agents.protocols import Agent, Message, Reply
from ..agents.replying.chain import Outcome
from ..agents.replying.stop_word import STOP_WORD
from ..agents.window import room_in
from ..code_blocks import find_code
from ..events import NoticeEvent, ProgressEvent
from ..memory.protocol import Document, QueryResults
from ..models import text_of
from ..prompting import Prompts, filled
from .citing import numbered, source_of, with_sources
from .config import CHARACTERS_PER_TOKEN, RetrieveConfig
from .indexing import Indexed, Indexer

prompt = Prompts(__file__, "prompts")

_UPDATE = "UPDATE CONTEXT"
_UPDATE_IN_ANY_CASE = re.compile(rf"^\W*{_UPDATE}[.!\n]|\b{_UPDATE}\W*$", re.IGNORECASE)
"""Stricter, since an answer may well say how to update context."""
_NEAR_AN_END = 40
_WIDER = 5
"""How many times `n_results` are searched for, once those are used up."""


class RetrieveUserProxyAgent(UserProxyAgent):
    """Puts a question together with passages from documents, and sends others when asked to.

    Start with `initiate_chat(assistant, message=proxy.message_generator, problem=...)`.
    """

    def __init__(
        self,
        name: str = "RetrieveChatAgent",
        human_input_mode: str = "ALWAYS",
        is_termination_msg: Callable[[Message], Any] | None = None,
        retrieve_config: Mapping[str, Any] | None = None,
        **options: Any,
    ) -> None:
        ends = is_termination_msg or self._is_answer
        super().__init__(name, ends, human_input_mode=human_input_mode, **options)
        self._config = config = RetrieveConfig.of(retrieve_config)
        self.vector_db = config.connect()
        self.customized_prompt = config.customized_prompt
        self.problem, self.n_results = "", 20
        self.passages: list[Document] = []
        """Those that the model was last given."""
        self._results: QueryResults = []
        self._sent: set[object] = set()
        self._search_string, self._room = "", sys.maxsize
        self._is_indexed = False
        self.register_reply(Agent, RetrieveUserProxyAgent._send_other_passages, position=2)
        if config.client is not None:
            self._notify("`client` has no effect. `db_config` says where the collection is kept.")

    @property
    def sources(self) -> list[str]:
        """Of `passages`."""
        return list(dict.fromkeys(map(source_of, self.passages)))

    @staticmethod
    def message_generator(
        sender: "RetrieveUserProxyAgent", recipient: Agent | None, context: Mapping[str, Any]
    ) -> str:
        """Reads `problem`, and `n_results` and `search_string` for `retrieve_docs`."""
        if not (isinstance(problem := context.get("problem"), str) and problem.strip()):
            raise ConfigurationError('Give the question as `problem="..."`.')
        sender.problem, sender._search_string = problem, context.get("search_string") or ""
        sender.n_results = count("n_results", context.get("n_results", 20), least=1)
        window = getattr(getattr(recipient, "client", None), "context_window", None)
        wanted = sender._config.context_max_tokens * CHARACTERS_PER_TOKEN
        sender._room, sender._sent = min(wanted, room_in(window) * 2 // 3), set()
        sender.retrieve_docs(problem, sender.n_results, sender._search_string)
        sender.passages = sender._unsent()
        return sender._question()

    def retrieve_docs(self, problem: str, n_results: int = 20, search_string: str = "") -> None:
        """Search, for passages that hold `search_string` if one is given. Fills `_results`."""
        if not self._is_indexed:
            self.update_index()
        (found,) = self.vector_db.retrieve_docs(
            queries=[f"{problem} {search_string}".strip()],
            collection_name=self._config.collection,
            n_results=n_results * (_WIDER if search_string else 1),
            distance_threshold=self._config.distance_threshold,
        )
        self._results = [[it for it in found if search_string in it[0]["content"]][:n_results]]

    def update_index(self) -> Indexed:
        """Take in what has changed in the documents. The first search does this by itself."""
        config, done = self._config, Indexed()
        if config.docs_path:
            overwrite = config.overwrite and not self._is_indexed
            self.vector_db.create_collection(config.collection, overwrite, get_or_create=True)
            done = Indexer(
                self.vector_db,
                config,
                lambda progress: emit(ProgressEvent(source=self.name, progress=progress)),
                self._notify,
            ).update()
        else:
            try:
                self.vector_db.get_collection(config.collection)
            except ValueError:
                raise ConfigurationError(
                    f"There is no collection {config.collection}. Give `docs_path`, or the "
                    "`collection_name` under which documents were indexed."
                ) from None
        self._is_indexed = True
        return done

    def reset(self) -> None:
        super().reset()
        self.problem, self.passages = "", []

    def _send_other_passages(
        self, messages: list[Message], sender: Agent | None, config: object
    ) -> Outcome:
        if not (self.problem and messages and self._wants_others(messages[-1])):
            return False, None
        if not (passages := self._unsent()):
            self.retrieve_docs(self.problem, self.n_results * _WIDER, self._search_string)
            passages = self._unsent()
        self.passages = passages
        if not passages:
            scene_of(self).why_last = "No passages were left to send."
            return True, prompt("nothing_left")
        # A group's history is every member's, and so is not this agent's to clear.
        if isinstance(sender, ConversableAgent) and not hasattr(sender, "groupchat"):
            self.clear_history(sender)
            sender.clear_history(self)
        return True, self._question()

    def _process_received_message(self, message: Reply, sender: Agent, silent: bool | None) -> None:
        said = as_message(message)
        is_to_be_cited = self._config.cite_sources and self._has_read_the_passages(sender)
        if is_to_be_cited and isinstance(said.get("content"), str) and self._is_answer(said):
            message = said | {"content": with_sources(said["content"], self.passages)}
        super()._process_received_message(message, sender, silent)

    def _has_read_the_passages(self, agent: Agent) -> bool:
        """They may be left from another chat."""
        if not self.passages or hasattr(agent, "groupchat"):
            return False
        first = self.passages[0]["content"].strip()
        return any(first in text_of(it) for it in self.chat_messages.get(agent, ()))

    def _is_answer(self, message: Message) -> bool:
        blocks = find_code(text_of(message)) if self._code_runner else ()
        has_code = any(it.language in ("python", "sh") for it in blocks)
        return not (has_code or carries_call(message) or self._wants_others(message))

    def _wants_others(self, message: Message) -> bool:
        text, prefix = text_of(message), self._config.customized_answer_prefix
        if not self._config.update_context or is_output(message):
            return False
        if _asks_for_update(text):
            return True
        is_final = prefix.upper() in text.upper() or text.strip() == STOP_WORD
        return not (is_final or carries_call(message) or find_code(text))

    def _unsent(self) -> list[Document]:
        """As many as there is room for, and one however long it is."""
        chosen: list[Document] = []
        room = self._room
        for passage, _ in self._results[0] if self._results else ():
            if passage["id"] not in self._sent:
                if (room := room - len(passage["content"])) < 0 and chosen:
                    break
                chosen.append(passage)
        self._sent.update(passage["id"] for passage in chosen)
        return chosen

    def _question(self) -> str:
        context = numbered(self.passages) or prompt("nothing_found")
        template = self.customized_prompt or prompt(self._config.task)
        return filled(template, input_question=self.problem, input_context=context)

    def _notify(self, text: str) -> None:
        emit(NoticeEvent(source=self.name, content=text))


class RetrieveAssistantAgent(AssistantAgent):
    """An assistant that stops once its code has run, and passes on a person's `UPDATE CONTEXT`."""

    def __init__(self, name: str, *arguments: Any, **options: Any) -> None:
        super().__init__(name, *arguments, **options)
        self.register_reply(Agent, RetrieveAssistantAgent._reply_without_a_model)

    async def _reply_without_a_model(
        self, messages: list[Message], sender: Agent | None, config: object
    ) -> Outcome:
        text = text_of(messages[-1]) if messages else ""
        if text.startswith("exitcode: 0 (execution succeeded)"):
            return True, STOP_WORD
        is_request = len(text) <= _NEAR_AN_END and _asks_for_update(text)
        return (True, _UPDATE) if is_request else (False, None)


def _asks_for_update(text: str) -> bool:
    text = text.strip().removesuffix(STOP_WORD).strip()
    is_near_an_end = _UPDATE in text[:_NEAR_AN_END] or _UPDATE in text[-_NEAR_AN_END:]
    return is_near_an_end or bool(_UPDATE_IN_ANY_CASE.search(text))
