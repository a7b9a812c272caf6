"""Turns a model server's failures into our errors.

The server's own text can hold paths, addresses and the prompt, so it is read but not passed on.
"""

import re

from breeze.common.errors import BreezeError, InvalidInput, TooLarge, Unavailable, Unsupported

_TOO_LONG = re.compile(
    r"exceed_context_size_error|context_length_exceeded|maximum (context|model) length"
    r"|(exceeds|longer than) the (available )?context|too large to process",
    re.IGNORECASE,
)
# llama-server, when calls together have filled the memory that its slots share.
_CROWDED = "Context size has been exceeded"


def unreachable() -> Unavailable:
    hint = "Check OLLAMA_BASE_URL, or for widgets UI_MODEL_BASE_URL if that is set."
    return Unavailable("model_unavailable", "The model server is not answering.", hint=hint)


def refusal(status: int, said: str = "") -> BreezeError:
    said = said[:2000]
    if status in (401, 403):
        hint = (
            "Set MODEL_SERVER_API_KEY, or put a login in OLLAMA_BASE_URL. For widgets it is "
            "UI_MODEL_API_KEY, and for a cloud model `ollama signin`."
        )
        return Unavailable("model_unauthorized", "The model server refuses Breeze.", hint=hint)
    if _TOO_LONG.search(said):
        hint = "If the server does not tell its window, set MODEL_CONTEXT_LENGTH to it."
        return TooLarge(
            "context_length_exceeded", "The text is too long for the model. Send less.", hint=hint
        )
    if "invalid JSON schema" in said:
        return InvalidInput("unsupported_schema", "The schema in response_format is not valid.")
    if "token repeat limit" in said:
        # How Ollama, from 0.30 on, ends a call that is not streamed. Nothing has crashed.
        return BreezeError("reply_cut", "The model kept repeating itself. Try other words.")
    if status == 404:
        hint = "Check its name. On Ollama, run `breeze models pull`."
        return Unavailable("model_missing", "The model server lacks the model.", hint=hint)
    if status == 503 and "Loading model" in said:
        return Unavailable("model_busy", "The model is still loading. Try again in a moment.")
    if status in (429, 503) or _CROWDED in said:
        return Unavailable("model_busy", "The model server is overloaded. Try again in a moment.")
    hint = f"It answered with status {status}, and its log says why."
    if status == 501:
        return Unsupported("model_rejected", "The model server cannot do that.", hint=hint)
    if status in (502, 504) or status < 400:
        return unreachable()
    if status >= 500:
        return Unavailable(
            "model_failed", "The model crashed or does not fit in memory.", hint=hint
        )
    return BreezeError("model_rejected", "The model server rejected the request.", hint=hint)
