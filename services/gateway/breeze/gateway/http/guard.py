"""The middleware around every route: the caller, the request id, refusals and the log line."""

import logging
import time
from collections.abc import Awaitable, Sequence, Set

from prometheus_client import Gauge
from starlette.datastructures import Headers
from starlette.exceptions import HTTPException
from starlette.requests import ClientDisconnect
from starlette.responses import Response
from starlette.routing import Route, Router
from starlette.types import Message, Receive, Scope, Send

from breeze.common.errors import BreezeError, NotFound, handled, unexpected
from breeze.common.running.logs import adopt_request_id
from breeze.common.running.metrics import REQUEST_SECONDS
from breeze.gateway.backends import Backends
from breeze.gateway.http.callers import Caller, identify
from breeze.gateway.http.responses import refusal

logger = logging.getLogger(__name__)

IN_FLIGHT = Gauge("breeze_requests_in_flight", "HTTP requests that are being answered")


class Guard:
    def __init__(self, routes: Sequence[Route], to: Backends, open_paths: Set[str]) -> None:
        self.routes, self.to, self.open_paths = routes, to, open_paths
        self.app = Router(routes)

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        # With an `app`, Starlette's router raises its refusals instead of sending them.
        scope["app"], scope["caller"] = self, Caller()
        if scope["path"] in self.open_paths:
            return await self._answer(scope, receive, send)
        headers, started, status = Headers(scope=scope), time.monotonic(), 0
        request_id = adopt_request_id(headers.get("x-request-id", ""))

        def send_with_id(message: Message) -> Awaitable[None]:
            nonlocal status
            if not status:
                status = message["status"]
                message["headers"] = [*message["headers"], (b"x-request-id", request_id.encode())]
            return send(message)

        try:
            with IN_FLIGHT.track_inprogress():
                return await self._answer(scope, receive, send_with_id, headers)
        finally:
            seconds = time.monotonic() - started
            # The route's pattern: its path and query hold ids and search words.
            routed = "endpoint" in scope and status != 405
            route = f"{scope['method']} {scope['route'].path}" if routed else "other"
            REQUEST_SECONDS.labels(route).observe(seconds)
            logger.info(
                "request", extra={"route": route, "status": status, "ms": round(seconds * 1000, 1)}
            )

    async def _answer(
        self, scope: Scope, receive: Receive, send: Send, headers: Headers | None = None
    ) -> None:
        try:
            if headers is not None:
                address = scope["client"][0] if scope["client"] else ""
                scope["caller"] = await identify(headers, address, self.to)
            return await self.app(scope, receive, send)
        except ClientDisconnect:
            return None
        except HTTPException:
            response = self._no_route(scope["path"])
        except BreezeError as error:
            response = refusal(handled(error), scope["path"])
        except Exception:
            logger.exception("request failed")
            response = refusal(unexpected(), scope["path"])
        return await response(scope, receive, send)

    def _no_route(self, path: str) -> Response:
        """The router's own Allow header has the methods of only the first route that it found."""
        sentence = "There is no route for this method and path. /openapi.json lists the routes."
        found = [route for route in self.routes if route.path_regex.match(path)]
        if not found:
            return refusal(NotFound("not_found", sentence), path)
        # As in OpenAPI, a fixed path hides one with a parameter.
        same = (route for route in found if route.path == found[0].path)
        allowed = ", ".join(sorted(method for route in same for method in route.methods or ()))
        return refusal(NotFound("method_not_allowed", sentence), path, {"Allow": allowed})
