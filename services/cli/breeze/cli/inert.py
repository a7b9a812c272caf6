"""Makes text from a model or a page harmless to a terminal."""

import re

# Control characters but tab and line feed, overrides of direction, and halves of surrogate pairs.
_UNSAFE = re.compile("[\x00-\x08\x0b-\x1f\x7f-\x9f\u202a-\u202e\u2066-\u2069\ud800-\udfff]")


def inert(text: str) -> str:
    return _UNSAFE.sub("", text)
