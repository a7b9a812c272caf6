"""Images from earlier in a conversation, which the model sees while they are inside the window."""

from collections.abc import Mapping

from breeze.common.errors import InvalidInput, TooLarge
from breeze.orchestrator.chat.message import Message
from breeze.orchestrator.chat.question import Question
from breeze.orchestrator.chat.reply import Reply
from breeze.orchestrator.media.images import Images
from breeze.orchestrator.prompts.window import Room, fit_history
from breeze.orchestrator.servers.protocol import Window

# An image counts as inside the window while the text since then fits this share of it.
TEXT_SHARE = 0.6


async def gather_images(
    question: Question,
    files: Mapping[str, str],
    window: Window | None,
    images: Images,
    reply: Reply,
) -> None:
    """Leaves on the question and its history the images to show, ready for a model.

    `files` are the conversation's image files by id. `window` is None if no model can see.
    """
    history = question.history
    question.images += [url for file, url in files.items() if file in question.new_files]
    numbers = [
        number
        for number, message in enumerate(history)
        if message.images or message.omitted_images or files.keys() & message.files
    ]
    first = len(history)
    if numbers and window:
        room = int(window.tokens * TEXT_SHARE)
        first -= len(fit_history(history, Room(room, room, 0), *window).messages)
    for number in numbers:
        message, shown = history[number], list[str]()
        if number >= first and not message.refused:
            shown = await _ready(message, images, question.user_id)
            shown += [files[file] for file in message.files if file in files]
        history[number] = message._replace(images=shown)
        if not message.refused and (
            message.omitted_images or len(shown) < len(message.images) or not shown
        ):
            unread = number >= first and not message.omitted_images
            reply.warn("image_omitted", _omission(window is not None, unread))


def _omission(sees: bool, unread: bool) -> str:
    if not sees:
        return "An earlier image was not shown, since the model cannot see."
    return f"An earlier image {'could not be read' if unread else 'is too far back to be shown'}."


async def _ready(message: Message, images: Images, user: str) -> list[str]:
    if message.images_ready:
        return list(message.images)
    try:
        return await images.prepare(message.images, user)
    except (InvalidInput, TooLarge):
        return []
