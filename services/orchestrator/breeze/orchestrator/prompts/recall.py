"""Passages from the part of a conversation that no longer fits, for the question at hand."""

import re
from collections import Counter
from collections.abc import Iterator, Sequence

from breeze.orchestrator.chat.message import Message
from breeze.orchestrator.prompts.passages import SHORT_PASSAGE_BYTES, Index, Passage, Picker
from breeze.orchestrator.prompts.terms import Terms
from breeze.orchestrator.prompts.window import Kept
from breeze.orchestrator.servers.tokens import TokenCounter

HEADING = "From earlier in our conversation:"
MOST_CHARACTERS = 4_000_000
# A question this short, such as "Continue", has no subject of its own.
BARE_CHARACTERS = 24
CANDIDATES = 32
# Those that are shown anyway count too, so a subject that is all over the chat costs no tokens.
MOST_MATCHES = 8
# One word in common with a longer question is often chance, and every token adds to the wait.
MOST_WEAK_MATCHES = 2
LABEL_TOKENS = 6

_SENTENCE = re.compile(r".+?(?:[.?!]\s+|[。？！\n]\s*|\Z)", re.DOTALL)


def recalled(kept: Kept, question: str, tokens: int, counter: TokenCounter, picker: Picker) -> str:
    """Empty if nothing bears on `question`. No model is called."""
    hidden = _newest(kept.hidden)
    room, chosen = tokens - counter.count(HEADING), set[Passage]()
    for whole, core in _wanted(hidden, kept.messages, question, picker):
        content = hidden[whole.page].content
        # Where a script costs many tokens, one sentence must do.
        passage = whole if counter.count(content[whole.start : whole.end]) < tokens / 5 else core
        cost = counter.count(content[passage.start : passage.end]) + LABEL_TOKENS
        if passage not in chosen and cost <= room:
            chosen.add(passage)
            room -= cost
    parts, last_page, last_end = [HEADING], -1, 0
    for page, start, end in sorted(chosen):
        if page != last_page or start > last_end:
            parts.append(f"\n{'I' if hidden[page].role == 'user' else 'You'} wrote: ")
            last_page, last_end = page, start
        parts.append(hidden[page].content[last_end:end])
        last_end = max(end, last_end)
    return "".join(parts).rstrip() if chosen else ""


def _newest(messages: Sequence[Message]) -> Sequence[Message]:
    size = 0
    for index in reversed(range(len(messages))):
        if (size := size + len(messages[index].content)) > MOST_CHARACTERS:
            return messages[index + 1 :]
    return messages


def _wanted(
    hidden: Sequence[Message], shown: Sequence[Message], question: str, picker: Picker
) -> Iterator[tuple[Passage, Passage]]:
    """Passages, best first, each with the part of it that matters most."""
    asked = {question, *(message.content for message in shown if message.role == "user")}
    if max(map(len, asked)) <= BARE_CHARACTERS:
        # After several "Continue", the task itself has left the window.
        tasks = (n for n, m in enumerate(hidden) if m.role == "user" and m.content not in asked)
        yield from ((each, each) for each in _passages(hidden, max(tasks, default=len(hidden)))[:2])
    texts = [message.content for message in (*hidden, *shown)]
    found = [
        (passage, core)
        for passage, core in _matches(texts, question, picker)
        if not any(texts[core.page][core.start : core.end] in each.content for each in shown)
    ]
    for group in (found[:1], found[1:]):
        yield from group
        for passage, _ in group[:2]:
            yield from ((each, each) for each in _following(hidden, passage))


def _matches(texts: Sequence[str], question: str, picker: Picker) -> list[tuple[Passage, Passage]]:
    """Each with its best sentence. Sentences that have the same words of the question take turns
    with those that have others, since no one knows which words are the subject."""
    terms, seen, ranked = Terms(), Counter[frozenset[int]](), []
    asked, weak = frozenset(terms.asked(question)), 0
    for passage in picker.bearing_on(texts, question, CANDIDATES):
        sentences = _SENTENCE.finditer(texts[passage.page], passage.start, passage.end)
        scored = ((asked.intersection(terms.of(each[0])), each.span()) for each in sentences)
        words, span = max(scored, key=lambda each: len(each[0]))
        if len(words) <= 1 < len(asked) - 1 and (weak := weak + 1) > MOST_WEAK_MATCHES:
            continue
        ranked.append((seen[words] - len(words), passage, Passage(passage.page, *span)))
        seen[words] += 1
    ranked.sort(key=lambda each: each[0])
    return [(passage, core) for _, passage, core in ranked[:MOST_MATCHES]]


def _following(messages: Sequence[Message], passage: Passage) -> list[Passage]:
    """A heading or a question may name a subject that what follows it does not."""
    after = _passages(messages, passage.page, passage.end)
    if not after and messages[passage.page].role == "user":
        after = _passages(messages, passage.page + 1)
    return after[:1]


def _passages(messages: Sequence[Message], number: int, at: int = 0) -> list[Passage]:
    """The first few of a message, from `at` on."""
    text = messages[number].content if number < len(messages) else ""
    rows = Index.of([text[at : at + 4 * SHORT_PASSAGE_BYTES]], SHORT_PASSAGE_BYTES).rows.tolist()
    return [Passage(number, at + start, at + end) for _, start, end, _ in rows]
