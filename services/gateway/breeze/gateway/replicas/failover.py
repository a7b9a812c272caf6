"""Runs a call on the best replica, and on the next if that fails before its first token."""

import time
from collections.abc import AsyncGenerator, Awaitable, Callable
from typing import Any, TypeVar

from prometheus_client import Counter

from breeze.common.errors import BreezeError, Unavailable, calling, handled, not_answering
from breeze.common.recent import remember
from breeze.gateway.budget import Held
from breeze.gateway.replicas.pool import Replicas
from breeze.gateway.replicas.replica import Replica
from breeze.gateway.replicas.routing import Need, choose
from breeze.v1.chat_pb2 import Event
from breeze.v1.orchestrator_pb2 import RelayAction, RelayRequest

T = TypeVar("T")

FAILOVERS = Counter("breeze_failovers", "Calls that moved to another replica")

# Only a replica knows that a turn needs such a model, as when it reuses stored switches.
_LACKS_MODEL = {"unknown_model", "model_not_found", "no_vision_model"}


class _Attempts:
    def __init__(self, replicas: Replicas, need: Need) -> None:
        self._replicas, self._need = replicas, need
        self._tried: set[str] = set()
        self._probed = False
        self._failure: BreezeError | None = None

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
            try:
                raise self._failure or self._replicas.problem()
            finally:
                self._failure = None
        if self._tried:
            FAILOVERS.inc()
        self._tried.add(replica.identity)
        return replica

    def may_move(self, error: BreezeError) -> bool:
        """Whether another replica could do better. If none does, the error is the answer."""
        if isinstance(error, Unavailable) and error.code != "store_unavailable":
            self._failure = handled(error)
        elif error.code in _LACKS_MODEL and self._choose():
            self._failure = self._failure or handled(error)
        else:
            return False
        return True

    def _choose(self) -> Replica | None:
        ready = self._replicas.ready(self._need.model)
        return choose(self._need, (each for each in ready if each.identity not in self._tried))


def stream(replicas: Replicas, need: Need, held: Held, **action: Any) -> AsyncGenerator[Event]:
    """`action` is the request, under its name in `RelayAction`."""
    request = RelayRequest()
    request.actions.add(conversation=need.key, **action)
    return _stream(replicas, need, held, request)


async def _stream(
    replicas: Replicas, need: Need, held: Held, request: RelayRequest
) -> AsyncGenerator[Event]:
    attempts = _Attempts(replicas, need)
    while True:
        replica, admitted = await attempts.next(), False
        remember(replica.served, need.key, time.monotonic())
        with replica.busy(), replica.relay.turn(request) as (events, size):
            held.keep(size)
            try:
                async for event in events:
                    if event.WhichOneof("kind") not in ("admitted", "status"):
                        break
                    admitted = True
                    yield event
            except BreezeError as error:
                if not attempts.may_move(error):
                    raise
                if admitted or error.code == not_answering("orchestrator").code:
                    _mark_repeated(request.actions[0])
                continue
            del request
            held.release()
            yield event
            async for event in events:
                yield event
            return


def _mark_repeated(action: RelayAction) -> None:
    if action.HasField("start_turn"):
        action.start_turn.take_over = True
    elif action.HasField("completion"):
        action.completion.repeated = True


async def call(replicas: Replicas, need: Need, make: Callable[[Replica], Awaitable[T]]) -> T:
    attempts = _Attempts(replicas, need)
    while True:
        replica = await attempts.next()
        try:
            with replica.busy(), calling("orchestrator"):
                return await make(replica)
        except BreezeError as error:
            if not attempts.may_move(error):
                raise
