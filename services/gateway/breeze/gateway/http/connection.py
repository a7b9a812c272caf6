"""One client's connection, with the limits that uvicorn lacks."""

import asyncio

from uvicorn.protocols.http.httptools_impl import HttpToolsProtocol

from breeze.common.errors import TooLarge
from breeze.gateway.http.responses import refusal

HEADER_BYTES = 64 * 1024
HEADER_SECONDS = 20
# Longer than proxies and Node keep an idle connection, so that they close it first.
IDLE_SECONDS = 75
UNREAD_SECONDS = 30


class Connection(HttpToolsProtocol):
    _unanswered = 0
    # For bytes in a row that are not of a body: a request's line, its headers, or its trailers.
    _room = HEADER_BYTES
    _deadline: asyncio.TimerHandle | None = None
    _unread: asyncio.TimerHandle | None = None

    def connection_made(self, transport: asyncio.Transport) -> None:  # type: ignore[override]
        super().connection_made(transport)
        self._drop_after(HEADER_SECONDS)

    def connection_lost(self, exc: Exception | None) -> None:
        super().connection_lost(exc)
        self._drop_after(None)
        if self._unread:
            self._unread.cancel()

    def data_received(self, data: bytes) -> None:
        while data and self._room and not self.transport.is_closing():
            piece, data = data[: self._room], data[self._room :]
            self._room -= len(piece)
            super().data_received(piece)
            if not self._room:
                self._refuse_headers()

    def on_message_begin(self) -> None:
        super().on_message_begin()
        self._drop_after(HEADER_SECONDS)

    def on_headers_complete(self) -> None:
        self._drop_after(None)
        self._room = HEADER_BYTES
        self._unanswered += 1
        super().on_headers_complete()

    def on_body(self, body: bytes) -> None:
        self._room = HEADER_BYTES
        super().on_body(body)

    def on_response_complete(self) -> None:
        super().on_response_complete()
        self._unanswered -= 1
        if not self._unanswered:
            # uvicorn's own timer ends at the next byte, such as one more of a refused body.
            self._drop_after(IDLE_SECONDS)

    def pause_writing(self) -> None:
        super().pause_writing()
        self._expect_reading(None)

    def resume_writing(self) -> None:
        super().resume_writing()
        if self._unread:
            self._unread.cancel()

    def _drop_after(self, seconds: float | None) -> None:
        if self._deadline:
            self._deadline.cancel()
        self._deadline = self.loop.call_later(seconds, self.transport.abort) if seconds else None

    def _expect_reading(self, unsent_before: int | None) -> None:
        if (unsent := self.transport.get_write_buffer_size()) == unsent_before:
            self.transport.abort()
        else:
            self._unread = self.loop.call_later(UNREAD_SECONDS, self._expect_reading, unsent)

    def _refuse_headers(self) -> None:
        if self._unanswered:
            self.transport.abort()
            return
        message = f"The request's headers are over the limit of {HEADER_BYTES >> 10} KiB."
        body = bytes(refusal(TooLarge("headers_too_large", message), "").body)
        self.transport.write(
            b"HTTP/1.1 431 Request Header Fields Too Large\r\nconnection: close\r\n"
            b"content-type: application/json\r\ncontent-length: %d\r\n\r\n%b" % (len(body), body)
        )
        # Closing while the client still sends would reset the connection, and lose the answer.
        self.transport.write_eof()
        self.transport.pause_reading()
        self._drop_after(2)
