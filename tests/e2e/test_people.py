from tests.fakes.client import eventually
from tests.fakes.people import outcome, with_key


async def test_a_personal_key_spends_what_the_real_model_counted(company, real_ollama):
    user = await company.change(await company.sign_up(), tokensPerDay=10)
    key = with_key(await company.new_key(user))
    client = await company.replica(real_ollama, model_default=real_ollama.model, max_reply_tokens=8)
    used = (await client.chat("Hello", genui="off", **key)).done["usage"]

    refused = await client.post("/completion", {"message": "Hello"}, **key)
    assert outcome(refused) == (429, "quota_exceeded")
    (row,) = await eventually(lambda: company.json("GET /users/me/usage", **key))
    assert row["promptTokens"] + row["completionTokens"] == used["total_tokens"] > 10
