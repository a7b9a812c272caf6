"""Images from earlier in a conversation, which the model sees while they are inside the window."""

from breeze.common.errors import InvalidInput, TooLarge
from breeze.common.roles import Role
from breeze.orchestrator.calls.turn import Turn
from breeze.orchestrator.chat.message import Message
from breeze.orchestrator.media.images import prepare_images
from breeze.orchestrator.prompts.building import Budget, fit_prompt, system_prompt
from breeze.orchestrator.tools.web.fetcher import Fetcher


async def recall_images(turn: Turn, fetcher: Fetcher, max_reply: int) -> bool:
    """Leaves in `question.history` only the images that will be shown, and says if any are."""
    question, reply = turn.question, turn.reply
    if not any(message.images for message in question.history):
        return False
    vision = turn.catalog.choices.get(Role.VISION)
    budget = Budget(*turn.catalog.server.likely_window(vision.model if vision else None), max_reply)
    try:
        prompt = await fit_prompt(system_prompt(), question.history, question.newest, budget)
        first_kept = len(question.history) - len(prompt.history)
    except TooLarge:
        first_kept = len(question.history)
    for index, message in enumerate(question.history):
        if message.images:
            images = await _prepared(message, fetcher) if vision and index >= first_kept else []
            question.history[index] = message._replace(images=images)
            if not images:
                reply.warn("image_omitted", "An earlier image could not be shown to the model.")
    return any(message.images for message in question.history)


async def _prepared(message: Message, fetcher: Fetcher) -> list[str]:
    if message.images_ready:
        return list(message.images)
    try:
        return await prepare_images(message.images, fetcher)
    except (InvalidInput, TooLarge):
        return []
