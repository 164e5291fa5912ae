"""What a chat's model is reminded of: a small budget, spent on the person's own lines."""

from datetime import timedelta

import pytest
from helpers import NOW, write

LIFE = [
    "My name is Hanako, but everyone calls me Han.",
    "My sister Nadia lives in Bristol.",
    "Biscuit was sick on the landing again.",
    "Mum has her hip operation soon.",
]


def told(memory, message, **options):
    return memory.context(message, now=NOW, **options)


def chat(memory, session, *turns, ago=timedelta(minutes=5)):
    for number, text in enumerate(turns):
        role = "assistant" if number % 2 else "user"
        memory.append(text, role, session, ts=NOW - ago + timedelta(seconds=number))


@pytest.fixture(params=[0, 3000], ids=["small", "large"])
def life(memory, request):
    subjects = ["weather", "bus", "film", "soup", "garden", "work", "name of that song"]
    rows = [
        {"ts": (NOW - timedelta(days=30, hours=n)).isoformat(), "session": f"old{n // 20}"}
        | {"role": "user", "text": f"Nothing much to tell about the {subjects[n % 7]}, day {n}."}
        for n in range(request.param)
    ]
    if rows:
        memory.import_paths(write("small-talk.jsonl", rows))
    for day, text in enumerate(LIFE):
        chat(memory, f"day{day}", text, "I see. " * 80, ago=timedelta(days=10 - day))
    return memory


@pytest.mark.parametrize(
    ("message", "line"),
    [
        ("What's my name?", 0),
        ("What did I tell you about my sister?", 1),
        ("off to see my sister", 1),
        ("And my mum?", 3),
    ],
)
def test_a_message_with_any_content_gets_the_persons_lines(life, message, line):
    assert LIFE[line] in told(life, message).text


@pytest.mark.parametrize(
    "message", ["hi!", "Good morning, how are you?", "おはよう", "晚安啦", "👍"]
)
def test_a_bare_greeting_gets_nothing(memory, message):
    chat(memory, "old", message, message, ago=timedelta(days=3))
    assert told(memory, message) == ("", ())


def test_a_message_that_needs_nothing_costs_little(life):
    context = told(life, "Could you write a limerick on the weather in Peru, or on its llamas?")
    assert (len(context.text) < 500, "I see." in context.text) == (True, False)


def test_the_turns_before_are_part_of_the_query(life):
    chat(life, "now", "Biscuit is hiding under the bed.", "Is he unwell?")
    assert LIFE[2] in told(life, "yep, he's done it", session="now").text


def test_a_new_chat_is_told_how_the_last_one_ended(memory):
    turns = ["We are at the emergency vet with Biscuit.", "I hope he pulls through."]
    chat(memory, "night", *turns, "thanks. good night", "Good night.", ago=timedelta(hours=12))
    context = told(memory, "He didn't make it", session="morning")
    assert ([turn in context.text for turn in turns], context.hits) == ([True, True], ())
    chat(memory, "morning", "Hello.", "Hello!")
    assert turns[0] not in told(memory, "He didn't make it", session="morning").text
