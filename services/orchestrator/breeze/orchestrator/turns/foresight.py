"""What a conversation's next prompt will begin with, for reading ahead."""

from dataclasses import replace

from breeze.common.errors import TooLarge
from breeze.common.history import byte_length
from breeze.orchestrator.chat.message import Json, Message
from breeze.orchestrator.chat.question import Question
from breeze.orchestrator.chat.reply import Reply
from breeze.orchestrator.turns.prompter import Prompts
from breeze.orchestrator.turns.read_ahead import Foreseen


async def foresee(prompts: Prompts, question: Question) -> Foreseen:
    """`question` has no text yet, or a draft."""
    prompter = await prompts.open(question, Reply())
    plan = prompter.plan()
    model = plan.choice.model

    async def messages() -> list[Json]:
        window = await prompts.catalog.server_of(model).window(model)
        try:
            prompt = await prompter.draft(plan, window)
        except TooLarge:
            # The user may yet shorten the draft.
            question.text = ""
            prompt = await prompter.draft(plan, window)
        last = prompt.question._replace(content=prompt.question.content.rstrip() or ".")
        return replace(prompt, question=last).messages()

    return Foreseen(model, messages)


def after(question: Question, reply: Reply) -> Question:
    """The next question of a caller that keeps the history itself, and so sends no old image."""
    asked = question.newest._replace(images=())
    offset = asked.offset + byte_length(asked.content)
    written = Message("assistant", reply.text, offset, sources=reply.done.sources)
    history = [*question.history, asked, written]
    return replace(question, text="", images=[], history=history)
