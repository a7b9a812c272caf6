"""Reads the file that MCP_CONFIG names."""

import json
from pathlib import Path
from typing import Annotated, Literal, Self

from pydantic import BaseModel, ConfigDict, Field, ValidationError, model_validator

from breeze.common.settings import SettingsError

_Header = Annotated[str, Field(pattern=r"^[ -~]*$")]


class Entry(BaseModel):
    """Keys that only other programs know are ignored, so that they can share the file."""

    model_config = ConfigDict(coerce_numbers_to_str=True)

    type: Literal["stdio", "http", "streamable-http", "streamableHttp"] | None = None
    command: str = ""
    args: list[str] = []
    env: dict[str, str] = Field({}, repr=False)
    cwd: str | None = None
    url: str = Field("", pattern=r"^(?i:https?)://[^/\s]\S*$", repr=False)
    headers: dict[_Header, _Header] = Field({}, repr=False)
    # With a list, only these are offered, whether they write or not.
    tools: list[str] | None = None
    disabled: bool = False

    @model_validator(mode="after")
    def _one_transport(self) -> Self:
        if bool(self.command) == bool(self.url):
            raise ValueError('needs either "command" or "url"')
        return self

    def allows(self, tool: str, *, read_only: bool) -> bool:
        return read_only if self.tools is None else tool in self.tools


class _File(BaseModel):
    servers: dict[str, Entry] = Field(alias="mcpServers")


def read_config(path: Path) -> dict[str, Entry]:
    """An error names the place in the file, and never a value, which may be a secret."""
    try:
        servers = _File.model_validate(json.loads(path.expanduser().read_bytes())).servers
    except OSError as error:
        raise SettingsError(f"MCP_CONFIG: {path} cannot be read: {error.strerror}") from None
    except ValidationError as error:
        problem = error.errors()[0]
        place = ".".join(map(str, problem["loc"])) or "the file"
        reason = problem["msg"].removeprefix("Value error, ")
        raise SettingsError(f"MCP_CONFIG: {place}: {reason}") from None
    except ValueError as error:
        raise SettingsError(f"MCP_CONFIG: {path} is not JSON: {error}") from None
    return {name: entry for name, entry in servers.items() if not entry.disabled}
