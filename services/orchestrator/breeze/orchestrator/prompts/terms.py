"""Turns text in any script into numbers that are equal for the forms of one word."""

import re
import unicodedata
import zlib

import regex
import Stemmer  # type: ignore[import-not-found]

# Words that begin alike share all but these bits. That finds endings that no stemmer knows.
ENDING_BITS = 10
MAX_TERMS = 128

_URL = re.compile(r"https?://[!-~]+")
_UNSPACED = r"\p{Han}\p{Hiragana}\p{Katakana}\p{Hangul}\p{Thai}\p{Lao}\p{Khmer}\p{Myanmar}ー"
_WORD = regex.compile(rf"([{_UNSPACED}]+)|([^\W_{_UNSPACED}]+)")
_PLAIN_WORD = re.compile(r"[^\W_]+")
# Past Cyrillic, but for punctuation and symbols: where `re` would split words in the wrong places.
_OTHER_SCRIPT = re.compile("[\u0530-\u1fff\u2e80-\U0010ffff]")
_ACCENT = re.compile("[\u0300-\u036f]")
_STEMMERS = {"CYRILLIC": "russian", "GREEK": "greek", "ARABIC": "arabic", "DEVANAGARI": "hindi"}
# In a long text, rarity tells which words matter. A few messages are too little to go by.
_COMMON = """
    a about after again all also am an and any are as at be because been before but by can could
    d did do does doing don for from get got had has have he hello her here hi him his how i if in
    into is it its just know ll m many may me more most much must my need no not now of ok okay on
    one or other our please re s said say she should so some t tell than thank thanks that the
    their them then there these they this those to told too up us ve very want was we were what
    when where which who whose why will with would yes you your
    aber als auch auf aus bei bitte danke das dass dem den der des die du ein eine einem einen einer
    es fur hat habe ich im ist kann mein meine mich mir mit nicht oder sich sie sind und von wann
    war warum welche welchem welchen welcher welches wer wie wir wo zu zum zur
    darf dir meinem meinen meiner meines muss noch nochmal soll uber uns unser unsere viel
    au avec ce cette comment dans de elle en est et il je l la le les ma merci mes mon ne nous ou
    par pas pour qu quand que quel quelle qui quoi sont sur tu un une vous
    al como con cual cuando del donde el esta este gracias las lo los mi para por se su una y yo
    che cosa da di e em meu minha na nao non o os per qual um uma
    а бы был была в вы где да для если и из как какои когда кто ли меня мне мои моя мы на не но о
    он она по с спасибо так ты у что это я
    です ます すか ですか この その
"""
# Chinese has no spaces, so these would also make pairs with the words beside them.
_COMMON_CHINESE = re.compile(
    "什么|怎么样?|为什么|多少|哪[里个些]|[我你他她]们|[这那一]个|可以|请问|谢谢|关于|之前|刚才|告诉|记得"
    "|[说提]过|来着|一下|[的是吗呢吧啊我你跟]"
)


def fold(text: str) -> str:
    """Without letter case, accents, ligatures and full-width forms."""
    if text.isascii():
        return text.lower()
    return unicodedata.normalize(
        "NFC", _ACCENT.sub("", unicodedata.normalize("NFKD", text))
    ).casefold()


def words(text: str) -> list[str]:
    folded = fold(text)
    if folded.isascii() or not _OTHER_SCRIPT.search(folded):
        return _PLAIN_WORD.findall(folded)
    found = []
    for run, word in _WORD.findall(folded):
        # Without spaces to go by, pairs of characters stand in for words.
        found += [word] if word else [run[at : at + 2] for at in range(max(1, len(run) - 1))]
    return found


class Terms(dict[str, int]):
    """The term of each word, worked out once. Stemmers have state, so this is for one thread."""

    def __init__(self) -> None:
        self._stemmers: dict[str, Stemmer.Stemmer] = {}

    def __missing__(self, word: str) -> int:
        # A table has millions of different numbers, and a large dict is a slow one.
        if len(self) > 50_000:
            self.clear()
        stem = beginning = word
        if word.isalpha() or not word.isascii():
            language = _STEMMERS.get(unicodedata.name(word[0], "").partition(" ")[0], "english")
            if language not in self._stemmers:
                self._stemmers[language] = Stemmer.Stemmer(language, 0)
            stem = self._stemmers[language].stemWord(word)[:10]
            beginning = stem[:4]
        ending = zlib.crc32(stem.encode()) % 2**ENDING_BITS
        self[word] = zlib.crc32(beginning.encode()) >> ENDING_BITS << ENDING_BITS | ending
        return self[word]

    def of(self, text: str) -> list[int]:
        return [self[word] for word in words(text)]

    def asked(self, question: str) -> list[int]:
        """The distinct terms of a question that say what it is about."""
        # In a long message, the question stands before or after what was pasted.
        ends = question if len(question) <= 1000 else f"{question[:500]} {question[-500:]}"
        common = set(_COMMON.split())
        said = words(_COMMON_CHINESE.sub(" ", _URL.sub(" ", ends)))
        terms = list(dict.fromkeys(self[word] for word in said if word not in common))
        half = MAX_TERMS // 2
        return terms if len(terms) <= MAX_TERMS else terms[:half] + terms[-half:]
