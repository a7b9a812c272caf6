"""Checks a request, and holds what a turn needs of it."""

from collections.abc import Sequence
from dataclasses import dataclass, field

from breeze.common.errors import InvalidInput, TooLarge
from breeze.common.limits import MAX_HISTORY_MESSAGES
from breeze.orchestrator.chat.message import Message
from breeze.v1.chat_pb2 import HistoryMessage
from breeze.v1.orchestrator_pb2 import CompletionRequest


@dataclass
class Question:
    text: str
    images: list[str] = field(default_factory=list)
    files: list[str] = field(default_factory=list)
    history: list[Message] = field(default_factory=list)
    thinking: bool = False
    # None: search if possible, and say nothing if not.
    web_search: bool | None = None
    always_search: bool = False
    # Whether MCP tools may be offered.
    tools: bool = True
    genui: str = "auto"
    # The turn may have run before, on another replica.
    repeated: bool = False
    user_id: str = ""
    session_id: str = ""

    @property
    def newest(self) -> Message:
        return Message("user", self.text, images=self.images)


def is_blank(text: str) -> bool:
    return not text or text.isspace()


def read_history(messages: Sequence[HistoryMessage]) -> list[Message]:
    """Leaves out empty messages, which frontends send for replies that failed."""
    if len(messages) > MAX_HISTORY_MESSAGES:
        raise TooLarge(
            "history_too_long",
            f"history has {len(messages):,} messages; the limit is {MAX_HISTORY_MESSAGES:,}.",
        )
    history, offset = [], 0
    for index, given in enumerate(messages):
        role, text = given.role.strip().lower(), given.content
        if role not in ("user", "assistant"):
            raise InvalidInput(
                "invalid_role",
                f"history[{index}].role must be user or assistant, not {role[:40]!r}.",
            )
        if not is_blank(text):
            history.append(Message(role, text, offset))
        offset += len(text.encode()) + given.omitted_bytes
    return history


def read_question(request: CompletionRequest, *, may_be_empty: bool = False) -> Question:
    """Its images are still as the user sent them."""
    text = request.message
    if is_blank(text) and not (request.images or request.files or may_be_empty):
        raise InvalidInput("empty_message", "message is empty. Send some text, or an image.")
    genui = request.genui.strip().lower() or "auto"
    if genui not in ("auto", "on", "off"):
        raise InvalidInput("invalid_genui", f"genui must be auto, on or off, not {genui[:40]!r}.")
    return Question(
        text=text,
        images=list(request.images),
        files=list(request.files),
        history=read_history(request.history),
        thinking=request.thinking,
        web_search=request.web_search if request.HasField("web_search") else None,
        always_search=request.always_search,
        tools=request.tools or not request.HasField("tools"),
        genui=genui,
        user_id=request.user_id,
        session_id=request.session_id,
    )
