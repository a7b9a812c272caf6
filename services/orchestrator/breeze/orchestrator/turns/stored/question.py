"""Between a question and what the store keeps of it."""

from copy import copy
from dataclasses import replace

from breeze.common.history import byte_length
from breeze.orchestrator.chat.message import Message
from breeze.orchestrator.chat.question import Question, is_blank, read_question
from breeze.v1 import store_pb2
from breeze.v1.chat_pb2 import Switches
from breeze.v1.orchestrator_pb2 import CompletionRequest
from breeze.v1.turns_pb2 import History

# A question whose reply failed with one of these was not accepted, and would fail the next too.
REFUSALS = ("context_overflow", "context_length_exceeded", "content_filtered", "no_vision_model")


def switches_of(request: CompletionRequest) -> Switches:
    names = Switches.DESCRIPTOR.fields_by_name
    return Switches(**{f.name: value for f, value in request.ListFields() if f.name in names})


def stored_question(
    asked: store_pb2.Message, user_id: str, session_id: str, conversation_id: str
) -> Question:
    request = CompletionRequest(
        message=asked.content,
        images=asked.images,
        files=[file.id for file in asked.files],
        user_id=user_id,
        session_id=session_id,
        **{field.name: value for field, value in asked.switches.ListFields()},
    )
    return replace(read_question(request, may_be_empty=True), conversation_id=conversation_id)


def add_history(question: Question, stored: History) -> None:
    question.instructions[:0] = stored.user_instructions, stored.conversation_instructions
    history, offset = question.history, stored.skipped_bytes
    for given in stored.messages:
        text, files = given.content, [file.id for file in given.files]
        if given.failure.code in REFUSALS and history and history[-1].role == "user":
            history[-1] = history[-1]._replace(refused=True)
        if given.images or given.omitted_images or files or not is_blank(text):
            sources = [copy(source) for source in given.done.sources]
            images, ready, omitted = list(given.images), given.images_ready, given.omitted_images
            history.append(
                Message(given.role, text, offset, images, ready, sources, files, omitted)
            )
        offset += byte_length(text) + given.omitted_bytes
    question.files = list(dict.fromkeys([*(file.id for file in stored.files), *question.files]))
