"""Serves one declared route."""

import asyncio
from collections.abc import Awaitable, Sequence
from typing import Any

from starlette.requests import ClientDisconnect, Request
from starlette.responses import Response
from starlette.types import Receive, Scope, Send

from breeze.gateway.backends import Backends
from breeze.gateway.budget import SMALL_BYTES, Held
from breeze.gateway.http.bodies import Body
from breeze.gateway.http.callers import permit
from breeze.gateway.http.listings import Pieces
from breeze.gateway.http.operations import Call, Operation
from breeze.gateway.http.parsing import parse, read_query
from breeze.gateway.http.responses import Json


async def _while_connected(call: Call, work: Awaitable[None]) -> None:
    """Cancels `work` if the client hangs up. Until the body is in, its reader hears of that."""

    async def watch() -> None:
        await call.body.received.wait()
        while (await call.request.receive())["type"] != "http.disconnect":
            pass
        deadline.reschedule(0)

    try:
        async with asyncio.timeout(None) as deadline:
            watching = asyncio.create_task(watch())
            try:
                await work
            finally:
                watching.cancel()
    except TimeoutError:
        if deadline.expired():
            raise ClientDisconnect from None
        raise


class Endpoint:
    def __init__(self, operation: Operation, to: Backends, api: Sequence[Operation]) -> None:
        self.operation, self.to, self.api = operation, to, api

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        operation, request, caller = self.operation, Request(scope, receive), scope["caller"]
        permit(caller, operation.access)
        if operation.rate:
            await self.to.rates.spend(operation.rate, caller.allowance)
        held = Held(self.to.budget, caller.user_id)
        call = Call(request, Body(request, held), held, caller, self.to, self.api)
        try:
            if operation.finishes or operation.method in ("PATCH", "DELETE"):
                await self._answer(call, send)
            else:
                await _while_connected(call, self._answer(call, send))
        finally:
            if call.body.received.is_set():
                held.rest_if_huge()
            held.release()

    async def _answer(self, call: Call, send: Send) -> None:
        answer = await self.operation.handler(call, **await self._arguments(call))
        if answer is None:
            answer = Response(status_code=204)
        elif not isinstance(answer, Response):
            answer = Json(answer, self.operation.status)
        call.held.release(self.to.budget.parsed)
        if isinstance(answer, Pieces):
            await call.held.take(self.to.budget.downloads)
        await answer(call.request.scope, call.request.receive, send)

    async def _arguments(self, call: Call) -> dict[str, Any]:
        types, arguments = self.operation.types, {}
        if "query" in types:
            arguments["query"] = read_query(call.request, types["query"])
        if "body" not in types:
            if not self.operation.upload:
                call.body.received.set()
            return arguments
        content = await call.body.whole()
        if len(content) <= SMALL_BYTES:
            body, document = parse(content, types["body"])
        else:
            await call.held.take(self.to.budget.parsed, len(content))
            body, document = await _parse_in_thread(content, types["body"])
        return arguments | {"body": body} | ({"document": document} if "document" in types else {})


async def _parse_in_thread(content: bytearray, kind: Any) -> tuple[Any, dict[str, Any]]:
    parsing = asyncio.get_running_loop().run_in_executor(None, parse, content, kind)
    try:
        return await asyncio.shield(parsing)
    finally:
        # A thread cannot be cancelled, so its memory counts until it ends.
        await asyncio.gather(parsing, return_exceptions=True)
        del parsing
