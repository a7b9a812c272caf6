"""The server side of gRPC: the key check, errors, health, reflection and TLS.

A servicer raises `BreezeError`. A streaming method is a coroutine that calls `context.write`.
"""

import asyncio
import logging
import time
from collections.abc import AsyncIterator, Awaitable, Callable, Iterator, Sequence
from contextlib import contextmanager
from typing import Any

import grpc
from grpc_health.v1 import health, health_pb2, health_pb2_grpc
from grpc_reflection.v1alpha import reflection

from breeze.common.channels import KEEPALIVE, MESSAGE_SIZES
from breeze.common.errors import (
    BreezeError,
    error_code,
    handled,
    trailers,
    unexpected,
)
from breeze.common.keys import check_key
from breeze.common.running.logs import adopt_request_id
from breeze.common.running.metrics import ERRORS, REQUEST_SECONDS
from breeze.common.settings import ServiceSettings, SettingsError

logger = logging.getLogger(__name__)

Context = grpc.aio.ServicerContext[Any, Any]
Method = Callable[[Any, Context], Awaitable[Any]]
# Takes a method's name and its request, and raises to refuse the call.
Admit = Callable[[str, Any], Awaitable[None]]

# These say nothing about a user's request, and would flood the log.
_ROUTINE = {"GetStatus", "Relay", "SaveReply", "ResolveKeys", "GetStandings", "RecordUsage"}


def _refusal(error: BreezeError) -> "grpc.RpcMethodHandler[Any, Any]":
    async def refuse(_requests: object, context: Context) -> None:
        ERRORS.labels(error.code).inc()
        await context.abort(error.status, error.message, trailers(error))

    # As a client-streaming method, it is called before any request has been read.
    return grpc.stream_stream_rpc_method_handler(refuse)


@contextmanager
def reported(name: str, offered_id: str) -> Iterator[None]:
    """Logs and counts one call, and lets no exception out that a caller may not see."""
    adopt_request_id(offered_id)
    started, outcome = time.monotonic(), "cancelled"
    try:
        yield
        outcome = "ok"
    except Exception as error:
        outcome = error_code(error)
        ERRORS.labels(outcome).inc()
        if isinstance(error, BreezeError):
            raise
        logger.exception("call failed", extra={"method": name})
        raise unexpected() from None
    finally:
        seconds = time.monotonic() - started
        REQUEST_SECONDS.labels(name).observe(seconds)
        logger.log(
            logging.DEBUG if name in _ROUTINE else logging.INFO,
            "call",
            extra={"method": name, "outcome": outcome, "ms": round(seconds * 1000, 1)},
        )


async def _admitted(requests: AsyncIterator[Any], name: str, admit: Admit) -> AsyncIterator[Any]:
    async for request in requests:
        await admit(name, request)
        yield request


def _reporting(
    method: Method, name: str, offered_id: str, takes_stream: bool, admit: Admit
) -> Method:
    async def call(request: Any, context: Context) -> object:
        try:
            with reported(name, offered_id):
                try:
                    if takes_stream:
                        return await method(_admitted(request, name, admit), context)
                    await admit(name, request)
                    return await method(request, context)
                except grpc.aio.InternalError:
                    # A write to a caller that has just gone.
                    raise asyncio.CancelledError from None
        except BreezeError as error:
            # gRPC keeps this frame in a cycle.
            del request
            await context.abort(error.status, error.message, trailers(handled(error)))

    return call


class _Guard(grpc.aio.ServerInterceptor):
    def __init__(self, keys: Sequence[str], admit: Admit) -> None:
        self.keys = keys
        self.admit = admit

    async def intercept_service(
        self, continuation: Callable[[Any], Awaitable[Any]], handler_call_details: Any
    ) -> Any:
        handler = await continuation(handler_call_details)
        _, service, name = handler_call_details.method.split("/", 2)
        if handler is None or service == health.SERVICE_NAME:
            return handler
        metadata = dict(handler_call_details.invocation_metadata)
        try:
            check_key(metadata.get("x-api-key", ""), self.keys)
        except BreezeError as error:
            return _refusal(error)
        if service == reflection.SERVICE_NAME:
            return handler
        sides = (handler.request_streaming, handler.response_streaming)
        kind = "_".join("stream" if streaming else "unary" for streaming in sides)
        method = _reporting(
            getattr(handler, kind), name, metadata.get("x-request-id", ""), sides[0], self.admit
        )
        return handler._replace(**{kind: method})


class Server:
    """Add servicers to `grpc`, then call `start`. `services` are their full names."""

    def __init__(self, settings: ServiceSettings, services: Sequence[str], admit: Admit) -> None:
        self.settings = settings
        self.services = services
        self.grpc = grpc.aio.server(
            interceptors=[_Guard(settings.api_key, admit)],
            options=[
                *MESSAGE_SIZES,
                *KEEPALIVE,
                ("grpc.http2.min_ping_interval_without_data_ms", 5_000),
                # Otherwise two servers share one port in silence.
                ("grpc.so_reuseport", 0),
            ],
        )
        self._health = health.aio.HealthServicer()
        health_pb2_grpc.add_HealthServicer_to_server(self._health, self.grpc)
        reflection.enable_server_reflection(
            [*services, health.SERVICE_NAME, reflection.SERVICE_NAME], self.grpc
        )

    async def start(self, address: str) -> int:
        """Returns the port, which the system chooses if `address` asks for port 0."""
        cert, key = self.settings.grpc_tls_cert, self.settings.grpc_tls_key
        try:
            if cert and key:
                credentials = grpc.ssl_server_credentials([(key.read_bytes(), cert.read_bytes())])
                port = self.grpc.add_secure_port(address, credentials)
            else:
                port = self.grpc.add_insecure_port(address)
        except RuntimeError:
            cure = ", or GRPC_TLS_CERT and GRPC_TLS_KEY are no PEM pair" if cert else ""
            raise SettingsError(
                f"Cannot listen on {address}: it is taken or is not this machine's{cure}."
            ) from None
        await self.grpc.start()
        logger.info("listening", extra={"address": address})
        return port

    async def set_serving(self, serving: bool) -> None:
        answers = health_pb2.HealthCheckResponse
        for service in ("", *self.services):
            await self._health.set(service, answers.SERVING if serving else answers.NOT_SERVING)

    async def stop(self, grace: float) -> None:
        """Takes no new calls, and gives running ones `grace` seconds."""
        await self._health.enter_graceful_shutdown()
        await self.grpc.stop(grace)
