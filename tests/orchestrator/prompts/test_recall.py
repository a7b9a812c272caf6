"""Facts from the dropped part of a long chat. The chats and questions are model-written."""

import itertools
import random

import pytest

from breeze.orchestrator.chat.message import Message
from breeze.orchestrator.prompts.building import Budget, Material, build_prompt
from breeze.orchestrator.prompts.passages import Picker
from breeze.orchestrator.servers.tokens import TokenCounter

# Things and owners combine into subjects, so most words of a question also occur elsewhere.
LANGUAGES = {
    "English": {
        "things": "garage,bicycle,library card,storage locker,boat,invoice,passport,greenhouse",
        "owners": "sister,neighbour,landlord,dentist,uncle",
        "facts": [
            "By the way, the number of my {owner}'s {thing} is {value}.",
            "Please note {value}: that belongs to the {thing} of my {owner}.",
        ],
        "questions": [
            "What was the number of my {owner}'s {thing} again?",
            "Remind me what I told you about the {thing} that my {owner} has.",
            "{owner} {thing} number?",
        ],
        "chatter": [
            "How do I look after a {thing} in the winter?",
            "My {owner} asked me what the best way to learn a language is.",
            "There are a number of ways to do that, and the best one depends on your time.",
            "Remember that a {thing} can be replaced, so do not worry about it too much.",
            "I told you that the weather was poor again, and what we did about it.",
            "Start with a small step, write down what happens, and then try the next one.",
        ],
    },
    "German": {
        "things": "Garage,Fahrrad,Büchereikarte,Schließfach,Boot,Rechnung,Reisepass,Gewächshaus",
        "owners": "Schwester,Nachbarin,Vermieterin,Zahnärztin,Tante",
        "facts": [
            "Übrigens, {thing} meiner {owner} hat die Nummer {value}.",
            "Merk dir bitte {value}, das gehört zu {thing} von meiner {owner}.",
        ],
        "questions": [
            "Welche Nummer hatte noch mal {thing} meiner {owner}?",
            "Was habe ich dir über {thing} von meiner {owner} erzählt?",
            "{thing} {owner} Nummer?",
        ],
        "chatter": [
            "Wie pflege ich {thing} im Winter am besten?",
            "Meine {owner} hat gefragt, wie man eine Sprache lernt.",
            "Es gibt mehrere Wege, und die Nummer eins hängt von deiner Zeit ab.",
            "Denk daran, dass man {thing} ersetzen kann, also mach dir keine Sorgen.",
            "Ich habe dir erzählt, dass das Wetter noch mal schlecht war.",
            "Fang mit einem kleinen Schritt an, und schreib auf, was dabei passiert.",
        ],
    },
    "Chinese": {
        "things": "车库,自行车,借书卡,储物柜,游艇,发票,护照,温室",
        "owners": "姐姐,邻居,房东,牙医,叔叔",
        "facts": [
            "顺便说一下，我{owner}的{thing}号码是{value}。",
            "请记住{value}，那是我{owner}那个{thing}的。",
        ],
        "questions": [
            "我{owner}的{thing}号码是多少来着？",
            "关于{owner}家的{thing}，我之前跟你说过什么？",
            "{owner}{thing}号码？",
        ],
        "chatter": [
            "冬天应该怎么保养{thing}？",
            "我{owner}问我学语言最好的办法是什么。",
            "办法有很多，哪一种最好要看你有多少时间。",
            "请记住{thing}是可以换的，所以不用太担心。",
            "我之前跟你说过，天气又不好了，电话号码也打不通。",
            "先从一小步开始，把发生的事情写下来，然后再试下一步。",
        ],
    },
}


def chat(language, rng):
    """200 turns, and the subject and value of each fact in the first 160."""
    things, owners = language["things"].split(","), language["owners"].split(",")

    def chatter(count):
        picked = rng.choices(language["chatter"], k=count)
        return [s.format(thing=rng.choice(things), owner=rng.choice(owners)) for s in picked]

    turns = [[chatter(rng.randint(1, 3)), chatter(rng.randint(3, 12))] for _ in range(200)]
    facts = [
        {"thing": thing, "owner": owner, "value": str(rng.randrange(10**5, 10**6))}
        for thing, owner in itertools.product(things, owners)
    ]
    for fact, turn in zip(facts, rng.sample(turns[:160], len(facts)), strict=True):
        sentences = rng.choice(turn)
        sentences.insert(
            rng.randint(0, len(sentences)), rng.choice(language["facts"]).format(**fact)
        )
    messages, offset = [], 0
    for role, sentences in zip(itertools.cycle(["user", "assistant"]), itertools.chain(*turns)):
        messages.append(Message(role, text := " ".join(sentences), offset))
        offset += len(text.encode())
    return messages, facts


@pytest.mark.parametrize("name", LANGUAGES)
def test_a_fact_reaches_the_model_when_the_question_names_its_subject(name):
    language, rng = LANGUAGES[name], random.Random(name)
    history, facts = chat(language, rng)
    budget, picker = Budget(4096, TokenCounter(), 8192), Picker()

    def prompt(question):
        messages = [*history, Message("user", question)]
        return build_prompt("System.", messages, budget, Material(), picker)

    plain, found = prompt("Thanks a lot, that was kind of you!").prefix(), []
    for fact, question in itertools.product(facts, language["questions"]):
        asked = prompt(question.format(**fact))
        assert asked.prefix() == plain
        assert asked.max_tokens >= 1024
        assert fact["value"] not in str(plain)
        found.append(fact["value"] in asked.question.content)
    print(f"{name}: {sum(found)} of {len(found)}")
    assert sum(found) >= 0.9 * len(found)
