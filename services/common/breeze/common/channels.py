"""The client side of gRPC."""

from typing import Any

import grpc

from breeze.common.limits import MAX_GRPC_BYTES
from breeze.common.running.logs import request_id
from breeze.common.settings import ServiceSettings

Options = list[tuple[str, int | str]]

MESSAGE_SIZES: Options = [
    ("grpc.max_send_message_length", MAX_GRPC_BYTES),
    ("grpc.max_receive_message_length", MAX_GRPC_BYTES),
]
# A peer that vanishes without closing its socket is noticed within 20 s.
KEEPALIVE: Options = [
    ("grpc.keepalive_time_ms", 10_000),
    ("grpc.keepalive_timeout_ms", 10_000),
    ("grpc.http2.ping_timeout_ms", 10_000),
    ("grpc.keepalive_permit_without_calls", 1),
    ("grpc.http2.max_pings_without_data", 0),
]


def channel_options(settings: ServiceSettings, server_name: str | None = None) -> Options:
    options = [
        *MESSAGE_SIZES,
        *KEEPALIVE,
        ("grpc.enable_http_proxy", 0),
        ("grpc.enable_retries", 0),
        ("grpc.use_local_subchannel_pool", 1),
        ("grpc.initial_reconnect_backoff_ms", 100),
        ("grpc.max_reconnect_backoff_ms", 500),
    ]
    if settings.grpc_tls_ca and (name := settings.grpc_tls_server_name or server_name):
        options.append(("grpc.ssl_target_name_override", name))
    return options


def channel_credentials(settings: ServiceSettings) -> grpc.ChannelCredentials | None:
    if settings.grpc_tls_ca is None:
        return None
    return grpc.ssl_channel_credentials(settings.grpc_tls_ca.read_bytes())


def open_channel(
    target: str, settings: ServiceSettings, server_name: str | None = None
) -> grpc.aio.Channel:
    """`server_name` is the name on the certificate, where `target` is one of its addresses."""
    options = channel_options(settings, server_name)
    if credentials := channel_credentials(settings):
        return grpc.aio.secure_channel(target, credentials, options)
    return grpc.aio.insecure_channel(target, options)


def call_metadata(settings: ServiceSettings) -> tuple[tuple[str, str], ...]:
    return ("x-api-key", settings.api_key[0]), ("x-request-id", request_id.get())


def call_options(settings: ServiceSettings, seconds: float) -> dict[str, Any]:
    """The key, the request id and the deadline of a gRPC call."""
    return {"metadata": call_metadata(settings), "timeout": seconds}
