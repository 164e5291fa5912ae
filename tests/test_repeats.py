"""Errors that recur, and what the person keeps saying."""

import pytest
from coding import Session
from helpers import call_tools, made_up, repository, run, run_json

KEY = f"ghp_{made_up(36)}"
TOLD = [
    "Add the tide table. Remember to update the changelog.",
    "Fix the moon phases, and then update the changelog too",
    "Rename the harbour. Please update the changelog!",
]


def a_history(memory, folder="/p"):
    for day, prompt in enumerate(TOLD, 1):
        session = Session(memory, f"s{day}", folder, day=day).say(prompt).say("yes").say("commit")
        error = f"error: Cannot find module 'tides' in /home/u/{day}/src (token {KEY})"
        session.run("bun test | tail", f"{error}\n1 fail").run(
            "cat notes", "error: a quoted oddity"
        )
        session.run("bun install").run("bun test").save()


def test_errors_come_with_their_fix_and_requests_in_the_persons_words(memory):
    a_history(memory)
    error, said = memory.repeats()
    assert (error.sessions, error.fix, error.is_steady) == (3, "bun install", True)
    assert error.text.startswith("error: Cannot find module 'tides'")
    assert (said.kind, said.sessions, len(said.lines)) == ("said", 3, 3)
    assert all("the changelog" in text for text in (said.text, *said.wordings))
    assert said.text in memory.show(said.id)[0].text
    assert run_json("repeats")["repeats"] == [error._asdict(), said._asdict()]
    printed = run("repeats").output + run("repeats", "--markdown").output
    assert "3 times in 3 sessions, 2026-07-01 to 2026-07-03" in printed
    assert ("Run: bun install" in printed, KEY[4:] in printed) == (True, False)
    assert list(memory.repeats(since="2026-07-03")) == []


@pytest.mark.parametrize(
    "texts",
    [
        ["Stop calling me darling.", "I told you, stop calling me darling"],
        ["敬語を使わないで。", "お願いだから敬語は使わないでね"],
        ["别叫我宝贝。", "说过了，不要叫我宝贝"],
    ],
)
def test_what_a_character_keeps_being_told_within_one_long_chat(memory, texts):
    for day, text in enumerate([*texts, "The ferry was late again."], 1):
        memory.append(text, session="chat", project="Mira", ts=f"2026-07-0{day}T20:00Z")
    (repeat,) = memory.repeats(project="Mira")
    assert sorted([repeat.text, *repeat.wordings]) == sorted(texts)


def test_a_model_gets_only_its_own_projects(memory):
    here, there = repository("here"), repository("there")
    a_history(memory, here)
    (own,), (other,) = (call_tools(("repeats", {}), project=each) for each in (here, there))
    assert ("bun install" in own, "changelog" in own, KEY[4:] in own) == (True, True, False)
    assert "Nothing has come up twice" in other
