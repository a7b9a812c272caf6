"""What one turn's prompt shows of the conversation's files."""

import asyncio
from collections.abc import Awaitable, Callable, Sequence
from dataclasses import dataclass, field, replace

from breeze.common.limits import MAX_IMAGES
from breeze.orchestrator.chat.page import Page
from breeze.orchestrator.chat.reply import Reply
from breeze.orchestrator.files import choosing, reading
from breeze.orchestrator.files.choosing import RESERVED_TOKENS
from breeze.orchestrator.files.embeddings import Embeddings
from breeze.orchestrator.files.library import Held
from breeze.orchestrator.files.parts import ranges
from breeze.orchestrator.files.reading import Reader, Step
from breeze.orchestrator.media.pictures import LEAST_TOKENS
from breeze.orchestrator.prompts.evidence import Excerpt, whole_block
from breeze.orchestrator.prompts.markers import inert
from breeze.orchestrator.prompts.terms import Terms
from breeze.v1.chat_pb2 import Progress, Source

WINDOW_HINT = "A larger window (OLLAMA_CONTEXT_LENGTH) or MAX_READING_STEPS reads more."


@dataclass
class Shown:
    # The files that are shown whole. It is the same from turn to turn.
    opening: str = ""
    # Those of `opening` and `note`. The sources of the evidence are numbered after them.
    sources: list[Source] = field(default_factory=list)
    # The rest goes into the last message.
    excerpts: list[Excerpt] = field(default_factory=list)
    note: str = ""
    images: list[str] = field(default_factory=list)


def is_scan(held: Held) -> bool:
    """A cover or a few figures are no reason to look at pictures in every turn."""
    return 5 * len(held.document.scans) >= held.document.pages > 0


def _asks(question: str) -> bool:
    return "?" in question or bool(Terms().asked(question))


@dataclass
class Showing:
    reader: Reader
    question: str
    previous: str
    reply: Reply
    max_steps: int
    embeddings: Embeddings | None
    pictures: Callable[[Held, list[int]], Awaitable[list[str]]]
    shown: Shown = field(default_factory=Shown)
    # What was not read, in words for the model and the user alike.
    unread: list[str] = field(default_factory=list)

    async def show(self, files: Sequence[Held], new: bool) -> Shown:
        """`new` says that the question brings one of the files."""
        window, count, shown = self.reader.window, self.reader.count, self.shown
        whole, shown.opening, shown.sources = await asyncio.to_thread(
            choosing.whole_files, files, self.question, window, count
        )
        room = choosing.room_beside(self.question, window, count) - count(shown.opening)
        large = [held for held in files if held not in whole and len(held.index)]
        if any(use.name == "query_table" and use.ok for use in self.reply.done.tools):
            large = [held for held in large if not held.document.tables]
        steps = await self._scans(files, room)
        if large:
            steps += await self._large(large, new, self.max_steps - len(steps))
        if steps:
            await self._read(steps, room)
        if self.unread:
            self.reply.warn("file_excerpted", " ".join(self.unread), WINDOW_HINT)
            shown.note += (
                f"\n\n({inert(' '.join(self.unread))} Do not present that as the whole, and do not "
                "count or add up from it. Say so if the answer may be in the rest.)"
            )
        shown.note = shown.note.strip()
        return shown

    async def _scans(self, files: Sequence[Held], room: int) -> list[Step]:
        """Shows scanned pages if they fit, and otherwise gives the steps that read them."""
        scans = [held for held in files if is_scan(held) and self.reader.sees]
        if blind := [held for held in files if held.document.scans and held not in scans]:
            where = "; ".join(f"{h.file.name}, {ranges(h.document.scans)}" for h in blind)
            message = f"Pages that are pictures with no text were not read: {where}."
            hint = "A model that sees images (MODEL_VISION) can read a scanned PDF."
            self.reply.warn("file_scanned", message, hint * any(map(is_scan, blind)))
            self.shown.note += f"({inert(message)})"
        fitting = min(MAX_IMAGES, max(0, room * 2 // 3 // LEAST_TOKENS))
        if sum(len(held.document.scans) for held in scans) > fitting:
            # "Thank you" is no reason to read it all again.
            if self.previous and self.question.strip() and not _asks(self.question):
                return []
            size = min(4, max(1, (self.reader.window - 2 * RESERVED_TOKENS) // LEAST_TOKENS))
            each = max(1, self.max_steps // len(scans))
            steps = [s for h in scans for s in reading.scan_steps(h, each, size, self.question)]
            steps = steps[-self.max_steps :]
            self.unread += filter(None, (reading.coverage(held, steps) for held in scans))
            return steps
        pages = list[Page]()
        for held in scans:
            self.shown.images += await self.pictures(held, held.document.scans)
            for number in held.document.scans:
                text = f"This page is attached as scan {len(pages) + 1}."
                pages.append(replace(held.page(number - 1), text=text))
        self._add(pages)
        return []

    async def _large(self, files: list[Held], new: bool, most: int) -> list[Step]:
        scores, bearing = await asyncio.to_thread(choosing.match, files, self.question)
        prose = [held for held in files if not held.document.tables][-most:] if most else []
        steps = list[Step]()
        if prose and await self._is_about_all(new, bearing):
            steps = await asyncio.to_thread(self._steps, prose, most)
            self.unread += filter(None, (reading.coverage(held, steps) for held in prose))
        partly = [held.file.name for held in files if not (steps and held in prose)]
        if partly:
            names = ", ".join(partly)
            self.unread.append(f"Only the passages that match the question were read of {names}.")
        if partly or (bearing and (self.unread or not reading.asks_for_summary(self.question))):
            near = None
            if self.embeddings:
                near = await self.embeddings.similarity(files, self.question)
            self.shown.excerpts = await asyncio.to_thread(
                choosing.excerpts, files, scores, self.previous, near
            )
        return steps

    async def _is_about_all(self, new: bool, bearing: bool) -> bool:
        if reading.asks_for_summary(self.question):
            return True
        if not Terms().asked(self.question):
            # "What is this?" and "Thank you" differ by whether anything was asked before.
            return new and not (self.previous and self.question.strip())
        # Asking can push the conversation out of the model's cache, so it is not done every time.
        doubtful = not bearing or (new and not self.previous)
        return doubtful and await reading.is_about_all(self.question, self.reader)

    def _steps(self, files: list[Held], most: int) -> list[Step]:
        window, count = self.reader.window, self.reader.count
        tokens = min(
            window
            - window // 6
            - RESERVED_TOKENS // 2
            - count(reading.request(self.question, self.previous)),
            reading.MAX_STEP_TOKENS,
        )
        steps: dict[Held, list[Step]] = {}
        # What a short file does not need is left for the longer ones.
        for done, held in enumerate(sorted(files, key=lambda held: held.characters)):
            share = (most - sum(map(len, steps.values()))) // (len(files) - done)
            steps[held] = reading.text_steps(held, share, tokens, count)
        return [step for held in files for step in steps[held]]

    async def _read(self, steps: list[Step], room: int) -> None:
        room -= LEAST_TOKENS * len(self.shown.images)
        tokens = max(24, min(min(room // 2, 6000) // len(steps) - 40, self.reader.window // 8))
        notes, request = [], reading.request(self.question, self.previous)
        for number, step in enumerate(steps, 1):
            self.reply.status("reading", progress=Progress(step=number, steps=len(steps)))
            images = [] if step.text else await self.pictures(step.held, step.pages)
            notes.append(await reading.take_notes(step, images, request, tokens, self.reader))
        self._add(notes)

    def _add(self, pages: list[Page]) -> None:
        block, sources = whole_block(pages, len(self.shown.sources) + 1)
        self.shown.note += f"\n\n{block}"
        self.shown.sources += sources
