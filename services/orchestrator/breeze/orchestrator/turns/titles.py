"""Asks a model for a conversation's title."""

from contextlib import suppress
from dataclasses import replace

from breeze.common.errors import BreezeError, TooLarge, Unavailable
from breeze.common.roles import Role
from breeze.orchestrator.calls.plan import Choice, Plan, no_model
from breeze.orchestrator.calls.turn import Turn
from breeze.orchestrator.chat.question import Question
from breeze.orchestrator.chat.reply import Reply
from breeze.orchestrator.filters.title import TITLE_REQUEST, TITLE_TOKENS, clean_title, opening
from breeze.orchestrator.turns.prompter import Prompts
from breeze.orchestrator.turns.runner import Turns


async def make_title(turns: Turns, like: Question) -> str:
    """`like` has the history, and all else that shapes the conversation's prompts."""
    choices, excerpt = turns.calls.catalog.choices, opening(like.history)
    if Role.SUMMARIZE not in choices:
        raise no_model()
    plan = Plan(choices[Role.SUMMARIZE], widgets=False, reasons=False, reply_share=1 / 4)
    ids = {name: getattr(like, name) for name in ("user_id", "session_id", "conversation_id")}
    short = Question(TITLE_REQUEST, history=excerpt, **ids)
    # On the chat model, any prompt but the conversation's own would void its cache.
    own = replace(like, text=TITLE_REQUEST, response_format=None, model="")
    chats = turns.calls.catalog.named(like.model) if like.model else choices[Role.DEFAULT].model
    if like.model and chats:
        # Another model might push it out of memory.
        plan = replace(plan, choice=Choice(chats.name, chats))
    question = own if plan.choice.model == chats else short
    place = await turns.calls.enter(like.user_id, title=True)
    with turns.calls.turn("title", question, place, Reply(), [m.content for m in excerpt]) as turn:
        turn.trace.output = title = clean_title(
            await _ask(turn, turns.prompts, plan, short), excerpt
        )
    return title


async def _ask(turn: Turn, prompts: Prompts, plan: Plan, short: Question) -> str:
    model = plan.choice.model
    window = await turn.window(model)
    prompt = None
    with suppress(TooLarge):
        prompt = await (await prompts.open(turn.question, turn.reply)).draft(plan, window)
    if not prompt or (prompt.trimmed and not prompt.history):
        prompt = await (await prompts.open(short, turn.reply)).draft(plan, window)
    request = {"messages": prompt.messages(), "temperature": 0, "max_tokens": TITLE_TOKENS}
    try:
        return str((await turn.ask("summarize", model, request)).get("content") or "")
    except Unavailable:
        raise
    except BreezeError:
        # No other replica is needed: the user's first words make a title.
        return ""
