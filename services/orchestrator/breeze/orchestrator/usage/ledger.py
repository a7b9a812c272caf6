"""The usage that the store is not yet known to have counted."""

import itertools
import secrets
from collections import Counter

from breeze.v1.people_pb2 import RecordUsageRequest, UsageRow

ROWS_PER_BATCH = 1000
# Where there is no store at all, nothing else would bound them.
MOST_ROWS = 100_000


class Ledger:
    def __init__(self) -> None:
        self._writer = secrets.token_hex(8)
        self._sequence = itertools.count(1)
        self._rows: dict[tuple[str, str, str], UsageRow] = {}
        self._batch: RecordUsageRequest | None = None
        self._tokens = Counter[tuple[str, str]]()

    def add(self, date: str, user: str, model: str, prompt: int, completion: int) -> None:
        if (row := self._rows.get((date, user, model))) is None:
            row = self._rows[date, user, model] = UsageRow(date=date, user_id=user, model=model)
        row.prompt_tokens += prompt
        row.completion_tokens += completion
        row.requests += 1
        self._tokens[date, user] += prompt + completion
        if len(self._rows) > MOST_ROWS:
            self._subtract(self._rows.pop(next(iter(self._rows))))

    def tokens(self, date: str, user: str) -> int:
        return self._tokens[date, user]

    @property
    def rows(self) -> int:
        return len(self._rows) + (len(self._batch.rows) if self._batch else 0)

    def batch(self) -> RecordUsageRequest | None:
        """The same one until it is settled, since the store may have counted it already."""
        if self._batch is None and self._rows:
            keys = list(itertools.islice(self._rows, ROWS_PER_BATCH))
            self._batch = RecordUsageRequest(
                writer=self._writer, sequence=next(self._sequence), rows=map(self._rows.pop, keys)
            )
        return self._batch

    def settle(self) -> None:
        for row in self._batch.rows if self._batch else ():
            self._subtract(row)
        self._batch = None

    def _subtract(self, row: UsageRow) -> None:
        key = row.date, row.user_id
        self._tokens[key] -= row.prompt_tokens + row.completion_tokens
        if not self._tokens[key]:
            del self._tokens[key]
