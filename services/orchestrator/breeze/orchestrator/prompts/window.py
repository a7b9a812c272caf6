"""Chooses how much history a prompt keeps.

Ollama reuses its work only for a prompt's unchanged beginning, so dropping one old message per
turn costs the whole prompt on every turn. Instead, history starts at one of a few fixed byte
offsets in the conversation. These follow from the history alone, so every replica agrees on
them, and bytes suit every script because tokens have a similar size in all of them.
"""

import re
from collections.abc import Sequence
from itertools import pairwise
from typing import NamedTuple

from breeze.common.history import MARK
from breeze.orchestrator.chat.message import Message
from breeze.orchestrator.servers.counting import MESSAGE_TOKENS
from breeze.orchestrator.servers.tokens import TokenCounter

# The distance between cuts, in bytes per token of window: about 60% of the history that fits.
BLOCK_BYTES_PER_TOKEN = 1.5
# A cut that keeps less than this share of what would fit gives way to a closer one.
LEAST_KEPT = 0.3
# A message past the first of these shares of the history's usual room is clipped to the second.
LONGEST_WHOLE, CLIPPED_TO = 0.7, 0.45

_FIRST_WORD, _LAST_WORD = re.compile(r"^[!-~]{0,32}"), re.compile(r"[!-~]{0,32}\Z")


class Room(NamedTuple):
    """In tokens."""

    now: int
    # Beside an ordinary question. Clipping goes by this, so that it is the same on every turn.
    usual: int
    # What a history that is not shown whole must leave for passages from the rest of it.
    recall: int


class Kept(NamedTuple):
    messages: Sequence[Message]
    tokens: int
    # The messages that are dropped or clipped, whole and oldest first.
    hidden: Sequence[Message] = ()


def message_tokens(message: Message, counter: TokenCounter, limit: int) -> int:
    """Without its images."""
    return counter.count_up_to(message.content, limit) + MESSAGE_TOKENS


def fit_history(history: Sequence[Message], room: Room, window: int, counter: TokenCounter) -> Kept:
    kept, tokens = trim(history, room.now, window, counter)
    if len(kept) == len(history):
        return Kept(kept, tokens)
    now, usual = room.now - room.recall, room.usual - room.recall
    # The second try is for a last question and reply that do not fit together.
    for longest, size in ((usual * LONGEST_WHOLE, usual * CLIPPED_TO), (now * 0.4, now * 0.4)):
        shown, total = list(history), 0
        for index in reversed(range(len(shown))):
            if message_tokens(message := shown[index], counter, window) > longest:
                shown[index] = message._replace(content=clipped(message.content, size, counter))
            if (total := total + message_tokens(shown[index], counter, window)) > now:
                break
        kept, tokens = trim(shown, now, window, counter)
        if kept and kept[0].role == "user":
            break
    first = len(history) - len(kept)
    cut = (whole for whole, part in zip(history[first:], kept, strict=True) if whole is not part)
    return Kept(kept, tokens, [*history[:first], *cut])


def clipped(text: str, tokens: float, counter: TokenCounter) -> str:
    """Both ends of `text` within `tokens`, or else the mark alone."""
    half = min(int(tokens) * 3, len(text) // 2)
    while half > 0:
        # Half a number would be read as another number.
        start = _LAST_WORD.sub("", text[:half][-40:], count=1)
        end = _FIRST_WORD.sub("", text[-half:][:40], count=1)
        short = f"{text[:half][:-40]}{start}{MARK}{end}{text[-half:][40:]}"
        if (count := counter.count(short) + MESSAGE_TOKENS) <= tokens:
            return short
        half = int(half * 0.95 * tokens / count)
    return MARK


def trim(
    history: Sequence[Message], room: int, window: int, counter: TokenCounter
) -> tuple[Sequence[Message], int]:
    """The end of `history` that is kept, and its tokens: at most `room`."""
    # For each place where the kept history could start, the tokens from there on.
    costs: dict[int, int] = {}
    total = 0
    for index in reversed(range(len(history))):
        total += message_tokens(history[index], counter, room - total)
        if total > room:
            break
        costs[index] = total
    if 0 in costs:
        return history, costs[0]
    starts = [index for index in reversed(costs) if history[index].role == "user"]
    if not starts:
        first = min(costs, default=len(history))
        return history[first:], costs.get(first, 0)

    earlier = (m.offset for m in reversed(history[: starts[0]]) if m.role == "user")
    offsets = [next(earlier, history[0].offset - 1), *(history[i].offset for i in starts)]
    block = int(window * BLOCK_BYTES_PER_TOKEN)
    while block:
        # The first question at or after a multiple of the block.
        cuts = (
            index
            for index, (before, offset) in zip(starts, pairwise(offsets), strict=True)
            if before // block < offset // block
        )
        cut = next(cuts, None)
        if cut is not None and costs[cut] >= LEAST_KEPT * costs[starts[0]]:
            return history[cut:], costs[cut]
        block //= 2
    return history[starts[0] :], costs[starts[0]]
