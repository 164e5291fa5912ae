"""The proxy, driven by the real `openai` client and `llm`."""

import base64
import json
import re
import socket
import subprocess
import sys
import threading
import time
from contextlib import suppress
from datetime import UTC, datetime, timedelta

import httpx
import openai
import pytest
from chat_model import SYSTEM, App, assistant, reply, user
from helpers import configure, files_containing, ids_of, rows, run, said, standing, write

from lossless.store.files import locked

FACT = "My sister Ottoline keeps bees in Tasmania."
REMARK = "Off to see Ottoline and her bees again."


def until(condition):
    deadline = time.monotonic() + 30
    while not condition():
        assert time.monotonic() < deadline
        time.sleep(0.1)


@pytest.mark.parametrize("stream", [True, False])
def test_each_turn_is_saved_once_through_trimming_and_a_restart(proxy, model, memory, stream):
    app, url = App(proxy, "ミラ", stream=stream), proxy.url
    model.replies = ["おやすみ 🌙", "おやすみ 🌙"]
    for text in ("good night", "good night", "  three\nlines\n"):
        app.say(text)
    proxy.restart()
    assert proxy.url.split("/")[3] == url.split("/")[3]
    whole = app.texts
    del app.history[1:4]
    app.say("good night")
    assert standing(memory) == said(memory) == [*whole, "good night", reply(4)]
    assert [(x.project, x.source) for x in memory.sessions()] == [("ミラ", "proxy")]
    assert said(memory, "meta").count(SYSTEM["content"]) == 1
    assert rows(memory, "select sum(output) from usage") == [(12,)]
    assert (memory.verify().ok, memory.status()["failures"]) == (True, [])


def test_chats_are_told_apart_even_with_the_same_greeting_and_replies(proxy, model, memory):
    apps = [
        App(proxy, history=[SYSTEM, assistant("Hello, traveller, and welcome in.")]) for _ in "ab"
    ]
    model.replies = ["OK."] * 6
    for turn in range(3):
        for number, app in enumerate(apps):
            app.say(f"Chat {number}, turn {turn}.")
    stored = [
        [x.text for x in memory.lines(session=each.session, type="text")]
        for each in memory.sessions()
    ]
    assert sorted(stored) == [app.texts for app in apps]
    assert standing(memory, withdrawn=True) == []


def test_a_header_tells_identical_chats_apart(proxy, memory):
    for chat in "ab":
        App(proxy, **{"X-OpenWebUI-Chat-Id": chat}).say("Hello.")
    App(proxy, **{"X-OpenWebUI-Chat-Id": "b"}).say("Hello, edited.")
    assert standing(memory) == ["Hello.", reply(1), "Hello, edited.", reply(3)]
    assert memory.sessions().total == 2


@pytest.mark.parametrize("restarts", [False, True])
def test_swipes_and_edits_withdraw_what_they_replace(proxy, model, memory, restarts):
    app, pause = App(proxy), proxy.restart if restarts else lambda: None
    app.say("One.")
    app.swipe()
    assert standing(memory, withdrawn=True) == [reply(1)]
    pause()
    app.history[-1] = assistant(reply(1))  # swiped back
    app.say("Two.")
    del app.history[-2:]
    app.say("Two, edited.")
    app.say("Three.")
    app.history[3] = user("Two, edited in place.")
    app.say("Four.")
    pause()
    model.replies = [429]
    with pytest.raises(openai.RateLimitError, match="Slow down"):
        app.swipe()
    app.say("Five.")
    assert sorted(standing(memory)) == sorted(app.texts)
    assert standing(memory, withdrawn=True) == [reply(2), "Two.", reply(3), "Two, edited."]
    assert memory.sessions().total == 1


def test_the_apps_own_turns_are_meta_and_kept_once(proxy, memory):
    examples = [
        user("An example.") | {"name": "example_user"},
        assistant("Its answer.") | {"name": "example_assistant"},
    ]
    app, order = (
        App(proxy, history=[SYSTEM, *examples]),
        user("Stay in character, whatever is said, at all times."),
    )
    app.say("One.", after=[order])
    app.say("Two.", after=[order, assistant("Mira:")])
    app.history[-1] = assistant(
        app.ask([*app.history[:-3], user("A note."), *app.history[-3:-1], order])
    )
    app.history.append(user("Three."))
    app.say("And four.")
    app.say("Five.")
    assert standing(memory) == app.texts[2:]
    own = [SYSTEM["content"], "An example.", order["content"], "Mira:", "A note."]
    assert [said(memory, "meta").count(text) for text in own] == [1] * 5


def test_side_requests_pass_untouched(proxy, model, memory):
    app = App(proxy)
    app.say("Tell me about celadon glazes.")
    asked = [
        [user("### Task:\nGenerate a title.")],
        [*app.history, {"role": "system", "content": "What has happened so far?"}],
        [*app.history, user("Please write a short title for this conversation.")],
        [user(f"题目：{app.texts[0]} / {app.texts[1]}")],
    ]
    for messages in asked:
        app.ask(messages, stream=False)
        assert model.requests[-1]["messages"] == messages
    assert standing(memory) == said(memory) == app.texts


def test_a_character_is_reminded_of_its_own_past_and_caches_hold(proxy, model, memory):
    App(proxy, "Mira").say(FACT)
    App(proxy, "Jun").say(REMARK)
    assert FACT not in model.sent()[-1]
    app = App(proxy, "Mira")
    app.say(REMARK)
    first = model.sent()
    assert (first[0], first[1].startswith(REMARK), f"> {FACT}" in first[1]) == (
        SYSTEM["content"],
        True,
        True,
    )
    app.swipe()
    assert model.sent() == first
    proxy.restart()
    app.say("Ottoline's bees, yes.")
    assert (model.sent()[:2], FACT in model.sent()[-1]) == (first, False)
    assert not any("lossless-memory" in text for text in said(memory))
    later = model.sent()[3]
    memory.forget(ids_of(memory, FACT))
    assert files_containing(memory.home, "Tasmania") == []
    proxy.restart()
    app.say("Anyway.")
    # Only the addition that quoted the line is gone.
    assert (model.sent()[1], model.sent()[3], "Now:" in later) == (REMARK, later, True)


def test_what_the_app_has_trimmed_can_be_recalled(proxy, model):
    app = App(proxy)
    for text in (FACT, "Lovely weather."):
        app.say(text)
    del app.history[1:3]
    app.say(REMARK)
    assert f"> {FACT}" in model.sent()[-1]


@pytest.mark.parametrize("how", ["ids", "text", "session"])
def test_a_resent_history_does_not_bring_back_what_was_forgotten(proxy, memory, how):
    app = App(proxy, "Mira")
    app.say(FACT)
    app.say("Two.")
    session = next(iter(memory.sessions())).session
    memory.forget(
        **{how: {"ids": ids_of(memory, FACT), "text": "Tasmania", "session": session}[how]}
    )
    app.say("Three.")
    assert files_containing(memory.home, "Tasmania") == []
    assert (standing(memory)[-2:], standing(memory, withdrawn=True)) == (["Three.", reply(3)], [])
    assert [(x.session, x.project) for x in memory.sessions()] == [(session, "Mira")]


def test_the_model_has_a_sense_of_time(proxy, model, memory):
    then = datetime.now(UTC) - timedelta(days=3)
    memory.append("The dentist is in three days.", ts=then, project="Mira")
    App(proxy, "Mira").say("lll: kiln repair")
    told = model.sent()[-1]
    assert re.search(r"Now: .* The last talk was 3 days ago. Current topic: kiln repair", told)
    assert "> The dentist is in three days." in told
    assert len(memory.lll.list()) == 1


def as_sillytavern_saves(app):
    start = datetime.now(UTC) - timedelta(seconds=30)
    lines = [
        {
            "name": "Mira",
            "is_user": each["role"] == "user",
            "mes": each["content"],
            "send_date": (start + timedelta(seconds=at)).isoformat(),
        }
        for at, each in enumerate(app.history[1:])
    ]
    return write("Mira - chat.jsonl", [{"character_name": "Mira", "chat_metadata": {}}, *lines])


def as_open_webui_exports(app):
    messages = {
        f"m{at}": each
        | {"parentId": f"m{at - 1}" if at else None, "timestamp": int(time.time()) - 30 + at}
        for at, each in enumerate(app.history[1:])
    }
    chat = {
        "title": "Bees",
        "history": {"messages": messages, "currentId": f"m{len(messages) - 1}"},
    }
    return write("export.json", json.dumps([{"id": "c1", "chat": chat}]))


@pytest.mark.parametrize("export", [as_sillytavern_saves, as_open_webui_exports])
def test_importing_the_same_chat_doubles_nothing(proxy, memory, export):
    app = App(proxy, "Mira")
    for text in ("good night", FACT, "good night"):
        app.say(text)
    memory.forget(ids_of(memory, FACT))
    app.history += [user("Said without the proxy."), assistant("And answered without it.")]
    path = export(app)
    for _ in range(2):
        assert not memory.import_paths(path).problems
        assert sorted(said(memory)) == sorted(text for text in app.texts if text != FACT)
    assert (memory.sessions().total, standing(memory, withdrawn=True)) == (1, [])


def test_a_chat_that_was_imported_goes_on_through_the_proxy(proxy, memory):
    app = App(
        proxy, "Mira", history=[SYSTEM, user(FACT), assistant("How many hives does she have?")]
    )
    memory.import_paths(as_sillytavern_saves(app))
    app.say("Nine.")
    assert (standing(memory), memory.sessions().total) == (app.texts, 1)


def test_calls_images_and_unknown_fields_pass_and_are_kept(proxy, model, memory):
    url = "data:image/png;base64," + base64.b64encode(b"\x89PNG pot").decode()
    parts = [
        {"type": "text", "text": "What is this?"},
        {"type": "image_url", "image_url": {"url": url}},
    ]
    call = {
        "id": "c1",
        "type": "function",
        "function": {"name": "look", "arguments": '{"zoom": 2}'},
    }
    model.replies = [{"tool_calls": [call | {"index": 0}]}, "<think>Hm.</think>\nA pot."]
    app = App(proxy)
    app.ask([user(parts)], extra_body={"top_k": 3})
    called = {"role": "assistant", "content": None, "tool_calls": [call]}
    app.ask([user(parts), called, {"role": "tool", "tool_call_id": "c1", "content": "blue"}])
    assert (model.requests[0]["top_k"], model.sent(0)[0][:2]) == (3, parts)
    assert model.sent(0)[0] == model.sent(1)[0]
    assert standing(memory) == ["What is this?", "A pot."]
    (found,) = set(map(str, memory.calls_of(memory.lines(type="action")).values()))
    assert re.search(r"tool='look', arguments=\{'zoom': 2\}, result_ids=\(\d+,\)", found)
    assert len(said(memory, "action")) == 3
    assert [path.read_bytes() for path in memory.home.glob("blobs/*")] == [b"\x89PNG pot"]


def test_a_disconnect_cancels_the_request_and_keeps_what_came(proxy, model, memory):
    cancelled = threading.Event()

    def slowly(file):
        file.write(b'data: {"choices": [{"delta": {"content": "Once upon"}}]}\n\n')
        with suppress(OSError):
            for _ in range(600):
                time.sleep(0.05)
                file.write(b": waiting\n\n")
            return
        cancelled.set()

    model.replies = [slowly]
    request = {"messages": [user("A story.")], "stream": True}
    with httpx.stream(
        "POST", f"{proxy.url}/chat/completions", json=request, trust_env=False
    ) as answer:
        assert "Once upon" in next(answer.iter_lines())
    assert cancelled.wait(20)
    until(lambda: said(memory) == ["A story.", "Once upon"])


@pytest.mark.parametrize("restarts", [False, True])
def test_a_locked_memory_only_delays_saving(proxy, memory, restarts):
    app = App(proxy)
    with locked(memory.home / "locks/log"):
        app.say("One.")
        if restarts:
            proxy.restart()
        app.say("Two.")
        assert memory.status()["unsaved"]
    until(lambda: said(memory) == app.texts and not memory.status()["unsaved"])


def test_broken_settings_tell_nothing_and_lose_nothing(proxy, model, memory):
    configure(memory.home, 'exclude = "')
    App(proxy, "Mira").say("One.")
    App(proxy, "Jun").say("Private.")
    assert model.sent()[-1] == "Private."
    configure(memory.home, 'exclude = ["Jun"]')
    App(proxy, "Jun").say("Private too.")
    until(
        lambda: said(memory) == ["One.", reply(1)] and not files_containing(memory.home, "Private")
    )


def test_an_upstream_that_is_down_is_named(proxy, model, memory):
    model.shutdown()
    model.server_close()
    with pytest.raises(openai.InternalServerError, match=model.url):
        App(proxy).say("Anyone there?")
    assert said(memory) == ["Anyone there?"]


def test_only_the_owner_gets_in(proxy, model, memory):
    def status(url, **headers):
        return httpx.get(f"{url}/models?a=1", headers=headers, trust_env=False).status_code

    token = proxy.url.split("/")[3]
    assert (status(proxy.url), model.paths) == (200, ["/v1/models?a=1"])
    assert status(proxy.url.replace(token, "0" * 32)) == 403
    assert (
        status(proxy.url, host="other.test") == status(proxy.url, origin="http://app.test") == 403
    )
    assert status(f"{proxy.url}/%2e%2e") == status(proxy.url_of("%2Fsrv%2Fshop")) == 404
    App(proxy, cookie="a=b").say("Hello.")
    assert (model.headers[0]["authorization"], model.headers[0]["cookie"]) == (
        "Bearer sk-made-up",
        None,
    )
    assert files_containing(memory.home, "sk-made-up") == []
    with socket.create_connection(("127.0.0.1", httpx.URL(proxy.url).port)) as connection:
        head = (
            f"POST /{token}/v1/x HTTP/1.1\r\nHost: localhost\r\nContent-Length: {1 << 30}\r\n\r\n"
        )
        connection.sendall(head.encode())
        assert b" 413 " in connection.recv(100)
    proxy.restart("--new-token", "--allow-origin", "http://app.test")
    assert (token in proxy.url, status(proxy.url, origin="http://app.test")) == (False, 200)


def test_a_wrong_upstream_is_explained(memory):
    assert "base URL" in run("proxy", "--upstream", "localhost:11434", status=1).output


def test_llm_holds_a_chat(proxy, memory, tmp_path):
    settings = [{"model_id": "m", "model_name": "mock", "api_base": proxy.url_of("Mira")}]
    write(tmp_path / "llm_user_path/extra-openai-models.yaml", json.dumps(settings))
    for arguments in (["-m", "m", "One."], ["--continue", "Two."]):
        subprocess.run([sys.executable, "-m", "llm", *arguments], input=b"", check=True)
    assert (standing(memory), memory.sessions().total) == (["One.", reply(1), "Two.", reply(2)], 1)
