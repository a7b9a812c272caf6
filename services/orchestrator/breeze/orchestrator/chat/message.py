"""A message of a conversation."""

from collections.abc import Sequence
from typing import Any, NamedTuple

from breeze.v1.chat_pb2 import Source

Json = dict[str, Any]


class Message(NamedTuple):
    role: str
    content: str
    # UTF-8 bytes of content in the conversation before this message.
    offset: int = 0
    images: Sequence[str] = ()
    # The images are data URLs that need no more work.
    images_ready: bool = False
    sources: Sequence[Source] = ()
    # The ids of the files that came with it.
    files: Sequence[str] = ()
    # Images that are too far back to have been read from the store.
    omitted_images: int = 0
    # A question that was not accepted.
    refused: bool = False
