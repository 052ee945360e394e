"""The familiar console transcript: the listener that chats have unless they are given another."""

import os
import sys

from ...console import write
from ...events import (
    CodeStartedEvent,
    Event,
    ModelClientStreamingChunkEvent,
    NoticeEvent,
    ProgressEvent,
    SelectSpeakerEvent,
    ToolCallRequestEvent,
)
from ...models import text_of
from ...progress_bar import show_progress
from ...text import inert
from ..protocols import Message
from .events import ChatEndedEvent, ChatStartedEvent, MessageReceivedEvent
from .messages import calls_in, is_tool_result

_WIDTH = 80
_RED, _GREEN, _YELLOW, _BLUE, _MAGENTA = 31, 32, 33, 34, 35


def print_event(event: Event) -> None:
    if isinstance(event, ProgressEvent):
        show_progress(event.progress)
    elif text := _rendered(event):
        write(text)


def _rendered(event: Event) -> str | None:
    match event:
        case MessageReceivedEvent():
            head = f"{_tinted(event.source, _YELLOW)} (to {inert(event.recipient)}):"
            return "\n".join([head, "", *_body(event.message), "", "-" * _WIDTH, ""])
        case ModelClientStreamingChunkEvent(requested=True):
            return _tinted(event.content, _GREEN)
        case SelectSpeakerEvent():
            return _tinted(f"\nNext speaker: {', '.join(event.content)}\n\n", _GREEN)
        case ChatStartedEvent():
            return _tinted(f"\n{'*' * _WIDTH}\nStarting a new chat....\n{'*' * _WIDTH}\n", _BLUE)
        case CodeStartedEvent():
            return _status(f"EXECUTING CODE BLOCK ({event.block.language})...", _RED)
        case ToolCallRequestEvent():
            calls = (f"EXECUTING FUNCTION {call.name}..." for call in event.content)
            return "".join(_status(call, _MAGENTA) for call in calls)
        case ChatEndedEvent():
            return _status(f"CHAT ENDED. {event.reason}", _RED)
        case NoticeEvent():
            return _status(event.content, _YELLOW)
    return None


def _body(message: Message) -> list[str]:
    lines = [line for result in message.get("tool_responses") or () for line in _result(result)]
    if is_tool_result(message):
        return lines or _result(message)
    calls = calls_in(message)
    if (text := _text(message)) or not calls:
        lines.append(text)
    for call in calls:
        kind = f"tool call ({call.id})" if message.get("tool_calls") else "function call"
        lines += _framed(f"Suggested {kind}: {call.name}", f"Arguments: \n{inert(call.arguments)}")
    return lines


def _result(message: Message) -> list[str]:
    label = message.get("tool_call_id") or message.get("name")
    return _framed(f"Response from calling {message.get('role')} ({label})", _text(message))


def _text(message: Message) -> str:
    parts = content if isinstance(content := message.get("content"), list) else []
    return inert(text_of(message)) + "".join(" <image>" for part in parts if "text" not in part)


def _framed(title: str, body: str) -> list[str]:
    banner = f"***** {title} *****"
    return [_tinted(banner, _GREEN), body, _tinted("*" * min(len(banner), 2 * _WIDTH), _GREEN)]


def _status(text: str, colour: int) -> str:
    return _tinted(f"\n>>>>>>>> {text}\n", colour)


def _tinted(text: str, colour: int) -> str:
    is_terminal = getattr(sys.stdout, "isatty", bool)() and not os.environ.get("NO_COLOR")
    return f"\x1b[{colour}m{inert(text)}\x1b[0m" if is_terminal else inert(text)
