"""Files, before a real model."""

from tests.fakes.documents import pdf
from tests.fakes.files import Owner


async def test_a_number_that_is_only_in_a_file_is_in_the_answer(stack, real_ollama, mongod):
    settings = {"model_default": real_ollama.model, "max_reply_tokens": 40}
    owner = await Owner.start(stack, real_ollama, mongod.uri(), **settings)
    file_id = await owner.upload("office.pdf", pdf("The code of the bicycle shed is 58213."))
    reply = await owner.ask("What is the code of the bicycle shed?", file_id, temperature=0)
    assert "58213" in reply.text
    assert reply.done["sources"] == [{"title": "office.pdf", "fileId": file_id, "page": 1}]
