"""Ordinary large requests, the largest that the limits allow, and the most costly small ones."""

from typing import Any

from benchmarks import scripts
from benchmarks.deployment import PASSWORD, Deployment
from benchmarks.model import DEFAULT_MODEL
from benchmarks.rig import breeze_request
from benchmarks.tokens import order
from breeze.common.limits import MAX_BODY_BYTES, MAX_HISTORY_MESSAGES, MAX_IMAGES

Body = dict[str, Any]

OPENAI = "/v1/chat/completions"
NEARLY_ALL = MAX_BODY_BYTES - 2**20


def long_text(size: int) -> str:
    """Its emoji makes Python take four bytes for every character."""
    return (scripts.english(10_000) * (size // 10_000))[:size] + "🥧"


def long_chat() -> Body:
    return {"message": "Go on.", "history": scripts.history(1000, 2000)}


def phone_photos() -> Body:
    return {"message": "What are these?", "images": [scripts.photo(12, grain=4)] * MAX_IMAGES}


def history() -> Body:
    text = scripts.english(7000)[: NEARLY_ALL // MAX_HISTORY_MESSAGES - 62] + "🥧"
    roles = ("user", "assistant")
    numbers = range(MAX_HISTORY_MESSAGES)
    messages = [{"role": roles[i % 2], "content": f"{i} {text}"} for i in numbers]
    return {"message": "Go on.", "history": messages}


def message() -> Body:
    """Within the limit on a body, but refused, since it cannot fit the window."""
    return {"message": long_text(NEARLY_ALL)}


def photos() -> Body:
    return {"message": "What are these?", "images": [scripts.photo(63.9, grain=24)] * MAX_IMAGES}


def one_picture() -> Body:
    return {"message": "What is this?", "images": [scripts.photo(16.4, "BMP")]}


def for_openai(turn: Body, model: str = DEFAULT_MODEL) -> Body:
    images = [
        f"data:image/jpeg;base64,{image.rpartition(',')[2]}" for image in turn.get("images", ())
    ]
    parts = [{"type": "image_url", "image_url": {"url": url}} for url in images]
    asked = {"role": "user", "content": [{"type": "text", "text": turn["message"]}, *parts]}
    return {"model": model, "messages": [*turn.get("history", ()), asked]}


async def v1_long_chat(site: Deployment) -> bytes:
    """Refused, as `v1_history` is, since a named model's prompt is never cut."""
    return breeze_request(OPENAI, for_openai(long_chat()))


async def v1_history(site: Deployment) -> bytes:
    return breeze_request(OPENAI, for_openai(history()))


async def v1_phone_photos(site: Deployment) -> bytes:
    return breeze_request(OPENAI, for_openai(phone_photos(), "qwen3-vl:8b-instruct"))


async def nothing(site: Deployment) -> bytes:
    return breeze_request("/health", method="GET")


async def title(site: Deployment) -> bytes:
    return breeze_request("/summarize", history())


async def ignored_field(site: Deployment) -> bytes:
    return breeze_request("/completion", {"message": "Hi", "extra": [[]] * (NEARLY_ALL // 4)})


async def page(site: Deployment) -> bytes:
    return breeze_request("/completion", {"message": f"Read http://{site.model.address}/page/2900"})


async def widget(site: Deployment) -> bytes:
    return breeze_request("/completion", {"message": f"{scripts.WIDGET} {order(900)}"})


async def _stored(site: Deployment, route: str, body: Body, *earlier: Body) -> bytes:
    user, _ = await site.user()
    path = f"/conversations/{await site.conversation(user, 0)}"
    for each in earlier:
        await site.send(breeze_request(f"{path}/messages", each, user=user))
    return breeze_request(f"{path}/{route}", body, user=user)


async def stored_message(site: Deployment) -> bytes:
    return await _stored(site, "messages", {"role": "user", "content": long_text(NEARLY_ALL)})


async def stored_document(site: Deployment) -> bytes:
    """The largest that is kept in one MongoDB document."""
    return await _stored(site, "messages", {"role": "user", "content": long_text(16_000_000)})


async def stored_phone_photos(site: Deployment) -> bytes:
    return await _stored(site, "turns", phone_photos())


async def upload(site: Deployment) -> bytes:
    user, _ = await site.user()
    notes = [scripts.english(10_000, number % 50) for number in range(2500)]
    return breeze_request("/files?name=notes.json", notes, user=user)


async def stored_photos(site: Deployment) -> bytes:
    return await _stored(site, "turns", photos())


async def stored_long_turn(site: Deployment) -> bytes:
    return await _stored(site, "turns", message())


async def after_photos(site: Deployment) -> bytes:
    saved = {"role": "user", "images": photos()["images"]}
    return await _stored(site, "turns", {"message": "What are these?"}, saved)


async def export(site: Deployment) -> bytes:
    user, _ = await site.user()
    await site.conversation(user, 640, 100_000)
    return breeze_request("/users/me/export", method="GET", user=user)


async def login(site: Deployment) -> bytes:
    _, email = await site.user()
    return breeze_request("/users/verify", {"email": email, "password": PASSWORD})


# The bodies of turns, for HTTP and gRPC alike.
TURNS = {
    build.__name__: build
    for build in (long_chat, phone_photos, history, message, photos, one_picture)
}
# Whole HTTP requests.
OTHERS = {
    build.__name__: build
    for build in (
        *(nothing, page, widget, login, stored_phone_photos, upload, title, ignored_field, export),
        *(stored_message, stored_document, stored_photos, stored_long_turn, after_photos),
        *(v1_long_chat, v1_phone_photos, v1_history),
    )
}
# These may stall another's stream for 100 ms, and the rest for 500.
ORDINARY = {
    *("long_chat", "phone_photos", "stored_phone_photos", "upload"),
    *("v1_long_chat", "v1_phone_photos"),
    *("nothing", "page", "widget", "login"),
}
