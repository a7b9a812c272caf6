"""Settings that every service has, and the types that settings are made of."""

import re
from typing import Annotated, Any, Literal, Self, TypeVar
from urllib.parse import urlsplit

from pydantic import (
    AfterValidator,
    BeforeValidator,
    Field,
    FilePath,
    ValidationError,
    model_validator,
)
from pydantic_settings import BaseSettings, NoDecode, SettingsConfigDict

T = TypeVar("T")


class SettingsError(Exception):
    """A setting is wrong. The message names it, and never repeats its value."""


def split_address(address: str) -> tuple[str, int]:
    host, _, port = address.rpartition(":")
    return host.strip("[]"), int(port)


def _address(value: str) -> str:
    if value.isdecimal():
        value = f":{value}"
    match = re.fullmatch(r"((?:[\w-]{1,63}(?:\.|(?=:)))*|\[[\w:.%]+\]):(\d{1,5})", value)
    if not match or int(match[2]) > 65535:
        raise ValueError("must be host:port, such as 127.0.0.1:8000")
    return value if match[1] else f"127.0.0.1{value}"


def _url(value: str) -> str:
    try:
        parts = urlsplit(value)
        sound = parts.scheme in ("http", "https") and parts.hostname and parts.port != 0
    except ValueError:
        # Its own message would quote a password that it took for the port.
        raise ValueError("must be a URL; in a login, write / # ? as %2F %23 %3F") from None
    if not sound:
        raise ValueError("must be a URL that starts with http:// or https://")
    return value.rstrip("/")


def _key(value: str) -> str:
    if not (value.isascii() and value.isprintable()):
        raise ValueError("must be printable ASCII, since it travels in a header")
    return value


def _commas(value: object) -> object:
    if isinstance(value, str):
        return [item.strip() for item in value.split(",") if item.strip()]
    return value


Address = Annotated[str, AfterValidator(_address)]
Url = Annotated[str, AfterValidator(_url)]
Key = Annotated[str, AfterValidator(_key)]
CommaList = Annotated[list[T], NoDecode, BeforeValidator(_commas)]
LowerCase = Annotated[T, BeforeValidator(lambda value: str(value).lower())]


class Settings(BaseSettings):
    """Read from the environment, then `.env`. A blank value means the default."""

    model_config = SettingsConfigDict(
        env_file=".env",
        env_file_encoding="utf-8-sig",
        env_ignore_empty=True,
        extra="ignore",
        protected_namespaces=(),
    )

    @model_validator(mode="before")
    @classmethod
    def _trim(cls, values: dict[str, Any]) -> dict[str, Any]:
        trimmed = {k: v.strip() if isinstance(v, str) else v for k, v in values.items()}
        return {name: value for name, value in trimmed.items() if value != ""}

    @classmethod
    def load(cls, **overrides: Any) -> Self:
        try:
            return cls(**overrides)
        except UnicodeDecodeError:
            raise SettingsError(".env is not UTF-8 text. Save it as UTF-8.") from None
        except ValidationError as error:
            lines = []
            for problem in error.errors():
                reason = problem["msg"].removeprefix("Value error, ")
                if problem["type"] == "missing":
                    reason = "must be set, in the environment or in .env"
                name = f"{str(problem['loc'][0]).upper()}: " if problem["loc"] else ""
                lines.append(name + reason)
            raise SettingsError("\n".join(lines)) from None


class ServiceSettings(Settings):
    # Any of these is accepted; the first is sent to other services.
    api_key: CommaList[Key] = Field(min_length=1, repr=False)
    log_level: LowerCase[Literal["debug", "info", "warning", "error"]] = "info"
    shutdown_grace_seconds: float = Field(60, ge=0, allow_inf_nan=False)
    metrics_listen: Address | None = None
    # The store's holds. An orchestrator's is for when the store has none, or there is no store.
    tokens_per_day: int | None = Field(None, ge=0, lt=2**53)
    # A server offers TLS when it has a certificate; a client uses TLS when it has a CA.
    grpc_tls_cert: FilePath | None = None
    grpc_tls_key: FilePath | None = None
    grpc_tls_ca: FilePath | None = None
    grpc_tls_server_name: str | None = None

    @model_validator(mode="after")
    def _whole_certificate(self) -> Self:
        if (self.grpc_tls_cert is None) != (self.grpc_tls_key is None):
            raise ValueError("GRPC_TLS_CERT and GRPC_TLS_KEY must be set together")
        return self
