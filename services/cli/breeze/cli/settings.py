"""Where the `breeze` command keeps its files, and how it finds a running Breeze."""

import fcntl
import os
import secrets
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Annotated, Self

import platformdirs
from pydantic import AfterValidator, Field, model_validator

from breeze.common.settings import (
    Address,
    CommaList,
    Settings,
    SettingsError,
    Url,
    split_address,
)


def reachable(listen: str) -> str:
    """The address at which this machine reaches a server that listens on `listen`."""
    host, port = split_address(listen)
    return {"0.0.0.0": f"127.0.0.1:{port}", "::": f"[::1]:{port}"}.get(host, listen)


def write_private(path: Path, secret: str) -> None:
    descriptor, draft = tempfile.mkstemp(dir=path.parent)
    with os.fdopen(descriptor, "w") as file:
        file.write(secret + "\n")
    Path(draft).replace(path)


class HomeSettings(Settings):
    breeze_home: Annotated[Path, AfterValidator(lambda path: path.expanduser().resolve())] = Field(
        default_factory=lambda: platformdirs.user_data_path("breeze")
    )

    @property
    def key_file(self) -> Path:
        return self.breeze_home / "api-key"

    def make_home(self) -> None:
        try:
            self.breeze_home.mkdir(mode=0o700, parents=True, exist_ok=True)
            (self.breeze_home / "logs").mkdir(mode=0o700, exist_ok=True)
        except OSError as error:
            raise SettingsError(
                f"BREEZE_HOME: cannot write to {self.breeze_home}: {error.strerror}."
            ) from None

    @contextmanager
    def claim_home(self) -> Iterator[int]:
        """The descriptor of a lock, held by the one command that runs servers on this folder."""
        with (self.breeze_home / "up.lock").open("w") as lock:
            try:
                fcntl.flock(lock, fcntl.LOCK_EX | fcntl.LOCK_NB)
            except BlockingIOError:
                raise SettingsError(
                    f"Another `breeze up` or `breeze models` is using {self.breeze_home}. "
                    "Let it end, or set BREEZE_HOME to another folder."
                ) from None
            yield lock.fileno()

    def kept_key(self) -> str:
        return self.key_file.read_text().strip() if self.key_file.exists() else ""

    def keep_key(self) -> None:
        """Makes a key that only this user can read, unless there is one."""
        if not self.kept_key():
            write_private(self.key_file, secrets.token_hex(24))


class ListenSettings(Settings):
    gateway_listen: Address = "127.0.0.1:8000"
    orchestrator_listen: Address = "127.0.0.1:50051"
    store_listen: Address = "127.0.0.1:50052"


class CliSettings(HomeSettings, ListenSettings):
    """For clients: `gateway_url` is where the gateway is, and `key` is what to send it."""

    api_key: CommaList[str] = Field([], repr=False)
    gateway_url: Url = Field("", validate_default=False)

    @model_validator(mode="after")
    def _local_gateway(self) -> Self:
        self.gateway_url = self.gateway_url or f"http://{reachable(self.gateway_listen)}"
        return self

    @property
    def key(self) -> str:
        if key := self.api_key[0] if self.api_key else self.kept_key():
            return key
        raise SettingsError(
            f"API_KEY: must be set, since `breeze up` has kept no key in {self.breeze_home}."
        )
