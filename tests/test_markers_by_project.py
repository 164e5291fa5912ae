"""A marker belongs to the project where it was typed."""

import json
import shutil
from datetime import UTC, datetime, timedelta

import pytest
from chat_model import App
from helpers import (
    configure,
    files_containing,
    fire,
    git,
    repository,
    rows,
    run,
    run_json,
    say,
    texts,
    told_by_the_hook,
    write,
)

import lossless

START = datetime(2026, 7, 1, 9, tzinfo=UTC)


def topic_in(memory, project):
    return memory.lll.render(asked_in=project).split("Current topic: ")[1].partition("\n")[0]


def test_each_project_has_its_own_current_topic(memory):
    memory.lll.add("holiday")
    told_by_the_hook("/srv/acme", "lll: acme merger")
    told_by_the_hook("/srv/shop", "lll: checkout")
    projects = "/srv/acme", "/srv/shop", "/srv/new", None
    assert [topic_in(memory, each) for each in projects] == [
        "acme merger",
        "checkout",
        "holiday",
        "holiday",
    ]
    assert "merger" not in told_by_the_hook("/srv/shop")
    assert (memory.lll.current().text, memory.lll.current("/srv/acme").text) == (
        "checkout",
        "acme merger",
    )
    assert [(x.project, x.until) for x in memory.lll.topics()] == [
        (None, None),
        ("/srv/acme", None),
        ("/srv/shop", None),
    ]
    assert "(for all projects)" in run("lll", "list").output
    memory.index()
    assert rows(memory, "select project from markers") == [(None,), ("/srv/acme",), ("/srv/shop",)]


def test_a_marker_reaches_the_worktrees_and_subfolders_of_its_repository(memory):
    shop = repository("shop")
    git(shop, "worktree", "add", "../tree")
    (shop / "api").mkdir()
    told_by_the_hook(shop / "api", "lll: checkout")
    assert [topic_in(memory, each) for each in (shop, shop.parent / "tree")] == ["checkout"] * 2


def test_a_marker_typed_in_a_subfolder_belongs_to_the_sessions_project(memory):
    transcript = say(memory, "/srv/shop", "Start.")
    transcript.path = transcript.path.absolute()
    fire("UserPromptSubmit", transcript.path, cwd="/srv/shop/api", prompt="lll: checkout")
    assert topic_in(memory, "/srv/shop") == "checkout"


def test_a_marker_told_to_one_character_stays_with_it(memory, proxy, model):
    App(proxy, "Mira").say("lll: divorce")
    App(proxy).say("lll: taxes")
    App(proxy, "Lena").say("Hello.")
    assert "Current topic" not in model.sent()[-1]
    assert [topic_in(memory, each) for each in ("Mira", None)] == ["divorce", "taxes"]


def test_a_command_adds_to_a_project_by_its_short_name(memory):
    for folder in ("/srv/shop", "/a/api", "/b/api"):
        say(memory, folder, "Start.")
    assert run_json("lll", "add", "checkout", "--project", "shop")["project"] == "/srv/shop"
    assert "checkout" in run("lll", "render", "--project", "shop").output
    assert "whole path" in run("lll", "add", "tokens", "--project", "api", status=1).output


def test_a_topic_holds_only_its_own_projects_lines(memory):
    def at(minutes):
        return START + timedelta(minutes=minutes)

    memory.lll.add("holiday", ts=at(0))
    memory.lll.add("checkout", ts=at(10), project="shop")
    memory.lll.add("merger", ts=at(20), project="acme")
    for minutes in (5, 15, 25):
        for project in ("shop", "acme"):
            memory.append(f"{project} {minutes}", ts=at(minutes), project=project)
    assert texts(memory.recall("topic:checkout")) == ["shop 15", "shop 25"]
    assert texts(memory.recall("topic:merger")) == ["acme 25"]
    assert texts(memory.recall("topic:holiday")) == ["shop 5", "acme 5", "acme 15"]
    assert [x.text for x in memory.digest("2026-07-01", project="shop").markers] == [
        "holiday",
        "checkout",
    ]
    assert "merger" not in memory.lll.render(asked_in="acme", now=at(15))


@pytest.fixture
def of_format_3(memory):
    """Markers without a place: one that a prompt set, and one that a command did."""
    memory.append("LLL: !high acme merger", ts=START, project="/srv/acme")
    memory.append("lll: holiday", ts=START - timedelta(days=1), project="/srv/acme")
    events = [
        {"ts": f"2026-07-01T09:00:0{n}.000000Z", "marker": f"m{n}", "event": "add"}
        | {"text": text, "priority": "high"}
        for n, text in enumerate(["holiday", "acme merger"])
    ]
    write(memory.home / "lll.jsonl", events)
    return memory


@pytest.mark.parametrize("then", ["nothing", "a hook", "a merge"])
def test_an_older_marker_takes_the_project_of_its_prompt(of_format_3, then):
    memory, before = of_format_3, (of_format_3.home / "lll.jsonl").read_bytes()
    if then == "a hook":
        told_by_the_hook("/srv/shop")
        shutil.rmtree(memory.home / "log")  # the place is written down by now
    elif then == "a merge":
        memory = lossless.Memory("merged")
        write(memory.home / "lll.jsonl", before.decode())
        memory.lll.add("settled as for all", "parked")
        run("--home", memory.home, "watch", "--once", "--no-embed")
        memory.import_paths(of_format_3.home)
        assert (of_format_3.home / "lll.jsonl").read_bytes() == before
    assert [topic_in(memory, each) for each in ("/srv/acme", "/srv/shop")] == [
        "acme merger",
        "holiday",
    ]


def test_a_merge_leaves_out_the_markers_of_an_excluded_project(of_format_3):
    configure(lossless.Memory("merged").home, f"exclude = {json.dumps(['/srv/acme'])}")
    lossless.Memory("merged").import_paths(of_format_3.home)
    assert files_containing("merged", "merger") == []


def test_forgetting_a_project_takes_its_markers(memory):
    memory.append("Start.", project="/srv/acme")
    memory.lll.add("holiday")
    memory.lll.edit(memory.lll.add("the merger", project="/srv/acme").id, "the takeover")
    memory.forget(project="acme")
    left = (memory.home / "lll.jsonl").read_text()
    assert [word in left for word in ("holiday", "merger", "takeover", "acme")] == [
        True,
        False,
        False,
        False,
    ]


def test_a_forgotten_marker_gives_way_to_the_topic_before_it(memory):
    transcripts = [say(memory, "/p", prompt) for prompt in ("lll: kiln", "lll: !critical oops")]
    for transcript, prompt in zip(transcripts, ("lll: kiln", "lll: !critical oops"), strict=True):
        fire("UserPromptSubmit", transcript.path.absolute(), prompt=prompt)
    memory.forget(session=transcripts[1].path.stem)
    assert (topic_in(memory, "/p"), "forgotten" in memory.lll.render(asked_in="/p")) == (
        "kiln",
        False,
    )
