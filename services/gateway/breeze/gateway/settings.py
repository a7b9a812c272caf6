"""The gateway's settings."""

from typing import Annotated

import limits
from pydantic import AfterValidator, Field

from breeze.common.settings import Address, CommaList, ServiceSettings


def _rate(value: str) -> str:
    try:
        limits.parse_many(value)
    except ValueError:
        raise ValueError("must be one rate or several, such as 10/minute;200/day") from None
    return value


def _storage(value: str) -> str | None:
    if value.lower() in ("memory", "memory://"):
        return None
    if not value.startswith(("valkey://", "valkeys://", "redis://", "rediss://")):
        raise ValueError("must be memory, or a valkey://, redis:// or rediss:// URL")
    return value


Rate = Annotated[str, AfterValidator(_rate)]


class GatewaySettings(ServiceSettings):
    gateway_listen: Address = "127.0.0.1:8000"
    orchestrator_targets: CommaList[Address] = Field(["127.0.0.1:50051"], min_length=1)
    store_target: Address = "127.0.0.1:50052"
    rate_limit_completion: Rate = "10/minute"
    rate_limit_summarize: Rate = "20/minute"
    rate_limit_embeddings: Rate = "600/minute"
    rate_limit_storage: Annotated[str, AfterValidator(_storage)] | None = Field(None, repr=False)
