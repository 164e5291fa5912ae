"""A model is told only what belongs where it is asked."""

import asyncio
import json
from pathlib import Path

import pytest
from helpers import (
    Rollout,
    as_format_2_stored,
    call_tools,
    configure,
    git,
    ids_of,
    logged,
    made_up,
    repository,
    run,
    say,
    texts,
    told_by_the_hook,
    write,
)
from mcp import Client

import lossless
from lossless.mcp.stdio_server import build

KEY = "ghp_" + made_up(36)


@pytest.fixture
def two_projects(memory):
    say(memory, "/srv/clinic", "the invoice for the patient list is unpaid", session="private-one")
    say(memory, "/srv/shop", "the invoice for the basket is paid", session="own")
    memory.append("my diary has an invoice too", actor="Rex Banner")
    memory.lll.add("quarterly taxes")
    return memory


def seen_from(memory, project):
    return texts(lossless.Memory(memory.home).for_model(project).recall("invoice"), "exact")


@pytest.mark.parametrize("reach", ["project", "off"])
def test_the_block_keeps_to_its_project_but_has_every_marker(two_projects, reach):
    configure(two_projects.home, f'recall_on_prompt = "{reach}"\nrecall_on_request = "all"')
    (by_mcp,) = call_tools(("lll", {}), project="/srv/shop")
    in_python = two_projects.lll.render(asked_in="/srv/shop")
    for block in (told_by_the_hook("/srv/shop"), by_mcp, in_python):
        assert ("basket" in block, "quarterly taxes" in block) == (True, True)
        assert ("patient" in block, "diary" in block) == (False, False)


def test_the_trail_knows_the_project_of_a_session_that_began_long_ago(memory):
    for day in range(1, 8):
        memory.append("filler", session="old", project="/srv/clinic", ts=f"2026-07-0{day}T10:00Z")
    memory.append("the patient list", session="old")
    assert "patient" in memory.lll.render(asked_in="/srv/clinic")
    assert "patient" not in memory.lll.render() + told_by_the_hook("/srv/shop")


def test_no_tool_and_no_filter_gets_round_the_project(two_projects):
    (other,) = ids_of(two_projects, "patient list")
    own, *answers = call_tools(
        ("recall", {"query": "invoice"}),
        ("recall", {"query": "today"}),
        ("recall", {"query": "invoice", "type": "meta"}),
        ("recall", {"type": "meta"}),
        ("recall", {"project": "/srv/cli"}),
        ("recall", {"session": "priv"}),
        ("recall", {"actor": "Rex"}),
        ("recall", {"source": "claude-code"}),
        ("recall", {"query": "what did Rex say today?"}),
        ("recall", {"query": 'after "invoice for the"'}),
        ("recall", {"query": "unpaed"}),
        ("recall", {"query": "the first session"}),
        ("sessions", {}),
        ("sessions", {"query": "invoice", "session": "p"}),
        ("show", {"id": other}),
        project="/srv/shop",
    )
    assert "basket is paid" in own
    assert "Other projects were not searched. The person can open them with recall_on" in own
    for answer in (own, *answers):
        assert [
            w for w in ("clinic", "patient", "unpaid", "private", "Banner") if w in answer
        ] == []


def test_a_running_server_follows_the_settings(two_projects):
    async def session():
        answers = []
        async with Client(build(two_projects.home)) as client:
            for settings in ("", 'exclude = ["clinic"]'):
                configure(two_projects.home, f'recall_on_request = "all"\n{settings}')
                answers.append(await client.call_tool("recall", {"query": "invoice"}))
        return [answer.content[0].text for answer in answers]

    everything, without = asyncio.run(session())
    assert ("unpaid" in everything, "unpaid" in without, "basket" in without) == (True, False, True)


@pytest.mark.slow
def test_a_desktop_client_gets_the_conversations_in_no_project(two_projects, tmp_path):
    folders = [Path.home(), "/", tmp_path / "bin", repository("new")]
    answers = [call_tools(("recall", {"query": "invoice"}), cwd=each)[0] for each in folders]
    assert ["diary" in answer for answer in answers] == [True, True, True, False]
    assert not any("paid" in answer for answer in answers)


def test_a_project_is_its_repository_with_subfolders_and_worktrees(memory, tmp_path):
    shop, inner = repository("work/shop"), repository("work/shop/vendor/other")
    git(shop, "worktree", "add", tree := tmp_path / "hotfix")
    (shop / "api").mkdir()
    for folder in (shop, shop / "api", shop / "deleted", tree, inner, shop.parent):
        say(memory, folder, f"invoice in {folder.name}")
    own = [f"invoice in {name}" for name in ("api", "deleted", "hotfix", "shop")]
    assert [sorted(seen_from(memory, each)) for each in (shop, shop / "api", tree)] == [own] * 3
    assert seen_from(memory, inner) == ["invoice in other"]
    assert seen_from(memory, shop.parent) == ["invoice in work"]


def test_folders_side_by_side_are_not_one_project(memory):
    for folder in ("/srv/clients", "/srv/clients/a", "/srv/clients/b"):
        say(memory, folder, f"invoice of {folder}")
    assert "invoice of /srv/clients/b" not in seen_from(memory, "/srv/clients/a")
    assert seen_from(memory, "/srv/clients") == ["invoice of /srv/clients"]


def test_a_deleted_codex_worktree_belongs_to_its_repository(memory, tmp_path):
    shop, namesake = repository("a/shop"), repository("b/shop")
    for folder, owner in ((shop, "ann"), (namesake, "bo")):
        git(folder, "remote", "add", "origin", f"git@example.com:{owner}/shop.git")
    remote = {"git": {"repository_url": "https://ann:hunter22@example.com/ann/shop"}}
    worktree = Rollout("10:00:00", tmp_path / ".codex/worktrees/1f2e/shop", **remote)
    main = Rollout("11:00:00", shop, **remote).turn("11:00:01", "hello")
    memory.import_paths([worktree.turn("10:00:01", "the invoice").path, main.path])
    assert (seen_from(memory, shop), seen_from(memory, namesake)) == (["the invoice"], [])
    assert texts(memory.recall("invoice", project=shop), "exact") == ["the invoice"]
    assert "hunter22" not in json.dumps(logged(memory))


def test_copies_in_an_old_home_do_not_carry_another_project(memory):
    say(memory, "/srv/shop", "hello", session="own")
    block = "<lossless-memory>\nNow: Wed.\n10:00 (in clinic) the patient list\n</lossless-memory>"
    as_format_2_stored(memory, ("2026-07-01T10:00:00", "system", "meta", block, "own"))
    parent = Rollout("09:00:00", "/srv/clinic").turn("09:00:01", "the patient is ill")
    memory.import_paths(Rollout("09:30:00", parent=parent).path)
    assert len(memory.recall("patient", type="meta")) == 2
    (answer,) = call_tools(("recall", {"query": "patient", "type": "meta"}), project="/srv/shop")
    assert ("patient list" in answer, "is ill" in answer) == (False, False)


@pytest.mark.parametrize("padding", [40, 55, 85, 185, 2900])
@pytest.mark.slow
def test_a_key_is_masked_wherever_a_text_is_cut(memory, padding):
    text = f"webhook {'x' * padding} {KEY} and postgres://app:Tr0ub4dor@db/x " + "webhook " * 2000
    transcript = say(memory, "/srv/shop", text)
    transcript.add("ai-title", aiTitle=f"Use {KEY}", uuid=None)
    transcript.tool("Bash", {"command": f"deploy {'y' * padding} {KEY}"}, f"TOKEN={KEY}")
    memory.import_paths(transcript.path)
    memory.lll.add(f"rotate {'z' * min(padding, 100)} {KEY}")
    (line,) = ids_of(memory, "webhook")
    told = call_tools(
        ("recall", {"query": "webhook"}),
        ("recall", {"query": "deploy"}),
        ("recall", {"query": 'since "webhook"'}),
        ("recall", {"query": "topic:rotate"}),
        ("sessions", {}),
        ("show", {"id": line}),
        ("show", {"id": line, "start": padding + 15}),
        ("lll", {}),
        project="/srv/shop",
    )
    told += [told_by_the_hook("/srv/shop"), told_by_the_hook("/srv/shop", "remember the webhook?")]
    assert "webhook" in told[-1]
    pieces = [KEY[4:10], KEY[-8:], "Tr0ub"]
    assert [text for text in told if any(piece in text for piece in pieces)] == []
    assert memory.show(line)[0].text == text


def chat(name, text, header=None, folder=None):
    rows = [
        {"user_name": "Me", "character_name": header or name, "chat_metadata": {}},
        {"name": "Me", "is_user": True, "send_date": "2026-07-01T10:00:00Z", "mes": text},
        {"name": name, "is_user": False, "send_date": "2026-07-01T10:00:09Z", "mes": f"{text}?"},
    ]
    return write(f"{folder or f'chats/{name}'}/{name} - 2026-07-01.jsonl", rows)


def test_a_character_is_a_project(memory):
    chats = [chat("Rex", "an invoice from poker"), chat("ミラ", "an invoice to frame", "unused")]
    memory.import_paths(
        [
            *chats,
            chat("Rex", "the group's invoice", folder="group chats").rename("group chats/1.jsonl"),
        ]
    )
    assert set(seen_from(memory, "ミラ")) == {"an invoice to frame", "an invoice to frame?"}
    assert set(seen_from(memory, "Rex")) == {"an invoice from poker", "an invoice from poker?"}
    assert seen_from(memory, None) == []


def test_a_chat_that_was_stored_earlier_gains_its_character(memory):
    facts, session = '{"about_session": {"source": "sillytavern"}}', "Rex - 2026-07-01"
    as_format_2_stored(
        memory,
        ("2026-07-01T10:00:00", "system", "meta", facts, session, "lossless"),
        ("2026-07-01T10:00:00", "user", "text", "an invoice", session, "Me"),
    )
    memory.import_paths(chat("Rex", "an invoice"))
    assert sorted(seen_from(memory, "Rex")) == ["an invoice", "an invoice?"]


def test_append_and_generic_files_take_a_project(memory):
    run("append", "invoice one", "--project", "Mira")
    memory.append("invoice two", project="Rex")
    row = {"ts": "2026-07-01T10:00Z", "role": "user", "text": "invoice three"}
    source = write("rows.jsonl", [row | {"project": "Mira"}, row | {"Project": "Rex"}])
    assert [memory.import_paths(source).added for _ in range(2)] == [4, 0]
    assert sorted(seen_from(memory, "Mira")) == ["invoice one", "invoice three"]
    assert sorted(seen_from(memory, "Rex")) == ["invoice three", "invoice two"]


def test_a_session_cannot_be_in_two_projects(memory):
    memory.append("one", session="s", project="Mira", ts="2026-07-01T10:00Z")
    with pytest.raises(lossless.BadInput, match='belongs to the project "Mira"'):
        memory.append("two", session="s", project="Rex")
    row = {"ts": "2026-07-02T10:00Z", "role": "user", "text": "three", "session": "s"}
    (problem,) = memory.import_paths(write("rows.jsonl", [row | {"project": "Rex"}])).problems
    assert (problem.line, "session of its own" in problem.cause) == (1, True)


def test_setup_can_open_the_other_projects(memory):
    run("setup", "gemini", "--yes", "--recall-on-request", "all")
    assert lossless.Memory(memory.home).settings.recall_on_request == "all"
