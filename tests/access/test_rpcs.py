"""Every RPC against every kind of caller. A new RPC needs a row in TABLE."""

import importlib
import json
import pkgutil
import secrets

import grpc
from google.protobuf.message_factory import GetMessageClass

import breeze.v1
from tests.fakes.client import KEY
from tests.fakes.people import PASSWORD

OK = "ok"
CALLERS = ("service key", "user", "another user", "admin", "disabled")
RULES = {
    # These name no user.
    "service": (OK, OK, OK, OK, OK),
    "any user": (OK, OK, OK, OK, "account_disabled"),
    "own": ("missing_user", OK, OK, OK, "account_disabled"),
    "owned": ("missing_user", OK, "not_found", "not_found", "account_disabled"),
    "session": ("missing_user", OK, "session_ended", "session_ended", "account_disabled"),
    "admin": (OK, "forbidden", "forbidden", OK, "account_disabled"),
    # Goes by the writer's token, and only ever tells a stranger to stop.
    "writer": ("missing_user", OK, OK, OK, OK),
}
OUTSIDERS = {"none": "invalid_api_key", "wrong key": "invalid_api_key", "personal key": "forbidden"}

TABLE = {
    "service": "GetStatus CreateUser VerifyUser GetSetup FindExternalUser "
    "ResolveKeys GetStandings RecordUsage",
    # Prepare answers before it has looked, and tells nothing.
    "any user": "Completion Summarize ChatCompletion Embed Relay Prepare",
    "own": "UploadFile GetUser UpdateUser DeleteUser ExportUser CreateConversation "
    "ListConversations Search PutFile ListFiles CreateSession DeleteSession CreateKey ListKeys "
    "GetUsage GetQuota",
    "owned": "StartTurn ResumeTurn StopTurn SummarizeConversation GetConversation "
    "UpdateConversation DeleteConversation ListMessages GetImage ShowMessage AppendMessage "
    "DeleteMessages BeginTurn FollowReply StopReply ReadHistory OfferTitle GetFile DeleteFile "
    "ReadFile DeleteKey",
    "session": "GetSession",
    "admin": "ListUsers AddUser ChangeUser EraseUser AddUserKey ListUserKeys RevokeUserKey "
    "ReportUsage",
    "writer": "SaveReply",
}
RULE_OF = {name: rule for rule, names in TABLE.items() for name in names.split()}
SPOILING = ("Delete", "Erase", "Revoke", "BeginTurn")


def live_methods():
    names = [each.name for each in pkgutil.iter_modules(breeze.v1.__path__)]
    files = [
        importlib.import_module(f"breeze.v1.{name}") for name in names if name.endswith("_pb2")
    ]
    services = [each for file in files for each in file.DESCRIPTOR.services_by_name.values()]
    return [method for service in services for method in service.methods]


def test_the_table_has_exactly_the_live_rpcs():
    assert sorted(RULE_OF) == sorted(method.name for method in live_methods())


def _request(world, method, user):
    """Each field that the request has is filled by its name."""
    ids, new, history = world.ids, secrets.token_hex(4), [{"role": "user", "content": "Hi"}]
    turn = {"user_id": user, "message": "Hi"}
    fields = {
        **turn,
        **history[0],
        **{f"{name}_id": ids[name] for name in ("conversation", "reply", "key", "session", "file")},
        "target_id": ids["user"],
        "message_id": ids["reply"],
        "actor": {"user_id": user},
        "turn": turn,
        "actions": [{"turn": 1, "completion": turn}],
        "history": history,
        "name": "notes.txt",
        "chunk": b"Hi",
        "last": True,
        "part": "content",
        "title": "Hi",
        "issuer": "id",
        "subject": new,
        "writer": new,
        "input": ["Hi"],
        "history_bytes": 9999,
    }
    person = {"email": f"{new}@example.com", "password": PASSWORD}
    fields |= {
        "ChatCompletion": {
            "model": "qwen3:8b",
            "body_json": json.dumps({"messages": history}).encode(),
        },
        "DeleteMessages": {"from_id": ids["reply"]},
        "GetImage": {"message_id": ids["question"]},
        "PutFile": {"file": {"name": "notes.txt", "media_type": "text/plain"}},
        "Search": {"query": world.secret},
        "VerifyUser": person | {"email": world.people["admin"]["email"]},
        **dict.fromkeys(("CreateUser", "AddUser", "FindExternalUser"), person),
    }.get(method.name, {})
    known = method.input_type.fields_by_name
    return GetMessageClass(method.input_type)(**{k: v for k, v in fields.items() if k in known})


async def _call(world, channel, method, caller):
    """The outcome, and all that was answered."""
    key = {"none": "", "wrong key": "wrong", "personal key": world.keys["admin"]["key"]}
    person = {} if caller == "service key" else world.people.get(caller, world.people["user"])
    request = _request(world, method, person.get("id", "")).SerializeToString()
    # On the wire, a stream of one message is a unary call.
    call = channel.unary_stream(f"/{method.containing_service.full_name}/{method.name}")(
        request, metadata=[("x-api-key", key.get(caller, KEY))], timeout=60
    )
    try:
        answers = [GetMessageClass(method.output_type).FromString(each) async for each in call]
    except grpc.RpcError as error:
        return dict(iter(error.trailing_metadata())).get("x-error-code"), error.details()
    failures = [item.failure.code for each in answers for item in getattr(each, "items", ())]
    return next(filter(None, failures), OK), str(answers)


async def test_each_caller_gets_what_the_table_says(world):
    wrong = {}
    async with (
        grpc.aio.insecure_channel(world.company.client.orchestrator.address) as orchestrator,
        grpc.aio.insecure_channel(world.company.store.address) as store,
    ):
        for method in live_methods():
            channel = orchestrator if "Orchestrator" in method.full_name else store
            rule = RULE_OF[method.name]
            expected = OUTSIDERS | dict(zip(CALLERS, RULES[rule], strict=True))
            for caller in sorted(expected, key=lambda caller: expected[caller] == OK):
                outcome, text = await _call(world, channel, method, caller)
                if outcome != expected[caller]:
                    wrong[method.name, caller] = outcome, text[:200]
                may_see = expected[caller] == OK and (rule == "admin" or caller == "user")
                assert may_see or world.secret not in text, (method.name, caller)
                if method.name.startswith(SPOILING) and outcome == OK:
                    await world.build()
    assert not wrong
