"""`exclude` does what it looks like."""

import os
import shutil
from pathlib import Path

import pytest
from helpers import (
    Rollout,
    claude_line,
    configure,
    files_containing,
    git,
    repository,
    run,
    run_json,
    said,
    say,
    texts,
    told_by_the_hook,
    turns,
    write,
)

import lossless


@pytest.mark.parametrize(
    "entry",
    [
        *("~/work/client/**", "~/work/client/*", "~/work/client/**/*", "~/work/client/"),
        *("$HOME/work/client", "${HOME}/work/client", "%USERPROFILE%/work/client", "$WORK/client"),
        *(" ~/work/client ", "～/work/client", "~//work/./client", "~/work/shop/../client"),
        *("**/client/**", "client/*", "~/**/client", "~/work/**/client", "~/work/{client,other}"),
    ],
)
def test_the_usual_spellings(memory, monkeypatch, entry):
    monkeypatch.setenv("WORK", str(Path.home() / "work"))
    configure(memory.home, f'exclude = ["{entry}"]')
    for name in ("client", "client/api", "clientele"):
        say(memory, Path.home() / "work" / name, f"in {name}")
    assert said(memory) == ["in clientele"]


@pytest.mark.parametrize(
    ("entry", "cause"),
    [
        (" ", "empty"),
        ("./client", "relative"),
        ("$NOT_SET/client", "NOT_SET is not set"),
        ("~work/client", "no such user"),
        ("!~/work/shop", "negated"),
        ("~/a, ~/b", "several paths"),
        ("https://example.com/ann/client", "address"),
        ("C:\\new", "single quotes"),
    ],
)
def test_an_entry_that_cannot_match_is_an_error(home, entry, cause):
    configure(home, f'# mine\nexclude = ["{entry}"]')
    output = run("status", status=1).output
    assert ("config.toml, line 2" in output, cause in output) == (True, True)


def test_status_says_what_each_entry_matches(memory):
    say(memory, "/srv/client/api", "the merger")
    configure(memory.home, 'exclude = ["/srv/client", "/srv/clinet"]')
    assert [each["sessions"] for each in run_json("status")["exclude"]] == [1, 0]
    output = run("status").output
    assert "/srv/client: matches /srv/client/api; 1 stored session hidden from models" in output
    assert "/srv/clinet: matches nothing so far" in output


@pytest.mark.parametrize("is_deleted", [False, True])
def test_worktrees_are_covered(memory, tmp_path, is_deleted):
    client = repository("client")
    git(client, "worktree", "add", tree := tmp_path / "hotfix")
    if is_deleted:
        shutil.rmtree(tree)
    configure(memory.home, f'exclude = ["{client}"]')
    say(memory, tree, "the merger price")
    assert (said(memory), told_by_the_hook(tree)) == ([], "")


@pytest.mark.parametrize("entry", ["work/client", "work"])
def test_a_codex_worktree_that_is_gone_is_covered(memory, tmp_path, entry):
    repository("work/client")
    configure(memory.home, f'exclude = ["{tmp_path / entry}"]')
    for minute, name in enumerate(("client", "shop")):
        rollout = Rollout(f"10:0{minute}:00", tmp_path / ".codex/worktrees/1f2e" / name)
        lossless.Memory(memory.home).import_paths(rollout.turn(f"10:0{minute}:01", name).path)
    assert said(memory) == ["shop", "Noted."]


def test_a_fork_begun_elsewhere_brings_nothing_of_its_parent(memory):
    configure(memory.home, 'exclude = ["/srv/client"]')
    parent = Rollout("10:00:00", "/srv/client").turn("10:00:01", "the merger price")
    fork = Rollout("10:10:00", parent=parent).turn("10:12:00", "mend the styles")
    lossless.Memory(memory.home).import_paths(fork.path)
    assert (said(memory)[0], files_containing(memory.home, "merger")) == ("mend the styles", [])


def test_what_was_stored_earlier_is_kept_from_models_and_not_from_the_person(memory, tmp_path):
    client = repository("client")
    git(client, "worktree", "add", tree := tmp_path / "hotfix")
    say(memory, tree, "merger in a worktree")
    say(memory, "/srv/shop", "merger of two branches")
    memory.append("merger with Rex", project="Rex")
    memory.import_paths(write("diary/2026.jsonl", turns(1, prefix="merger in a file")))
    memory.import_paths(write("diary/2026-07-01.md", "merger in a note"), notes=True)
    shutil.rmtree(tree)
    shutil.rmtree("diary")
    entries = [str(client), "rex", str(tmp_path / "diary")]
    configure(
        memory.home, f'exclude = {entries}\nrecall_on_request = "all"\nrecall_on_prompt = "all"'
    )
    memory = lossless.Memory(memory.home)
    assert texts(memory.for_model("/srv/shop").recall("merger")) == ["merger of two branches"]
    told = told_by_the_hook("/srv/x") + told_by_the_hook("/srv/x", "remember the merger?")
    assert told.count("merger") == told.count("merger of two branches") > 0
    assert memory.recall("merger").matched == 5

    restored = lossless.Memory("restored")
    restored.import_paths(memory.home)
    shutil.copy(memory.home / "config.toml", restored.home)
    assert lossless.Memory("restored").for_model().recall("merger").total == 1


def test_append_refuses_an_excluded_project(memory):
    configure(memory.home, 'exclude = ["Rex"]')
    assert "was not stored" in run("append", "x", "--project", "Rex", status=1).output
    assert os.listdir(memory.home / "log") == []


def test_what_was_said_in_a_later_folder_is_hidden_once_that_is_excluded(memory):
    folders = ["/p", "/work/client", "/p"]
    lines = [claude_line(n, f"zeppelin {n}", cwd=folder) for n, folder in enumerate(folders)]
    memory.import_paths(write("s.jsonl", lines))
    configure(memory.home, 'exclude = ["/work/client"]')
    view = lossless.Memory(memory.home).for_model("/p")
    assert {hit.text for hit in view.recall("zeppelin")} == {"zeppelin 0", "zeppelin 2"}
