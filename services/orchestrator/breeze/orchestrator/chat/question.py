"""Checks a request, and holds what a turn needs of it."""

from collections.abc import Sequence
from copy import copy
from dataclasses import dataclass, field
from datetime import date, datetime
from zoneinfo import ZoneInfo

from breeze.common.errors import InvalidInput, TooLarge
from breeze.common.history import byte_length
from breeze.common.limits import MAX_HISTORY_MESSAGES
from breeze.orchestrator.chat import options
from breeze.orchestrator.chat.message import Json, Message
from breeze.v1.chat_pb2 import HistoryMessage
from breeze.v1.orchestrator_pb2 import CompletionRequest


@dataclass
class Question:
    text: str
    images: list[str] = field(default_factory=list)
    # The ids of all the conversation's files, oldest first.
    files: list[str] = field(default_factory=list)
    # Those that the question itself brings.
    new_files: frozenset[str] = frozenset()
    history: list[Message] = field(default_factory=list)
    # The user's, the conversation's and the request's, in that order.
    instructions: list[str] = field(default_factory=list)
    thinking: bool = False
    # None: search if possible, and say nothing if not.
    web_search: bool | None = None
    always_search: bool = False
    # Whether MCP tools may be offered.
    tools: bool = True
    # Empty until the default has been filled in.
    genui: str = ""
    model: str = ""
    temperature: float | None = None
    max_tokens: int | None = None
    response_format: Json | None = None
    timezone: ZoneInfo | None = None
    # The turn may have run before, on another replica.
    repeated: bool = False
    user_id: str = ""
    session_id: str = ""
    # Of a stored conversation.
    conversation_id: str = ""

    @property
    def newest(self) -> Message:
        last = self.history[-1] if self.history else Message("user", "")
        return Message("user", self.text, last.offset + byte_length(last.content), self.images)

    @property
    def today(self) -> date:
        return datetime.now().astimezone(self.timezone).date()

    @property
    def conversation(self) -> tuple[str, str]:
        """The same for every turn of one conversation."""
        opening = self.history[0].content if self.history else self.text
        return self.user_id, self.conversation_id or self.session_id or opening[:200]


def is_blank(text: str) -> bool:
    return not text or text.isspace()


def read_history(messages: Sequence[HistoryMessage]) -> tuple[list[str], list[Message]]:
    """The system messages that open it, and the others. Empty ones are left out, since frontends
    send them for replies that failed."""
    if len(messages) > MAX_HISTORY_MESSAGES:
        raise TooLarge(
            "history_too_long",
            f"history has {len(messages):,} messages; the limit is {MAX_HISTORY_MESSAGES:,}.",
        )
    instructions: list[str] = []
    history, offset = [], 0
    for index, given in enumerate(messages):
        role, text = given.role.strip().lower(), given.content
        if role == "system" and index == len(instructions):
            instructions.append(text)
            continue
        if role not in ("user", "assistant"):
            raise InvalidInput(
                "invalid_role",
                f"history[{index}].role must be user or assistant, or system at the beginning, "
                f"not {role[:40]!r}.",
            )
        if not is_blank(text):
            # Copies, so that the request can be freed while the turn waits.
            sources = [copy(source) for source in given.sources]
            history.append(Message(role, text, offset, sources=sources))
        offset += byte_length(text) + given.omitted_bytes
    return instructions, history


def read_question(request: CompletionRequest, *, may_be_empty: bool = False) -> Question:
    """Its images are still as the user sent them."""
    text, has = request.message, request.HasField
    if is_blank(text) and not (request.images or request.files or may_be_empty):
        raise InvalidInput("empty_message", "message is empty. Send text, an image or a file.")
    instructions, history = read_history(request.history)
    return Question(
        text=text,
        images=list(request.images),
        files=list(dict.fromkeys(request.files)),
        new_files=frozenset(request.files),
        history=history,
        instructions=[*instructions, request.system],
        thinking=request.thinking,
        web_search=request.always_search or (request.web_search if has("web_search") else None),
        always_search=request.always_search,
        tools=request.tools or not has("tools"),
        genui=options.read_genui(request.genui),
        model=request.model.strip(),
        temperature=options.read_temperature(request.temperature) if has("temperature") else None,
        max_tokens=options.read_max_tokens(request.max_tokens) if has("max_tokens") else None,
        response_format=options.read_response_format(request.response_format_json),
        timezone=options.read_timezone(request.timezone),
        repeated=request.repeated,
        user_id=request.user_id,
        session_id=request.session_id,
    )
