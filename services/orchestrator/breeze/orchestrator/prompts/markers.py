"""Disarms what a model server or a renderer would act on, and leaves all other text as it is.

Look-alikes keep the text readable. No replacement can join its neighbours into a new marker.
"""

import re

from breeze.orchestrator.chat.page import printable

_TOKEN_NAMES = (
    r"bos|eos|sop|eop|think|SYS|endoftext|tool_(?:calls?|response)"
    r"|(?:start|end|begin)_of_\w+|\w+_(?:soft_token|token_around_image)|fim_\w+|__\w+__"
    r"|(?:extra_id_|unused|SPECIAL_)\d+|(?:seed|minimax):\w+"
)
_SERVER = (
    (re.compile(rf"<(?=[|｜][^\s<>]{{1,60}}>|\w{{1,30}}\|>|/?(?:{_TOKEN_NAMES})>)"), "‹"),
    # Ollama's place for an image, and the markers of Mistral and GLM.
    (
        re.compile(
            r"\[(img-\d+|/?(?:INST|THINK|SYSTEM_PROMPT|AVAILABLE_TOOLS|TOOL_(?:CALLS|RESULTS|CONTENT)"
            r"|IMG(?:_BREAK|_END)?|[gs]MASK))\]"
        ),
        r"(\1)",
    ),
)
# These are also elements of HTML and RSS. They stand for media only in a prompt that has some.
_MEDIA = re.compile(r"<(?=(?:image|video|audio)>)")
_OURS = (
    (re.compile(r"<(?=\s{0,9}/?\s{0,9}(?:evidence|think)\b)", re.IGNORECASE), "‹"),
    # In some templates these end a turn or list tools, but a user may well ask about them.
    (re.compile(r"<(?=/?(?:s|tools?)>)"), "‹"),
    (re.compile(r"breeze-ui", re.IGNORECASE), "breeze ui"),
    (re.compile(r"(?<![\w#])!\[(?=[^\]\n]{0,200}\]\()"), "! ["),
)
# What would pass for our sources: a number that opens a line of text, or follows a sentence.
_CITATION = re.compile(
    r"^\[\d{1,3}\](?= \S)|(?<=\w[.,;!?。”])(?:\[\d{1,3}\]){1,9}(?!\S)", re.MULTILINE
)


def defused(text: str, *, beside_images: bool = False) -> str:
    """For a user's own words: without the markers of a model server."""
    for pattern, replacement in _SERVER:
        text = pattern.sub(replacement, text)
    return _MEDIA.sub("‹", text) if beside_images else text


def inert(text: str) -> str:
    """For quoted text: also without hidden characters, and what would pass for Breeze's own."""
    text = defused(printable(text))
    for pattern, replacement in _OURS:
        text = pattern.sub(replacement, text)
    return _CITATION.sub(lambda found: found[0].replace("[", "(").replace("]", ")"), text)
