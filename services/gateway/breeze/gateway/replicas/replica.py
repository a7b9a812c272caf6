"""One orchestrator: its health, load and models, as of its last report."""

import logging
import time
from collections.abc import Iterator
from contextlib import contextmanager

import grpc

from breeze.common.channels import call_metadata, open_channel
from breeze.common.errors import BreezeError, Unavailable, from_rpc, not_answering
from breeze.gateway.replicas.relay import Relay
from breeze.gateway.replicas.routing import Fit, model_key
from breeze.gateway.settings import GatewaySettings
from breeze.v1.orchestrator_pb2 import GetStatusRequest, GetStatusResponse
from breeze.v1.orchestrator_pb2_grpc import OrchestratorServiceStub

logger = logging.getLogger(__name__)


class Replica:
    def __init__(self, address: str, host: str, settings: GatewaySettings) -> None:
        self.address = address
        self.channel = open_channel(address, settings, host)
        self.stub = OrchestratorServiceStub(self.channel)
        self.problem: BreezeError | None = not_answering("orchestrator")
        self.status = GetStatusResponse()
        self.fits: dict[str, Fit] = {}
        self.served: dict[str, float] = {}
        self._settings = settings
        self._relay: Relay | None = None
        self.own_turns = 0
        self._other_turns = 0

    @property
    def identity(self) -> str:
        return self.status.replica_id

    @property
    def load(self) -> int:
        """Our own turns count at once; those of other callers as of the last report."""
        return self.own_turns + self._other_turns

    @property
    def lost(self) -> bool:
        """Its last report was good, but the connection has ended since."""
        return not self.problem and self.channel.get_state() != grpc.ChannelConnectivity.READY

    @property
    def relay(self) -> Relay:
        if self._relay is None or self._relay.closed:
            self._relay = Relay(self.channel, call_metadata(self._settings))
        return self._relay

    async def close(self) -> None:
        if self._relay:
            self._relay.close()
        await self.channel.close()

    @contextmanager
    def busy(self) -> Iterator[None]:
        self.own_turns += 1
        try:
            yield
        finally:
            self.own_turns -= 1

    async def probe(self, *, wait: bool = False) -> None:
        own_before, asked_at, problem = self.own_turns, time.monotonic(), None
        try:
            status = await self.stub.GetStatus(
                GetStatusRequest(),
                metadata=call_metadata(self._settings),
                timeout=0.7 if wait else 3,
                wait_for_ready=wait,
            )
        except grpc.RpcError as error:
            problem = from_rpc(error, "orchestrator")
        else:
            self.status, self.fits = status, _fits(status)
            # The report may predate turns that we sent a moment ago.
            own = {key: at for key, at in self.served.items() if at > asked_at - 1}
            self.served = {key: asked_at - age for key, age in status.conversations.items()} | own
            turns = status.running_turns + status.queued_turns
            self._other_turns = max(0, turns - max(own_before, self.own_turns))
            if status.problem:
                problem = Unavailable("not_ready", status.problem, hint=status.problem_hint)
        if bool(problem) != bool(self.problem):
            state = "replica down" if problem else "replica up"
            logger.info(state, extra={"replica": self.address})
        self.problem = problem


def _fits(status: GetStatusResponse) -> dict[str, Fit]:
    loaded = {model.name for model in status.models if model.loaded}
    fits = {role.role: Fit.STAND_IN for role in status.roles if role.serving}
    for role in status.roles:
        if role.serving == role.configured:
            fits[role.role] = Fit.LOADED if role.serving in loaded else Fit.INSTALLED
    for model in status.models:
        if model.allowed:
            fits[model_key(model.name)] = Fit.LOADED if model.loaded else Fit.INSTALLED
    return fits
