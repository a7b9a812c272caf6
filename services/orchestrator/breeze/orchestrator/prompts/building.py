"""Builds a prompt that fits the window and begins as the previous turn's did."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from functools import partial
from itertools import groupby

from breeze.common.errors import TooLarge
from breeze.orchestrator.chat.message import Json, Message
from breeze.orchestrator.chat.page import Page
from breeze.orchestrator.media.pictures import image_tokens
from breeze.orchestrator.prompts.evidence import Excerpt, evidence_block
from breeze.orchestrator.prompts.history import arranged
from breeze.orchestrator.prompts.markers import defused
from breeze.orchestrator.prompts.passages import Picker
from breeze.orchestrator.prompts.recall import recalled
from breeze.orchestrator.prompts.widgets import widget_prompt
from breeze.orchestrator.prompts.window import Kept, Room, fit_history, message_tokens
from breeze.orchestrator.servers.counting import TEMPLATE_TOKENS
from breeze.orchestrator.servers.tokens import TokenCounter
from breeze.v1.chat_pb2 import Source

# A long question may take from the reply's share, down to this.
LEAST_REPLY_TOKENS = 256
# More evidence than this lengthens the wait more than it improves the answer.
MOST_EVIDENCE_TOKENS = 4000
MOST_RECALL_TOKENS = 1500
MOST_QUESTION_ALLOWANCE = 1000
LEAST_QUESTION_TOKENS = 32
SEND_LESS = "Send less text or fewer images, or attach the text as a file."
LARGER_WINDOW = "Raise OLLAMA_CONTEXT_LENGTH for a larger window."
# Each is advice for the user, and a hint for the operator.
LONG_INSTRUCTIONS = (
    "The instructions fill it. Shorten any that you gave, or tell your administrator.",
    f"SYSTEM_PROMPT and the model's own system prompt count too. {LARGER_WINDOW}",
)
NO_ROOM_FOR_WIDGETS = (
    "It fits with widgets turned off.",
    f"The widget grammar takes about 700 tokens. {LARGER_WINDOW}",
)


@dataclass(frozen=True)
class Budget:
    window: int
    counter: TokenCounter
    max_reply: int
    reply_share: float = 1 / 4

    @property
    def least_reply(self) -> int:
        return min(LEAST_REPLY_TOKENS, self.max_reply, self.window // 4)

    def tokens(self, *messages: Message) -> int:
        return sum(message_tokens(each, self.counter, self.window) for each in messages)

    def holds(self, tokens: int) -> bool:
        return tokens + self.least_reply <= self.window

    def check(self, tokens: int, advice: str = SEND_LESS, hint: str = LARGER_WINDOW) -> None:
        if not self.holds(tokens):
            raise TooLarge(
                "context_overflow",
                f"The message needs about {tokens + self.least_reply:,} tokens with its "
                f"instructions and reply, but the model's window holds {self.window:,}. "
                f"{advice}",
                hint=hint,
            )


@dataclass(frozen=True)
class Material:
    """What a prompt holds beside the conversation."""

    # Whole files, which stand before the history, and their sources.
    opening: str = ""
    sources: Sequence[Source] = ()
    # These go into the last message, before the user's words.
    notes: Sequence[str] = ()
    pages: Sequence[Page] = ()
    excerpts: Sequence[Excerpt] = ()


@dataclass(frozen=True)
class Prompt:
    system: Message
    # Its roles alternate, and it ends in a reply.
    history: Sequence[Message]
    question: Message
    # What the prompt leaves of the window, and how much of that a reply may use.
    spare_tokens: int
    max_tokens: int
    trimmed: bool
    has_evidence: bool
    sources: list[Source] = field(default_factory=list)

    def prefix(self) -> list[Json]:
        return [as_json(message) for message in (self.system, *self.history)]

    def messages(self) -> list[Json]:
        return [*self.prefix(), as_json(self.question)]


def build_prompt(
    system: str, messages: Sequence[Message], budget: Budget, material: Material, picker: Picker
) -> Prompt:
    """`messages` end in the question. All their images are shown."""
    window, counter, asked = budget.window, budget.counter, messages[-1].content
    instructions, opening = Message("system", system), Message("user", material.opening)
    stable = TEMPLATE_TOKENS + budget.tokens(instructions)
    least = stable + LEAST_QUESTION_TOKENS
    stable += budget.tokens(opening)
    longest = window - stable - budget.least_reply
    *history, question = arranged(messages, lambda message: budget.tokens(message) > longest)
    stable += sum(image_tokens(url) for each in (*history, question) for url in each.images)
    own = budget.tokens(question) + sum(counter.count(note) + 1 for note in material.notes)
    _check(budget, system, material.notes, least, stable + own)

    room = _room(budget, stable, own)
    kept = fit_history(history, room, window, counter)
    evidence, sources = "", list[Source]()
    if material.pages or material.excerpts:
        free = room.now - kept.tokens - (room.recall if kept.hidden else 0)
        share = min(max(free, room.now // 2), MOST_EVIDENCE_TOKENS)
        evidence, sources = evidence_block(
            material.pages,
            asked,
            share,
            counter.count,
            excerpts=material.excerpts,
            first=len(material.sources) + 1,
        )
        own += (tokens := counter.count(evidence))
        kept = fit_history(history, room._replace(now=room.now - tokens), window, counter)
    earlier = recalled(kept, asked, room.recall, counter, picker) if kept.hidden else ""

    lead = question.content.removesuffix(asked).rstrip()
    last = "\n\n".join(filter(None, (lead, earlier, *material.notes, evidence, asked)))
    *shown, question = _joined(
        [_with_dropped_images(opening, history, kept), *kept.messages],
        question._replace(content=last),
    )
    spare = window - stable - own - kept.tokens - counter.count(earlier)
    expected = sum(not message.refused for message in messages) - 1
    return Prompt(
        instructions,
        shown,
        question,
        spare_tokens=spare,
        max_tokens=min(spare, budget.max_reply),
        trimmed=bool(kept.hidden) or len(history) < expected,
        has_evidence=bool(evidence),
        sources=[*material.sources, *sources],
    )


def _check(budget: Budget, system: str, notes: Sequence[str], least: int, needed: int) -> None:
    """Names what fills the window. `least` is what the shortest of messages would need."""
    if budget.holds(most := max(least, needed)):
        return
    grammar = widget_prompt()
    plain = Message("system", system.removesuffix(grammar))
    in_system = budget.tokens(Message("system", system)) - budget.tokens(plain)
    in_notes = budget.counter.count(grammar) if grammar in notes else 0
    budget.check(least - in_system, *LONG_INSTRUCTIONS)
    budget.check(needed - in_system - in_notes)
    budget.check(most, *NO_ROOM_FOR_WIDGETS)


def _room(budget: Budget, stable: int, own: int) -> Room:
    """Every ordinary question leaves the history the same room. So the next turn's cut is known
    before it is asked, and can be read ahead."""
    window, free = budget.window, budget.window - stable
    reply = min(int(window * budget.reply_share) + 1, budget.max_reply)

    def beside(question: int) -> int:
        return max(free - question - reply, (free - question - budget.least_reply) // 3, 0)

    allowance = min(window // 16, MOST_QUESTION_ALLOWANCE)
    now = beside(max(own, allowance))
    return Room(now, beside(allowance), min(window // 10, MOST_RECALL_TOKENS, now // 4))


def _with_dropped_images(opening: Message, history: Sequence[Message], kept: Kept) -> Message:
    dropped = history[: len(history) - len(kept.messages)]
    return opening._replace(images=[url for message in dropped for url in message.images])


def _joined(earlier: Sequence[Message], question: Message) -> list[Message]:
    """Joins neighbours of one role, which some chat templates reject."""
    messages = [*(each for each in earlier if each.content or each.images), question]
    safe = partial(defused, beside_images=any(message.images for message in messages))
    runs = (list(run) for _, run in groupby(messages, lambda message: message.role))
    return [
        run[0]._replace(
            content=safe("\n\n".join(filter(None, (each.content for each in run)))),
            images=[url for each in run for url in each.images],
        )
        for run in runs
    ]


def as_json(message: Message) -> Json:
    parts: list[Json] = [{"type": "image_url", "image_url": {"url": url}} for url in message.images]
    text = {"type": "text", "text": message.content}
    return {"role": message.role, "content": [*parts, text] if parts else message.content}
