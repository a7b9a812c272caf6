"""Mends the punctuation of JSON.

Only quotes, commas, comments and the spelling of constants change. Nothing is closed and no value
is supplied, so text that was cut off stays invalid.
"""

import json
import re

_TOKEN = re.compile(
    r"""
      (?P<gap>(?:\s|//[^\n]*|/\*.*?\*/)++)
    | (?P<string>"(?:[^"\\]|\\.)*+"|'(?:[^'\\]|\\.)*+'|“(?:[^”\\]|\\.)*+”)
    | (?P<word>[\w.+-]+)
    | (?P<mark>[{}\[\]:,])
    """,
    re.VERBOSE | re.DOTALL,
)
_INSIDE_STRING = re.compile(r'\\(?:["\\/bfnrt]|u[0-9a-fA-F]{4}|\')|["\\\x00-\x1f]')
_CONSTANTS = {"True": "true", "False": "false", "None": "null"}
_BEFORE_VALUE = ("{", "[", ":", ",")
_CLOSERS = ("}", "]")


def _escaped(match: re.Match[str]) -> str:
    if match[0] == "\\'":
        return "'"
    return match[0] if len(match[0]) > 1 else json.dumps(match[0])[1:-1]


def mend_syntax(text: str) -> str:
    """The result may still be invalid JSON."""
    tokens: list[str] = []
    position, gap = 0, ""
    while match := _TOKEN.match(text, position):
        position, token = match.end(), match[0]
        if match.lastgroup == "gap":
            gap = token
            continue
        last = tokens[-1] if tokens else "["
        # Within a line, 1 000 may be one number and "a "b" c" one string.
        apart = last in _CLOSERS or "\n" in gap
        if match.lastgroup == "string":
            token = f'"{_INSIDE_STRING.sub(_escaped, token[1:-1])}"'
        if token == ":" and last.isidentifier():
            tokens[-1] = json.dumps(last)
        elif token in _CLOSERS:
            if last == "," and tokens[-2:-1] not in (["["], ["{"]):
                tokens.pop()
        elif apart and token not in (":", ",") and last not in _BEFORE_VALUE:
            tokens.append(",")
        tokens.append(token)
        gap = ""
    return " ".join(_CONSTANTS.get(token, token) for token in tokens) + text[position:]
