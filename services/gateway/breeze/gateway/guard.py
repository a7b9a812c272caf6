"""The middleware around every route: the key, the request id, refusals and the log line."""

import logging
import time
from collections.abc import Sequence, Set

from prometheus_client import Gauge
from starlette.datastructures import Headers
from starlette.requests import ClientDisconnect
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from breeze.common.errors import BreezeError, handled, unexpected
from breeze.common.keys import check_key
from breeze.common.logs import adopt_request_id
from breeze.common.metrics import REQUEST_SECONDS
from breeze.gateway.responses import refusal
from breeze.gateway.streams import SEND_BODY

logger = logging.getLogger(__name__)

IN_FLIGHT = Gauge("breeze_requests_in_flight", "HTTP requests that are being answered")


class Guard:
    def __init__(self, app: ASGIApp, keys: Sequence[str], open_paths: Set[str]) -> None:
        self.app = app
        self.keys = keys
        self.open_paths = open_paths

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        if scope["path"] in self.open_paths:
            return await self._answer(scope, receive, send)
        headers, started, status = Headers(scope=scope), time.monotonic(), 0
        request_id = adopt_request_id(headers.get("x-request-id", ""))

        async def send_with_id(message: Message) -> None:
            nonlocal status
            if not status:
                status = message["status"]
                message["headers"] = [*message["headers"], (b"x-request-id", request_id.encode())]
            await send(message)

        key = headers.get("x-api-key", "")
        if scope["path"] == "/metrics" and not key:
            scheme, _, token = headers.get("authorization", "").partition(" ")
            key = token if scheme.lower() == "bearer" else ""
        scope[SEND_BODY] = send
        IN_FLIGHT.inc()
        try:
            await self._answer(scope, receive, send_with_id, key)
        finally:
            # It refers back to the scope.
            del scope[SEND_BODY]
            IN_FLIGHT.dec()
            seconds = time.monotonic() - started
            # The route's pattern: its path and query hold ids and search words.
            route = f"{scope['method']} {scope['route'].path}" if "endpoint" in scope else "other"
            route = route if status != 405 else "other"
            REQUEST_SECONDS.labels(route).observe(seconds)
            logger.info(
                "request", extra={"route": route, "status": status, "ms": round(seconds * 1000, 1)}
            )
        return None

    async def _answer(
        self, scope: Scope, receive: Receive, send: Send, key: str | None = None
    ) -> None:
        try:
            if key is not None:
                check_key(key, self.keys)
            await self.app(scope, receive, send)
        except ClientDisconnect:
            pass
        except BreezeError as error:
            await refusal(handled(error))(scope, receive, send)
        except Exception:
            logger.exception("request failed")
            await refusal(unexpected())(scope, receive, send)
