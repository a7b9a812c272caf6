"""Compares text whatever its case and accents."""

import re
import unicodedata
from collections import defaultdict

from breeze.store.conversations.bodies import slices

# The accents of the Latin, Greek and Cyrillic scripts, the points of Hebrew and Arabic, and emoji
# selectors. The marks of other scripts spell vowels and consonants, so they count.
_ACCENTS = (
    "[\u0300-\u036f\u1ab0-\u1aff\u1dc0-\u1dff\u0591-\u05bd\u05bf\u05c1\u05c2\u05c7"
    "\u0640\u064b-\u065f\u0670\ufe00-\ufe0f]"
)
# Unicode does not take these apart.
_PLAIN = dict(zip("ıøłđħŧ’ʼæœ", [*"ioldht''", "ae", "oe"], strict=True))
_WIDTH_FORMS = range(0xFF00, 0xFFF0)
_LONGEST_FORM = 3


def _folded(character: str) -> str:
    apart = unicodedata.normalize("NFKD" if ord(character) in _WIDTH_FORMS else "NFD", character)
    bare = re.sub(_ACCENTS, "", apart).casefold()
    return "".join(_PLAIN.get(each, each) for each in bare)


class Folding:
    """Takes a fifth of a second to make."""

    def __init__(self) -> None:
        self._table: dict[int, str] = {}
        self._forms: dict[str, str] = defaultdict(str)
        for character in map(chr, range(0x20000)):
            if (folded := _folded(character)) != character:
                self._table[ord(character)] = folded
                self._forms[folded] += character

    def fold(self, text: str) -> str:
        if text.isascii():
            return text.lower()
        return "".join(piece.translate(self._table) for piece in slices(text))

    def place(self, text: str, count: int) -> int:
        """The most characters at the start of `text` that fold into no more than `count`."""
        at = 0
        for step in (4096, 64, 1):
            while at < len(text) and (size := len(self.fold(text[at : at + step]))) <= count:
                at, count = at + step, count - size
        return min(at, len(text))

    def pattern(self, word: str, letters: int) -> str:
        """For MongoDB: matches every spelling of the first `letters` of a folded word."""
        units: list[str] = []
        while word and len(units) < letters:
            size = next((n for n in range(_LONGEST_FORM, 1, -1) if word[:n] in self._forms), 1)
            unit, word = word[:size], word[size:]
            spelled = f"{_ACCENTS}*".join(self._any_of(each, each) for each in unit)
            units.append(f"(?:{self._any_of(unit)}|{spelled})" if len(unit) > 1 else spelled)
        return f"{_ACCENTS}*".join(units)

    def _any_of(self, folded: str, itself: str = "") -> str:
        characters = itself + self._forms.get(folded, "")
        return "[" + "".join(rf"\x{{{ord(each):x}}}" for each in characters) + "]"
