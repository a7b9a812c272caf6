import asyncio
import json

import pytest
from typer.testing import CliRunner

from breeze.cli.main import app
from breeze.common.keys import TERMINAL_USER
from tests.cli.launch import BREEZE, run
from tests.fakes.client import KEY, eventually
from tests.fakes.people import PASSWORD, with_key
from tests.fakes.ports import free_port

ADA = "ada@example.com"


@pytest.fixture
def breeze(company):
    """What a command prints, given that it ends in `status`."""

    async def breeze(*arguments, status=0, piped=None, **settings):
        env = {"API_KEY": KEY, "GATEWAY_URL": company.client.url} | settings
        result = await asyncio.to_thread(
            CliRunner().invoke, app, arguments, input=piped, env=env, catch_exceptions=False
        )
        assert result.exit_code == status, result.output
        return json.loads(result.stdout) if "--json" in arguments else result.output

    return breeze


async def test_an_account_is_managed_by_its_email(company, breeze, caplog):
    added = await breeze("users", "add", " Ada@Example.com", piped=f"{PASSWORD}\r\n")
    assert added == f"{ADA} is added, with the role admin.\n"
    assert (await company.log_in(ADA)).json["name"] == "ada"
    assert "@" in next(line for line in caplog.records if line.msg == "administration").operator

    for command, field, value in [
        (["disable"], "disabled", True),
        (["enable"], "disabled", False),
        (["role", "USER"], "role", "user"),
        (["quota", "50,000"], "tokensPerDay", 50000),
        (["quota", "Default"], "tokensPerDay", None),
        (["sso"], "sso", "invited"),
        (["sso", "--unlink"], "sso", "none"),
    ]:
        changed = await breeze("users", command[0], ADA.upper(), *command[1:], "--json")
        assert changed[field] == value
        assert await breeze("users", "list", "--json") == [changed]
    generated = await breeze("users", "password", ADA, "--generate", "--json")
    assert (await company.log_in(ADA, generated["password"])).status == 200

    await breeze("users", "erase", ADA, piped="n\n", status=1)
    assert await breeze("users", "erase", ADA, "--yes") == f"{ADA} is erased.\n"
    assert await breeze("users", "list", "--json") == []


async def test_the_table_has_everyone_and_names_stay_text(company, breeze):
    company.database.users.insert_many({"email": f"{n:04}@example.com"} for n in range(1001))
    await breeze("users", "add", ADA, "--sso", "--name", "[red]名\x1b[2J\nx")
    lines = (await breeze("users", "list")).splitlines()
    assert len(lines) == 1 + 1002 + 2
    assert "breeze users role" in lines[-1]
    assert (await breeze("users", "list", "ADA")).splitlines() == [
        "Email            Name          Role  State   Logs in by   Tokens a day",
        "ada@example.com  [red]名[2J x  user  active  sso invited       default",
    ]


async def test_keys_are_made_listed_and_revoked(company, breeze):
    user = await company.sign_up(ADA)
    secrets = [(await breeze("keys", "add", ADA, name)).strip() for name in ("CI", "CI", "Editor")]
    assert await company.json("GET /users/me", **with_key({"key": secrets[0]})) == user
    table = await breeze("keys", "list", ADA)
    assert (table.count("never"), secrets[0] in table) == (2, False)

    assert "Several" in await breeze("keys", "revoke", ADA, "ci", status=1)
    await breeze("keys", "revoke", ADA, "editor")
    await breeze("keys", "revoke", ADA, secrets[0][:9])
    (left,) = await breeze("keys", "list", ADA, "--json")
    assert secrets[1].startswith(left["prefix"])


async def test_usage_comes_as_a_table_as_json_and_as_csv(company, ollama, breeze):
    user, client = await company.sign_up(ADA), await company.replica(ollama)
    for caller in (user["id"], user["id"], "=cmd"):
        used = (await client.chat(user=caller)).done["usage"]

    async def all_counted():
        return len(await breeze("usage", "--json")) == 2

    await eventually(all_counted)
    prompt, completion = used["prompt_tokens"], used["completion_tokens"]
    assert [line.split() for line in (await breeze("usage")).splitlines()[1:]] == [
        [name, f"{prompt * calls:,}", f"{completion * calls:,}", str(calls)]
        for name, calls in ((ADA, 2), ("=cmd", 1), ("Total", 3))
    ]
    (row,) = await breeze("usage", ADA, "--json")
    assert (row["model"], row["requests"]) == ("phi4-mini:3.8b", 2)
    assert ",'=cmd," in await breeze("usage", "--by", "all", "--csv")
    assert await breeze("usage", "--from", "2001-01-01", "--to", "2001-12-31", "--json") == []


async def test_use_that_is_no_accounts_is_named_in_words(company, ollama, breeze):
    client = await company.replica(ollama)
    for caller in ("", TERMINAL_USER):
        assert (await client.chat(user=caller)).done

    async def both_named():
        table = await breeze("usage")
        return "(no user)" in table and "(breeze chat with files)" in table

    await eventually(both_named)


async def test_a_failure_is_one_sentence_that_names_the_cause(company, breeze):
    await company.sign_up(ADA)
    for cause, arguments, options in [
        ("No account has", ["users", "disable", "ada@example"], {}),
        ("No account has", ["users", "erase", " ", "--yes"], {}),
        ("No account has", ["usage", ""], {}),
        ("exists", ["users", "add", ADA, "--generate"], {}),
        ("no password", ["users", "password", ADA], {}),
        ("8 characters", ["users", "password", ADA], {"piped": "short\n"}),
        ("from must be a date", ["usage", "--from", "May"], {}),
        ("key", ["users", "list"], {"API_KEY": "wrong"}),
        ("No answer", ["usage"], {"GATEWAY_URL": f"http://127.0.0.1:{free_port()}"}),
    ]:
        (line,) = (await breeze(*arguments, status=1, **options)).splitlines()
        assert cause in line


async def test_the_real_command_lists_users(company):
    user = await company.sign_up()
    settings = {"api_key": KEY, "gateway_url": company.client.url}
    status, output = await run(*BREEZE, "users", "list", "--json", **settings)
    assert (status, json.loads(output)) == (0, [user])
