"""Passages from the part of a conversation that no longer fits, for the question at hand."""

from collections.abc import Iterator, Sequence

from breeze.orchestrator.chat.message import Message
from breeze.orchestrator.prompts.passages import SHORT_PASSAGE_BYTES, Index, Passage, Picker
from breeze.orchestrator.prompts.window import Kept
from breeze.orchestrator.servers.tokens import TokenCounter

HEADING = "From earlier in our conversation:"
MOST_CHARACTERS = 4_000_000
# A question this short, such as "Continue", has no subject of its own.
BARE_CHARACTERS = 24
# Those that are shown anyway count too, so a subject that is all over the chat costs no tokens.
MOST_MATCHES = 8


def recalled(kept: Kept, question: str, tokens: int, counter: TokenCounter, picker: Picker) -> str:
    """Empty if nothing bears on `question`. No model is called."""
    hidden = _newest(kept.hidden)
    room, chosen = tokens - counter.count(HEADING), set[Passage]()
    for passage in _candidates(hidden, kept.messages, question, picker):
        text = hidden[passage.page].content[passage.start : passage.end]
        if passage not in chosen and (cost := counter.count(text) + 6) <= room:
            chosen.add(passage)
            room -= cost
    parts, last = [HEADING], None
    for page, start, end in sorted(chosen):
        if last != (page, start):
            parts.append(f"\n{'I' if hidden[page].role == 'user' else 'You'} wrote: ")
        parts.append(hidden[page].content[start:end])
        last = page, end
    return "".join(parts).rstrip() if chosen else ""


def _newest(messages: Sequence[Message]) -> Sequence[Message]:
    size = 0
    for index in reversed(range(len(messages))):
        if (size := size + len(messages[index].content)) > MOST_CHARACTERS:
            return messages[index + 1 :]
    return messages


def _candidates(
    hidden: Sequence[Message], shown: Sequence[Message], question: str, picker: Picker
) -> Iterator[Passage]:
    """Best first."""
    asked = {question, *(message.content for message in shown if message.role == "user")}
    if max(map(len, asked)) <= BARE_CHARACTERS:
        # After several "Continue", the task itself has left the window.
        tasks = (n for n, m in enumerate(hidden) if m.role == "user" and m.content not in asked)
        yield from _passages(hidden, max(tasks, default=len(hidden)))[:2]
    texts = [message.content for message in (*hidden, *shown)]
    found = [
        passage
        for passage in picker.bearing_on(texts, question, MOST_MATCHES)
        if not any(texts[passage.page][passage.start : passage.end] in m.content for m in shown)
    ]
    yield from found[:1]
    for passage in found[:1]:
        yield from _following(hidden, passage)
    yield from found[1:]
    for passage in found[1:3]:
        yield from _following(hidden, passage)


def _following(messages: Sequence[Message], passage: Passage) -> list[Passage]:
    """A heading or a question may name a subject that what follows it does not."""
    after = _passages(messages, passage.page, passage.end)
    if not after and messages[passage.page].role == "user":
        after = _passages(messages, passage.page + 1)
    return after[:1]


def _passages(messages: Sequence[Message], number: int, at: int = 0) -> list[Passage]:
    """The first few of a message, from `at` on."""
    text = (
        messages[number].content[at : at + 4 * SHORT_PASSAGE_BYTES]
        if number < len(messages)
        else ""
    )
    rows = Index.of([text], SHORT_PASSAGE_BYTES).rows.tolist()
    return [Passage(number, at + start, at + end) for _, start, end, _ in rows]
