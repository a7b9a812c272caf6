"""Makes the prompts of one turn, so that all its calls, and the next turn's, begin alike."""

import asyncio
from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import partial

from breeze.common.roles import Role
from breeze.orchestrator.calls.catalog import Catalog
from breeze.orchestrator.calls.plan import Choice, Plan
from breeze.orchestrator.chat.message import Message
from breeze.orchestrator.chat.page import Page
from breeze.orchestrator.chat.question import Question
from breeze.orchestrator.chat.reply import Reply
from breeze.orchestrator.files.files import Attached, Files
from breeze.orchestrator.media.images import Images
from breeze.orchestrator.media.pictures import LEAST_TOKENS, image_tokens
from breeze.orchestrator.prompts.building import Budget, Material, Prompt, build_prompt
from breeze.orchestrator.prompts.instructions import format_note, system_prompt
from breeze.orchestrator.prompts.passages import Picker
from breeze.orchestrator.prompts.widgets import widget_prompt
from breeze.orchestrator.servers.protocol import Model, Window
from breeze.orchestrator.settings import OrchestratorSettings
from breeze.orchestrator.turns.earlier_images import gather_images
from breeze.orchestrator.turns.planning import choices_for, plan_for

# Past this many characters, counting could take more than a few milliseconds.
THREAD_CHARACTERS = 16_000
IMAGE_SHARE = 0.55
# What the question's own images must leave of the window, beside its text.
BESIDE_IMAGES_TOKENS = 700


@dataclass(frozen=True)
class Prompts:
    settings: OrchestratorSettings
    catalog: Catalog
    files: Files
    images: Images
    picker: Picker

    async def open(self, question: Question, reply: Reply) -> "Prompter":
        """Fetches the conversation's files and earlier images."""
        wanted = question.genui or self.settings.default_genui
        question.genui = "off" if question.response_format else wanted
        choices = choices_for(question, self.catalog)
        attached = await self.files.open(
            question.user_id, question.files, question.new_files, reply
        )
        vision = choices.get(Role.VISION)
        window = self.catalog.server.likely_window(vision.model) if vision else None
        await gather_images(question, attached.images, window, self.images, reply)
        pictured = bool(question.images) or any(message.images for message in question.history)
        sees = pictured or bool(vision and attached.scanned)
        return Prompter(self, question, reply, choices, attached, sees)


@dataclass(frozen=True)
class Prompter:
    shared: Prompts
    question: Question
    reply: Reply
    choices: dict[Role, Choice]
    attached: Attached
    needs_vision: bool

    def plan(self, *, widget: bool = False, evidence: bool = False) -> Plan:
        return plan_for(
            self.question, self.choices, images=self.needs_vision, widget=widget, evidence=evidence
        )

    async def draft(self, plan: Plan, window: Window, pages: Sequence[Page] = ()) -> Prompt:
        """A prompt that begins as the answer's will. It calls no model."""
        messages = await self.messages(plan.choice.model, window)
        room, count = self.room_for_files(plan.choice.model, window, messages), window.counter.count
        opening = await self.shared.files.opening(self.attached, self.question.text, room, count)
        return await self.prompt(plan, window, messages, Material(opening, pages=pages))

    def room_for_files(self, model: Model, window: Window, messages: Sequence[Message]) -> int:
        system = system_prompt(self.question, model, self.shared.settings.system_prompt)
        images = sum(image_tokens(url) for message in messages for url in message.images)
        return window.tokens - images - window.counter.count_up_to(system, window.tokens)

    async def messages(self, model: Model, window: Window, *, warn: bool = False) -> list[Message]:
        """The history and the question, with their images as `model` is sent them."""
        question = self.question
        messages = [*question.history, question.newest]
        if not (urls := [url for message in messages for url in message.images]):
            return messages
        if "vision" not in model.capabilities:
            return [message._replace(images=()) for message in messages]
        text = window.counter.count_up_to(question.text, window.tokens)
        most = window.tokens - text - BESIDE_IMAGES_TOKENS
        tokens = min(
            max(int(window.tokens * IMAGE_SHARE), LEAST_TOKENS * len(question.images)), most
        )
        reply = self.reply if warn else None
        fitted = iter(await self.shared.images.fit(urls, tokens, question.user_id, reply))
        return [
            m._replace(images=[url for _ in m.images for url in next(fitted)]) for m in messages
        ]

    async def prompt(
        self, plan: Plan, window: Window, messages: Sequence[Message], material: Material
    ) -> Prompt:
        question, model, settings = self.question, plan.choice.model, self.shared.settings
        system = system_prompt(question, model, settings.system_prompt)
        notes = [*material.notes, format_note(question.response_format)]
        if plan.widgets and model == self.choices.get(Role.DEFAULT, plan.choice).model:
            # The model that also writes plain replies must keep one system prompt, for its cache.
            notes.insert(0, widget_prompt())
        elif plan.widgets:
            system = f"{system}\n\n{widget_prompt()}"
        material = replace(material, notes=list(filter(None, notes)))
        budget = Budget(*window, settings.max_reply_tokens, plan.reply_share)
        build = partial(build_prompt, system, messages, budget, material, self.shared.picker)
        size = messages[-1].offset + len(question.text) + len(system) + len(material.opening)
        slow = material.pages or material.excerpts or size > THREAD_CHARACTERS
        return await asyncio.to_thread(build) if slow else build()
