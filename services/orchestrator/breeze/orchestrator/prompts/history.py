"""Which earlier messages a model may be shown, and in what words."""

from collections.abc import Callable, Sequence

from breeze.orchestrator.chat.message import Message
from breeze.orchestrator.prompts.markers import inert
from breeze.v1.chat_pb2 import Source

MAX_SHOWN_SOURCES = 12


def arranged(messages: Sequence[Message], too_long: Callable[[Message], bool]) -> list[Message]:
    """`messages` end in the new question.

    A reply's sources open the next question: at the end of the reply, they would teach the model
    to write such lists itself. A question that was refused is left out. A frontend's history does
    not say so, but then the question is too long, and has no reply.
    """
    shown: list[Message] = []
    sources: Sequence[Source] = ()
    for message, following in zip(messages, [*messages[1:], None], strict=True):
        if message.role != "user":
            sources = message.sources
        elif message.refused or (following and following.role == "user" and too_long(message)):
            continue
        elif sources:
            message, sources = (
                message._replace(content=f"{_listed(sources)}\n\n{message.content}"),
                (),
            )
        shown.append(message)
    return shown


def _listed(sources: Sequence[Source]) -> str:
    lines = (
        f"[{number}] {' '.join(inert(f'{source.title[:100]} {_place(source)}').split())}"
        for number, source in enumerate(sources[:MAX_SHOWN_SOURCES], 1)
    )
    return "\n".join(["The sources of your last reply were:", *lines])


def _place(source: Source) -> str:
    return f"page {source.page}" if source.page else source.url[:200]
