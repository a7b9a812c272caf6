"""The model call that writes the reply."""

from breeze.common.errors import BreezeError, Unavailable
from breeze.orchestrator.calls.plan import Plan
from breeze.orchestrator.calls.turn import Turn
from breeze.orchestrator.chat.reply import Reply
from breeze.orchestrator.filters.chain import Filters
from breeze.orchestrator.prompts.building import Prompt


async def answer(turn: Turn, plan: Plan, prompt: Prompt) -> None:
    """Returns only if the reply is whole and has text."""
    request = {
        "messages": prompt.messages(),
        "max_tokens": prompt.max_tokens,
        # Left out, Ollama makes both of these 1.0, whatever the model's own defaults are.
        "temperature": 0.3 if plan.widgets else 0.6,
        "top_p": 0.9,
    }
    filters = Filters(turn.reply, guarded=bool(prompt.sources))
    try:
        outcome = await turn.stream(plan.choice.model, request, filters.feed, reasons=plan.reasons)
    finally:
        filters.finish()
    turn.reply.done.usage.CopyFrom(outcome.usage)
    _conclude(turn.reply, outcome.finish_reason)


def _conclude(reply: Reply, reason: str | None) -> None:
    if reason not in ("stop", "length"):
        raise Unavailable(
            "reply_cut", "The model stopped before the reply was complete. Try again."
        )
    if not reply.text.strip():
        if reply.reasoning and reason == "length":
            raise BreezeError(
                "reasoning_exhausted",
                "The model spent its whole budget on reasoning and wrote no answer. "
                "Turn thinking off, or ask a narrower question.",
            )
        raise BreezeError("empty_reply", "The model wrote no answer. Try again, or rephrase.")
    reply.done.finish_reason = reason
    if reason == "length":
        reply.warn("length_limit", "The reply was cut at the length limit. Ask to continue.")
