"""The store's settings."""

from typing import Annotated

from pydantic import AfterValidator, Field

from breeze.common.settings import Address, ServiceSettings


def _mongo_uri(value: str) -> str:
    if not value.startswith(("mongodb://", "mongodb+srv://")):
        raise ValueError("must be a URI that starts with mongodb:// or mongodb+srv://")
    return value


class StoreSettings(ServiceSettings):
    store_listen: Address = "127.0.0.1:50052"
    mongo_uri: Annotated[str, AfterValidator(_mongo_uri)] = Field(repr=False)
    storage_per_user_mb: float = Field(10240, gt=0, allow_inf_nan=False)
    retention_days: float | None = Field(None, gt=0, le=36500)
