"""Between a question and what the store keeps of it."""

from breeze.orchestrator.chat.message import Message
from breeze.orchestrator.chat.question import Question, is_blank, read_question
from breeze.v1 import store_pb2
from breeze.v1.chat_pb2 import Switches
from breeze.v1.orchestrator_pb2 import CompletionRequest
from breeze.v1.turns_pb2 import History


def switches_of(request: CompletionRequest) -> Switches:
    names = Switches.DESCRIPTOR.fields_by_name
    return Switches(**{f.name: value for f, value in request.ListFields() if f.name in names})


def stored_question(asked: store_pb2.Message, user_id: str, session_id: str) -> Question:
    request = CompletionRequest(
        message=asked.content,
        images=asked.images,
        files=[file.id for file in asked.files],
        user_id=user_id,
        session_id=session_id,
        **{field.name: value for field, value in asked.switches.ListFields()},
    )
    return read_question(request, may_be_empty=True)


def add_history(question: Question, stored: History) -> None:
    offset = stored.skipped_bytes
    for given in stored.messages:
        text, images = given.content, list(given.images)
        if images or not is_blank(text):
            sources = list(given.done.sources)
            question.history.append(
                Message(given.role, text, offset, images, given.images_ready, sources)
            )
        offset += len(text.encode()) + given.omitted_bytes
