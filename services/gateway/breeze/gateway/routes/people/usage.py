"""The routes of usage and quotas."""

import csv
import io
from collections.abc import AsyncGenerator, Iterable
from typing import Annotated

import msgspec
from starlette.responses import Response

from breeze.common.errors import InvalidInput
from breeze.gateway.http.callers import Access
from breeze.gateway.http.listings import LINK, Paging, Pieces, next_page
from breeze.gateway.http.operations import Answer, Call, Routes, Time, doc
from breeze.gateway.http.responses import Json
from breeze.gateway.routes.people.admin import actor
from breeze.gateway.routes.records import Record, time
from breeze.v1 import people_pb2 as pb
from breeze.v1.people_pb2_grpc import AccountServiceStub, AdminServiceStub

routes = Routes()

CSV = "text/csv"
_NUMBERS = ("promptTokens", "completionTokens", "requests")
_COLUMNS = {
    "": ("date", "userId", "email", "model", *_NUMBERS),
    "day": ("date", "model", *_NUMBERS),
    "user": ("userId", "email", *_NUMBERS),
}


class Days(Paging, rename={"first": "from", "last": "to", "user_id": "userId"}):
    first: Annotated[str, doc("A UTC day. By default the first of the month.", format="date")] = ""
    last: Annotated[str, doc("A UTC day, included. By default today.", format="date")] = ""

    def proto(self) -> pb.UsageQuery:
        return pb.UsageQuery(from_date=self.first, to_date=self.last, **self.fields())


class Report(Days):
    user_id: Annotated[str, doc("Only this user's.")] = ""
    by: Annotated[
        str, doc("Totals of each day and model, or of each user.", enum=["day", "user"])
    ] = ""
    format: Annotated[str, doc("csv is the whole range, as a download.", enum=["json", "csv"])] = ""


class UsageRow(Record, kw_only=True):
    """A report leaves out what it sums over."""

    date: str | None = None
    user_id: Annotated[str, doc("Empty for calls that named no user.")] | None = None
    email: Annotated[str, doc("Empty if the id is no account's.")] | None = None
    model: str | None = None
    prompt_tokens: int
    completion_tokens: int
    requests: Annotated[int, doc("Model calls, of which one turn may make several.")]


class Quota(Record):
    tokens_per_day: int | None
    used_today: int
    resets_at: Time


def _rows(found: Iterable[pb.UsageRow], *, with_users: bool) -> list[UsageRow]:
    return [
        UsageRow(
            date=row.date or None,
            user_id=row.user_id if with_users else None,
            email=row.email if with_users else None,
            model=row.model or None,
            prompt_tokens=row.prompt_tokens,
            completion_tokens=row.completion_tokens,
            requests=row.requests,
        )
        for row in found
    ]


@routes.add("GET /users/me/usage", Access.USER)
async def get_usage(
    call: Call, query: Days
) -> Annotated[Json, Answer(list[UsageRow], headers=[LINK])]:
    """List the tokens used, by day and model"""
    asked = pb.GetUsageRequest(user_id=call.user_id, query=query.proto())
    page = await call.to.ask_store(AccountServiceStub(call.to.store).GetUsage, asked)
    link = next_page(call.request, page.next_page_token)
    return Json(_rows(page.rows, with_users=False), headers=link)


@routes.add("GET /users/me/quota", Access.USER)
async def get_quota(call: Call) -> Quota:
    """Get today's limit, and how much of it is used"""
    asked = pb.GetQuotaRequest(user_id=call.user_id)
    found = await call.to.ask_store(AccountServiceStub(call.to.store).GetQuota, asked)
    limit = found.tokens_per_day if found.HasField("tokens_per_day") else None
    return Quota(limit, found.used_today, time(found.resets_at))


@routes.add("GET /admin/usage", Access.ADMIN)
async def report_usage(
    call: Call, query: Report
) -> Annotated[Response, Answer(list[UsageRow], headers=[LINK]), Answer(str, CSV)]:
    """List everyone's tokens, 1,000 rows to a page"""
    by, accepts_csv = query.by.lower(), CSV in call.request.headers.get("accept", "").lower()
    asked = pb.ReportUsageRequest(
        actor=actor(call), query=query.proto(), target_id=query.user_id, by=by
    )
    match query.format.lower() or ("csv" if accepts_csv else "json"):
        case "csv":
            saved_as = {"content-disposition": 'attachment; filename="breeze-usage.csv"'}
            return Pieces(_csv(call, asked), {"content-type": f"{CSV}; charset=utf-8", **saved_as})
        case "json":
            page = await call.to.ask_store(AdminServiceStub(call.to.store).ReportUsage, asked)
            link = next_page(call.request, page.next_page_token)
            return Json(_rows(page.rows, with_users=by != "day"), headers=link)
    raise InvalidInput("invalid_field", "format must be json or csv.")


async def _csv(call: Call, asked: pb.ReportUsageRequest) -> AsyncGenerator[bytes]:
    heading = True
    while heading or asked.query.page_token:
        page = await call.to.ask_store(AdminServiceStub(call.to.store).ReportUsage, asked)
        writer = csv.DictWriter(text := io.StringIO(), _COLUMNS[asked.by], extrasaction="ignore")
        if heading:
            writer.writeheader()
        for row in msgspec.to_builtins(_rows(page.rows, with_users=True)):
            writer.writerow({name: _cell(value) for name, value in row.items()})
        yield text.getvalue().encode()
        heading, asked.query.page_token = False, page.next_page_token


def _cell(value: object) -> object:
    """A spreadsheet runs text that begins like a formula, unless an apostrophe comes first."""
    if isinstance(value, str) and value.lstrip().startswith(tuple("=+-@＝＋－＠")):
        return f"'{value}"
    return value
