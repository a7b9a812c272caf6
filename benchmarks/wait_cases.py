"""The situations in which a user waits for a first token. Each prints its row of the table."""

import asyncio
import itertools
import random
from collections.abc import Awaitable, Callable
from dataclasses import dataclass, field
from statistics import median

from benchmarks import table
from benchmarks.chats import Chat, Turn
from breeze.orchestrator.tools.deciding.gate import is_plain
from breeze.orchestrator.turns.read_ahead import STEP_TOKENS
from evals.acquire import HERE, load_cases
from tests.fakes.processes import Process
from tests.fakes.real import RealLlamaServer

# The chats speak of these subjects.
QUESTIONS = (
    "Why do bridges need repairs?",
    "Explain what a town council does.",
    "How does a flood start?",
)
FOLLOW_UPS = (
    "Who looks after our garden, then?",
    "And the library, is it open?",
    "So who owns the harbour?",
)
PLAIN_SAMPLE = 30
# No chat speaks of these.
NEW_SUBJECTS = ("Why is the sea salty?", "Explain how bees find flowers.", "How does yeast work?")
REOPENED = "A reopened chat"
LONG_REOPENED = "A long chat, reopened"
LONG_NEXT = "A long chat's next turn"
COLUMNS = (
    "Case",
    "Turns",
    "Prompt tokens",
    "Median wait (s)",
    "Of a warm turn",
    "Target",
    "Model's CPU (s)",
    "Typing (s)",
    "",
)


@dataclass
class Cases:
    server: Process
    new_chat: Callable[[int], Awaitable[Chat]]
    usual: int
    long: int
    # Seconds by case. The first is the warm turn.
    waits: dict[str, float] = field(default_factory=dict)
    # Reading a chat takes long, so cases share them.
    chats: list[Chat] = field(default_factory=list)

    def add(
        self, case: str, turns: list[Turn], target: str = "", note: str = "", warm: float = 0
    ) -> None:
        wait, tokens = median(turn.wait for turn in turns), median(turn.tokens for turn in turns)
        self.waits[case] = wait
        times = wait / (warm or next(iter(self.waits.values())))
        cpu, typed = median(turn.cpu for turn in turns), max(turn.typed for turn in turns)
        cells = (f"{wait:.2f}", f"{times:.1f}x", target, f"{cpu:.2f}", f"{typed:.1f}")
        table.row(case, len(turns), f"{tokens:.0f}", *cells, note)

    async def lone(self) -> None:
        """Also reopens the first chat, and so gives `reopened` one of its turns."""
        self.chats.append(chat := await self.new_chat(self.usual))
        self.first = await chat.turn(QUESTIONS[0], prepare=True)
        self.add(
            "A lone user's warm turn", [await chat.turn(text) for text in QUESTIONS + FOLLOW_UPS]
        )

    async def plain(self) -> None:
        """A random sample of prompts that need nothing. They differ in length, so each is also
        asked with no acquire pass, as its own warm turn."""
        plain = [case.message for case in load_cases(HERE / "gate_check.jsonl") if not case.needs]
        texts, pairs = random.Random(0).sample(plain, PLAIN_SAMPLE), {}
        for number, text in enumerate(texts):
            if number % 6 == 0:
                chat = await self.new_chat(self.usual)
            pairs[text] = await chat.turn(text, prepare=True), await chat.turn(text, {})
        sure = list(filter(is_plain, texts))
        others = [text for text in texts if text not in sure]
        for case, some in (
            ("", texts),
            ("; the gate is sure", sure),
            ("; a model decides", others),
        ):
            warm, turns = zip(*map(pairs.get, some), strict=True)
            mean = sum(turn.wait for turn in turns) / sum(turn.wait for turn in warm)
            note = f"mean {mean:.1f}x; {sum(bool(t.done['sources']) for t in turns)} searched"
            usual, target = median(turn.wait for turn in warm), "" if case else "1.5x"
            self.add(f"A plain question, by default{case}", list(turns), target, note, usual)

    async def searched(self) -> None:
        turns = []
        for text in QUESTIONS[:2]:
            found = await self.chats[-1].turn("Any news of the bridge?", {"web_search": "always"})
            if not found.done["sources"]:
                raise RuntimeError(f"The turn did not search: {found.done}")
            turns.append(await self.chats[-1].turn(text))
        self.add("The turn after a search", turns, "2x")

    async def reopened(self) -> None:
        chats = [await self.new_chat(self.usual) for _ in range(2)]
        turns = [
            await chat.turn(text, prepare=True)
            for chat, text in zip(chats, QUESTIONS[1:], strict=True)
        ]
        self.chats[1:] = chats
        self.add(REOPENED, [self.first, *turns], "1.5x")

    async def three(self) -> None:
        if len(self.chats) < 3:
            await self.reopened()
        turns = [
            await chat.turn(t, prepare=True) for chat, t in zip(self.chats, FOLLOW_UPS, strict=True)
        ]
        self.add("Three users taking turns", turns, "1.5x")
        if isinstance(self.server, RealLlamaServer):
            turns = [
                await chat.turn(text) for chat, text in zip(self.chats, QUESTIONS, strict=True)
            ]
            cached = min(turn.done["usage"].get("cached_tokens", 0) / turn.tokens for turn in turns)
            self.add(
                "The same with no `prepare`", turns, "90% cached", f"at least {cached:.0%} cached"
            )

    async def interrupted(self) -> None:
        """New chats, which have no cache to lose. The other user's chat has never been read."""
        alone, behind, step = [], [], self.first.typed / self.first.tokens * STEP_TOKENS
        for text, share in zip(QUESTIONS, (0.25, 0.5, 0.75), strict=True):
            mine, again, other = [await self.new_chat(size) for size in (0, 0, 3 * STEP_TOKENS)]
            alone.append(await mine.turn(text))
            await other.prepare()
            await asyncio.sleep((1 + share) * step)
            behind.append(Turn(typed=0, **await again.ask(text)))
        later = (max(turn.wait for turn in behind) - median(turn.wait for turn in alone)) / step
        note = f"at most {later:.1f} steps of {step:.1f} s later than alone"
        self.add("A new chat during another's reading ahead", behind, "1 step later", note)

    async def long_chat(self) -> None:
        chat = await self.new_chat(self.long)
        self.add(LONG_REOPENED, [await chat.turn(QUESTIONS[0], prepare=True)], "1.5x")
        self.add(LONG_NEXT, [await chat.turn(QUESTIONS[1])])

    async def cut(self) -> None:
        """Passages of the dropped history are read with the question that they bear on, unless
        `prepare` had its draft. That lacks the last word."""
        for kind, texts, drafts in (
            ("a new subject", NEW_SUBJECTS, False),
            ("the dropped part is quoted", QUESTIONS, False),
            ("the same, with a draft", QUESTIONS, True),
        ):
            chat, before = await self.new_chat(self.long), 0
            for text in itertools.islice(itertools.cycle(texts), 60):
                if drafts or not before:
                    await chat.prepare(message=text.rpartition(" ")[0] if drafts else "")
                if (turn := await chat.turn(text)).tokens < before:
                    break
                before = turn.tokens
            else:
                raise RuntimeError("History was never cut.")
            self.add(f"The turn on which history is cut; {kind}", [turn], "2x", f"from {before}")
