"""Digests, a file's history, and the way from a commit to its conversation."""

from datetime import UTC, datetime

import pytest
from coding import Session
from helpers import (
    NOW,
    call_tools,
    files_containing,
    made_up,
    repository,
    result,
    rows,
    run,
    run_json,
    use,
    write,
)

import lossless

KEY = f"ghp_{made_up(36)}"


@pytest.fixture
def worked(memory):
    session = Session(memory).say(f"Mend the tides, with the key {KEY}")
    session.say("I'll start by reading the key files", "assistant")
    session.write("/p/tides.py", "a = 1\nb = 2\n")
    session.call("Bash", "Exit code 1\n1 failed", True, command="pytest -q")
    session.edit("/p/tides.py", "b = 2", "b = 3").call("Bash", "1 passed", command="pytest -q")
    session.call("Bash", "[main 4f1c9ab] Mend the spring tide", command="git commit -am x")
    session.call("Bash", "https://git.example.com/a/b/pull/7", command="gh pr create --fill")
    session.call("Bash", "Exit code 2\nno rule", True, command="make deploy")
    session.say("The tides are right, but not deployed.", "assistant").save()
    Session(memory, "other", "/q", hour=12).say("Paint the hull").save()
    return memory


def test_a_digest_is_excerpts_and_counts_that_lead_to_their_lines(worked):
    digest = worked.digest(now=NOW)
    assert digest.range.start == "2026-07-01T00:00:00.000000Z"
    work, other = digest.sessions
    assert (work.session.project, other.request.text) == ("/p", "Paint the hull")
    assert work.ending.text == "The tides are right, but not deployed."
    assert [x.text for x in work.commits] == ["4f1c9ab Mend the spring tide"]
    assert [x.text for x in work.pull_requests] == ["https://git.example.com/a/b/pull/7"]
    assert [(x.text, x.times) for x in work.files] == [("tides.py", 2)]
    assert [x.text for x in work.failures] == ["make deploy"]
    for item in (work.request, work.ending, *work.pull_requests, *work.files, *work.failures):
        assert item.text in worked.show(item.id)[0].text
    assert run_json("digest", "2026-07-01") == worked.digest("2026-07-01").to_dict()
    assert len(worked.digest(project="q").sessions) == 1


def test_a_digest_for_pasting_is_masked_unless_it_is_to_be_exact(worked):
    assert "with the key \\[secret\\]" in run("digest", "--detail").output
    assert KEY[4:] in run("digest", "--detail", "--exact").output


def test_a_digest_needs_a_time_and_says_when_nothing_lies_in_it(worked):
    assert "names no time" in run("digest", "tides", status=1).output
    assert "No conversation lies in that time" in run("digest", "2026-06-01").output


def test_a_models_digest_keeps_to_its_project_and_holds_no_secret(memory):
    here, there = repository("here"), repository("there")
    session = Session(memory, "a", here).say(f"Use {KEY}")
    session.call("Bash", "Exit code 1", True, command=f"curl -H 'Authorization: {KEY}'").save()
    Session(memory, "b", there, day=2).say("Paint the hull").save()
    answers = call_tools(("digest", {}), ("digest", {"project": "there"}), project=here)
    assert "curl" in answers[0]
    assert [part for part in (KEY[4:], "hull") if part in "".join(answers)] == []


def test_a_busy_day_fits_and_a_week_gets_less_detail(memory):
    for number in range(60):
        day, hour = divmod(number, 12)
        session = Session(memory, f"s{number}", day=6 + day, hour=hour)
        session.say(f"Task {number}: " + "mend this and that, " * 60)
        for part in range(10):
            session.write(f"/p/src/package/module_{number}_{part}.py", "x\n")
        session.say("It is done, " * 90, "assistant").save()
    day, week = (memory.digest(when).markdown(detail=True) for when in ("2026-07-06", "2026-W28"))
    assert max(len(day), len(week)) <= 15_000
    assert (day.count("\n### "), week.count("\n### ")) == (12, 60)
    assert ("module_0_0.py" in day, "module_0_0.py" in week) == (True, False)


def test_a_day_of_chat_has_its_markers_and_plans(memory):
    memory.append("Good evening", ts="2026-07-01T20:00Z", project="Mira")
    memory.append("I'll see the dentist on Friday", ts="2026-07-01T20:01Z", project="Mira")
    memory.lll.add("sore tooth", ts=datetime(2026, 7, 1, 20, 2, tzinfo=UTC))
    digest = memory.digest("2026-07-01")
    assert [x.text for x in digest.sessions[0].plans] == ["I'll see the dentist on Friday"]
    assert "sore tooth" in digest.markdown().partition("## Markers")[2]


@pytest.mark.parametrize(
    "query", ["4f1c", "4f1c9ab", "4f1c9ab" + "0123456789a" * 3, "Mend the spring tide"]
)
def test_a_commit_leads_to_its_conversation(worked, query):
    assert worked.sessions(query).sessions[0].session == "s"


def test_a_files_history_has_each_prompt_and_diff(worked):
    written, edited = worked.changes("tides.py")
    assert (written.action, written.diff) == ("write", ("+a = 1", "+b = 2"))
    assert (edited.diff, edited.prompt[:14]) == (("-b = 2", "+b = 3"), "Mend the tides")
    assert "edit +1 -1" in run("file", "tides.py").output
    assert "No call read or changed" in run("file", "ides.py", status=1).output


def test_a_long_edit_is_compared_whole(memory):
    old = "".join(f"line {n} {'x' * 60}\n" for n in range(300))
    Session(memory).say("go").edit("/p/a.txt", old, old.replace("line 290 ", "last ")).save()
    (change,) = memory.changes("a.txt")
    assert (change.added, change.removed) == (1, 1)


def test_an_ambiguous_path_lists_its_choices(memory):
    Session(memory).say("go").write("/p/a/x.py", "a\n").write("/p/b/x.py", "b\n").save()
    with pytest.raises(lossless.AmbiguousPath) as error:
        memory.changes("x.py")
    assert error.value.choices == ["/p/a/x.py", "/p/b/x.py"]
    assert memory.file_at("b/x.py", "2026-07-01") == "b\n"


def test_worktrees_share_a_history_but_each_has_its_own_text(memory):
    tree = "/p/.claude/worktrees/fix"
    Session(memory).say("go").write("/p/x.py", "main\n").save()
    Session(memory, "w", tree, day=2).say("again").write(f"{tree}/x.py", "branch\n").save()
    assert [change.path for change in memory.changes("x.py")] == ["/p/x.py", f"{tree}/x.py"]
    assert memory.file_at("/p/x.py", "2026-07-02") == "main\n"
    assert memory.file_at("fix/x.py", "2026-07-02") == "branch\n"


def test_a_file_is_rebuilt_exactly_from_what_succeeded(memory):
    Session(memory).say("go").write("/p/x.py", "é = 1\r\n\x1b[0m\n\tb = 2").save()
    session = Session(memory, "t", day=2).say("more").edit("/p/x.py", "b = 2", "b = 3")
    session.edit("/p/x.py", "b = 3", "b = 4", is_error=True).save()
    for when, last in (("2026-07-01", "2"), ("2026-07-02", "3")):
        printed = run("file", "x.py", "--at", when).stdout_bytes
        assert printed == f"é = 1\r\n\x1b[0m\n\tb = {last}".encode()
    assert "by then" in run("file", "x.py", "--at", "2026-06-30", status=1).output


def test_a_whole_read_is_a_start_and_a_partial_one_is_not(memory):
    session = Session(memory).say("go")
    session.call("Read", "     1→one\n     2→two\n     3→", file_path="/p/whole.txt")
    session.call("Read", "     1→one", file_path="/p/part.txt", limit=1)
    session.edit("/p/whole.txt", "one", "1").edit("/p/part.txt", "one", "1").save()
    assert memory.file_at("whole.txt", "2026-07-01") == "1\ntwo\n"
    with pytest.raises(lossless.LosslessError, match="no call had shown all of it"):
        memory.file_at("part.txt", "2026-07-01")


def test_patches_are_applied(memory):
    session = Session(memory).say("go")
    for body in (
        "Add File: x.py\n+def f():\n+    a\n+b",
        "Update File: x.py\n@@ def f():\n-    a\n+    c",
    ):
        patch = f"*** Begin Patch\n*** {body}\n*** End Patch"
        session.call("shell", command=["bash", "-lc", f"apply_patch <<'E'\n{patch}\nE"])
    session.save()
    assert memory.file_at("x.py", "2026-07-01") == "def f():\n    c\nb\n"


@pytest.mark.parametrize(
    ("tool", "output", "arguments"),
    [
        ("Edit", "ok", {"file_path": "/p/x.py", "old_string": "b = 2", "new_string": "b = 3"}),
        ("Read", "     1→a = 5", {"file_path": "/p/x.py", "limit": 1}),
        ("Bash", "", {"command": "sed -i s/1/2/ x.py"}),
        ("Bash", "", {"command": "echo b >> x.py"}),
        ("Bash", "", {"command": "git stash pop"}),
        ("Bash", "", {"command": "ruff format ."}),
    ],
)
def test_a_file_that_may_have_changed_elsewhere_is_given_as_last_known(
    memory, tool, output, arguments
):
    Session(memory).say("go").write("/p/x.py", "a = 1\n").save()
    Session(memory, "t", day=2).say("more").call(tool, output, **arguments).save()
    printed = run("file", "x.py", "--at", "2026-07-02")
    assert printed.stdout == "a = 1\n"
    assert "certain, of Wed 2026-07-01 10:00. Since then:\n  Thu 2026-07-02" in printed.stderr
    assert run("file", "x.py", "--at", "2026-07-01").stderr == ""


def test_a_file_with_a_forgotten_part_is_not_printed(memory):
    Session(memory).say("go").write("/p/.env", f"KEY={KEY}\n").save()
    memory.forget(text=KEY)
    assert run("file", ".env", "--at", "2026-07-01", status=1).stdout == ""


def test_a_file_is_restored_only_on_success(memory):
    lines = [use(1, "Write", file_path="/p/orders.py", content="old\r\n"), result(2, 1, "Done.")]
    memory.import_paths(write("t.jsonl", lines))
    (path := write("orders.py", "mine")).chmod(0o755)
    run("file", "orders.py", "--at", "2026-06-01", "-o", path, status=1)
    assert path.read_text() == "mine"
    run("file", "orders.py", "--at", "2026-07-02", "-o", path)
    assert (path.read_bytes(), path.stat().st_mode & 0o777) == (b"old\r\n", 0o755)


@pytest.fixture
def overwritten(memory):
    """A file that was changed outside the session, between an edit and an overwrite."""
    path, first, second = "/p/x.py", "a\nfox\na\n", "b\nfox\nb\n"
    session = Session(memory).say("Rename the letter everywhere").say("yes, do it")
    session.edit(path, "a\n", "b\n", replace_all=True)
    session.stating(
        filePath=path, originalFile=first, oldString="a\n", newString="b\n", replaceAll=True
    )
    session.edit(path, "fox", "okapi")
    session.stating(filePath=path, originalFile=second, oldString="fox", newString="okapi")
    session.run("bun run lint").call(
        "Write", "It has been updated.", file_path=path, content="b\nc\n"
    )
    session.stating(filePath=path, originalFile="b\nquagga\n", content="b\nc\n").save()
    return memory


def test_diffs_and_texts_rest_on_what_the_source_states(overwritten):
    changes = overwritten.changes("x.py")
    assert [x.summary for x in changes] == ["edit +2 -2", "edit +1 -1", "write +1 -1"]
    assert {x.prompt for x in changes} == {"Rename the letter everywhere"}
    texts = [
        run("file", "x.py", side, x.id).output for x in changes for side in ("--before", "--after")
    ]
    assert texts == [
        *("a\nfox\na\n", "b\nfox\nb\n", "b\nfox\nb\n", "b\nokapi\nb\n"),
        *("b\nquagga\n", "b\nc\n"),
    ]
    assert "made no change" in run("file", "x.py", "--after", 7, status=1).output


def test_a_files_text_is_stored_once_and_unsearched_and_can_be_forgotten(overwritten):
    stated = [x.text for x in overwritten.lines(type="meta") if x.text.startswith("File before")]
    assert [", as at" in text for text in stated] == [False, True, False]
    assert overwritten.recall("quagga", type="meta").total == 0
    assert overwritten.import_paths("s.jsonl").added == 0
    overwritten.forget(text="quagga")
    assert files_containing(overwritten.home, "quagga") == []
    assert overwritten.verify().ok


def test_a_new_import_adds_the_texts_to_an_existing_home(memory):
    session = Session(memory).say("Mend it")
    session.call("Write", "It has been updated.", file_path="/p/x.py", content="new\n").save()
    assert memory.changes("x.py")[0].summary == "write of 1 line; the text before it is not known"
    session.stating(filePath="/p/x.py", originalFile="old\n", content="new\n").save()
    assert [x.diff for x in memory.changes("x.py")] == [("-old", "+new")]


def test_a_notice_or_a_local_command_is_no_prompt_and_causes_nothing(memory):
    session = Session(memory).say("Mend the tide table")
    session.say("<command-name>/model</command-name>").say('{"task_id":"b1","status":"done"}')
    session.say("/help").write("/p/x.py", "a\n")
    session.say(
        "<command-message>ship</command-message>\n<command-name>/ship</command-name>\n"
        "<command-args>the harbour chart</command-args>"
    )
    session.write("/p/y.py", "a\n").save()
    causes = [x.prompt for x in memory.changes()]
    assert causes == ["Mend the tide table", "/ship the harbour chart"]
    assert rows(memory, "select kind from prompts order by id") == [("typed",), ("command",)]
    assert [x.text for x in memory.digest().sessions[0].prompts] == causes


def test_a_model_is_given_a_files_reasons_in_its_own_project(memory):
    here, there = repository("here"), repository("there")
    Session(memory, "a", here).say(f"Add the tide table, {KEY}").write(f"{here}/x.py", "a\n").save()
    Session(memory, "b", there, day=2).say("Paint the hull").write(f"{there}/x.py", "a\n").save()
    (answer,) = call_tools(("file", {"path": "x.py"}), project=here)
    assert ("Add the tide table, [secret]" in answer, "write +1 -0" in answer) == (True, True)
    assert "hull" not in answer


def test_a_stand_up_counts_each_real_commit_once(memory):
    session = Session(memory).say("commit")
    session.run("git commit -q -m 'Add tides' && git log --oneline -1", "1a2b3c4 Add tides")
    session.run("git commit -m 'Add mons'", "[main 2b3c4d5] Add mons")
    session.run("git commit --amend -m 'Add moons'", "[main 3c4d5e6] Add moons")
    session.run("cd /tmp/trial && git commit -m one", "[main 4d5e6f7] one")
    session.run("rtk git commit -m 'Add stars'", "ok 5e6f7a8")
    session.run("git commit -q -m 'Not made'", "nothing to commit", fails=True)
    session.run("git commit -m 'Add stars'", "[main 6f7a8b9] Add stars").run("git push").save()
    assert run("digest").output.splitlines()[-1] == (
        "- Add tides; Add moons; Add stars; and 1 more (1a2b3c4, 3c4d5e6, 5e6f7a8, 6f7a8b9)"
    )


@pytest.mark.parametrize(
    ("steps", "unresolved"),
    [
        ([("pytest -q", "1 failed", True), ("git push",)], ["pytest -q"]),
        ([("pytest a.py", "1 failed", True), ("pytest",)], []),
        ([("bun tset", 'error: Script not found "tset"', True)], []),
        ([("grep -c x y", "0", True)], []),
        ([("git merge main", "CONFLICT", True), ("git commit",)], []),
        ([("git push", "rejected", True), ("git push", "rejected", True)], ["git push"]),
    ],
)
def test_a_failure_is_unresolved_only_on_evidence(memory, steps, unresolved):
    session = Session(memory).say("Mend the tides")
    for step in steps:
        session.run(*step)
    session.save()
    assert [x.text for x in memory.digest().sessions[0].failures] == unresolved
