"""Reads a request's body into a proto message, without holding up other requests."""

import asyncio
from collections.abc import Sequence

from google.protobuf.message import Message
from starlette.requests import Request

from breeze.common.errors import TooLarge
from breeze.common.limits import MAX_BODY_BYTES
from breeze.common.parsers import WHOLE_BYTES
from breeze.common.parts import Tails
from breeze.gateway.backends import backends
from breeze.gateway.parsing import parse_into

# A body of this size is parsed too quickly to hold up anything.
INLINE_BYTES = 256 * 1024


async def read_into(request: Request, message: Message, fields: Sequence[str]) -> Tails:
    """As `parse_into`."""
    chunks, size = await _read(request)
    if size <= INLINE_BYTES:
        return parse_into(b"".join(chunks), message, fields)
    if size <= WHOLE_BYTES:
        return await asyncio.to_thread(lambda: parse_into(b"".join(chunks), message, fields))
    filled, tails = await backends(request).parsers.run(
        "breeze.gateway.parsing:parse_apart", chunks, message, fields
    )
    message.CopyFrom(filled)
    return tails


async def _read(request: Request) -> tuple[list[bytes], int]:
    chunks, size = [], 0
    if int(request.headers.get("content-length", 0)) <= MAX_BODY_BYTES:
        async for chunk in request.stream():
            if (size := size + len(chunk)) > MAX_BODY_BYTES:
                break
            chunks.append(chunk)
        else:
            return chunks, size
    raise TooLarge(
        "body_too_large", f"The request is over the limit of {MAX_BODY_BYTES >> 20} MiB. Send less."
    )
