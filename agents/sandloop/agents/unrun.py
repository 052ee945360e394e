"""Which of the code that an executor has heard is waiting to be run."""

from collections.abc import Container, Iterable, Sequence
from itertools import takewhile
from typing import NamedTuple

from ..code_blocks import CodeBlock, find_code
from ..events import BaseChatMessage, ModelReply
from .declining import DECLINES, Said, lines_of, not_declined


class Offer(NamedTuple):
    source: str
    block: CodeBlock


def offers(
    messages: Sequence[BaseChatMessage], own_name: str, sources: Container[str] | None
) -> list[Offer]:
    """The blocks since the executor's own last word, oldest first.

    A model's newer code replaces its older, and what the user wrote before a model replied was
    addressed to that model.
    """
    found: list[Offer] = []
    models: dict[str, bool] = {}
    for message in reversed(messages):
        source, is_reply = message.source, isinstance(message, ModelReply)
        if source == own_name or (source == "user" and models):
            break
        if models.get(source) or (sources is not None and source not in sources):
            continue
        is_cut = isinstance(message, ModelReply) and not message.is_whole
        blocks = [] if is_cut else find_code(message.to_runnable_text())
        found += [Offer(source, block) for block in reversed(blocks)]
        if is_reply:
            models[source] = bool(blocks)
    heard = [*takewhile(lambda it: it.source != own_name, reversed(messages))] if found else []
    if any(DECLINES in message.metadata for message in heard):
        allowed = not_declined([offer.block for offer in found], [*map(Said.of, heard[::-1])])
        found = [offer for offer in found if offer.block in allowed]
    return found[::-1]


def without_quotes(offered: Sequence[Offer], just_run: Iterable[Offer]) -> list[Offer]:
    """Less the blocks that only repeat another speaker's, in whole or in part."""
    earlier = [(offer.source, lines_of(offer.block)) for offer in just_run]
    texts = [(offer.source, lines_of(offer.block)) for offer in offered]
    kept = []
    for n, (offer, (source, text)) in enumerate(zip(offered, texts, strict=True)):
        larger = [(who, other) for who, other in texts[n + 1 :] if other != text]
        if not any(who != source and text in it for who, it in [*earlier, *texts[:n], *larger]):
            kept.append(offer)
    return kept
