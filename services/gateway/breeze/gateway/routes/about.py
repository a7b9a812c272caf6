"""The routes that describe the gateway itself."""

import asyncio
from typing import Annotated, Any, Literal

import grpc
from grpc_health.v1.health_pb2 import HealthCheckRequest
from grpc_health.v1.health_pb2_grpc import HealthStub
from msgspec import Struct
from prometheus_client import CONTENT_TYPE_LATEST, generate_latest
from starlette.responses import Response

from breeze.gateway.http.callers import Access
from breeze.gateway.http.openapi import description
from breeze.gateway.http.operations import Answer, Call, Routes

routes = Routes()

# Less than the second that a readiness probe usually allows.
STORE_SECONDS = 0.7


class Status(Struct, omit_defaults=True):
    status: str
    message: str = ""


class Readiness(Struct):
    status: str
    store: Literal["ok", "unavailable"]


@routes.add("GET /", Access.OPEN)
async def greet(call: Call) -> Status:
    """Say that the API is running"""
    return Status("ok", "Breeze Chat API is running")


@routes.add("GET /health", Access.OPEN)
async def health(call: Call) -> Status:
    """Say that the process lives"""
    return Status("ok")


@routes.add("GET /ready", Access.OPEN, refusals=[503])
async def ready(call: Call) -> Readiness:
    """Say if a turn can be answered, and if the store works"""
    await call.to.replicas.probe_lost()
    if not call.to.replicas.ready():
        raise call.to.replicas.problem()
    store: Any = HealthStub(call.to.store)
    try:
        answer = await store.Check(HealthCheckRequest(), timeout=STORE_SECONDS)
    except grpc.RpcError:
        return Readiness("ok", "unavailable")
    return Readiness("ok", "ok" if answer.status == answer.SERVING else "unavailable")


@routes.add("GET /metrics", Access.SERVICE)
async def metrics(call: Call) -> Annotated[Response, Answer(str, "text/plain")]:
    """Get Prometheus metrics"""
    return Response(await asyncio.to_thread(generate_latest), media_type=CONTENT_TYPE_LATEST)


@routes.add("GET /openapi.json", Access.OPEN)
async def describe(call: Call) -> dict[str, Any]:
    """Get this description"""
    return await asyncio.to_thread(description, call.api)


@routes.add("GET /widgets/schema.json", Access.OPEN)
async def widget_schema(call: Call) -> dict[str, Any]:
    """Get the widget grammar"""

    def build() -> dict[str, Any]:
        # Importing it builds models that few requests need.
        from breeze.common import widgets

        return widgets.widget_schema()

    return await asyncio.to_thread(build)
