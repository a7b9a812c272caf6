"""What the routes call."""

from collections.abc import AsyncGenerator
from dataclasses import dataclass, field
from typing import Any, TypeVar

import grpc

from breeze.common.channels import call_options
from breeze.common.errors import calling
from breeze.common.limits import MAX_STREAM_SECONDS
from breeze.gateway.accounts import Accounts
from breeze.gateway.budget import Budget
from breeze.gateway.rates import Rates
from breeze.gateway.replicas.pool import Replicas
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
    accounts: Accounts
    budget: Budget = field(default_factory=Budget)

    def options(self, seconds: float) -> dict[str, Any]:
        return call_options(self.settings, seconds)

    async def ask_store(
        self, method: "grpc.aio.UnaryUnaryMultiCallable[Asked, Answered]", request: Asked
    ) -> Answered:
        with calling("store"):
            return await method(request, **self.options(STORE_SECONDS))

    async def read_store(
        self, method: "grpc.aio.UnaryStreamMultiCallable[Asked, Answered]", request: Asked
    ) -> AsyncGenerator[Answered]:
        """Closing it cancels the call."""
        call = method(request, **self.options(MAX_STREAM_SECONDS))
        try:
            with calling("store"):
                async for response in call:
                    yield response
        finally:
            call.cancel()
