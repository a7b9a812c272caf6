"""Parses the requests that a gRPC client may send at the largest size in one message."""

from typing import TypeVar

from google.protobuf.message import DecodeError

from breeze.common.errors import InvalidInput
from breeze.common.parsers import WHOLE_BYTES, Parsers
from breeze.common.parts import Tails
from breeze.common.text import Text, slices
from breeze.v1.orchestrator_pb2 import CompletionRequest, StartTurnRequest, SummarizeRequest

R = TypeVar("R", CompletionRequest, StartTurnRequest, SummarizeRequest)

METHODS = ("Completion", "StartTurn", "Summarize")


async def unpack(data: bytes, kind: type[R], parsers: Parsers) -> tuple[R, Tails]:
    if len(data) <= WHOLE_BYTES:
        return _parse(data, kind), Tails()
    return await parsers.run(f"{__name__}:take_apart", [data], kind)


def take_apart(data: bytes, kind: type[R]) -> tuple[R, Tails]:
    """A job for a child process."""
    request, tails = _parse(data, kind), Tails()
    asked = request.turn if isinstance(request, StartTurnRequest) else request
    if isinstance(asked, CompletionRequest):
        asked.message = tails.cut("message", Text(*slices(asked.message)))
        asked.images[:] = tails.cut_each("images", (Text(*slices(each)) for each in asked.images))
    for item, message in enumerate(asked.history):
        message.content = tails.cut("history", Text(*slices(message.content)), item)
    return request, tails


def _parse(data: bytes, kind: type[R]) -> R:
    try:
        return kind.FromString(data)
    except DecodeError:
        raise InvalidInput("invalid_request", f"The request is no {kind.__name__}.") from None
