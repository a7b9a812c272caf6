"""Tells, with no model call, that a message surely needs no tool. In any doubt a model decides.

It knows a plain request by how it begins, so a language that gate.toml lacks is always in doubt.
"""

import re
import tomllib
import unicodedata
from functools import cache
from importlib.resources import files

# In a longer message, a request could hide among the words that were pasted.
MAX_CHARACTERS = 400

_SENTENCE_END = re.compile(r"[.?!]+(?:\s+|$)|[。\n]")
_LATIN_ACCENT = re.compile(r"(?<=[a-z])[\u0300-\u036f]+")
_POLITE = re.compile(r"^[¿¡]?(?:(?:can|could|would) you )?(?:please,? )?")
_LATER_WORD = re.compile(r"(?<=[ '\"(])[^\W\d_]\w+")
_YEAR_OR_ADDRESS = re.compile(r"(?<!\d)20[2-9]\d(?!\d)|://|www\.|\w\.(?:com|org|net|io)\b")


def is_plain(message: str, *, after_pages: bool = False) -> bool:
    """`after_pages`: the conversation has pages, whose text is gone unless they are read again."""
    return _gate().is_plain(message) and not (after_pages and _gate().points_back(message))


@cache
def _gate() -> "_Gate":
    return _Gate()


class _Gate:
    def __init__(self) -> None:
        languages = tomllib.loads((files(__package__) / "gate.toml").read_text("utf-8")).values()

        def any_of(kind: str) -> str:
            return "|".join(entry for language in languages for entry in language.get(kind, ()))

        self._social = re.compile(rf"(?:(?:{any_of('social')})\b[, ]*)*")
        self._opening = re.compile(rf"(?:{any_of('openings')})(?:\b|(?<=[\d(]))")
        self._timeless = re.compile(rf"(?:{any_of('timeless')})\b")
        self._edit = re.compile(any_of("edits"))
        self._doubt = re.compile(rf"\b(?:{any_of('doubts')})")
        # Each language by itself: what points in one is another word in the next.
        self._pointing = [
            re.compile(rf"(?=(?:{'|'.join(each['openings'])})\b).*\b(?:{each['pointers']})\b")
            for each in languages
            if "openings" in each
        ]
        self._lasting_name = re.compile(any_of("names"))

    def is_plain(self, message: str) -> bool:
        text = unicodedata.normalize("NFKC", message.lstrip()[:MAX_CHARACTERS])
        request, _, material = text.partition(":")
        if material.strip() and self._edit.fullmatch(_folded(request)):
            return not (self._in_doubt(_folded(request)) or _YEAR_OR_ADDRESS.search(text))
        if len(message.strip()) > MAX_CHARACTERS:
            return False
        return all(map(self._is_plain_sentence, _SENTENCE_END.split(text)))

    def points_back(self, message: str) -> bool:
        sentences = map(_folded, _SENTENCE_END.split(message.lstrip()[:MAX_CHARACTERS]))
        unsure = [each for each in sentences if not self._timeless.match(each)]
        return any(pointing.match(each) for pointing in self._pointing for each in unsure)

    def _is_plain_sentence(self, sentence: str) -> bool:
        folded = _folded(sentence)
        if self._social.fullmatch(folded):
            return True
        if self._in_doubt(folded):
            return False
        if self._timeless.match(folded):
            return True
        return bool(self._opening.match(folded)) and not self._has_name(sentence)

    def _in_doubt(self, folded: str) -> bool:
        return bool(self._doubt.search(folded) or _YEAR_OR_ADDRESS.search(folded))

    def _has_name(self, sentence: str) -> bool:
        """What has a name may have changed, or come to be, since a model was trained."""
        capitalised = (word for word in _LATER_WORD.findall(sentence.strip()) if not word.islower())
        return not all(self._lasting_name.fullmatch(word.lower()) for word in capitalised)


def _folded(text: str) -> str:
    plain = _LATIN_ACCENT.sub("", unicodedata.normalize("NFD", text.lower().replace("’", "'")))
    return _POLITE.sub("", " ".join(unicodedata.normalize("NFC", plain).split()))
