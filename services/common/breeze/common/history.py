"""Cuts a history down to what a window can use, before it travels between services."""

from collections.abc import Sequence

from breeze.v1.chat_pb2 import HistoryMessage

# About a million tokens.
HISTORY_BYTES = 4 * 2**20
# Less than the whole, so that one giant message does not hide those before it.
MESSAGE_BYTES = HISTORY_BYTES // 2
MARK = "\n[... the middle of this message is left out ...]\n"


def byte_length(text: str) -> int:
    return len(text) if text.isascii() else len(text.encode())


def clip(text: str, size: int) -> str:
    """At most `size` bytes of UTF-8, or the mark alone: both ends of `text`, the mark between."""
    if len(text) <= size and byte_length(text) <= size:
        return text
    if (half := (size - len(MARK)) // 2) <= 0:
        return MARK
    start, end = text[:half].encode()[:half], text[-half:].encode()[-half:]
    return start.decode(errors="ignore") + MARK + end.decode(errors="ignore")


class Cutter:
    """Takes the messages of one history, newest first. It keeps every role, clips a giant message
    and empties those beyond the newest few megabytes. Instructions have room of their own."""

    def __init__(self) -> None:
        self._room = {True: MESSAGE_BYTES, False: HISTORY_BYTES}

    def cut(self, role: str, content: str) -> HistoryMessage:
        instructions, size = role.strip().lower() == "system", byte_length(content)
        self._room[instructions] -= min(size, MESSAGE_BYTES)
        kept = clip(content, MESSAGE_BYTES) if self._room[instructions] >= 0 else ""
        return HistoryMessage(role=role, content=kept, omitted_bytes=size - byte_length(kept))


def cut_history(messages: Sequence[tuple[str, str]]) -> list[HistoryMessage]:
    """Of roles and contents, oldest first."""
    cutter = Cutter()
    return [cutter.cut(role, content) for role, content in reversed(messages)][::-1]
