"""Lends the turn's model to the reading of its files."""

from collections.abc import Sequence

from breeze.orchestrator.calls.turn import Turn
from breeze.orchestrator.chat.message import Message
from breeze.orchestrator.files.files import Reader, Shown
from breeze.orchestrator.prompts.building import as_json
from breeze.orchestrator.servers.protocol import Model, Window
from breeze.orchestrator.turns.prompter import Prompter


async def show_files(
    turn: Turn, prompter: Prompter, model: Model, window: Window, messages: Sequence[Message]
) -> Shown:
    if not prompter.attached.documents:
        return Shown()

    async def ask(text: str, images: Sequence[str], max_tokens: int) -> str:
        asked = [as_json(Message("user", text, images=images))]
        request = {"messages": asked, "temperature": 0, "max_tokens": max_tokens}
        content = (await turn.ask("read", model, request)).get("content")
        # Others get their turn between the steps.
        turn.place.free_slot()
        return str(content or "")

    if turn.catalog.embedder:
        # The turn may wait for a file's vectors, which are made in a slot of their own.
        turn.place.free_slot()
    room, sees = prompter.room_for_files(model, window, messages), "vision" in model.capabilities
    previous = next((m.content for m in reversed(messages[:-1]) if m.role == "user"), "")
    reader = Reader(room, window.counter.count, sees, ask)
    return await prompter.shared.files.show(
        prompter.attached, reader, turn.question.text, previous, turn.reply
    )
