"""The routes that manage accounts. The store decides who is an admin."""

from typing import Annotated, Any

from msgspec import UNSET, Meta, UnsetType
from msgspec.structs import asdict

from breeze.gateway.http.callers import Access, Header
from breeze.gateway.http.listings import LINK, Paging, next_page
from breeze.gateway.http.operations import Answer, Call, Routes, doc
from breeze.gateway.http.responses import Json
from breeze.gateway.routes.people.users import Email, Name, Password, Role, User, user
from breeze.gateway.routes.records import Record
from breeze.v1 import people_pb2 as pb
from breeze.v1.people_pb2_grpc import AdminServiceStub

routes = Routes()

OPERATOR = Header("X-Operator", "Who holds the service key, for the log of administration.")
Sso = Annotated[
    str, doc("invited: the next single sign-on links. none: unlinks.", enum=["invited", "none"])
]
# JavaScript counts no further.
Tokens = Annotated[int, Meta(ge=0, lt=2**53, description="Null means TOKENS_PER_DAY.")]


class UserQuery(Paging):
    q: Annotated[str, doc("Words that the name or the email must hold, in any case.")] = ""
    email: Annotated[str, doc("Only the account with this email.")] = ""


class AddedUser(Record):
    email: Email
    name: str | None = None
    password: Annotated[Password | None, doc("Without one, it is for single sign-on.")] = None
    role: Role | None = None


class AdminChange(Record):
    name: Name | None = None
    email: Email | None = None
    password: Password | None = None
    role: Role | None = None
    disabled: bool | None = None
    tokens_per_day: Tokens | UnsetType | None = UNSET
    sso: Sso | None = None


def actor(call: Call) -> pb.Actor:
    return pb.Actor(user_id=call.user_id, operator=call.header(OPERATOR))


def target(call: Call) -> dict[str, Any]:
    return {"actor": actor(call), "target_id": call.path["id"]}


@routes.add("GET /admin/users", Access.ADMIN)
async def list_users(
    call: Call, query: UserQuery
) -> Annotated[Json, Answer(list[User], headers=[LINK])]:
    """List accounts by email, 100 to a page"""
    which = {"query": query.q, "email": query.email, **query.fields()}
    asked = pb.ListUsersRequest(actor=actor(call), **which)
    page = await call.to.ask_store(AdminServiceStub(call.to.store).ListUsers, asked)
    return Json(list(map(user, page.users)), headers=next_page(call.request, page.next_page_token))


@routes.add(
    "POST /admin/users", Access.ADMIN, status=201, headers=[OPERATOR], refusals=[409], finishes=True
)
async def add_user(call: Call, body: AddedUser) -> User:
    """Make an account"""
    asked = pb.AddUserRequest(actor=actor(call), **asdict(body))
    return user((await call.to.ask_store(AdminServiceStub(call.to.store).AddUser, asked)).user)


@routes.add("PATCH /admin/users/{id}", Access.ADMIN, headers=[OPERATOR], refusals=[409])
async def change_user(call: Call, body: AdminChange) -> User:
    """Change an account"""
    changes = {name: value for name, value in asdict(body).items() if value is not UNSET}
    if body.tokens_per_day is None:
        changes["default_tokens_per_day"] = True
    asked = pb.ChangeUserRequest(**target(call), **changes)
    changed = await call.to.ask_store(AdminServiceStub(call.to.store).ChangeUser, asked)
    call.to.accounts.forget(asked.target_id)
    return user(changed.user)


@routes.add("DELETE /admin/users/{id}", Access.ADMIN, headers=[OPERATOR], refusals=[409])
async def erase_user(call: Call) -> None:
    """Erase an account, with all that it owns"""
    asked = pb.EraseUserRequest(**target(call))
    await call.to.ask_store(AdminServiceStub(call.to.store).EraseUser, asked)
    call.to.accounts.forget(asked.target_id)
