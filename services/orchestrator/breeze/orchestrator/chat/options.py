"""Checks the fields that say how a turn is answered."""

import zoneinfo
from functools import cache

import msgspec

from breeze.common.errors import InvalidInput
from breeze.orchestrator.chat.message import Json


def read_genui(given: str) -> str:
    if (genui := given.strip().lower()) not in ("", "auto", "on", "off"):
        raise InvalidInput("invalid_genui", f"genui must be auto, on or off, not {genui[:40]!r}.")
    return genui


def read_temperature(given: float) -> float:
    if not 0 <= given <= 2:
        raise InvalidInput("invalid_field", "temperature must be from 0 to 2.")
    return given


def read_max_tokens(given: int) -> int:
    if given < 1:
        raise InvalidInput("invalid_field", "max_tokens must be at least 1.")
    return given


@cache
def _zones() -> dict[str, str]:
    return {name.lower(): name for name in zoneinfo.available_timezones()}


def read_timezone(given: str) -> zoneinfo.ZoneInfo | None:
    if not (name := given.strip().lower().replace(" ", "_")):
        return None
    if name not in _zones():
        raise InvalidInput(
            "invalid_field",
            f"timezone must be an IANA name such as Europe/Lisbon, not {given[:40]!r}.",
        )
    return zoneinfo.ZoneInfo(_zones()[name])


def read_response_format(given: str) -> Json | None:
    """None for plain text."""
    try:
        value = msgspec.json.decode(given or "null")
    except (msgspec.DecodeError, RecursionError):
        value = given
    match value:
        case None | {"type": "text"}:
            return None
        case {"type": "json_object"}:
            return {"type": "json_object"}
        case {"type": "json_schema", "json_schema": {"schema": dict()} as named}:
            return {"type": "json_schema", "json_schema": {"name": "reply", **named}}
    raise InvalidInput(
        "invalid_field",
        'response_format must have the type "text", "json_object" or "json_schema", '
        "and the last needs an object in json_schema.schema.",
    )
