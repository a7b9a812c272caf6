"""Checks a request, and holds what a turn needs of it."""

import asyncio
from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import NamedTuple

from breeze.common.errors import InvalidInput, TooLarge
from breeze.common.limits import MAX_HISTORY_MESSAGES, MAX_SHOWN_CHARACTERS
from breeze.common.parts import Tails
from breeze.common.text import SLICE_CHARACTERS, Text
from breeze.v1.chat_pb2 import HistoryMessage
from breeze.v1.orchestrator_pb2 import CompletionRequest
from breeze.v1.turns_pb2 import PromptMessage


class Message(NamedTuple):
    role: str
    content: str
    # UTF-8 bytes of content in the conversation before this message.
    offset: int = 0
    images: Sequence[Text] = ()
    images_ready: bool = False
    # Characters after `content`, in a message that is too long for any window.
    omitted: int = 0


@dataclass
class Question:
    text: Text
    images: list[Text] = field(default_factory=list)
    history: list[Message] = field(default_factory=list)
    thinking: bool = False
    # None: search if possible, and say nothing if not.
    web_search: bool | None = None
    genui: str = "auto"
    user_id: str = ""
    session_id: str = ""

    @property
    def newest(self) -> Message:
        return _message("user", self.text, 0, self.images)


def _message(
    role: str, text: Text, offset: int, images: Sequence[Text] = (), ready: bool = False
) -> Message:
    if text.size <= MAX_SHOWN_CHARACTERS or len(text) <= MAX_SHOWN_CHARACTERS:
        return Message(role, str(text), offset, images, ready)
    content = text.beginning(SLICE_CHARACTERS)
    return Message(role, content, offset, images, ready, len(text) - len(content))


async def read_history(
    messages: Sequence[HistoryMessage | PromptMessage], tails: Tails, offset: int = 0
) -> list[Message]:
    """Leaves out empty messages, which frontends send for replies that failed."""
    if len(messages) > MAX_HISTORY_MESSAGES and isinstance(messages[0], HistoryMessage):
        raise TooLarge(
            "history_too_long",
            f"history has {len(messages):,} messages; the limit is {MAX_HISTORY_MESSAGES:,}.",
        )
    history, paused_at = [], offset
    for index, given in enumerate(messages):
        role, text = given.role.strip().lower(), tails.whole("history", given.content, index)
        if role not in ("user", "assistant"):
            raise InvalidInput(
                "invalid_role",
                f"history[{index}].role must be user or assistant, not {role[:40]!r}.",
            )
        if isinstance(given, PromptMessage) and role == "user" and given.images:
            images = tails.each_whole(f"history.{index}.images", given.images)
            history.append(_message(role, text, offset, images, given.images_ready))
        elif not text.blank:
            history.append(_message(role, text, offset))
        offset += text.size
        if offset - paused_at > 2**20 or index % 1000 == 999:
            paused_at = offset
            await asyncio.sleep(0)
    return history


async def read_question(
    request: CompletionRequest, tails: Tails, *, may_be_empty: bool = False
) -> Question:
    """Its images are still as the user sent them."""
    tails.check(message=1, images=len(request.images), history=len(request.history))
    text = tails.whole("message", request.message)
    if text.blank and not (request.images or may_be_empty):
        raise InvalidInput("empty_message", "message is empty. Send some text, or an image.")
    genui = request.genui.strip().lower() or "auto"
    if genui not in ("auto", "on", "off"):
        raise InvalidInput("invalid_genui", f"genui must be auto, on or off, not {genui[:40]!r}.")
    images = []
    for item, image in enumerate(request.images):
        images.append(tails.whole("images", image, item))
        await asyncio.sleep(0)
    return Question(
        text=text,
        images=images,
        history=await read_history(request.history, tails),
        thinking=request.thinking,
        web_search=request.web_search if request.HasField("web_search") else None,
        genui=genui,
        user_id=request.user_id,
        session_id=request.session_id,
    )
