"""Cuts the reading of a prompt into short steps, since a server cannot be stopped within one."""

from collections.abc import Sequence
from os.path import commonprefix

from breeze.orchestrator.chat.message import Json
from breeze.orchestrator.servers.counting import MESSAGE_TOKENS
from breeze.orchestrator.servers.tokens import TokenCounter

# Templates render the last message in their own way, so a step ends in a question, as a turn does.
_QUESTION = {"role": "user", "content": "."}


def next_step(
    wanted: Sequence[Json], held: Sequence[Json], tokens: int, counter: TokenCounter
) -> tuple[list[Json], int]:
    """The beginning of `wanted` that has about `tokens` more than `held`, and how many it has."""
    same = (n for n, (a, b) in enumerate(zip(wanted, held, strict=False)) if a != b)
    first, spent = next(same, min(len(wanted), len(held))), 0
    for index in range(first, len(wanted)):
        message, start = wanted[index], 0
        text = _text(message)
        if index == first < len(held) and _with_text(message, "") == _with_text(held[index], ""):
            start = len(commonprefix([text, _text(held[index])]))  # noqa: RUF071
        elif not isinstance(message["content"], str):
            # An image is a step of its own.
            return _ended([*wanted[:index], *([] if spent else [_with_text(message, "")])]), tokens
        piece = text[start : start + 8 * tokens]
        cost = counter.count(piece) + MESSAGE_TOKENS
        if spent + cost > tokens or start + len(piece) < len(text):
            while len(piece) > 1 and (cost := counter.count(piece)) > tokens - spent:
                piece = piece[: max(len(piece) * (tokens - spent) // cost, 1)]
            end = start + len(piece)
            return _ended([*wanted[:index], _with_text(message, text[:end])]), tokens
        spent += cost
    return list(wanted), spent


def _text(message: Json) -> str:
    content = message["content"]
    return content if isinstance(content, str) else str(content[-1]["text"])


def _with_text(message: Json, text: str) -> Json:
    content = message["content"]
    changed = text if isinstance(content, str) else [*content[:-1], {"type": "text", "text": text}]
    return {"role": message["role"], "content": changed}


def _ended(messages: list[Json]) -> list[Json]:
    return messages if messages[-1]["role"] == "user" else [*messages, _QUESTION]
