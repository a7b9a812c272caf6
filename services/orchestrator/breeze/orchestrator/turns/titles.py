"""Asks a model for a conversation's title."""

from collections.abc import Sequence

from breeze.common.errors import BreezeError, Unavailable
from breeze.common.roles import Role
from breeze.orchestrator.calls.plan import no_model
from breeze.orchestrator.calls.turn import Turn
from breeze.orchestrator.chat.message import Message
from breeze.orchestrator.chat.question import Question
from breeze.orchestrator.chat.reply import Reply
from breeze.orchestrator.filters.title import TITLE_REQUEST, TITLE_TOKENS, clean_title, opening
from breeze.orchestrator.prompts.building import Budget, fit_prompt, system_prompt
from breeze.orchestrator.servers.protocol import Model
from breeze.orchestrator.turns.runner import Turns


async def make_title(turns: Turns, history: Sequence[Message], user: str, session: str) -> str:
    choices = turns.catalog.choices
    if Role.SUMMARIZE not in choices:
        raise no_model()
    model, excerpt = choices[Role.SUMMARIZE].model, opening(history)
    # On the chat model, any prompt but the conversation's own would void its cache.
    shown = list(history) if model == choices[Role.DEFAULT].model else excerpt
    question = Question(TITLE_REQUEST, history=shown, user_id=user)
    with (
        turns.queue.enter(user, title=True) as place,
        turns.tracer.start("title", user, session, [m.content for m in excerpt]) as trace,
    ):
        turn = Turn(question, Reply(), trace, place, turns.catalog)
        trace.output = title = clean_title(await _ask(turn, model, turns.max_reply), excerpt)
    return title


async def _ask(turn: Turn, model: Model, max_reply: int) -> str:
    history, asked = turn.question.history, turn.question.newest
    budget = Budget(*await turn.window(model), max_reply)
    prompt = await fit_prompt(system_prompt(), history, asked, budget)
    if not any(message.role == "user" for message in prompt.history):
        prompt = await fit_prompt(system_prompt(), opening(history), asked, budget)
    request = {"messages": prompt.messages(), "temperature": 0, "max_tokens": TITLE_TOKENS}
    try:
        return str((await turn.ask("summarize", model, request)).get("content") or "")
    except Unavailable:
        raise
    except BreezeError:
        # No other replica is needed: the user's first words make a title.
        return ""
