"""Finds the rows of a table that sum up others, and would count twice."""

import re
from collections.abc import Iterator
from dataclasses import dataclass
from statistics import fmean

from breeze.orchestrator.media.tables.layout import Row, kind

# The most rows that sum up a table at its end.
FOOTER_ROWS = 8

_SUM = (
    r"\b(?:(?:sub-?)?tota(?:l|ls|le|ux|al)|sum|summa|suma|somme|(?:zwischen|gesamt)?summe"
    r"|(?:ins)?gesamt(?:ergebnis)?|razem|итого?|всего|المجموع)\b|[合总總小][计計]|합계"
)
_BALANCE = r"(?:opening|closing|beginning|ending) balance|(?:anfangs|end|schluss)saldo"
_TOTAL = re.compile(rf"{_SUM}|{_BALANCE}|\bergebnis\b|集計|汇总", re.IGNORECASE)
_ONLY_TOTAL = re.compile(rf"(?:grand )?(?:{_SUM}):?", re.IGNORECASE)
_STATISTIC = re.compile(
    r"(?:average|avg|mean|median|m(?:ax|in)(?:imum)?|count|std\.? ?dev|durchschnitt|mittelwert"
    r"|anzahl|moyenne|promedio|m[eé]dia|среднее|平均值?|평균)[.:]?",
    re.IGNORECASE,
)

Numbers = list[float | None]


@dataclass
class Totals:
    """A name alone proves nothing, since a company can be called Total."""

    body: list[Row]
    numbers: list[Numbers]
    # The places of the columns that can hold a row's name.
    labels: list[int]

    def find(self) -> tuple[set[int], list[str]]:
        """The rows, and what is doubtful."""
        named, last = self._named(), len(self.body) - 1
        footer = self._footer(named)
        # The last row can be a total in any language.
        first = footer.start if footer else last
        odd = {at for at in range(first, last + 1) if self._is_odd(at, first)}
        found = odd & named
        candidates, nameless = named | odd, self._nameless()
        # Rows without a name are totals only if they all add up.
        if not (nameless and nameless <= (added := self._of_above(candidates | nameless, found))):
            added = self._of_above(candidates, found)
        found = added | self._of_below(named, added)
        if len(named - found) >= max(2, len(named & found)):
            # Where the word is mostly part of a name, a row adds up by chance.
            found -= named - set(footer)
        if found.intersection(footer) or self._has_mean(footer):
            found |= set(footer) - named
        doubts = []
        for at in sorted(named - found):
            name = self._name(at, _ONLY_TOTAL)
            if name and any(column[at] for column in self.numbers):
                # A figure was changed after the total was typed, or rows were filtered out.
                stale = at in footer and self._is_largest(at)
                found |= {at} if stale else set()
                fate = "was left out" if stale else "counts as data"
                doubts.append(f"The row {name} is not the sum of the other rows, and {fate}.")
        if found.intersection(footer) and (heads := self._group_heads(found)):
            return found | heads, []
        return found, list(dict.fromkeys(doubts))

    def _named(self) -> set[int]:
        named: set[int] = set()
        for place in self.labels:
            cells = [row[place] for row in self.body]
            own = {c for c in set(cells) if isinstance(c, str) and _TOTAL.search(c[:60])}
            named.update(at for at, cell in enumerate(cells if own else ()) if cell in own)
        return named

    def _name(self, at: int, words: re.Pattern[str]) -> str:
        cells = (str(self.body[at][place]) for place in self.labels)
        return next(filter(words.fullmatch, cells), "")

    def _nameless(self) -> set[int]:
        rows = list(range(len(self.body) if self.labels else 0))
        for place in self.labels:
            rows = [at for at in rows if self.body[at][place] == ""]
        return set(rows)

    def _footer(self, named: set[int]) -> range:
        """The last rows, as far as they are named like totals or statistics."""
        start = end = len(self.body)
        while start > max(1, end - FOOTER_ROWS) and (
            start - 1 in named or self._name(start - 1, _STATISTIC)
        ):
            start -= 1
        return range(start, end)

    def _is_odd(self, at: int, end: int) -> bool:
        """Whether it has a gap, or a word for a date, where the rows before `end` have none."""
        return end >= 2 and any(
            len(before := {kind(row[place]) for row in self.body[max(0, end - 5) : end]}) == 1
            and before not in ({""}, {kind(self.body[at][place])})
            for place in self.labels
        )

    def _of_above(self, candidates: set[int], known: set[int]) -> set[int]:
        """`known`, and those that add up all rows above them, or those since the last total."""
        body, found = self.body, set(known)
        for column in self.numbers:
            everything, start, rows = 0.0, 0, 0
            group, count = 0.0, 0
            for at in sorted(candidates):
                added, more = _sum(column[start:at]), at - start
                everything, rows = everything + added, rows + more
                group, count = group + added, count + more
                value, start = column[at] or 0, at + 1
                # One row above proves little, since two rows can be equal.
                gaps = body[at].count("") > body[at - 1].count("")
                named = any(body[at][place] != "" for place in self.labels)
                sure = count > 1 or (named and gaps) or self._name(at, _ONLY_TOTAL)
                if (
                    at in found
                    or (sure and _is_close(value, group, at))
                    or (rows > 1 and _is_close(value, everything, at))
                ):
                    found.add(at)
                    group, count = 0.0, 0
                else:
                    everything, rows = everything + value, rows + 1
                    group, count = group + value, count + 1
        return found

    def _of_below(self, named: set[int], found: set[int]) -> set[int]:
        """Those that add up the rows down to the next total, or all rows."""
        starts, below, totals = sorted(named), set[int](), named | found
        for column in self.numbers if named - found else ():
            everything = _sum(column) - _sum([column[at] for at in totals])
            for at, end in zip(starts, [*starts[1:], len(column)], strict=True):
                sums = [_sum(column[at + 1 : end])] * (end - at > 2)
                sums += [everything] * (len(column) - len(totals) > 1)
                if any(_is_close(column[at] or 0, each, len(column)) for each in sums):
                    below.add(at)
        return below

    def _has_mean(self, footer: range) -> bool:
        return any(
            value and abs(value - fmean(above)) <= 0.005 * abs(value)
            for column in (self.numbers if footer else ())
            if len(above := [each for each in column[: footer.start] if each is not None]) > 1
            for value in column[footer.start :]
        )

    def _is_largest(self, at: int) -> bool:
        return any(
            abs(column[at] or 0) > max(abs(value or 0) for value in column[:at])
            for column in self.numbers
        )

    def _group_heads(self, found: set[int]) -> set[int]:
        """A pivot table puts each group's sum above its rows, under no name but the group's."""
        rows = [at for at in range(len(self.body)) if at not in found]
        for column in self.numbers if rows else ():
            half = _sum([column[at] for at in rows]) / 2
            if any(_is_close(total or 0, half, len(rows)) for total in column[rows[-1] + 1 :]):
                heads = set(_heads(column, rows))
                if _is_close(half, _sum([column[at] for at in heads]), len(rows)):
                    return heads
        return set()


def _heads(column: Numbers, rows: list[int]) -> Iterator[int]:
    """Each row that the rows after it add up to, and then the row after those."""
    remaining = iter(rows)
    for head in remaining:
        added = 0.0
        for at in remaining:
            if _is_close(column[head] or 0, added := added + (column[at] or 0), at - head):
                yield head
                break


def _sum(values: Numbers) -> float:
    return sum(filter(None, values))


def _is_close(total: float, added: float, rows: int) -> bool:
    """Each figure may have been rounded to cents."""
    return bool(total) and abs(total - added) <= min(0.005 * (rows + 1), 1e-4 * abs(total))
