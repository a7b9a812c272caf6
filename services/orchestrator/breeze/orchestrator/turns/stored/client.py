"""Calls to the store."""

from typing import Any, TypeVar

import grpc

from breeze.common.channels import call_options
from breeze.common.errors import calling
from breeze.common.limits import MAX_STREAM_SECONDS
from breeze.common.settings import ServiceSettings
from breeze.orchestrator.chat.reply import Listener
from breeze.v1.turns_pb2 import FollowReplyRequest
from breeze.v1.turns_pb2_grpc import TurnServiceStub

Request = TypeVar("Request")
Response = TypeVar("Response")

CALL_SECONDS = 30


class StoreClient:
    def __init__(self, channel: grpc.aio.Channel, settings: ServiceSettings) -> None:
        self.turns = TurnServiceStub(channel)
        self._settings = settings

    async def call(
        self,
        method: "grpc.aio.UnaryUnaryMultiCallable[Request, Response]",
        request: Request,
        seconds: float = CALL_SECONDS,
    ) -> Response:
        with calling("store"):
            return await method(request, **call_options(self._settings, seconds))

    async def follow(self, request: FollowReplyRequest, listener: Listener) -> None:
        call: Any = self.turns.FollowReply(
            request, **call_options(self._settings, MAX_STREAM_SECONDS)
        )
        try:
            with calling("store"):
                async for response in call:
                    listener(response.event)
        finally:
            call.cancel()
