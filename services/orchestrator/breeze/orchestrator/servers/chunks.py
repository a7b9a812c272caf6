"""Reads the server-sent events of a streamed chat completion."""

import re
from collections import deque

import msgspec

from breeze.common.errors import Unavailable
from breeze.orchestrator.servers.protocol import Delta, Outcome
from breeze.orchestrator.servers.refusals import refusal
from breeze.v1.chat_pb2 import ToolCallDelta, Usage

LONGEST_LINE_BYTES = 16 * 2**20
# Ollama 0.24 ends a reply after 31 equal tokens, and later versions after 101.
REPEATS = 30
_REASONS = {
    **dict.fromkeys(("eos", "eos_token", "end_turn", "stop_sequence"), "stop"),
    **dict.fromkeys(("max_tokens", "model_length"), "length"),
    **dict.fromkeys(("abort", "error", ""), None),
}


class _Function(msgspec.Struct, frozen=True, gc=False):
    name: str | None = None
    arguments: str | None = None


class _ToolCall(msgspec.Struct, gc=False):
    index: int | None = None
    id: str | None = None
    function: _Function = _Function()


class _Delta(msgspec.Struct, frozen=True, gc=False):
    content: str | None = None
    reasoning: str | None = None
    # What vLLM and llama.cpp call it.
    reasoning_content: str | None = None
    tool_calls: list[_ToolCall] | None = None


class _Choice(msgspec.Struct, gc=False):
    delta: _Delta = _Delta()
    finish_reason: str | None = None


class _PromptDetails(msgspec.Struct, gc=False):
    cached_tokens: int | None = None


class _Usage(msgspec.Struct, gc=False):
    prompt_tokens: int = 0
    completion_tokens: int = 0
    prompt_tokens_details: _PromptDetails | None = None


class _Chunk(msgspec.Struct, gc=False):
    choices: list[_Choice] | None = None
    usage: _Usage | None = None
    error: object = None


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
    read = msgspec.convert(usage or {}, _Usage)
    details = read.prompt_tokens_details
    return Usage(
        prompt_tokens=read.prompt_tokens,
        completion_tokens=read.completion_tokens,
        total_tokens=read.prompt_tokens + read.completion_tokens,
        cached_tokens=details.cached_tokens if details else None,
    )


def read_reason(reason: str | None) -> str | None:
    """A finish reason in OpenAI's words."""
    return _REASONS.get(reason or "", reason)


class ChunkReader:
    def __init__(self, outcome: Outcome) -> None:
        self.ended = False
        self._outcome = outcome
        self._partial = bytearray()
        self._last_tokens: deque[str] = deque(maxlen=REPEATS)
        self._tool_calls = 0
        # For each of the server's indexes, the id and our own index of the call that has it now.
        self._open_calls: dict[int | None, tuple[str | None, int]] = {}

    @property
    def repeats(self) -> bool:
        """Ollama ends such a reply just as it does one whose model has died."""
        tokens = self._last_tokens
        return len(tokens) == REPEATS and len(set(map(str.strip, tokens))) == 1

    def feed(self, data: bytes) -> Delta | None:
        """What is in all the lines that `data` completes."""
        *lines, rest = data.split(b"\n")
        if lines and self._partial:
            lines[0] = bytes(self._partial) + lines[0]
            self._partial.clear()
        if rest:
            self._partial += rest
            if len(self._partial) > LONGEST_LINE_BYTES:
                hint = "It sent a line of more than 16 MiB."
                raise Unavailable(
                    "model_failed", "The model server's answer is garbled.", hint=hint
                )
        outcome, reasoning, text = self._outcome, "", ""
        calls: tuple[ToolCallDelta, ...] = ()
        for line in lines:
            if not line.startswith(b"data:"):
                continue
            if b"[DONE]" in line[:12]:
                self.ended = True
                break
            chunk = _read_chunk(line[5:])
            for choice in chunk.choices or ():
                delta = choice.delta
                if token := delta.reasoning or delta.reasoning_content:
                    reasoning += token
                if delta.content:
                    text += (token := delta.content)
                if token:
                    self._last_tokens.append(token)
                if delta.tool_calls:
                    calls += tuple(map(self._tool_call, delta.tool_calls))
                if choice.finish_reason:
                    outcome.finish_reason = read_reason(choice.finish_reason)
                outcome.chunks += 1
            if chunk.usage:
                outcome.usage = read_usage(chunk.usage)
            if chunk.error:
                if not (self._last_tokens or self._tool_calls):
                    raise refusal(500, str(chunk.error))
                self.ended, outcome.finish_reason = True, None
                break
        return Delta(reasoning, text, calls) if reasoning or text or calls else None

    def _tool_call(self, call: _ToolCall) -> ToolCallDelta:
        """Ollama gives parallel calls one index, so a new id is what begins a call."""
        known = self._open_calls.get(call.index)
        if known is None or (call.id and call.id != known[0]):
            known = self._open_calls[call.index] = call.id, self._tool_calls
            self._tool_calls += 1
        name, arguments = call.function.name or "", call.function.arguments or ""
        return ToolCallDelta(index=known[1], id=call.id or "", name=name, arguments=arguments)
