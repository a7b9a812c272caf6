"""Runs a call on the best replica, and on the next if that fails before its first token."""

import time
from collections.abc import AsyncGenerator, Awaitable, Callable
from typing import Any, TypeVar

from prometheus_client import Counter

from breeze.common.errors import BreezeError, Unavailable, calling
from breeze.common.recent import remember
from breeze.gateway.replicas.pool import Replicas
from breeze.gateway.replicas.replica import Replica
from breeze.gateway.replicas.routing import Need, choose
from breeze.v1.chat_pb2 import Event
from breeze.v1.orchestrator_pb2 import RelayRequest

T = TypeVar("T")

FAILOVERS = Counter("breeze_failovers", "Calls that moved to another replica")


class _Attempts:
    def __init__(self, replicas: Replicas, need: Need) -> None:
        self._replicas = replicas
        self._need = need
        self._tried: set[str] = set()
        self._probed = False
        self.failure: BreezeError | None = None

    async def next(self) -> Replica:
        if not self._tried:
            await self._replicas.find(self._need.key)
        replica = self._choose()
        if replica is None and not self._probed:
            # A replica may have come back since its last report.
            self._probed = True
            await self._replicas.probe_down()
            replica = self._choose()
        if replica is None:
            raise self.failure or self._replicas.problem()
        if self._tried:
            FAILOVERS.inc()
        self._tried.add(replica.identity)
        return replica

    def _choose(self) -> Replica | None:
        untried = (r for r in self._replicas.ready() if r.identity not in self._tried)
        return choose(self._need, untried)


def stream(replicas: Replicas, need: Need, **action: Any) -> AsyncGenerator[Event]:
    """`action` is the request, under its name in `RelayAction`."""
    request = RelayRequest()
    request.actions.add(conversation=need.key, **action)
    return _stream(replicas, need, request)


async def _stream(replicas: Replicas, need: Need, request: RelayRequest) -> AsyncGenerator[Event]:
    attempts, answering = _Attempts(replicas, need), False
    while True:
        replica = await attempts.next()
        remember(replica.served, need.key, time.monotonic())
        try:
            with replica.busy(), replica.relay.turn(request) as events:
                async for event in events:
                    answering = answering or bool(event.text or event.reasoning)
                    yield event
            return
        except Unavailable as error:
            if answering or error.code == "store_unavailable":
                raise
            attempts.failure = error
            if request.actions[0].HasField("start_turn"):
                request.actions[0].start_turn.take_over = True


async def call(replicas: Replicas, need: Need, make: Callable[[Replica], Awaitable[T]]) -> T:
    attempts = _Attempts(replicas, need)
    while True:
        replica = await attempts.next()
        try:
            with replica.busy(), calling("orchestrator"):
                return await make(replica)
        except Unavailable as error:
            if error.code == "store_unavailable":
                raise
            attempts.failure = error
