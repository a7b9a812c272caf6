"""`query_table`: read-only SQL over the spreadsheets that are attached to a conversation."""

from dataclasses import dataclass
from functools import partial
from pathlib import PurePosixPath

from breeze.common.workers.child import JobFailed
from breeze.orchestrator.calls.turn import Turn
from breeze.orchestrator.chat.page import Page
from breeze.orchestrator.files.files import Files
from breeze.orchestrator.files.library import Held
from breeze.orchestrator.files.parts import TABLES
from breeze.orchestrator.media.document import Table, doubts_of
from breeze.orchestrator.media.names import identifiers
from breeze.orchestrator.prompts.markers import inert
from breeze.orchestrator.servers.protocol import Json
from breeze.orchestrator.tools.tool import Result, Tool
from breeze.v1.chat_pb2 import Warning

MAX_ROWS = 200
QUERY_SECONDS = 10
# As many databases as SQLite attaches.
MAX_FILES = 10
# Past this, the description leaves out examples, and then columns. An error lists them.
DESCRIPTION_CHARACTERS = 2400

DESCRIPTION = (
    "Runs one SQLite SELECT over the attached spreadsheets. Use it for every sum, count, average, "
    "ranking or chart of their data. Dates are text, YYYY-MM-DD: a month is substr(column, 1, 7). "
    "Rows of totals are left out. The tables:\n"
)
PARAMETERS = {
    "type": "object",
    "properties": {"sql": {"type": "string", "description": "One SELECT statement."}},
    "required": ["sql"],
}

# Each table by its name in SQL, with its file.
Named = dict[str, tuple[Held, Table]]


@dataclass
class Tables:
    files: Files

    def offer(self, turn: Turn) -> list[Tool]:
        user, ids = turn.question.user_id, dict.fromkeys(turn.question.files)
        opened = (self.files.library.opened(user, file_id) for file_id in ids)
        files = [held for held in opened if held and held.document.tables][-MAX_FILES:]
        if not files:
            return []
        found = [(held, table) for held in files for table in held.document.tables]
        named = dict(
            zip(identifiers((_title(*each) for each in found), "table"), found, strict=True)
        )
        description = DESCRIPTION + _describe(named, DESCRIPTION_CHARACTERS)
        return [Tool("query_table", description, PARAMETERS, partial(self._run, named))]

    async def _run(self, named: Named, arguments: Json, turn: Turn) -> Result:
        sql, user = str(arguments["sql"]), turn.question.user_id
        data, layout = list[bytes](), []
        for held in dict.fromkeys(held for held, _ in named.values()):
            data += (chunks := await self.files.library.part(held, TABLES))
            names = [name for name, (owner, _) in named.items() if owner is held]
            layout.append((sum(map(len, chunks)), names))
        job = "breeze.orchestrator.media.tables.queries:query"
        try:
            rows, more, read = await self.files.workers.run(
                job,
                data,
                layout,
                sql,
                MAX_ROWS,
                QUERY_SECONDS,
                user=user,
                seconds=3 * QUERY_SECONDS,
            )
        except JobFailed as error:
            meant = {name: each for name, each in named.items() if name in sql.lower()}
            listed = _describe(meant or named, DESCRIPTION_CHARACTERS)
            return Result([Page("query_table", "", f"It failed: {error}.\n{listed}")], ok=False)

        used = [each for name, each in named.items() if name in read]
        doubts = doubts_of(table for _, table in used)
        cut = f"The result has more rows than these first {MAX_ROWS}." * more
        lines = [f"The exact result of {' '.join(sql.split())[:500]}", doubts, cut]
        lines += [" | ".join(row) for row in rows] + ["(no rows)"] * (len(rows) == 1)
        source = used[0][0].page(used[0][1].section) if used else Page("query_table", "", "")
        page = Page(source.title, "", "\n".join(filter(None, lines)), source.file_id)
        said = {"file_unclear": doubts, "table_cut": cut}
        return Result(
            [page], [Warning(code=code, message=text) for code, text in said.items() if text]
        )


def _title(held: Held, table: Table) -> str:
    sheets, stem = held.document.sections, PurePosixPath(held.file.name).stem[:30]
    return f"{stem} {sheets[table.section].name}" if len(sheets) > 1 else stem


def _describe(named: Named, characters: int) -> str:
    room, lines = characters // len(named), []
    for name, (_, table) in named.items():
        full = "; ".join(f"{c.name} ({c.kind}: {c.about})" for c in table.columns)
        short = ", ".join(column.name for column in table.columns)
        if len(short) > room:
            short = short[:room].rpartition(",")[0] + " and more"
        lines.append(f"{name}, {table.rows} rows: {full if len(full) <= room else short}")
    return inert("\n".join(lines))
