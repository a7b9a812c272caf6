"""Chooses how much history a prompt keeps.

Ollama reuses its work only for a prompt's unchanged beginning, so dropping one old message per
turn costs the whole prompt on every turn. Instead, history starts at one of a few fixed byte
offsets in the conversation. These follow from the history alone, so every replica agrees on
them, and bytes suit every script because tokens have a similar size in all of them.
"""

from collections.abc import Sequence
from itertools import pairwise

from breeze.orchestrator.chat.message import Message
from breeze.orchestrator.servers.tokens import TokenCounter

# What a chat template adds to each message.
MESSAGE_TOKENS = 8
# Qwen-VL's cost for the largest image that we send.
IMAGE_TOKENS = 1400
# The distance between cuts, in bytes per token of window: about 60% of the history that fits.
BLOCK_BYTES_PER_TOKEN = 2
# A cut that keeps less than this share of what would fit gives way to a closer one.
LEAST_KEPT = 0.3


def message_tokens(message: Message, counter: TokenCounter, limit: int) -> int:
    text = counter.count_up_to(message.content, limit)
    return text + MESSAGE_TOKENS + IMAGE_TOKENS * len(message.images)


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
    block = window * BLOCK_BYTES_PER_TOKEN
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
