"""Decodes a large JSON object in many short calls, between which a thread lets the loop run."""

from typing import Any

from msgspec import Raw
from msgspec.json import decode

LARGE_BYTES = 4 * 2**20


def decode_object(data: bytes | bytearray) -> dict[str, Any]:
    if len(data) < LARGE_BYTES:
        return decode(data, type=dict[str, Any])
    return {name: _value(raw) for name, raw in decode(data, type=dict[str, Raw]).items()}


def _value(raw: Raw) -> Any:
    if memoryview(raw)[0] != ord("["):
        return decode(raw)
    return [decode(item) for item in decode(raw, type=list[Raw])]
