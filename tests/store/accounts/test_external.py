import asyncio

from tests.fakes.people import PASSWORD, outcome

ADA = {
    "issuer": "https://id.example.com",
    "subject": "1",
    "email": "ada@example.com",
    "name": "Ada",
}


def sign_on(company, **fields):
    return company.ask("POST /users/external", ADA | fields)


async def test_a_person_has_one_account_however_many_tabs_ask_at_once(company):
    answers = await asyncio.gather(*(sign_on(company, create="if_first") for _ in range(8)))
    assert sorted(answer.status for answer in answers) == [200] * 7 + [201]
    (user,) = await company.json("GET /admin/users")
    assert all(answer.json == user for answer in answers)
    assert (user["role"], user["sso"], user["hasPassword"]) == ("admin", "linked", False)
    assert outcome(await company.log_in(ADA["email"], "")) == (401, "invalid_credentials")


async def test_the_email_follows_the_provider_unless_it_is_taken(company):
    user, other = (await sign_on(company, name=" ")).json, await company.sign_up()
    assert user["name"] == "ada"
    for email in (" Lovelace@Example.com", other["email"]):
        found = (await sign_on(company, email=email)).json
        assert (found["id"], found["email"]) == (user["id"], "lovelace@example.com")


async def test_a_matching_email_opens_no_account(company):
    await company.sign_up(ADA["email"])
    assert outcome(await sign_on(company, email="ADA@example.com")) == (409, "email_taken")
    assert outcome(await sign_on(company, password="a guess")) == (401, "invalid_credentials")

    assert (await sign_on(company, email="bo@example.com")).status == 201
    for other in ({"subject": "2"}, {"issuer": "https://other.example.com"}):
        answer = await sign_on(company, email="bo@example.com", **other)
        assert outcome(answer) == (409, "email_taken")


async def test_the_password_of_the_account_links_it(company):
    user = await company.sign_up(ADA["email"])
    assert (await sign_on(company, password=PASSWORD, create="never")).json["id"] == user["id"]
    assert (await sign_on(company, email="new@example.com")).json["email"] == user["email"]
    assert (await company.log_in(user["email"])).json["sso"] == "linked"


async def test_an_invitation_links_once_and_only_the_invited_email(company):
    invited = await company.json("POST /admin/users", {"email": ADA["email"]})
    assert invited["sso"] == "invited"
    assert (await sign_on(company, create="never")).json["id"] == invited["id"]
    assert outcome(await sign_on(company, subject="2")) == (409, "email_taken")

    await company.change(squatter := await company.sign_up(), sso="invited")
    await company.json("PATCH /users/me", {"email": "boss@example.com"}, user=squatter["id"])
    answer = await sign_on(company, subject="3", email="boss@example.com")
    assert outcome(answer) == (409, "email_taken")


async def test_closed_sign_up_finds_accounts_and_makes_none(company):
    assert outcome(await sign_on(company, create="never")) == (403, "sign_up_closed")
    assert (await sign_on(company)).status == 201
    for create in ("never", "if_first"):
        assert (await sign_on(company, create=create)).status == 200
        answer = await sign_on(company, subject="2", email="bo@example.com", create=create)
        assert outcome(answer) == (403, "sign_up_closed")


async def test_leaving_the_provider_leaves_no_way_in(company):
    user = (await sign_on(company)).json
    for change in ({"password": PASSWORD}, {"email": "mine@example.com"}):
        assert await company.refused("PATCH /users/me", change, user=user["id"]) == (
            403,
            "forbidden",
        )
    await company.json("PATCH /users/me", {"name": "A.", "email": ADA["email"]}, user=user["id"])

    session = await company.new_session(user)
    await company.change(user, disabled=True)
    assert outcome(await sign_on(company)) == (403, "account_disabled")
    await company.change(user, disabled=False, sso="none")
    assert outcome(await sign_on(company)) == (409, "email_taken")
    assert await company.refused(session, user=user["id"]) == (401, "session_ended")


async def test_a_refusal_names_the_field(company):
    for field, value in [("issuer", " "), ("subject", "x" * 501), ("email", ""), ("create", "no")]:
        assert field in (await sign_on(company, **{field: value})).refusal(422)["error"]
