"""Builds a prompt that fits the window and begins as the previous turn's did."""

import asyncio
from collections.abc import Sequence
from dataclasses import dataclass, field
from datetime import date, datetime
from functools import partial
from itertools import groupby
from typing import Any

from breeze.common.errors import TooLarge
from breeze.orchestrator.chat.message import Message
from breeze.orchestrator.chat.page import Page
from breeze.orchestrator.prompts.evidence import evidence_block
from breeze.orchestrator.prompts.window import message_tokens, trim
from breeze.orchestrator.servers.tokens import TokenCounter
from breeze.v1.chat_pb2 import Source

# What a chat template adds once.
TEMPLATE_TOKENS = 64
# A newest message may take from the reply's share, down to this.
LEAST_REPLY_TOKENS = 256
# More evidence than this lengthens the wait more than it improves the answer.
MOST_EVIDENCE_TOKENS = 4000


@dataclass(frozen=True)
class Budget:
    window: int
    counter: TokenCounter
    max_reply: int
    reply_share: float = 1 / 4


@dataclass(frozen=True)
class Prompt:
    system: Message
    history: Sequence[Message]
    question: Message
    # What the prompt leaves of the window, and how much of that a reply may use.
    spare_tokens: int
    max_tokens: int
    trimmed: bool
    sources: list[Source] = field(default_factory=list)

    def prefix(self) -> list[dict[str, Any]]:
        return _chat([self.system, *self.history])

    def messages(self) -> list[dict[str, Any]]:
        return _chat([self.system, *self.history]) + _chat([self.question])


def today() -> date:
    return datetime.now().astimezone().date()


def system_prompt() -> str:
    """It holds no clock, which would void the prompt cache every minute."""
    return f"You are Breeze, a helpful assistant. Today is {today():%A, %Y-%m-%d}."


def build_prompt(
    system: str,
    history: Sequence[Message],
    question: Message,
    budget: Budget,
    *,
    note: str = "",
    pages: Sequence[Page] = (),
) -> Prompt:
    """`note` and the evidence from `pages` go into the last message, before the user's words."""
    window, counter = budget.window, budget.counter
    opening = Message("system", system)
    fixed = TEMPLATE_TOKENS + counter.count(note)
    fixed += sum(message_tokens(message, counter, window) for message in (opening, question))
    least_reply = min(LEAST_REPLY_TOKENS, budget.max_reply, window // 4)
    if fixed + least_reply > window:
        raise TooLarge(
            "context_overflow",
            f"The message needs about {fixed + least_reply:,} tokens with its instructions and "
            f"reply, but the model's window holds {window:,}. Send less text or fewer images.",
            hint="Raise OLLAMA_CONTEXT_LENGTH for a larger window.",
        )
    room = window - fixed - min(int(window * budget.reply_share) + 1, budget.max_reply)
    kept, history_tokens = trim(history, room, window, counter)
    evidence, sources = "", list[Source]()
    if pages:
        share = min(max(room - history_tokens, room // 2), MOST_EVIDENCE_TOKENS)
        evidence, sources = evidence_block(pages, question.content, share, counter.count)
        evidence_tokens = counter.count(evidence)
        fixed += evidence_tokens
        kept, history_tokens = trim(history, room - evidence_tokens, window, counter)
    content = "\n\n".join(filter(None, (note, evidence, question.content)))
    spare = window - fixed - history_tokens
    return Prompt(
        opening,
        kept,
        question._replace(content=content),
        spare_tokens=spare,
        max_tokens=min(spare, budget.max_reply),
        trimmed=len(kept) < len(history),
        sources=sources,
    )


async def fit_prompt(
    system: str,
    history: Sequence[Message],
    question: Message,
    budget: Budget,
    *,
    note: str = "",
    pages: Sequence[Page] = (),
) -> Prompt:
    """`build_prompt`, in a thread if counting could take more than a few milliseconds."""
    build = partial(build_prompt, system, history, question, budget, note=note, pages=pages)
    size = len(question.content) + (history[-1].offset + len(history[-1].content) if history else 0)
    return await asyncio.to_thread(build) if pages or size > 16_000 else build()


def _chat(messages: Sequence[Message]) -> list[dict[str, Any]]:
    """Joins neighbours of one role, which some chat templates reject."""
    chat = []
    for role, group in groupby(messages, lambda message: message.role):
        run = list(group)
        text = "\n\n".join(message.content for message in run)
        parts = [
            {"type": "image_url", "image_url": {"url": url}} for item in run for url in item.images
        ]
        chat.append(
            {"role": role, "content": [*parts, {"type": "text", "text": text}] if parts else text}
        )
    return chat
