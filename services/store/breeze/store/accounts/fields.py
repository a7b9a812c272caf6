"""The fields of an account: what each may hold, and its proto."""

import re

from breeze.common.errors import InvalidInput
from breeze.store.database import Document
from breeze.store.documents import times
from breeze.v1 import store_pb2

MAX_NAME_CHARACTERS = 200
MAX_EMAIL_CHARACTERS = 254
MAX_INSTRUCTION_CHARACTERS = 8000
MIN_PASSWORD_CHARACTERS = 8
MAX_PASSWORD_BYTES = 72
LARGEST_PAGE = 10_000
# What is left out clings to an address from a list, and would make an account for nobody.
_EMAIL = re.compile(r'[^@ <>",;:]+@[^@ <>",;:]+')


def invalid(message: str) -> InvalidInput:
    return InvalidInput("invalid_request", message)


def name(text: str) -> str:
    if not 0 < len(text := text.strip()) <= MAX_NAME_CHARACTERS:
        raise invalid(f"name must have 1 to {MAX_NAME_CHARACTERS} characters.")
    return text


def name_or_mailbox(text: str, address: str) -> str:
    return (text.strip() or address.partition("@")[0])[:MAX_NAME_CHARACTERS]


def plain_email(text: str) -> str:
    return text.strip()[: MAX_EMAIL_CHARACTERS + 1].lower()


def email(text: str) -> str:
    text = plain_email(text)
    if len(text) > MAX_EMAIL_CHARACTERS or not (_EMAIL.fullmatch(text) and text.isprintable()):
        raise invalid(
            "email must be an address such as name@example.com, with no brackets, quotes or "
            f"invisible marks, of at most {MAX_EMAIL_CHARACTERS} characters."
        )
    return text


def password(text: str) -> str:
    if len(text) < MIN_PASSWORD_CHARACTERS:
        raise invalid(f"password must have at least {MIN_PASSWORD_CHARACTERS} characters.")
    if len(text.encode()) > MAX_PASSWORD_BYTES:
        raise invalid(
            f"password must have at most {MAX_PASSWORD_BYTES} bytes, since the rest would not be "
            "checked. A letter outside English takes two to four."
        )
    return text


def instructions(text: str) -> str:
    if len(text := text.strip()) > MAX_INSTRUCTION_CHARACTERS:
        raise invalid(f"instructions must have at most {MAX_INSTRUCTION_CHARACTERS:,} characters.")
    return text


def choice(field: str, text: str, *choices: str) -> str:
    if (text := text.strip().lower()) not in choices:
        raise invalid(f"{field} must be {' or '.join(filter(None, choices))}.")
    return text


def role(text: str) -> str:
    return choice("role", text, "user", "admin")


def page_size(asked: int, default: int) -> int:
    if asked < 0:
        raise invalid("limit must be a whole number, 1 or more.")
    return min(asked or default, LARGEST_PAGE)


def user_proto(user: Document) -> store_pb2.User:
    return store_pb2.User(
        id=str(user["_id"]),
        name=user.get("name", ""),
        email=user.get("email", ""),
        is_demo=bool(user.get("isDemo")),
        role=user.get("role") or "user",
        disabled=bool(user.get("disabled")),
        instructions=user.get("instructions", ""),
        tokens_per_day=user.get("tokensPerDay"),
        has_password=bool(user.get("password")),
        sso="invited" if user.get("ssoInvited") else "linked" if "sso" in user else "none",
        **times(user),
    )
