"""Carries the long strings of a gRPC message behind it, as `TextPart`s in further messages."""

import asyncio
from collections.abc import AsyncIterable, Iterable, Iterator, Sequence
from typing import Any, TypeVar

import grpc

from breeze.common.errors import InvalidInput, TooLarge
from breeze.common.keys import KEY_ACCEPTED
from breeze.common.limits import MAX_GRPC_BYTES
from breeze.common.text import SLICE_CHARACTERS, Text
from breeze.v1.chat_pb2 import TextPart
from breeze.v1.store_pb2 import AppendMessageRequest

M = TypeVar("M")

# The fields of a stored message that may be long.
TEXT_FIELDS = ("content", "reasoning", "images")
# So much text stays in the message itself, which is all of it in any usual request.
HEAD_CHARACTERS = 2 * SLICE_CHARACTERS


def parts(field: str, texts: Iterable[Text], first_item: int = 0) -> Iterator[dict[str, Any]]:
    """The fields of `TextPart`s. An empty text also gets one."""
    for item, text in enumerate(texts, first_item):
        for piece in text.slices() if text.size else [""]:
            yield {"field": field, "item": item, "text": piece}


class Tails:
    """What belongs at the ends of one message's strings. `item` is the place in a list."""

    def __init__(self) -> None:
        self._texts: dict[tuple[str, int], Text] = {}
        self._room = HEAD_CHARACTERS
        self._received = 0

    def __bool__(self) -> bool:
        return bool(self._texts)

    def cut(self, field: str, text: str | Text, item: int = 0) -> str:
        """Returns what goes into the message: all of `text`, or nothing once it is full."""
        if (characters := len(text)) <= self._room:
            self._room -= characters
            return str(text)
        self._texts[field, item] = Text(text) if isinstance(text, str) else text
        return ""

    def cut_each(self, field: str, texts: Iterable[Text]) -> list[str]:
        return [self.cut(field, text, item) for item, text in enumerate(texts)]

    def whole(self, field: str, head: str, item: int = 0) -> Text:
        tail = self._texts.get((field, item))
        return Text(head) if tail is None else tail.after(head)

    def each_whole(self, field: str, heads: Sequence[str]) -> list[Text]:
        return [self.whole(field, head, item) for item, head in enumerate(heads)]

    def batches(self) -> Iterator[list[TextPart]]:
        """The `parts` of each further message: at most 2 MiB of text."""
        batch, characters = [], 0
        for (field, item), text in self._texts.items():
            for part in parts(field, [text], item):
                batch.append(TextPart(**part))
                if (characters := characters + len(part["text"])) >= SLICE_CHARACTERS:
                    yield batch
                    batch, characters = [], 0
        if batch:
            yield batch

    def receive(self, batch: Iterable[TextPart]) -> None:
        """Past the limit nothing more is kept, and `check` refuses the message."""
        for part in batch:
            if self._received <= MAX_GRPC_BYTES:
                text = self._texts.setdefault((part.field, part.item), Text())
                self._received -= text.size
                text.add(part.text)
                self._received += text.size

    def check_size(self) -> None:
        if self._received > MAX_GRPC_BYTES:
            raise TooLarge(
                "too_large", f"The parts are over the limit of {MAX_GRPC_BYTES >> 20} MiB."
            )

    def check(self, **strings: int) -> None:
        """`strings` is how many the message has in each field that takes parts."""
        self.check_size()
        for field, item in self._texts:
            if not 0 <= item < strings.get(field, 0):
                raise InvalidInput(
                    "invalid_part",
                    f"A part names item {item} of {field[:40]!r}, which the request does not have.",
                )


def message_texts(request: AppendMessageRequest, tails: Tails) -> dict[str, list[Text]]:
    return {
        "content": [tails.whole("content", request.content)],
        "reasoning": [tails.whole("reasoning", request.reasoning)],
        "images": tails.each_whole("images", request.images),
    }


def scatter(head: M, tails: Tails) -> Iterator[M]:
    """The messages of a stream whose type has the fields `parts` and `more`."""
    message: Any = head
    for batch in tails.batches():
        message.more = True
        yield message
        message = type(message)(parts=batch)
    yield message


async def upload(call: Any, head: object, tails: Tails) -> None:
    """Writes a call's requests. If that fails, reading its answer says why."""
    try:
        # A write that meets a refusal makes gRPC forget the refusal's status.
        if dict(iter(await call.initial_metadata())).get(KEY_ACCEPTED):
            for message in scatter(head, tails):
                await call.write(message)
            await call.done_writing()
    except (grpc.RpcError, asyncio.InvalidStateError):
        pass
    except BaseException:
        call.cancel()
        raise


async def gather(messages: AsyncIterable[M]) -> tuple[M, Tails]:
    """The first message of such a stream, and the parts of all."""
    head, tails, more = None, Tails(), True
    message: Any
    async for message in messages:
        head, more = message if head is None else head, message.more
        tails.receive(message.parts)
    tails.check_size()
    # To a gRPC server, a call that was cancelled at first looks like one that has ended.
    if head is None or more:
        raise InvalidInput("invalid_request", "The call ended before its last request.")
    return head, tails
