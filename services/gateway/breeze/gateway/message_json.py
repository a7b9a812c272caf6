"""Messages as JSON. A large one is written part by part, so it never holds up other streams."""

from collections.abc import AsyncGenerator

from breeze.common.parts import parts
from breeze.common.text import Text
from breeze.gateway.listings import Items, encode
from breeze.gateway.records import message_record
from breeze.v1 import store_pb2 as pb


class OpenMessage:
    """The JSON object of a message whose text comes in parts."""

    def __init__(self, message: pb.Message) -> None:
        record = message_record(message)
        del record["content"]
        self.opening = encode(record)[:-1]
        self._at: tuple[str, int] | None = None
        self._closing = b""

    def add(self, field: str, item: int, text: str) -> bytes:
        if field == "reasoning" and not text:
            return b""
        if self._at == (field, item):
            between = b""
        elif item:
            between = b'","'
        else:
            opening, closing = (b'["', b'"]') if field == "images" else (b'"', b'"')
            between = b"%b,%b:%b" % (self._closing, encode(field), opening)
            self._closing = closing
        self._at = field, item
        return between + encode(text)[1:-1]

    def close(self) -> bytes:
        return self._closing + b"}"


class MessageItems:
    """The inside of a JSON array, from the responses of a stream. A batch always ends it."""

    def __init__(self) -> None:
        self._items = Items()
        self._open: OpenMessage | None = None

    def add(self, response: pb.ListMessagesResponse | pb.ExportUserResponse) -> bytes:
        if self._open and response.HasField("part"):
            return self._open.add(response.part.field, response.part.item, response.part.text)
        closing, self._open = self._open.close() if self._open else b"", None
        return closing + self._items.add(map(self._begin, response.messages))

    def _begin(self, message: pb.Message) -> bytes:
        if not message.in_parts:
            return encode(message_record(message))
        self._open = OpenMessage(message)
        return self._open.opening


async def appended(message: pb.Message, texts: dict[str, list[Text]]) -> AsyncGenerator[bytes]:
    """The store does not send the text back, so it is taken from the request."""
    written = OpenMessage(message)
    yield written.opening
    for field, items in texts.items():
        for part in parts(field, items):
            yield written.add(**part)
    yield written.close()
