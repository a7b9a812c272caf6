"""Short, synchronous calls that ask a service how it is."""

import http.client
from collections.abc import Mapping
from contextlib import closing
from typing import Any
from urllib.parse import urlsplit

import grpc
from grpc_health.v1 import health_pb2, health_pb2_grpc

from breeze.common.channels import call_metadata, channel_credentials, channel_options
from breeze.common.settings import ServiceSettings
from breeze.v1.orchestrator_pb2 import GetStatusRequest, GetStatusResponse
from breeze.v1.orchestrator_pb2_grpc import OrchestratorServiceStub

DEADLINE_SECONDS = 5


def connect(target: str, settings: ServiceSettings, server_name: str | None = None) -> grpc.Channel:
    options = channel_options(settings, server_name)
    if credentials := channel_credentials(settings):
        return grpc.secure_channel(target, credentials, options)
    return grpc.insecure_channel(target, options)


def serves(channel: grpc.Channel) -> bool | None:
    """None if nothing answers."""
    stub: Any = health_pb2_grpc.HealthStub(channel)
    try:
        answer = stub.Check(health_pb2.HealthCheckRequest(), timeout=DEADLINE_SECONDS)
    except grpc.RpcError:
        return None
    return bool(answer.status == answer.SERVING)


def replica_status(channel: grpc.Channel, settings: ServiceSettings) -> GetStatusResponse:
    return OrchestratorServiceStub(channel).GetStatus(
        GetStatusRequest(), timeout=DEADLINE_SECONDS, metadata=call_metadata(settings)
    )


def http_status(url: str, headers: Mapping[str, str] | None = None) -> int | None:
    """None if nothing answers."""
    parts = urlsplit(url)
    kind = http.client.HTTPSConnection if parts.scheme == "https" else http.client.HTTPConnection
    try:
        with closing(kind(parts.netloc, timeout=DEADLINE_SECONDS)) as connection:
            connection.request("GET", parts.path, headers=headers or {})
            with connection.getresponse() as response:
                return response.status
    except (OSError, http.client.HTTPException):
        return None
