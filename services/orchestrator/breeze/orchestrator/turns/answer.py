"""The model call that writes the reply."""

import math

from breeze.common.errors import BreezeError, Unavailable
from breeze.orchestrator.calls.plan import Plan
from breeze.orchestrator.calls.turn import Turn
from breeze.orchestrator.chat.reply import Reply
from breeze.orchestrator.filters.chain import Filters
from breeze.orchestrator.prompts.building import Prompt
from breeze.orchestrator.servers.protocol import Json

# By the server's finish reason: ours, and the warning.
_ENDINGS = {
    "stop": ("stop", "", ""),
    "length": ("length", "length_limit", "The reply was cut at the length limit. Ask to continue."),
    "repetition": ("length", "length_limit", "The reply was cut, since it kept repeating itself."),
    "content_filter": ("content_filter", "content_filtered", "A content filter ended the reply."),
}


async def answer(turn: Turn, plan: Plan, prompt: Prompt) -> None:
    """Returns only if the reply has ended, and has text."""
    question, model = turn.question, plan.choice.model
    # Left out, Ollama makes temperature and top_p 1.0, whatever the model's own are.
    usual = {"temperature": 0.3 if plan.widgets else 0.6, "top_p": 0.9, "max_tokens": math.inf}
    asked = {"temperature": question.temperature, "max_tokens": question.max_tokens}
    sampling = usual | dict(model.parameters) | {k: v for k, v in asked.items() if v is not None}
    request: Json = sampling | {
        "messages": prompt.messages(),
        "max_tokens": int(min(sampling["max_tokens"], prompt.max_tokens)),
    }
    if not model.hosted:
        request["reasoning_effort"] = "medium" if plan.reasons else "none"
    if question.response_format:
        request["response_format"] = question.response_format
    untrusted = prompt.has_evidence or any(message.sources for message in question.history)
    filters = Filters(turn.reply, guarded=bool(untrusted or question.files))
    try:
        reason = await turn.stream(model, request, filters.feed)
    finally:
        filters.finish()
    _conclude(turn.reply, reason)


def cut_short() -> Unavailable:
    return Unavailable("reply_cut", "The model stopped before the reply was complete. Try again.")


def _conclude(reply: Reply, reason: str) -> None:
    if reason not in _ENDINGS:
        raise cut_short()
    finish_reason, code, message = _ENDINGS[reason]
    if not reply.text.strip():
        if reason == "content_filter":
            raise BreezeError(code, "A content filter held back the reply. Try other words.")
        if reply.reasoning and finish_reason == "length":
            raise BreezeError(
                "reasoning_exhausted",
                "The model spent its whole budget on reasoning and wrote no answer. "
                "Turn thinking off, or ask a narrower question.",
            )
        raise BreezeError("empty_reply", "The model wrote no answer. Try again, or rephrase.")
    reply.done.finish_reason = finish_reason
    if code:
        reply.warn(code, message)
