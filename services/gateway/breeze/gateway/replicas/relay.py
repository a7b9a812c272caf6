"""Carries all turns to one replica over one call, so that their tokens share gRPC messages."""

import asyncio
import itertools
from collections.abc import Iterator
from contextlib import contextmanager
from copy import copy
from typing import Any

import grpc

from breeze.common.errors import from_rpc, from_status, not_answering
from breeze.common.mailbox import Mailbox
from breeze.common.running.logs import request_id
from breeze.v1.orchestrator_pb2 import RelayAction, RelayRequest, RelayResponse

BATCH_BYTES = 2**20


class Relay:
    """The call has no deadline: keepalive pings find a dead peer, and a live one times turns."""

    def __init__(self, channel: grpc.aio.Channel, metadata: Any) -> None:
        # It takes bytes, because messages that are written end to end read as one, merged.
        self._call: Any = channel.stream_stream(
            "/breeze.v1.OrchestratorService/Relay", response_deserializer=RelayResponse.FromString
        )(metadata=metadata)
        self._numbers = itertools.count(1)
        self._mailboxes: dict[int, Mailbox] = {}
        self._outgoing: asyncio.Queue[bytes] = asyncio.Queue()
        self._writing = asyncio.create_task(self._write())
        self._reading = asyncio.create_task(self._read())

    @property
    def closed(self) -> bool:
        return self._reading.done()

    @contextmanager
    def turn(self, request: RelayRequest) -> Iterator[tuple[Mailbox, int]]:
        """Sends a request of one action, and gives its events and its size in bytes.

        Leaving before the mailbox has closed cancels the turn.
        """
        number = next(self._numbers)
        self._mailboxes[number] = mailbox = Mailbox()
        request.actions[0].turn, request.actions[0].request_id = number, request_id.get()
        try:
            size = self._send(request)
            del request
            yield mailbox, size
        finally:
            if self._mailboxes.pop(number, None):
                self._send(RelayRequest(actions=[RelayAction(turn=number, cancel=True)]))

    def _send(self, request: RelayRequest) -> int:
        self._outgoing.put_nowait(data := request.SerializeToString())
        return len(data)

    def close(self) -> None:
        self._reading.cancel()

    async def _write(self) -> None:
        try:
            while True:
                await self._call.write(await self._next_batch())
        except (grpc.RpcError, asyncio.InvalidStateError):
            # The reader hears of it too, and tells the turns.
            return

    async def _next_batch(self) -> bytes:
        batch = await self._outgoing.get()
        while len(batch) < BATCH_BYTES and not self._outgoing.empty():
            batch += self._outgoing.get_nowait()
        return batch

    async def _read(self) -> None:
        mailboxes, error = self._mailboxes, not_answering("orchestrator")
        try:
            async for batch in self._call:
                for item in batch.items:
                    if (mailbox := mailboxes.get(item.turn)) is None:
                        continue
                    if item.HasField("failure"):
                        f = item.failure
                        ended = from_status(f.status, f.code, f.message, f.hint, f.retry_after)
                        mailboxes.pop(item.turn).close(ended)
                        continue
                    mailbox.put(event := item.event)
                    if event.HasField("done"):
                        mailboxes.pop(item.turn).close()
        except grpc.RpcError as failure:
            error = from_rpc(failure, "orchestrator")
        finally:
            self._writing.cancel()
            self._call.cancel()
            while mailboxes:
                mailboxes.popitem()[1].close(copy(error))
