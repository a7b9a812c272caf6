"""The routes of accounts."""

from typing import Annotated

from msgspec.structs import asdict

from breeze.gateway.http.callers import Access
from breeze.gateway.http.operations import Call, Routes, Time, doc
from breeze.gateway.routes.records import Record, time
from breeze.v1 import store_pb2 as pb
from breeze.v1.store_pb2_grpc import UserServiceStub

routes = Routes()

Name = Annotated[str, doc("As people see it.", minLength=1, maxLength=200)]
Email = Annotated[str, doc("It is trimmed and lower-cased.", format="email", maxLength=254)]
Role = Annotated[str, doc("An admin may manage accounts.", enum=["user", "admin"])]
Password = Annotated[str, doc("A new password, of at most 72 bytes.", minLength=8)]
Client = Annotated[str, doc("Where the person is, such as the browser's address.")]


class Credentials(Record):
    email: str
    password: str
    client: Client | None = None


class NewUser(Record):
    name: Name
    email: Email
    password: Password
    only_if_first: Annotated[bool, doc("Refuse if there is an account already.")] | None = None
    client: Client | None = None


class UserChange(Record):
    name: Name | None = None
    email: Email | None = None
    password: Password | None = None
    current_password: Annotated[str, doc("If sent, it must be right.")] | None = None
    instructions: Annotated[str, doc("For the model, in every turn.")] | None = None


class User(Record):
    id: str
    name: str
    email: str
    is_demo: bool
    created_at: Time
    updated_at: Time
    role: Role
    disabled: bool
    instructions: str
    tokens_per_day: Annotated[int | None, doc("Null means TOKENS_PER_DAY.")]
    has_password: bool
    sso: Annotated[str, doc("Single sign-on: none, invited or linked.")]


def user(found: pb.User) -> User:
    return User(
        id=found.id,
        name=found.name,
        email=found.email,
        is_demo=found.is_demo,
        created_at=time(found.created_at),
        updated_at=time(found.updated_at),
        role=found.role,
        disabled=found.disabled,
        instructions=found.instructions,
        tokens_per_day=found.tokens_per_day if found.HasField("tokens_per_day") else None,
        has_password=found.has_password,
        sso=found.sso,
    )


@routes.add("POST /users", Access.SERVICE, status=201, refusals=[409])
async def create_user(call: Call, body: NewUser) -> User:
    """Sign up"""
    asked = pb.CreateUserRequest(**asdict(body))
    return user((await call.to.ask_store(UserServiceStub(call.to.store).CreateUser, asked)).user)


@routes.add("POST /users/verify", Access.SERVICE, refusals=[429])
async def verify_user(call: Call, body: Credentials) -> User:
    """Sign in"""
    asked = pb.VerifyUserRequest(**asdict(body))
    return user((await call.to.ask_store(UserServiceStub(call.to.store).VerifyUser, asked)).user)


@routes.add("GET /users/me", Access.USER)
async def get_user(call: Call) -> User:
    """Get the profile"""
    asked = pb.GetUserRequest(user_id=call.user_id)
    return user((await call.to.ask_store(UserServiceStub(call.to.store).GetUser, asked)).user)


@routes.add("PATCH /users/me", Access.ACCOUNT, refusals=[409, 429])
async def update_user(call: Call, body: UserChange) -> User:
    """Change the profile or the password"""
    asked = pb.UpdateUserRequest(user_id=call.user_id, **asdict(body))
    return user((await call.to.ask_store(UserServiceStub(call.to.store).UpdateUser, asked)).user)


@routes.add("DELETE /users/me", Access.ACCOUNT)
async def delete_user(call: Call) -> None:
    """Erase everything"""
    asked = pb.DeleteUserRequest(user_id=call.user_id)
    await call.to.ask_store(UserServiceStub(call.to.store).DeleteUser, asked)
    call.to.accounts.forget(call.user_id)
