"""The routes that a frontend logs people in and out with, beside those of passwords."""

from typing import Annotated

from msgspec.structs import asdict

from breeze.gateway.http.callers import Access
from breeze.gateway.http.operations import Answer, Call, Routes, doc
from breeze.gateway.http.responses import Json
from breeze.gateway.routes.people.users import Client, User, user
from breeze.gateway.routes.records import Record
from breeze.v1 import people_pb2 as pb
from breeze.v1.people_pb2_grpc import AccountServiceStub

routes = Routes()

Claim = Annotated[str, doc("As the provider gives it.", minLength=1, maxLength=500)]
Creating = Annotated[str, doc("By default always.", enum=["always", "if_first", "never"])]


class Setup(Record):
    empty: Annotated[bool, doc("There is no account yet. The first one is an admin.")]


class Identity(Record):
    issuer: Claim
    subject: Claim
    email: Annotated[str, doc("One that the provider has verified.", format="email")]
    name: str | None = None
    create: Creating | None = None
    password: Annotated[str, doc("Of the account that has the email, to link it.")] | None = None
    client: Client | None = None


class Session(Record):
    id: str


@routes.add("GET /users/setup", Access.SERVICE)
async def get_setup(call: Call) -> Setup:
    """Say if the first account is yet to be made"""
    store = AccountServiceStub(call.to.store)
    return Setup((await call.to.ask_store(store.GetSetup, pb.GetSetupRequest())).empty)


@routes.add("POST /users/external", Access.SERVICE, also=201, refusals=[409, 429])
async def find_external_user(call: Call, body: Identity) -> Annotated[Json, Answer(User)]:
    """Find or make the account of a person whom single sign-on has vouched for"""
    asked = pb.FindExternalUserRequest(**asdict(body))
    found = await call.to.ask_store(AccountServiceStub(call.to.store).FindExternalUser, asked)
    return Json(user(found.user), 201 if found.created else 200)


@routes.add("POST /users/me/sessions", Access.ACCOUNT, status=201)
async def create_session(call: Call) -> Session:
    """Begin a session"""
    asked = pb.CreateSessionRequest(user_id=call.user_id)
    made = await call.to.ask_store(AccountServiceStub(call.to.store).CreateSession, asked)
    return Session(made.session_id)


@routes.add("GET /users/me/sessions/{id}", Access.ACCOUNT)
async def get_session(call: Call) -> User:
    """Get the user, unless the session has ended"""
    asked = pb.GetSessionRequest(user_id=call.user_id, session_id=call.path["id"])
    return user((await call.to.ask_store(AccountServiceStub(call.to.store).GetSession, asked)).user)


@routes.add("DELETE /users/me/sessions/{id}", Access.ACCOUNT)
async def delete_session(call: Call) -> None:
    """Log out"""
    asked = pb.DeleteSessionRequest(user_id=call.user_id, session_id=call.path["id"])
    await call.to.ask_store(AccountServiceStub(call.to.store).DeleteSession, asked)
