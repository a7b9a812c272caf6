"""The trace of a turn or a title, and its spans."""

import re
import time
from collections.abc import Callable, Mapping
from itertools import islice
from typing import Self

from breeze.common.errors import error_code
from breeze.v1 import chat_pb2

MAX_TEXT = 20_000
MAX_ITEMS = 100

_DATA_URL = re.compile(r"data:[\w/+.;=-]{0,100};base64,[\w+/=%-]*", re.IGNORECASE)


def exportable(value: object) -> object:
    """A copy of bounded size without image bytes, which Langfuse would upload."""
    if isinstance(value, str):
        text = _DATA_URL.sub("[image]", value[:MAX_TEXT])
        return text if len(value) <= MAX_TEXT or text == "[image]" else f"{text}…"
    if isinstance(value, Mapping):
        return {key: exportable(item) for key, item in islice(value.items(), MAX_ITEMS)}
    if isinstance(value, list | tuple):
        # Of a long prompt, the first message and the latest ones matter most.
        kept = value if len(value) <= MAX_ITEMS else [value[0], "…", *value[2 - MAX_ITEMS :]]
        return [exportable(item) for item in kept]
    return "[bytes]" if isinstance(value, bytes | bytearray) else value


class Span:
    """One step. Times are nanoseconds since the epoch, and 0 until they happen."""

    def __init__(self, name: str, input: object, model: str | None, *, recording: bool) -> None:
        self.name = name
        self.model = model
        self.input = exportable(input) if recording else None
        self.output: object = None
        self.usage: chat_pb2.Usage | None = None
        self.error: str | None = None
        self.started = time.time_ns()
        self.first_token_at = 0
        self.ended = 0
        self._recording = recording

    def first_token(self) -> None:
        self.first_token_at = self.first_token_at or time.time_ns()

    def end(
        self,
        *,
        output: object = None,
        usage: chat_pb2.Usage | None = None,
        error: str | None = None,
    ) -> None:
        if self._recording and not self.ended:
            self.output, self.usage, self.error = exportable(output), usage, error
            self.ended = time.time_ns()


class Trace:
    def __init__(
        self,
        name: str,
        user_id: str | None,
        session_id: str | None,
        input: object,
        submit: "Callable[[Trace], None] | None",
    ) -> None:
        self.user_id = user_id
        self.session_id = session_id
        self.root = Span(name, input, None, recording=submit is not None)
        self.spans: list[Span] = []
        self.output: object = None
        self._submit = submit

    def span(self, name: str, *, input: object = None, model: str | None = None) -> Span:
        span = Span(name, input, model, recording=self._submit is not None)
        if self._submit:
            self.spans.append(span)
        return span

    def __enter__(self) -> Self:
        return self

    def __exit__(self, _: object, failure: BaseException | None, __: object) -> None:
        """Also ends the spans that are still open."""
        error = error_code(failure) if failure else None
        if self._submit:
            for span in self.spans:
                span.end(error=error or "cancelled")
            self.root.end(output=self.output, error=error)
            self._submit(self)
