"""History can move: to a character, to a repository's new path, and back."""

import json

import pytest
from helpers import call_tools, configure, git, repository, run, say, texts, write

import lossless


def seen_from(memory, project):
    return texts(lossless.Memory(memory.home).for_model(project).recall("invoice"), "exact")


@pytest.fixture
def export():
    message = {"uuid": "m", "sender": "human", "text": "an invoice"}
    times = {"created_at": "2026-07-01T10:00:00Z"}
    chat = {"uuid": "c", "name": "Bills", "chat_messages": [message | times]} | times
    return write("conversations.json", json.dumps([chat]))


def test_imported_chats_can_be_given_to_a_character_and_taken_back(memory, export):
    assert "lossless move --source claude-ai --to NAME" in run("import", export).output
    log = (memory.home / "log/2026-07-01.jsonl").read_bytes()
    run("move", "--source", "claude-ai", "--to", "Mira", input="n\n", status=1)
    assert seen_from(memory, "Mira") == []
    output = run("move", "--source", "claude-ai", "--to", "Mira", input="y\n").output
    assert (seen_from(memory, "Mira"), seen_from(memory, None)) == (["an invoice"], [])
    assert (memory.home / "log/2026-07-01.jsonl").read_bytes().startswith(log)
    assert (memory.import_paths(export).added, seen_from(memory, "Mira")) == (0, ["an invoice"])
    run(*output.partition("To undo it: lossless ")[2].split(), "--yes")
    assert (seen_from(memory, "Mira"), seen_from(memory, None)) == ([], ["an invoice"])
    assert memory.verify().ok


def test_a_repository_at_a_new_path_gets_its_past(memory, tmp_path):
    say(memory, "/old/place/shop", "the invoice", session="s")
    new = repository("new/shop")
    assert "lossless move" in call_tools(("recall", {"query": "invoice"}), project=new)[0]
    assert [each.session for each in memory.move(new, project="/old/place/shop")] == ["s"]
    assert (seen_from(memory, new), seen_from(memory, "/old/place/shop")) == (["the invoice"], [])
    assert "lossless move" not in call_tools(("recall", {"query": "invoice"}), project=new)[0]
    other = lossless.Memory(tmp_path / "other")
    other.import_paths(memory.home)
    assert seen_from(other, new) == ["the invoice"]


def test_a_moved_file_of_rows_can_be_imported_again_and_exported(memory, tmp_path):
    row = {"ts": "2026-07-01T10:00Z", "role": "user", "text": "an invoice", "project": "Rex"}
    memory.import_paths(source := write("rows.jsonl", [row]))
    memory.move("Mira", project="Rex")
    report = memory.import_paths(source)
    assert (report.added, report.problems) == (0, [])
    other = lossless.Memory(tmp_path / "other")
    assert other.import_paths(write("out.jsonl", "".join(memory.export("jsonl")))).problems == []
    assert seen_from(other, "Mira") == ["an invoice"]


def test_a_move_needs_a_filter_that_matches_and_a_place_that_is_allowed(memory):
    memory.append("an invoice", project="Rex")
    configure(memory.home, 'exclude = ["Mira"]')
    for to, filters in (("Ann", {}), ("Ann", {"project": "Rax"}), ("Mira", {"project": "Rex"})):
        with pytest.raises(lossless.BadInput):
            lossless.Memory(memory.home).move(to, **filters)
    assert seen_from(memory, "Rex") == ["an invoice"]


def test_clones_of_one_remote_are_one_project(memory):
    first, second, sibling = (repository(name) for name in ("a/shop", "b/store", "c/shop"))
    git(first, "remote", "add", "origin", "git@example.com:ann/shop.git")
    git(second, "remote", "add", "origin", "https://example.com/ann/shop")
    git(sibling, "remote", "add", "origin", "git@example.com:bo/shop.git")
    git(sibling, "remote", "add", "upstream", "git@example.com:ann/shop.git")
    say(memory, first, "the invoice")
    assert (seen_from(memory, second), seen_from(memory, sibling)) == (["the invoice"], [])
