"""What a `forget` covers, and that nothing brings it back."""

import json
import os
import shutil

import pytest
from chat_model import App
from helpers import (
    claude_line,
    configure,
    files_containing,
    fire,
    git,
    repository,
    run,
    said,
    say,
    turns,
    write,
)

import lossless


@pytest.mark.parametrize("given", ["shop", "./shop", "whole"])
def test_a_project_is_what_the_filter_takes_it_to_be(memory, given):
    shop = repository("shop")
    git(shop, "worktree", "add", "../tree")
    (shop / "api").mkdir()
    for folder in (
        shop,
        shop / "api",
        shop.parent / "tree",
        repository(shop / "vendored"),
        "/srv/shopping",
    ):
        say(memory, folder, f"said in {str(folder).rpartition('/')[2]}")
    report = memory.forget(project=shop if given == "whole" else given)
    assert sorted(said(memory)) == ["said in shopping", "said in vendored"]
    assert f"belong to {shop / 'vendored'}" in " ".join(report.notes)


def test_a_name_that_fits_two_projects_is_refused(memory):
    for folder in ("/a/api", "/b/api"):
        say(memory, folder, "Start.")
    assert "/a/api" in run("forget", "--project", "api", "--yes", status=1).output
    assert len(said(memory)) == 2


def test_a_session_goes_by_the_id_that_recall_prints(memory):
    for ending in ("a", "b"):
        say(memory, "/p", f"kiln {ending}", session=f"193d66c9-{ending * 4}-44f1-b893-b1cf26774320")
    assert "Several" in run("forget", "--session", "193d66c9", "--yes", status=1).output
    (session,) = memory.sessions(session="193d66c9-aaaa")
    run("forget", "--session", session.short_id, "--yes")
    assert said(memory) == ["kiln b"]


@pytest.mark.parametrize(
    ("name", "text", "left"),
    [
        ("Marcus", "Marcus read Marcuse; Marcus's dog.", "§ read Marcuse; §'s dog."),
        ("Al", "Also, Al and Al met ALL.", "Also, § and § met ALL."),
        ("Zoë", "Zoë, not Zoëy", "§, not Zoëy"),
        ("田中", "昨日田中さんに会った", "昨日§さんに会った"),
        ("Ana", "和Ana吃饭, Banana", "和§吃饭, Banana"),
        ("text", "the text of texts", "the § of texts"),
        ("source", "a source", "a §"),
    ],
)
def test_a_short_name_goes_as_a_whole_word(memory, name, text, left):
    source = write("t.jsonl", [claude_line(1, text), {"type": "ai-title", "aiTitle": text}])
    memory.import_paths(source)
    shutil.copytree(memory.home, "backup")
    left = left.replace("§", "[forgotten]")
    assert left in run("forget", "--text", name, input="n\n", status=1).output
    assert said(memory) == [text]
    run("forget", "--text", name, "--yes")
    memory.import_paths([source, "backup"])
    shutil.copytree("backup/log", memory.home / "log", dirs_exist_ok=True)  # as a sync tool may
    memory.verify(repair=True)
    (session,) = memory.sessions()
    assert (said(memory), session.title, session.source) == ([left], left, "claude-code")


def test_a_name_in_another_case_is_left_and_named(memory):
    memory.append("Will called.")
    other = memory.append("I will call.")
    assert str(other) in " ".join(memory.forget(text="Will").notes)
    assert said(memory) == ["[forgotten] called.", "I will call."]


@pytest.mark.parametrize("title", ["wifi password is hunter2x!9", 'pw: "a\\b7x"', "my PIN is 4821"])
def test_forgetting_a_titles_password_leaves_its_record_whole(memory, title):
    memory.import_paths(
        write("t.jsonl", [claude_line(1, "Hi."), {"type": "ai-title", "aiTitle": title}])
    )
    run("secrets", "--forget", "--yes")
    (session,) = memory.sessions()
    assert ("[forgotten]" in session.title, session.project, len(memory.secrets())) == (
        True,
        "/p",
        0,
    )


@pytest.mark.parametrize("what", [{"text": "okapi-merger"}, {"project": "/srv/okapi-merger"}])
@pytest.mark.parametrize("again", ["hook", "watch", "import"])
def test_reading_a_source_again_writes_nothing_forgotten_down(memory, what, again):
    place = {"cwd": "/srv/okapi-merger", "gitBranch": "okapi-merger"}
    lines = [claude_line(1, "Go.", **place)]
    source = write(f"{os.environ['CLAUDE_CONFIG_DIR']}/projects/-srv-okapi-merger/s.jsonl", lines)
    memory.import_paths(source)
    memory.forget(**what)
    if again == "hook":
        fire("Stop", source)
    elif again == "watch":
        configure(memory.home, f"sources = [{json.dumps(str(source))}]")
        list(lossless.Memory(memory.home).watch(once=True, embed=False))
        configure(memory.home, "")
    else:
        memory.import_paths(source)
    assert files_containing(memory.home, "okapi") == []
    with source.open("a") as file:
        print(json.dumps(claude_line(2, "It goes on.", **place)), file=file)
    fire("Stop", source)
    assert said(memory).count("It goes on.") == 1


def test_a_running_proxy_stops_telling_what_was_forgotten_or_is_a_secret(memory, proxy, model):
    memory.lll.add("lawyer Okonkwo at Qm47xLp09Zt")
    app = App(proxy)
    app.say("First.")
    memory.append("DB_PASSWORD=Qm47xLp09Zt", project="shop")
    app.say("Second.")
    assert ("Okonkwo" in model.sent()[1], "Qm47" in str(model.sent())) == (True, False)
    memory.forget(text="Okonkwo")
    app.say("Third.")
    assert "Okonkwo" not in str(model.sent())


def test_many_secrets_go_at_once(memory):
    lines = turns(60)
    for number, line in enumerate(lines):
        line["text"] = (
            f"The password is Xy{number}zq!7wq" if number < 30 else f"Try Xy{number - 30}zq!7wq."
        )
    memory.import_paths(write("lines.jsonl", lines))
    assert [len(secret.ids) for secret in memory.secrets()] == [2] * 30
    report = memory.forget(text=memory.secrets().texts())
    assert (report.forgotten, report.left_in, files_containing(memory.home, "zq!7wq")) == (
        60,
        (),
        [],
    )


def test_a_name_goes_from_the_path_in_a_cursor(memory):
    source = write("Marcus/s.jsonl", [claude_line(1, "Hello.")]).absolute()
    memory.import_paths(source)
    memory.append("Marcus called.")
    memory.forget(text="Marcus")
    assert files_containing(memory.home, "Marcus") == []
