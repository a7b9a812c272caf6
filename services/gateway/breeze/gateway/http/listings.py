"""Sends an answer a piece at a time, such as a list that the store streams."""

import asyncio
import logging
from collections.abc import AsyncGenerator, Callable, Iterable
from contextlib import aclosing
from typing import Annotated, Any, TypeVar
from urllib.parse import quote, urlencode

import msgspec
from starlette.requests import Request
from starlette.responses import Response
from starlette.types import Receive, Scope, Send

from breeze.common.errors import BreezeError
from breeze.gateway.http.callers import Header
from breeze.gateway.http.operations import doc
from breeze.gateway.http.responses import send_sliced

logger = logging.getLogger(__name__)

T = TypeVar("T")

LARGEST_PAGE = 2**31 - 1
LINK = Header("Link", "The next page, if there is one.")


class Paging(msgspec.Struct):
    limit: Annotated[int, msgspec.Meta(ge=1, description="The size of a page.")] | None = None
    cursor: Annotated[str, doc("Taken from a Link header.")] = ""

    def fields(self) -> dict[str, Any]:
        return {"page_size": min(self.limit or 0, LARGEST_PAGE), "page_token": self.cursor}


class Pieces(Response):
    """Until its first piece, `pieces` may add to `headers`, or raise a refusal."""

    def __init__(self, pieces: AsyncGenerator[bytes], headers: dict[str, str]) -> None:
        self._pieces, self._named = pieces, headers

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        async with aclosing(self._pieces) as pieces:
            piece: bytes | None = await anext(pieces, b"")
            self.init_headers({"content-type": "application/json", **self._named})
            await send({"type": "http.response.start", "status": 200, "headers": self.raw_headers})
            try:
                while piece is not None:
                    await send_sliced(send, piece)
                    await asyncio.sleep(0)
                    piece = await anext(pieces, None)
            except BreezeError as error:
                # The connection closes with the body unfinished, so no client takes it for whole.
                logger.warning("an answer was cut short", extra={"code": error.code})
                return
        await send({"type": "http.response.body", "body": b""})


class Items:
    """The inside of a JSON array, a batch at a time."""

    def __init__(self) -> None:
        self._comma = b""

    def add(self, items: Iterable[object]) -> bytes:
        if not (batch := list(items)):
            return b""
        comma, self._comma = self._comma, b","
        return comma + memoryview(msgspec.json.encode(batch))[1:-1]


def next_page(request: Request, token: str) -> dict[str, str]:
    """The header that names it, if there is one."""
    query = urlencode({**request.query_params, "cursor": token})
    return {"link": f'<{quote(request.scope["path"])}?{query}>; rel="next"'} if token else {}


def listing(
    request: Request, responses: AsyncGenerator[T], items_of: Callable[[T], Iterable[object]]
) -> Pieces:
    """One JSON array, of the items of all `responses`."""
    headers: dict[str, str] = {}

    async def pieces() -> AsyncGenerator[bytes]:
        items, opening = Items(), b"["
        async with aclosing(responses):
            async for response in responses:
                headers.update(next_page(request, getattr(response, "next_page_token", "")))
                yield opening + items.add(items_of(response))
                opening = b""
        yield opening + b"]"

    return Pieces(pieces(), headers)
