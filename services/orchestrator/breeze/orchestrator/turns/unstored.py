"""Turns and titles for a caller that keeps the history itself."""

from dataclasses import dataclass
from functools import partial

from breeze.common.errors import InvalidInput
from breeze.orchestrator.chat.question import Question
from breeze.orchestrator.chat.reply import Listener, Reply
from breeze.orchestrator.turns.foresight import after, foresee
from breeze.orchestrator.turns.runner import Turns
from breeze.orchestrator.turns.titles import make_title


@dataclass
class UnstoredTurns:
    turns: Turns

    async def run(self, question: Question, listener: Listener) -> None:
        turns, files = self.turns, question.files
        await self._add_instructions(question)
        with await turns.admit(question) as place:
            if files:
                # A file that is not the user's is a refusal, not a reply that fails.
                await turns.prompts.files.open(question.user_id, files, files)
            await turns.run(question, place, reply := Reply(listener))
        reply.finish()
        upcoming = partial(foresee, turns.prompts, after(question, reply))
        turns.read_ahead.add(question.conversation, upcoming, asked=False)

    async def title(self, like: Question) -> str:
        if not like.history:
            raise InvalidInput("empty_history", "history is empty. Send at least one message.")
        await self._add_instructions(like)
        return await make_title(self.turns, like)

    async def _add_instructions(self, question: Question) -> None:
        standing = await self.turns.calls.meter.check(question.user_id)
        question.instructions.insert(0, standing.instructions)
