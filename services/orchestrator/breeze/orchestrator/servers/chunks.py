"""Reads the server-sent events of a streamed chat completion."""

import re

import msgspec

from breeze.orchestrator.servers.protocol import Delta, Outcome
from breeze.v1.chat_pb2 import Usage


class _Delta(msgspec.Struct, frozen=True, gc=False):
    content: str | None = None
    reasoning: str | None = None
    # What vLLM and llama.cpp call it.
    reasoning_content: str | None = None


class _Choice(msgspec.Struct, gc=False):
    delta: _Delta = _Delta()
    finish_reason: str | None = None


class _Usage(msgspec.Struct, gc=False):
    prompt_tokens: int = 0
    completion_tokens: int = 0
    total_tokens: int = 0


class _Chunk(msgspec.Struct, gc=False):
    choices: list[_Choice] | None = None
    usage: _Usage | None = None


_decode = msgspec.json.Decoder(_Chunk).decode
# A whole surrogate pair or another escape, which is kept; or else half a pair.
_ESCAPES = re.compile(r"(\\ud[89ab]..\\ud[c-f]..|\\[^u])|\\ud[89a-f]..", re.IGNORECASE)


def _read_chunk(data: bytes) -> _Chunk:
    try:
        return _decode(data)
    except ValueError:
        # A server that cuts inside a character costs the reply that character, and no more.
        text = data.decode(errors="replace")
        return _decode(_ESCAPES.sub(lambda escape: escape[1] or "\ufffd", text))


def read_usage(usage: object) -> Usage:
    return Usage(**msgspec.structs.asdict(msgspec.convert(usage or {}, _Usage)))


class ChunkReader:
    def __init__(self, outcome: Outcome) -> None:
        self.ended = False
        self._outcome = outcome
        self._partial = b""

    def feed(self, data: bytes) -> Delta | None:
        """What is in all the lines that `data` completes."""
        *lines, self._partial = (self._partial + data).split(b"\n")
        outcome, reasoning, text = self._outcome, "", ""
        for line in lines:
            if not line.startswith(b"data:"):
                continue
            if b"[DONE]" in line[:12]:
                self.ended = True
                continue
            chunk = _read_chunk(line[5:])
            for choice in chunk.choices or ():
                delta = choice.delta
                text += delta.content or ""
                reasoning += delta.reasoning or delta.reasoning_content or ""
                outcome.chunks += 1
                outcome.finish_reason = choice.finish_reason or outcome.finish_reason
            if chunk.usage:
                outcome.usage = read_usage(chunk.usage)
        return Delta(reasoning, text) if reasoning or text else None
