"""`Teachability`: an agent keeps what it is taught, and is reminded of it when it matters."""

import asyncio
import hashlib
import os
import time
from collections import deque
from collections.abc import Mapping
from typing import Any, Literal

from pydantic import BaseModel

from sandloop_executor.options import count, positive

from .. import models
from ..agents import ConversableAgent
from ..agents.asking import ask_for
from ..agents.chatting.messages import carries_call, is_output
from ..agents.chatting.scene import emit
from ..agents.errors import RequirementError
from ..agents.feedback import shorten
from ..agents.model_turn import ModelTurn, ShapeError
from ..agents.protocols import Message
from ..agents.replying.model import model_of
from ..agents.replying.stop_word import STOP_WORD
from ..events import BaseChatMessage, NoticeEvent
from ..models import ChatMessage, ModelClient, text_of
from ..models.history import parts_of
from ..prompting import Prompts
from .protocol import Document
from .sqlite import SQLiteVectorDB

prompt = Prompts(__file__, "prompts")

_COLLECTION = "memos"
_KEPT_WORD_FOR_WORD = 1000
_LONGEST_READ = 8000
_CHATS_AT_ONCE = 64


class Reading(BaseModel):
    """What a model makes of a message."""

    topic: str
    kind: Literal["fact", "advice", "request", "chat"]


class Teachability:
    """Facts and advice from earlier chats, in any process, are added to the messages they bear on.

    A memo is recalled if it is nearer than `recall_threshold`, where 0 is the same and 2 unrelated.
    With a `verbosity` of 1 what is stored and recalled is shown, and with 2 the model's readings.
    """

    def __init__(
        self,
        verbosity: int = 0,
        reset_db: bool = False,
        path_to_db_dir: str | os.PathLike[str] = "./tmp/teachable_agent_db",
        recall_threshold: float = 1.5,
        max_num_retrievals: int = 10,
        llm_config: Mapping[str, Any] | Literal[False] | None = None,
    ) -> None:
        self.verbosity = count("verbosity", verbosity, least=0)
        self.recall_threshold = positive("recall_threshold", recall_threshold)
        self.max_num_retrievals = count("max_num_retrievals", max_num_retrievals, least=1)
        self._own_model = models.ConfiguredClient(llm_config) if llm_config else None
        self.memo_store = SQLiteVectorDB(path=path_to_db_dir)
        self.memo_store.create_collection(_COLLECTION, overwrite=reset_db)

    def add_to_agent(self, agent: ConversableAgent) -> None:
        """Either form of agent will do. In a team, it learns only from the user."""
        if not (self._own_model or model_of(agent)):
            raise RequirementError(f"Teachability needs a model. Give it or {agent.name} one.")

        # Kept, because the answer to a message may come only after tools or code have run.
        recalled: deque[tuple[str, str]] = deque(maxlen=_CHATS_AT_ONCE)

        async def in_a_chat(messages: list[Message]) -> list[Message]:
            newest_first = reversed(range(len(messages)))
            place = next((n for n in newest_first if _is_said(messages[n])), None)
            if place is None:
                return messages
            text = text_of(said := messages[place])
            if place == len(messages) - 1:
                recalled.append((text, await self._consider(agent, text)))
            if not (memos := dict(recalled).get(text)):
                return messages
            reminded = said | {"content": _after(memos, said)}
            return [*messages[:place], reminded, *messages[place + 1 :]]

        async def in_a_run(message: BaseChatMessage) -> str:
            is_said = message.source == "user"
            return await self._consider(agent, message.to_model_text()) if is_said else ""

        if isinstance(turn := agent._team_turn, ModelTurn):
            turn.reminders.append(in_a_run)
        else:
            agent.register_hook("process_all_messages_before_reply", in_a_chat)
        agent.update_system_message(f"{agent.system_message}\n{prompt('can_learn')}".strip())

    def memos(self) -> dict[str, str]:
        """All that has been taught, oldest first, by the id that `forget` takes."""
        return {str(it["id"]): _lesson(it) for it in _by_age(self.memo_store.get_docs_by_ids())}

    def forget(self, memo_id: str) -> None:
        self.memo_store.delete_docs([memo_id])

    async def _consider(self, agent: ConversableAgent, text: str) -> str:
        """Store what `text` teaches, and give the memos that bear on it."""
        if not (text := text.strip().removesuffix(STOP_WORD).strip()):
            return ""
        client = self._own_model or model_of(agent)
        assert client
        reading = await self._read(client, text)
        memos = await asyncio.to_thread(self._recall, [text, reading.topic])
        if reading.kind in ("fact", "advice"):
            lesson = text if len(text) <= _KEPT_WORD_FOR_WORD else await _condensed(client, text)
            await asyncio.to_thread(self._store, reading.topic, lesson)
            self._show(1, f"Memo stored: {lesson}")
        listed = "\n".join("- " + it.replace("\n", "\n  ") for it in memos if it != text)
        if listed:
            self._show(1, f"Memos recalled:\n{listed}")
        return listed and prompt("memos", memos=listed)

    async def _read(self, client: ModelClient, text: str) -> Reading:
        question = prompt("message", text=shorten(text, _LONGEST_READ))
        try:
            reading = await ask_for(Reading, client, prompt("reading"), question, _examples())
        except ShapeError:
            self._show(0, "The model could not tell if that was to be remembered, so it was not.")
            return Reading(topic="", kind="chat")
        self._show(2, f"Read as {reading.kind}: {reading.topic}")
        return reading

    def _recall(self, queries: list[str]) -> list[str]:
        most = self.max_num_retrievals
        found = self.memo_store.retrieve_docs(
            [it for it in queries if it.strip()], _COLLECTION, most, self.recall_threshold
        )
        by_distance = sorted((pair for pairs in found for pair in pairs), key=lambda it: it[1])
        nearest = list({doc["id"]: doc for doc, _ in by_distance}.values())[:most]
        return [_lesson(doc) for doc in _by_age(nearest)]

    def _store(self, topic: str, lesson: str) -> None:
        id_ = hashlib.sha256(lesson.encode(errors="replace")).hexdigest()[:16]
        about = {"lesson": lesson, "taught_at": time.time()}
        memo: Document = {"id": id_, "content": f"{topic}\n{lesson}", "metadata": about}
        self.memo_store.update_docs([memo], _COLLECTION)

    def _show(self, verbosity: int, text: str) -> None:
        if self.verbosity >= verbosity:
            emit(NoticeEvent(source="memory", content=text))


def _is_said(message: Message) -> bool:
    """What a program or a tool gives back must not be able to plant a lasting memo."""
    return not (is_output(message) or carries_call(message)) and message.get("role") != "assistant"


def _after(memos: str, message: Any) -> str | list[dict[str, Any]]:
    if isinstance(message["content"], str):
        return f"{memos}\n\n{message['content']}"
    return [{"type": "text", "text": memos}, *parts_of(message)]


async def _condensed(client: ModelClient, text: str) -> str:
    asked = prompt("condense", text=shorten(text, _LONGEST_READ))
    said = (await client.create([{"role": "user", "content": asked}])).content
    return shorten(said.strip() or text, _KEPT_WORD_FOR_WORD)


def _examples() -> list[ChatMessage]:
    chat: list[ChatMessage] = []
    for line in prompt("readings").splitlines():
        kind, topic, text = line.split(" | ")
        answer = Reading.model_validate({"topic": topic, "kind": kind}).model_dump_json()
        chat.append({"role": "user", "content": prompt("message", text=text)})
        chat.append({"role": "assistant", "content": answer})
    return chat


def _lesson(memo: Document) -> str:
    return str((memo["metadata"] or {})["lesson"])


def _by_age(memos: list[Document]) -> list[Document]:
    return sorted(memos, key=lambda memo: (memo["metadata"] or {})["taught_at"])
