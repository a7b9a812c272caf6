"""What makes a title: the request for one, and the rules that any answer is held to."""

import re
from collections.abc import Sequence

import msgspec
import regex

from breeze.orchestrator.chat.message import Message
from breeze.orchestrator.filters.reasoning import TAGS, ReasoningSplitter

MOST_WORDS = 4
MOST_CHARACTERS = 60
TITLE_TOKENS = 32
TITLE_REQUEST = (
    "Name the topic of our conversation in at most four words, in the language that I wrote in. "
    "Reply with those words only."
)

_JSON_STRING = r'\s*("(?:[^"\\]|\\.)*)'
_JSON_TITLE = re.compile(r'[{,]\s*"title"\s*:' + _JSON_STRING, re.IGNORECASE)
_JSON_FIRST = re.compile(r'(?:\{\s*"[^"]*"\s*:|^\s*\[)' + _JSON_STRING)
_LABEL = re.compile(
    r"^(?:[^:：]{0,60}\b(?:title|topic|subject|summary|titre|titel|título|titolo|tytuł|sujet|thema"
    r"|tema|заголовок|название|тема)\b[^:：]{0,40}|标题|標題|主题|主題|タイトル|제목|العنوان)[:：]"
    r"|^\W*title\s+[-–—]\s"
    r"|^\W*the topic of (?:our|this|the) conversation (?:is|was)(?: about)?\b:?",
    re.IGNORECASE,
)
_TAGS = re.compile(r"</?[a-zA-Z|][^<>]*>|^\s*```\w*|\]\([^)]*\)|^\s*(?:[-+#>]+|\d+[.)])\s", re.M)
# An apostrophe or underscore inside a word belongs to it.
_MARKS = regex.compile(r"""[*`~"“”„«»「」『』《》\[\]{}<>|\\]|(?<!\w)['‘’_#]+|['‘’_]+(?![^\W_])""")
_EDGES = " .,:;!?-–—…。，、：；！？"
# Articles, prepositions and conjunctions that a cut would leave dangling.
_DANGLING = re.compile(
    r"(?: (?:a|an|the|of|in|on|at|to|for|from|with|by|and|or|my|your"
    r"|de|du|des|del|la|le|les|el|en|et|y|un|una|une|para|pour|der|das|und|mit|von|für|в|на|и))+$"
)


def _tidy(line: str) -> str:
    words = regex.sub(r"\p{Cc}", " ", _MARKS.sub("", line)).split()
    words = [word for word in words if word.strip(_EDGES)]
    title = " ".join(words[:MOST_WORDS])
    if len(words) > MOST_WORDS:
        title = _DANGLING.sub("", title)
    if len(title) > MOST_CHARACTERS:
        ends = [grapheme.end() for grapheme in regex.finditer(r"\X", title)]
        title = title[: max((end for end in ends if end <= MOST_CHARACTERS), default=0)]
    return title.rstrip(_EDGES)


def clean_title(answer: str, history: Sequence[Message]) -> str:
    """The model's title, or else the user's first words."""
    _, text = ReasoningSplitter().feed(answer)
    for begins, ends in TAGS.items():
        text = text.rpartition(ends)[2].partition(begins)[0]
    text = text[:2000]
    if value := _JSON_TITLE.search(text) or _JSON_FIRST.search(text):
        try:
            text = msgspec.json.decode(value[1] + '"', type=str)
        except msgspec.DecodeError:
            text = ""
    elif text.lstrip().removeprefix("```json").lstrip().startswith("{"):
        text = ""
    lines = [_LABEL.sub("", line) for line in _TAGS.sub("", text).splitlines()]
    # A line that ends in a colon only introduces the next.
    lines = [line for line in lines if not line.rstrip("* ").endswith((":", "："))]
    # A small model may only repeat the request.
    lines = [line for line in lines if "topic of our conversation" not in line.lower()]
    questions = (message.content[:2000] for message in history[:8] if message.role == "user")
    lines += [_TAGS.sub("", question) for question in questions]
    return next(filter(None, map(_tidy, lines)), "New Chat")


def opening(history: Sequence[Message]) -> list[Message]:
    """As much of a conversation as its title needs."""
    return [Message(message.role, message.content[:600]) for message in history[:4]]
