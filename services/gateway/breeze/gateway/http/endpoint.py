"""Serves one declared route."""

import asyncio
from collections.abc import Awaitable, Sequence
from typing import Any, TypeVar

from starlette.requests import ClientDisconnect, Request
from starlette.responses import Response
from starlette.types import Receive, Scope, Send

from breeze.gateway.backends import Backends
from breeze.gateway.http.bodies import read_body, read_query
from breeze.gateway.http.callers import permit
from breeze.gateway.http.operations import Call, Operation
from breeze.gateway.http.responses import Json

T = TypeVar("T")


async def while_connected(receive: Receive, work: Awaitable[T]) -> T:
    """Cancels `work` if the client hangs up. The request's body must have been read."""

    async def watch() -> None:
        while (await receive())["type"] != "http.disconnect":
            pass
        deadline.reschedule(0)

    try:
        async with asyncio.timeout(None) as deadline:
            watching = asyncio.create_task(watch())
            try:
                return await work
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
        operation = self.operation
        call = Call(Request(scope, receive), scope["caller"], self.to, self.api)
        permit(call.caller, operation.access)
        if operation.rate:
            await self.to.rates.spend(operation.rate, call.caller.allowance)
        answering = self._answer(call, await self._arguments(call), send)
        if operation.finishes or operation.upload or operation.method in ("PATCH", "DELETE"):
            await answering
        else:
            await while_connected(receive, answering)

    async def _arguments(self, call: Call) -> dict[str, Any]:
        types, arguments = self.operation.types, {}
        if "query" in types:
            arguments["query"] = read_query(call.request, types["query"])
        if "body" in types:
            arguments["body"] = await read_body(call.request, types["body"])
        return arguments

    async def _answer(self, call: Call, arguments: dict[str, Any], send: Send) -> None:
        answer = await self.operation.handler(call, **arguments)
        # A stream may go on for minutes, and the body be large.
        arguments.clear()
        if answer is None:
            answer = Response(status_code=204)
        elif not isinstance(answer, Response):
            answer = Json(answer, self.operation.status)
        await answer(call.request.scope, call.request.receive, send)
