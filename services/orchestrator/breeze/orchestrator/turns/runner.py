"""A turn: acquire, then answer."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import partial

from breeze.common.errors import TooLarge
from breeze.common.limits import MAX_SHOWN_CHARACTERS
from breeze.orchestrator.calls.calls import Calls
from breeze.orchestrator.calls.plan import Choice, Plan
from breeze.orchestrator.calls.queue import Place
from breeze.orchestrator.calls.turn import Turn
from breeze.orchestrator.chat.page import Page
from breeze.orchestrator.chat.question import Question
from breeze.orchestrator.chat.reply import Reply
from breeze.orchestrator.prompts.building import SEND_LESS, Budget, Material, Prompt
from breeze.orchestrator.servers.protocol import Model
from breeze.orchestrator.tools.acquire import Acquired, Acquirer
from breeze.orchestrator.turns.answer import answer
from breeze.orchestrator.turns.planning import choices_for, explain
from breeze.orchestrator.turns.prompter import Prompter, Prompts
from breeze.orchestrator.turns.read_ahead import ReadAhead
from breeze.orchestrator.turns.reading import show_files

HISTORY_TRIMMED = ("history_trimmed", "Earlier messages were left out or shortened to fit.")
# No vocabulary has tokens that are this long on average.
MOST_CHARACTERS_PER_TOKEN = 16


@dataclass
class Turns:
    calls: Calls
    prompts: Prompts
    acquirer: Acquirer
    read_ahead: ReadAhead

    async def admit(self, question: Question) -> Place:
        """Takes a place, and only then does the costly checks. Use the place in a `with`."""
        choices_for(question, self.calls.catalog)
        place = await self.calls.enter(question.user_id)
        try:
            question.images = await self.prompts.images.prepare(question.images, question.user_id)
        except BaseException:
            place.leave()
            raise
        return place

    async def run(self, question: Question, place: Place, reply: Reply) -> None:
        """Returns once `reply` is whole. The caller ends it."""
        self.read_ahead.drop(question.conversation)
        with self.calls.turn("turn", question, place, reply) as turn:
            prompter = await self.prompts.open(question, reply)
            expected = prompter.plan()
            await self._refuse_what_cannot_fit(turn, prompter, expected)
            await turn.take_slot(expected.choice.model)
            reply.lap("queue")

            draft = partial(_draft, turn, prompter, expected)
            acquired = await self.acquirer.acquire(turn, expected, draft)
            reply.lap("acquire")

            widget = acquired.widget and await _has_room_for_widgets(turn, prompter)
            plan = prompter.plan(widget=widget, evidence=bool(acquired.pages))
            explain(question, plan, reply, images=prompter.needs_vision)
            await answer(turn, plan, await _prompt(turn, prompter, plan, acquired))

    async def _refuse_what_cannot_fit(self, turn: Turn, prompter: Prompter, plan: Plan) -> None:
        """Before the queue, so far as that needs no model to be loaded."""
        model, text = plan.choice.model, turn.question.text
        server, largest = turn.catalog.server_of(model), turn.catalog.largest_window
        window = server.likely_window(model)
        if len(text) > MAX_SHOWN_CHARACTERS:
            limit = f"A message holds at most {MAX_SHOWN_CHARACTERS:,} characters."
            raise TooLarge("context_overflow", f"{limit} {SEND_LESS}")
        if len(text) > MOST_CHARACTERS_PER_TOKEN * largest:
            budget = Budget(largest, window.counter, self.prompts.settings.max_reply_tokens)
            budget.check(budget.tokens(turn.question.newest))
        if len(text) > window.tokens and model.name in server.loaded:
            await prompter.draft(plan, await turn.window(model))


async def _draft(
    turn: Turn, prompter: Prompter, plan: Plan, model: Model, pages: Sequence[Page] = ()
) -> Prompt:
    plan = replace(plan, choice=Choice(model.name, model))
    return await prompter.draft(plan, await turn.window(model), pages)


async def _has_room_for_widgets(turn: Turn, prompter: Prompter) -> bool:
    """A question that fits is not refused for the sake of a widget that the model thought of."""
    plan = prompter.plan(widget=True)
    try:
        await prompter.draft(plan, await turn.window(plan.choice.model))
    except TooLarge:
        turn.reply.warn("widget_omitted", "The message left no room for a chart or a table.")
        return False
    return True


async def _prompt(turn: Turn, prompter: Prompter, plan: Plan, acquired: Acquired) -> Prompt:
    model, reply = plan.choice.model, turn.reply
    window = await turn.window(model)
    *history, asked = messages = await prompter.messages(model, window, warn=True)
    shown = await show_files(turn, prompter, model, window, messages)
    asked = asked._replace(images=[*asked.images, *shown.images])
    notes = [*acquired.notes, shown.note]
    material = Material(shown.opening, shown.sources, notes, acquired.pages, shown.excerpts)
    prompt = await prompter.prompt(plan, window, [*history, asked], material)
    reply.done.sources.extend(prompt.sources)
    acquired.warn_of_cuts(prompt, reply)
    if shown.excerpts and not prompt.has_evidence:
        reply.warn("evidence_dropped", "The window had no room for passages of the files.")
    if prompt.trimmed:
        reply.warn(*HISTORY_TRIMMED)
    return prompt
