"""A message of a conversation."""

from collections.abc import Sequence
from typing import NamedTuple

from breeze.v1.chat_pb2 import Source


class Message(NamedTuple):
    role: str
    content: str
    # UTF-8 bytes of content in the conversation before this message.
    offset: int = 0
    images: Sequence[str] = ()
    # The images are data URLs that need no more work.
    images_ready: bool = False
    sources: Sequence[Source] = ()
