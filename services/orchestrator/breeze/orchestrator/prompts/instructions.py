"""The system prompt, and the notes that a turn's fields add to its last message."""

import msgspec

from breeze.orchestrator.chat.message import Json
from breeze.orchestrator.chat.question import Question
from breeze.orchestrator.servers.protocol import Model

IDENTITY = "You are Breeze, a helpful assistant."


def system_prompt(question: Question, model: Model, operators: str = "") -> str:
    """It holds no clock, which would void the prompt cache every minute."""
    own = "\n\n".join(filter(None, (operators, model.system.strip()))) or IDENTITY
    parts = (f"{own} Today is {question.today:%A, %Y-%m-%d}.", *question.instructions)
    return "\n\n".join(filter(None, map(str.strip, parts)))


def format_note(response_format: Json | None) -> str:
    """A server holds the model to the format, but does not show it."""
    if not response_format:
        return ""
    if schema := response_format.get("json_schema", {}).get("schema"):
        return f"Reply in JSON that follows this schema: {msgspec.json.encode(schema).decode()}"
    return "Reply with one JSON object."
