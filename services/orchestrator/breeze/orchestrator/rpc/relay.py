"""Runs a gateway's turns over one call. A gRPC message costs more than all else that is done to
a token, so whatever the turns have produced since the last message goes out in one."""

import asyncio
from collections.abc import AsyncIterator, Awaitable, Callable

from breeze.common.errors import BreezeError, handled
from breeze.common.server import Context, reported
from breeze.orchestrator.chat.reply import Listener
from breeze.v1.chat_pb2 import Event
from breeze.v1.orchestrator_pb2 import RelayAction, RelayRequest, RelayResponse

Run = Callable[[RelayAction, Listener], Awaitable[None]]

# With this many turns another message is due at any moment, so a turn's ends wait to go with it.
BUSY_TURNS = 16
LINGER_SECONDS = 0.02

_METHODS = {
    "completion": "Completion",
    "chat_completion": "ChatCompletion",
    "start_turn": "StartTurn",
    "summarize": "Summarize",
}


class RelayedTurns:
    def __init__(self, run: Run) -> None:
        self._run = run
        self._turns: dict[int, asyncio.Task[None]] = {}
        self._batch = RelayResponse()
        self._news = asyncio.Event()
        self._lingering: asyncio.TimerHandle | None = None
        self._closing = False

    def close_when_idle(self) -> None:
        self._closing = True
        self._news.set()

    async def serve(self, requests: AsyncIterator[RelayRequest], context: Context) -> None:
        reading = asyncio.create_task(self._read(requests))
        reading.add_done_callback(lambda _: self.close_when_idle())
        try:
            while self._batch.items or self._turns or not self._closing:
                await self._news.wait()
                self._news.clear()
                if self._lingering:
                    self._lingering.cancel()
                    self._lingering = None
                batch, self._batch = self._batch, RelayResponse()
                if batch.items:
                    await context.write(batch)
        finally:
            for task in (reading, *self._turns.values()):
                task.cancel()

    async def _read(self, requests: AsyncIterator[RelayRequest]) -> None:
        async for request in requests:
            for action in request.actions:
                self._act(action)

    def _act(self, action: RelayAction) -> None:
        number = action.turn
        if action.HasField("cancel"):
            if turn := self._turns.pop(number, None):
                turn.cancel()
                self._news.set()
        elif method := _METHODS.get(action.WhichOneof("kind") or ""):
            self._turns[number] = asyncio.create_task(self._turn(action, method))

    async def _turn(self, action: RelayAction, method: str) -> None:
        number = action.turn

        def tell(event: Event) -> None:
            # A stored turn goes on after its caller has gone.
            if number in self._turns:
                self._batch.items.add(turn=number, event=event)
                if event.text or event.WhichOneof("kind") not in ("admitted", "done"):
                    self._news.set()
                else:
                    self._send_soon()

        try:
            with reported(method, action.request_id):
                work = self._run(action, tell)
                # A turn that waits holds only what it will use.
                del action
                await work
        except BreezeError as error:
            handled(error)
            failure = self._batch.items.add(turn=number).failure
            failure.status = error.status.value[0]
            failure.code, failure.message, failure.hint = error.code, error.message, error.hint
            failure.retry_after = error.retry_after or 0
        except asyncio.CancelledError:
            # The task would keep it, and with it the whole turn, until a garbage collection.
            pass
        finally:
            self._turns.pop(number, None)
            self._send_soon()

    def _send_soon(self) -> None:
        if len(self._turns) <= BUSY_TURNS:
            self._news.set()
        elif not self._lingering:
            self._lingering = asyncio.get_running_loop().call_later(LINGER_SECONDS, self._news.set)
