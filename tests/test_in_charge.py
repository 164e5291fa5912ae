"""Pins, "off the record" and "forget that", typed in a conversation: in the hook and the proxy."""

import base64
import json
import shutil

import pytest
from chat_model import SYSTEM, App, assistant, user
from helpers import (
    Transcript,
    call_tools,
    configure,
    files_containing,
    fire,
    run,
    run_json,
    said,
    say,
    standing,
    told_by_the_hook,
    write,
)

import lossless

SECRET = "I scratched the Fothergills' car"
ALLERGY = "pin: I am allergic to celery"


@pytest.fixture
def session():
    return Transcript("now/s1.jsonl", cwd="/srv/shop")


def exchange(session, prompt, answer="Noted.", *calls):
    """Go through a turn as Claude Code does, and return the hook's output for the prompt."""
    output = fire("UserPromptSubmit", session.path, prompt=prompt, cwd="/srv/shop")
    session.user(prompt)
    for call in calls:
        session.tool("Bash", {"command": call}, call)
        fire("PreCompact", session.path, cwd="/srv/shop")
    session.assistant(answer)
    fire("Stop", session.path, cwd="/srv/shop")
    return output


def context(output):
    return output["hookSpecificOutput"]["additionalContext"]


@pytest.mark.parametrize("prompt", [ALLERGY, "ピン：セロリのアレルギー", "置顶：我对芹菜过敏"])
def test_a_typed_pin_is_given_in_its_projects_next_session(memory, session, prompt):
    assert "pinned" in exchange(session, prompt)["systemMessage"]
    assert [line.text for line in memory.pins()] == [prompt]
    assert f"> {prompt}\n" in told_by_the_hook("/srv/shop")
    assert prompt in call_tools(("lll", {}), project="/srv/shop")[0]
    assert prompt not in told_by_the_hook("/srv/diary")
    assert (memory.verify().ok, list(memory.home.glob("pending/*/*"))) == (True, [])


def test_a_pin_is_told_again_only_after_a_compaction(memory, session):
    say(memory, "/srv/shop", "Call me Han.", session="old")
    run("pin", memory.recall("Han").hits[0].id)
    configure(memory.home, 'recall_on_prompt = "off"')
    told = [context(exchange(session, "ok")) for _ in range(2)]
    told.append(context(fire("SessionStart", session.path, source="compact", cwd="/srv/shop")))
    assert ["Call me Han." in each for each in told] == [True, False, True]


def test_no_import_and_no_model_pins_or_forgets(memory, session):
    say(memory, "/srv/shop", SECRET, "forget that:", ALLERGY, session="old")
    exchange(session, "Schedule some work.")
    for prompt in (ALLERGY, "forget that:"):
        session.tool("CronCreate", {"prompt": prompt}, "scheduled")
        fire("Stop", session.path, cwd="/srv/shop")
        assert "systemMessage" not in exchange(session, prompt)
    assert (memory.pins(), {SECRET, "Schedule some work."} < set(said(memory))) == ([], True)


def test_a_pin_is_a_reference_that_survives_a_rebuild_and_a_merge(memory, tmp_path):
    first, second = (memory.append(x, project="Mira", ts="2026-07-01T10:00Z") for x in "ab")
    assert [memory.pin(each).text for each in (first, second, second)] == ["a", "b", "b"]
    run("pin", first, "--remove")
    memory.index(rebuild=True)
    assert [line["text"] for line in run_json("pins", "--project", "Mira")] == ["b"]
    other = lossless.Memory(tmp_path / "other")
    other.import_paths(memory.home)
    assert [line.text for line in other.pins()] == ["b"]
    memory.forget([second])
    assert (memory.pins(), memory.verify().ok) == ([], True)
    assert "forgotten" in run("pin", second, status=1).output


def test_pins_keep_to_their_budget_and_are_never_cut(memory):
    lines = [memory.append(letter * 900, project="Mira") for letter in "abc"]
    for line in lines:
        memory.pin(line)
    told = memory.context("Hello.", session="new", project="Mira").text
    assert (f"> {'b' * 900}\n> {'c' * 900}\n(1 older pin left out)") in told
    with pytest.raises(lossless.BadInput, match="2,000"):
        memory.pin(memory.append("d" * 2001))


@pytest.mark.parametrize("prefix", ["off the record: ", "オフレコ：", "不记录："])
def test_an_exchange_off_the_record_stays_out_also_of_an_import(memory, session, prefix):
    exchange(session, "before")
    output = exchange(session, prefix + SECRET, f"So {SECRET}.", f"echo {SECRET}")
    assert "not saving" in output["systemMessage"]
    session.add("ai-title", aiTitle=SECRET, uuid=None)
    session.user(f"This session is being continued. Summary: {SECRET}", isCompactSummary=True)
    exchange(session, "after")
    shutil.rmtree(memory.home / "index")
    assert "off the record" in memory.import_paths(session.path).notes[0]
    assert standing(memory) == ["before", "Noted.", "after", "Noted."]
    assert files_containing(memory.home, "Fothergill") == []


def test_alone_it_holds_for_the_rest_of_the_conversation(memory, session):
    exchange(session, "before")
    exchange(session, "off the record:")
    fire("UserPromptSubmit", session.path, prompt=SECRET, cwd="/srv/shop")
    assert files_containing(memory.home, "Fothergill") == []
    exchange(session, SECRET)
    assert (said(memory), files_containing(memory.home, "Fothergill")) == (["before", "Noted."], [])


def test_its_picture_its_subagent_and_its_queued_copy_stay_out(memory, session):
    picture = {"type": "base64", "media_type": "image/png", "data": base64.b64encode(b"x").decode()}
    prompt = f"off the record: {SECRET}"
    session.queue("enqueue", prompt)
    session.user([{"type": "image", "source": picture}, {"type": "text", "text": prompt}])
    subagent = Transcript("now/s1/subagents/agent-a.jsonl", cwd="/srv/shop")
    subagent.user(f"Look into this: {SECRET}", isSidechain=True, agentId="a")
    session.user("after")
    memory.import_paths("now")
    assert (said(memory), list(memory.home.glob("blobs/*"))) == (["after"], [])
    assert files_containing(memory.home, "Fothergill") == []


def test_an_exports_title_goes_with_it(memory):
    turns = [("human", f"off the record: {SECRET}"), ("assistant", "Oh."), ("human", "after")]
    messages = [
        {"uuid": str(n), "sender": role, "text": text, "created_at": f"2026-07-01T10:0{n}:00Z"}
        for n, (role, text) in enumerate(turns)
    ]
    chat = {"uuid": "c", "name": SECRET, "created_at": "2026-07-01T10:00:00Z"}
    memory.import_paths(
        write("conversations.json", json.dumps([chat | {"chat_messages": messages}]))
    )
    assert (said(memory), files_containing(memory.home, "Fothergill")) == (["after"], [])
    assert [each.source for each in memory.sessions()] == ["claude-ai"]


def test_forget_that_forgets_the_exchange_before_it(memory, session):
    exchange(session, "before")
    exchange(session, SECRET, "Oh dear.", f"echo {SECRET}")
    assert "has forgotten" in exchange(session, "forget that:", "Done.")["systemMessage"]
    memory.import_paths(session.path)
    assert said(memory) == ["before", "Noted.", "forget that:", "Done."]
    assert files_containing(memory.home, "Fothergill") == []


def test_forget_that_spares_what_lies_before_an_exchange_off_the_record(memory, session):
    exchange(session, "before")
    exchange(session, f"off the record: {SECRET}")
    assert "holds nothing" in exchange(session, "忘れて：")["systemMessage"]
    assert said(memory)[:2] == ["before", "Noted."]


def test_a_session_is_told_once_that_all_is_saved(memory, session):
    assert "off the record:" in told_by_the_hook("/srv/shop")
    assert "off the record:" not in context(exchange(session, "hello"))


def test_a_chat_keeps_its_pins_and_critical_markers(proxy, model, memory):
    first = App(proxy, "Mira")
    for text in (ALLERGY, "lll: !critical passport runs out", "lll: dinner"):
        first.say(text)
    assert "has pinned" in model.sent(0)[-1]
    second = App(proxy, "Mira")
    second.say("What shall I cook?")
    second.say("Something else.")
    opening, later = (text for text in model.sent()[1::2])
    assert (f"> {ALLERGY}" in opening, "Lossless saves all" in opening) == (True, True)
    assert (ALLERGY in later, "Lossless saves all" in later) == (False, False)
    assert "Critical: passport runs out." in later
    App(proxy, "Rex").say("What shall I cook?")
    assert "celery" not in model.sent()[-1]


def test_a_chat_off_the_record_stays_out_however_often_it_is_sent(proxy, model, memory):
    app = App(proxy, "Mira")
    model.replies = ["Hello there.", f"So {SECRET}, did you? Oh dear."]
    app.say("before")
    app.say(f"off the record: {SECRET}")
    assert "not saving" in model.sent()[-1]
    app.swipe()
    app.say("after", after=[{"role": "system", "content": f"[Summary: {SECRET}]"}])
    history = "\n".join(f"{x['role'].upper()}: {x['content']}" for x in app.history)
    app.ask([user(f"### Task:\nMake a title.\n<chat_history>\n{history}\n</chat_history>")])
    proxy.restart()
    app.say("later")
    assert standing(memory) == [*app.texts[:2], *app.texts[4:]]
    assert (len(memory.sessions()), files_containing(memory.home, "Fothergill")) == (1, [])


def test_a_chat_stays_off_the_record_when_the_app_trims_it(proxy, model, memory):
    app = App(proxy, "Mira")
    model.replies = [
        f"This is a reply that is long enough to be known again, {n}." for n in range(9)
    ]
    app.say("before")
    app.say("off the record:")
    for number in range(4):
        app.say(f"{SECRET}, part {number}")
        app.history = [SYSTEM, *app.history[-2:]]
    assert (len(said(memory)), files_containing(memory.home, "Fothergill")) == (2, [])
    App(proxy, "Mira", history=[SYSTEM, assistant("Hello.")]).say("another chat")
    assert "another chat" in said(memory)


def test_forget_that_in_a_chat_acts_once(proxy, model, memory):
    app = App(proxy, "Mira")
    app.say("before")
    app.say(SECRET)
    app.say("forget that:")
    assert "has forgotten" in model.sent()[-1]
    app.swipe()
    app.say("after")
    assert standing(memory) == [*app.texts[:2], *app.texts[4:]]
    assert (files_containing(memory.home, "Fothergill"), memory.status()["failures"]) == ([], [])
