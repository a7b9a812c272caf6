"""What the routes call."""

from dataclasses import dataclass
from typing import Any, TypeVar

import grpc
from starlette.requests import Request

from breeze.common.channels import call_options
from breeze.common.errors import calling
from breeze.common.parsers import Parsers
from breeze.gateway.rates import Rates
from breeze.gateway.replicas import Replicas
from breeze.gateway.settings import GatewaySettings

Asked = TypeVar("Asked")
Answered = TypeVar("Answered")

STORE_SECONDS = 60


@dataclass(frozen=True)
class Backends:
    settings: GatewaySettings
    replicas: Replicas
    rates: Rates
    store: grpc.aio.Channel
    parsers: Parsers

    def options(self, seconds: float) -> dict[str, Any]:
        return call_options(self.settings, seconds)

    async def ask_store(
        self, method: "grpc.aio.UnaryUnaryMultiCallable[Asked, Answered]", request: Asked
    ) -> Answered:
        with calling("store"):
            return await method(request, **self.options(STORE_SECONDS))


def backends(request: Request) -> Backends:
    found: Backends = request.app.state.backends
    return found
