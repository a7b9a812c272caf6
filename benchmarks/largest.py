"""The largest requests that the limits allow, and the most costly of the small ones."""

from typing import Any

from benchmarks import scripts
from benchmarks.deployment import PASSWORD, Deployment
from benchmarks.rig import breeze_request
from benchmarks.tokens import order
from breeze.common.limits import MAX_BODY_BYTES, MAX_HISTORY_MESSAGES, MAX_IMAGES

Body = dict[str, Any]

NEARLY_ALL = MAX_BODY_BYTES - 2**20


def long_text(size: int) -> str:
    """Its emoji makes Python take four bytes for every character."""
    return (scripts.english(10_000) * (size // 10_000))[:size] + "🥧"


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


async def nothing(site: Deployment) -> bytes:
    return breeze_request("/health", method="GET")


async def title(site: Deployment) -> bytes:
    return breeze_request("/summarize", history())


async def message_in_thread(site: Deployment) -> bytes:
    """The largest that the gateway parses itself."""
    return breeze_request("/completion", {"message": long_text(2**20)})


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
TURNS = {build.__name__: build for build in (history, message, photos, one_picture)}
# Whole HTTP requests.
OTHERS = {
    build.__name__: build
    for build in (
        *(nothing, title, message_in_thread, ignored_field, page, widget, export, login),
        *(stored_message, stored_document, stored_photos, stored_long_turn, after_photos),
    )
}
