"""What real apps and servers do to a chat, and that each turn is saved once all the same."""

import base64
import json
import shutil
import time

import pytest
from chat_model import SYSTEM, App, Proxy, assistant, reply, sse, user
from helpers import files_containing, ids_of, rows, run, said, standing
from simulated_app import ORDER, TEMPLATE, simulate

import lossless

FACT = "My sister Ottoline keeps bees in Tasmania."
ANSWER = "How lovely that she keeps bees so far south."


def system(text):
    return {"role": "system", "content": text}


def deltas(*parts):
    return sse(*({"choices": [{"index": part.pop("index", 0), "delta": part}]} for part in parts))


@pytest.mark.slow
@pytest.mark.parametrize("seed", range(3))
def test_a_simulated_app(memory, seed):
    simulate(memory, 100, seed)


@pytest.mark.parametrize(
    "thinking",
    [
        "<Thought>Hm.</Thought>",
        "◁think▷Hm.◁/think▷",
        "Hm.</think>\n\n",
        "<|channel>thought\nHm.<channel|>",
    ],
)
def test_thinking_is_no_speech(proxy, model, memory, thinking):
    model.replies = [thinking + ANSWER]
    App(proxy).say(FACT)
    assert (said(memory), thinking in said(memory, "meta")) == ([FACT, ANSWER], True)


def test_replies_are_read_as_servers_write_them(proxy, model, memory):
    parts = [
        {"type": "thinking", "thinking": [{"type": "text", "text": "Hm."}]},
        {"type": "text", "text": ANSWER},
    ]
    calls = [
        {"id": "a", "function": {"name": "weather", "arguments": '{"city": '}},
        {"function": {"arguments": '"Oslo"}'}},
        {"id": "b", "function": {"name": "weather", "arguments": '{"city": "Rome"}'}},
    ]
    usage = {"prompt_tokens": 1000, "completion_tokens": 9}
    usage["prompt_tokens_details"] = {"cached_tokens": 100, "cache_write_tokens": 800}
    answer = deltas(
        {"content": parts},
        {"index": 1, "content": "Another."},
        *({"tool_calls": [x]} for x in calls),
    )
    model.replies = [
        answer._replace(content=answer.content + sse({"choices": [], "usage": usage}).content)
    ]
    with App(proxy).client() as client:
        list(client.chat.completions.create(model="m", messages=[user(FACT)], stream=True, n=2))
    assert (standing(memory), standing(memory, withdrawn=True)) == ([FACT, ANSWER], ["Another."])
    assert said(memory, "action") == ["weather\ncity: Oslo", "weather\ncity: Rome"]
    assert rows(memory, "select input, cache_read, cache_write from usage") == [(100, 100, 800)]


def test_a_wrapper_is_mended_in_place_and_then_known(proxy, memory):
    app = App(proxy)
    for text in ("One.", "Two.", "Three."):
        app.history.append(assistant(app.ask([*app.history, user(f"{text}\n\n{ORDER}")])))
        app.history.insert(-1, user(text))
    assert (standing(memory), len(standing(memory, withdrawn=True))) == (app.texts, 1)
    assert ORDER in said(memory, "meta")


def test_a_question_about_a_file_is_saved_as_typed(proxy, memory):
    App(proxy, stream=False).say(
        f"{TEMPLATE}<attached_files>\n<file/>\n</attached_files>\n\n{FACT}"
    )
    assert (said(memory), "Clause 9" in str(said(memory, "meta"))) == ([FACT, reply(1)], True)


def test_a_whole_chat_in_one_message_is_taken_apart(proxy, memory):
    app, text = App(proxy), "Play Mira.\n\n[Start a new Chat]\n\nMira: Welcome."
    for prompt in ("One.\n\nNote: it has two paragraphs.", "Two."):
        text += f"\n\nSam: {prompt}"
        text += f"\n\nMira: {app.ask([user(text)])}"
    assert standing(memory) == [
        "Welcome.",
        "One.\n\nNote: it has two paragraphs.",
        reply(1),
        "Two.",
        reply(2),
    ]


@pytest.mark.parametrize(
    "nudge", [[], [system("[Continue your last message without repeating it.]")]]
)
def test_a_continued_reply_is_one_line(proxy, model, memory, nudge):
    app = App(proxy)
    model.replies = ["She keeps them so far", " south."]
    app.say(FACT)
    app.history[-1]["content"] += app.ask([*app.history, *nudge])
    assert standing(memory) == [FACT, "She keeps them so far south."]
    app.say("Yes.")
    assert standing(memory) == app.texts


@pytest.mark.parametrize("stream", [True, False])
def test_a_person_who_asks_for_a_summary_is_speaking(proxy, memory, stream):
    app = App(proxy, stream=stream)
    for text in (FACT, "Please summarize our conversation."):
        app.say(text)
    assert standing(memory) == app.texts


def test_a_request_that_only_looked_like_a_task_is_kept_and_then_mended(proxy, model, memory):
    app = App(proxy)
    app.say(FACT)
    app.stream = False
    app.say("Please summarize our conversation.")
    assert (model.sent()[-1], said(memory, "meta")[-2:]) == (app.texts[-2], app.texts[-2:])
    app.say("Thanks.")
    assert standing(memory) == app.texts


def test_a_task_brings_back_nothing_that_it_quotes(proxy, model, memory):
    app = App(proxy)
    app.say(FACT)
    quoted = f"<chat_history>\nUSER: {FACT}\nASSISTANT: {reply(1)}\n</chat_history>"
    task = f"### Task:\nGenerate a title.\n{quoted}"
    model.replies = ["Bees in Tasmania"] * 2
    app.ask([user(task)], stream=False)
    assert len(ids_of(memory, FACT)) == len(ids_of(memory, "Bees in")) == 1
    memory.forget(session=next(iter(memory.sessions())).session)
    app.ask([user(task)], stream=False)
    assert files_containing(memory.home, "Tasmania") == []


def test_two_chats_with_one_opening_part_when_both_go_on(proxy, memory):
    apps = [App(proxy), App(proxy)]
    for texts in [("Hello!", "Hello!"), ("My kiln.", "My sister."), ("It is hot.", "A vet.")]:
        for app, text in zip(apps, texts, strict=True):
            app.say(text)
    assert sorted(standing(memory)) == sorted(said(memory)) == sorted(apps[0].texts + apps[1].texts)
    assert (
        len({line.session for line in memory.lines() if line.text in ("My kiln.", "A vet.")}) == 2
    )


@pytest.mark.parametrize("then", ["nothing", "index deleted", "restored", "no traces"])
def test_a_forgotten_chat_stays_out_from_however_far_back(proxy, model, memory, then):
    picture = base64.b64encode(b"\x89PNG okapi").decode()
    image = {"type": "image_url", "image_url": {"url": f"data:image/png;base64,{picture}"}}
    app = App(proxy, "Mira", history=[system("She knows of the okapi."), assistant("Welcome in.")])
    app.say([{"type": "text", "text": "An okapi, look."}, image])
    for number in range(15):
        app.say(f"The okapi had {number} calves this year.")
    memory.forget(project="Mira")
    proxy.stop()
    if then == "index deleted":
        shutil.rmtree(memory.home / "index")
    elif then == "no traces":  # as an earlier release left it
        (memory.home / "forgotten-turns.jsonl").unlink()
    elif then == "restored":
        shutil.move(memory.home, "backup")
        lossless.Memory().import_paths("backup")
    proxy.start()
    App(proxy, "Lena", history=[assistant("Welcome in.")]).say("Something else.")
    app.history[4] = user("The okapi had no calves, I edited that.")
    app.say("Go on.")
    assert files_containing(memory.home, "okapi") == []
    assert [line.text for line in memory.lines(project="Mira", type="text")] == app.texts[-2:]


def test_a_forgotten_picture_or_result_stays_out_when_the_reply_is_made_again(proxy, model, memory):
    picture = base64.b64encode(b"\x89PNG okapi").decode()
    parts = [
        {"type": "text", "text": FACT},
        {"type": "image_url", "image_url": {"url": f"data:image/png;base64,{picture}"}},
    ]
    call = {"id": "c1", "index": 0, "function": {"name": "look", "arguments": "{}"}}
    history = [user(parts), assistant(None) | {"tool_calls": [call]}]
    history.append({"role": "tool", "tool_call_id": "c1", "content": "an okapi"})
    app, model.replies = App(proxy), [{"tool_calls": [call]}]
    for sent in (history[:1], history):
        app.ask(sent)
    memory.forget([*ids_of(memory, "[blobs/"), *ids_of(memory, "okapi")])
    for sent in (history, history[:1]):
        app.ask(sent)
    assert (files_containing(memory.home, "okapi"), memory.sessions().total) == ([], 1)


def test_a_secret_stays_out_of_a_system_prompt_that_has_changed(proxy, memory):
    App(proxy, history=[system("It is 9:00. The wifi password is Zq7!okapi99x\nBe kind.")]).say(
        "One."
    )
    run("secrets", "--forget", "--yes")
    App(proxy, history=[system("It is 9:05. The wifi password is Zq7!okapi99x\nBe brief.")]).say(
        "Two."
    )
    assert (files_containing(memory.home, "okapi"), len(ids_of(memory, "Be brief"))) == ([], 1)


def test_a_reply_that_lands_after_a_forget_keeps_its_character(proxy, model, memory):
    app = App(proxy, "Mira")
    app.say("One.")

    def after_a_forget(file):
        file.write(deltas({"content": "The kiln "}).content)
        # The proxy saves the prompt once the answer has begun, and the forget must follow that.
        deadline = time.monotonic() + 30
        while "Two." not in said(memory) and time.monotonic() < deadline:
            time.sleep(0.02)
        memory.forget(project="Mira")
        file.write(deltas({"content": "is hot."}).content)

    model.replies = [after_a_forget]
    app.say("Two.")
    assert [memory.for_model(name).recall("kiln").total for name in (None, "Mira")] == [0, 1]


def test_a_chat_moves_between_two_proxies(proxy, model, memory):
    other, app = Proxy(model.url), App(proxy, "Mira", history=[SYSTEM])
    try:
        for number, app.proxy in enumerate([proxy, other, other, proxy]):
            app.say(f"Turn {number}.")
    finally:
        other.stop()
    assert (said(memory), json.dumps(model.sent()).count("Now:")) == (app.texts, 4)
