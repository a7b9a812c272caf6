import socket
from contextlib import suppress

import dns.rdata
import dns.resolver
import pymongo
import pytest

from breeze.common.errors import Unavailable
from breeze.common.settings import SettingsError
from tests.fakes.client import eventually
from tests.fakes.store import StoreRpc


@pytest.mark.parametrize(
    "uri", ["", "localhost:27017", "mongodb://ada:s3cr@t@127.0.0.1", "mongodb://127.0.0.1:port"]
)
async def test_a_bad_uri_stops_the_start_and_is_not_repeated(stack, uri):
    with pytest.raises(SettingsError, match="MONGO_URI") as caught:
        await stack.store(uri)
    assert "s3cr" not in str(caught.value)


async def test_a_wrong_password_stops_the_start(stack, mongod):
    with pytest.raises(SettingsError, match=r"MONGO_URI.*AuthenticationFailed"):
        await stack.store(mongod.uri().replace("//", "//ada:wrong@"))


async def test_two_users_with_one_email_stop_the_start(stack, mongod):
    uri = mongod.uri()
    with pymongo.MongoClient(uri) as client:
        client.get_default_database().users.insert_many({"email": "a@example.com"} for _ in "12")
    with pytest.raises(SettingsError, match="same email"):
        await stack.store(uri)


async def test_indexes_that_a_restore_dropped_are_made_again(account, database):
    message = await account.append("Hi")
    database.chatmessages.drop_indexes()
    assert await account.reply_when(lambda _: True) == message
    await eventually(lambda: len(database.chatmessages.index_information()) == 7)


async def test_a_store_waits_for_a_srv_record(stack, mongod, monkeypatch, caplog):
    records, look_up = [], socket.getaddrinfo

    def resolve(_name, kind, **_):
        if kind == "TXT":
            raise dns.resolver.NoAnswer
        if not records:
            raise dns.resolver.NXDOMAIN
        return records

    monkeypatch.setattr("dns.resolver.resolve", resolve)
    monkeypatch.setattr(
        socket, "getaddrinfo", lambda _, *rest, **more: look_up("127.0.0.1", *rest, **more)
    )
    store = await stack.store("mongodb+srv://ada.breeze.invalid/srv?tls=false")
    assert "MONGO_URI" in caplog.text
    async with StoreRpc(store, "0" * 24) as rpc:

        async def answers():
            with suppress(Unavailable):
                return await rpc.files() == []

        assert not await answers()
        records.append(dns.rdata.from_text("IN", "SRV", f"0 0 {mongod.port} db.breeze.invalid."))
        await eventually(answers)
