"""Calls with their results and outcomes, files, commits and tokens."""

import json
import shutil
from collections import Counter

import pytest
from helpers import (
    DATA,
    Rollout,
    claude_line,
    files_containing,
    grown,
    ids_of,
    logged,
    result,
    rows,
    use,
    write,
)
from hypothesis import given
from hypothesis import strategies as st

import lossless

TABLES = ("calls", "call_files", "commits", "usage", "results", "touched", "actions", "sessions")
PAIRED = (
    "select command, text, failed, exit_code from calls"
    " left join records on records.id = result_id order by calls.id"
)


def query(memory, sql):
    memory.index()
    return rows(memory, sql)


def agrees_with_a_rebuild(memory):
    def tables():
        return [sorted(query(memory, f"select * from {x}"), key=repr) for x in (*TABLES, "records")]

    before = tables()
    memory.index(rebuild=True)
    return before == tables() and memory.verify().ok


def reply(number, name, output, **fields):
    line = claude_line(number, "Noted.", role="assistant", **fields)
    usage = {"input_tokens": 3, "output_tokens": output, "cache_read_input_tokens": 100}
    line["message"] |= {"id": name, "model": "m", "usage": usage}
    return line


WORK = [
    claude_line(0, "Mend it"),
    use(1, "Bash", command="pytest"),
    use(1, "Bash", command="true")
    | {"uuid": "x", "message": use(2, "Bash", command="true")["message"]},
    use(3, "Bash", command="git commit -m 'Fix [tides]'"),
    result(4, 3, "hook ran\n[fix/tides (root-commit) 0a1b2c3] Fix [tides]\n 1 file changed"),
    result(4, 2, "") | {"uuid": "y"},
    result(4, 1, "Exit code 2\nboom", is_error=True) | {"uuid": "z"},
    use(5, "Bash", command="cat old.log"),
    result(6, 5, "[main 9999999] Not made here\nError: only words")
    | {"timestamp": "2026-07-02T00:00:01Z"},
    use(7, "Bash", command="sleep 999"),
]


@pytest.mark.parametrize("line_by_line", [False, True])
def test_each_result_stands_under_its_own_call(memory, line_by_line):
    path = grown(memory, "s.jsonl", WORK) if line_by_line else write("s.jsonl", WORK)
    memory.import_paths(path)
    assert [
        (command, text and text[:11], *rest) for command, text, *rest in query(memory, PAIRED)
    ] == [
        ("pytest", "Exit code 2", 1, 2),
        ("true", None, 0, None),
        ("git commit -m 'Fix [tides]'", "hook ran\n[f", 0, None),
        ("cat old.log", "[main 99999", 0, None),
        ("sleep 999", None, None, None),
    ]
    assert query(
        memory, "select hash, branch, subject, tool from commits join calls using (id)"
    ) == [("0a1b2c3", "fix/tides", "Fix [tides]", "Bash")]
    calls = memory.calls_of(memory.lines(role="assistant"))
    assert [call.result_ids and len(call.result_ids) for call in calls.values()] == [
        1,
        (),
        1,
        1,
        None,
    ]
    stored = logged(memory, companions=True)
    memory.import_paths(path)
    assert logged(memory, companions=True) == stored
    assert any('\\"t7\\"' in json.dumps(record) for record in stored)
    assert agrees_with_a_rebuild(memory)


def test_companions_are_in_no_count_search_or_listing(memory):
    report = memory.import_paths(write("s.jsonl", [*WORK, reply(9, "r", 5)]))
    counts = (
        report.added,
        memory.lines().count(),
        memory.status()["records"],
        memory.verify().records,
    )
    assert counts == (len(logged(memory)),) * 4
    assert memory.recall("results usage", type="meta").total == 0


def test_forgetting_takes_the_companions_and_a_new_import_brings_none_back(memory):
    path = write("s.jsonl", [*WORK, reply(9, "reply-id-9", 5)])
    memory.import_paths(path)
    memory.index()
    assert (
        memory.forget(ids_of(memory, "command: pytest") + ids_of(memory, "9999999")).forgotten == 2
    )
    memory.import_paths(path)
    assert not any('"t1"' in record["text"] for record in logged(memory, companions=True))
    assert [(command, text) for command, text, *_ in query(memory, PAIRED)][2] == (
        "cat old.log",
        None,
    )
    assert agrees_with_a_rebuild(memory)
    memory.forget(session="s")
    memory.import_paths(path)
    assert all(
        record["text"].startswith("[forgotten ") for record in logged(memory, companions=True)
    )
    assert files_containing(memory.home, "0a1b2c3") == []


def test_another_home_gives_its_facts_to_the_right_lines(memory):
    other = lossless.Memory("other")
    other.import_paths(write("s.jsonl", [*WORK, reply(9, "r", 5)]))
    for second in (1, 4):  # so that the lines have other places here
        memory.append("aside", session="s", ts=f"2026-07-01T10:00:0{second}Z")
    memory.import_paths(other.home)
    stored = logged(memory, companions=True)
    for sql in (PAIRED, "select * from usage"):
        assert query(memory, sql) == query(other, sql)
    memory.import_paths([other.home, "s.jsonl"])
    assert logged(memory, companions=True) == stored


@pytest.mark.parametrize("line_by_line", [False, True])
def test_a_reply_is_counted_once_through_its_blocks_and_forks(memory, line_by_line):
    first = [claude_line(0, "One"), reply(1, "a", 2), reply(2, "a", 7), reply(3, "b", 10)]
    fork = [line | {"sessionId": "f"} for line in [*first, claude_line(4, "Two"), reply(5, "c", 1)]]
    path = grown(memory, "s.jsonl", first) if line_by_line else write("s.jsonl", first)
    memory.import_paths([path, write("f.jsonl", fork)])
    assert query(memory, "select * from usage order by session desc") == [
        ("s", "2026-07-01", "m", 6, 17, 200, None),
        ("f", "2026-07-01", "m", 3, 1, 100, None),
    ]
    assert agrees_with_a_rebuild(memory)


KEYS = st.sampled_from(["content", "file_path", "a", "a b", "0", "x: y", "old_string", "-n", "é"])
TEXTS = st.lists(st.sampled_from(["a: ", "\n", "file_path: ", "1", "true", "é", " "])).map("".join)
VALUES = st.recursive(
    TEXTS | st.none() | st.booleans() | st.integers() | st.floats(allow_nan=False),
    lambda inner: st.lists(inner, max_size=3) | st.dictionaries(KEYS, inner, max_size=3),
    max_leaves=8,
)


@given(st.lists(st.dictionaries(KEYS, VALUES, max_size=4), min_size=1, max_size=8))
def test_any_arguments_come_back_exactly(tmp_path_factory, given_to_each):
    folder = tmp_path_factory.mktemp("arguments")
    memory = lossless.Memory(folder / "home")
    lines = [use(number, "Tool", **each) for number, each in enumerate(given_to_each)]
    memory.import_paths(write(folder / "s.jsonl", lines))
    assert [call.arguments for call in memory.calls_of(memory.lines()).values()] == given_to_each


def test_the_files_of_each_kind_of_call(memory):
    patch = "*** Begin Patch\n*** Add File: new.py\n+x\n*** Update File: old.py\n*** End Patch"
    lines = [
        use(1, "Write", content="file_path: decoy.txt\ncommand: ls", file_path="/p/a.yml"),
        use(2, "Read", file_path="/p/b.py"),
        use(3, "MultiEdit", file_path="/p/c.py", edits=[{"old_string": "a", "new_string": "b"}]),
        use(4, "Grep", pattern="x", path="/p"),
        use(5, "str_replace_editor", command="view", path="/p/d.py"),
        use(6, "shell", command=["bash", "-lc", f"apply_patch <<'E'\n{patch}\nE"]),
    ]
    memory.import_paths(write("s.jsonl", lines))
    assert query(memory, "select path, action from call_files order by id, path") == [
        *(("/p/a.yml", "write"), ("/p/b.py", "read"), ("/p/c.py", "edit"), ("/p/d.py", "read")),
        *(("new.py", "write"), ("old.py", "edit")),
    ]
    assert query(memory, "select count(command) from calls") == [(1,)]


def script(rollout, call_id, command):
    source = f"await tools.exec_command({{cmd: {json.dumps(command)}}})"
    call = {"type": "custom_tool_call", "call_id": call_id, "name": "exec", "input": source}
    rollout.add("10:00:01", "response_item", call)


def ran(rollout, call_id, command, output, code, printed):
    item = {"type": "CommandExecution", "id": f"exec-{call_id}", "exit_code": code}
    item |= {"command": ["bash", "-lc", command], "aggregated_output": output}
    rollout.add("10:00:02", "event_msg", {"type": "item_completed", "item": item})
    result = {"type": "custom_tool_call_output", "call_id": call_id, "output": printed}
    rollout.add("10:00:03", "response_item", result)


@pytest.mark.parametrize("line_by_line", [False, True])
def test_codex_scripts_get_their_commands_outcome_and_words(memory, line_by_line):
    rollout = Rollout("10:00:00")
    script(rollout, "a", 'echo "one"')
    script(rollout, "b", "make")
    ran(rollout, "b", "make", "no rule for zeppelin\n", 2, "Script completed")
    ran(rollout, "a", 'echo "one"', "one\nkiln\n", 0, json.dumps({"output": "one\nkiln\n"}))
    for total in (90, 90):
        usage = {"input_tokens": 80, "cached_input_tokens": 30, "output_tokens": 10}
        info = {"last_token_usage": usage, "total_token_usage": {"total_tokens": total}}
        rollout.add("10:00:04", "event_msg", {"type": "token_count", "info": info})
    path = grown(memory, "rollout-a.jsonl", rollout.entries) if line_by_line else rollout.path
    memory.import_paths(path)
    assert query(memory, PAIRED) == [
        ('echo "one"', "output: one\nkiln\n", 0, 0),
        ("make", "Script completed", 1, 2),
    ]
    assert [memory.recall(word).matched for word in ("kiln", "zeppelin")] == [1, 1]
    (call,) = memory.calls_of(
        hit for hit in memory.recall("zeppelin") if hit.match == "exact"
    ).values()
    assert call.command == "make"
    assert query(memory, "select input, output, cache_read from usage") == [(50, 10, 30)]


def test_gemini_states_a_failure_in_two_ways(memory):
    def call(name, status, output):
        answer = {"id": name, "name": "run_shell_command", "response": {"output": output}}
        fields = {"id": name, "name": "run_shell_command", "args": {"command": name}}
        return fields | {"status": status, "result": [{"functionResponse": answer}]}

    calls = [
        call("a", "success", "Output: x\nExit Code: 3\nProcess Group PGID: 7"),
        call("b", "error", "denied"),
        call("c", "success", "Output: Exit Code: 9\nExit Code: 9\nis what the manual says"),
    ]
    tokens = {"input": 50, "output": 4, "thoughts": 6, "cached": 20}
    message = {"id": "m", "type": "gemini", "content": "", "toolCalls": calls, "tokens": tokens}
    header = {"sessionId": "g", "projectHash": "h", "startTime": "2026-07-01T10:00:00Z"}
    memory.import_paths(write("session.jsonl", [header, message, message]))
    assert [row[2:] for row in query(memory, PAIRED)] == [(1, 3), (1, None), (0, None)]
    assert query(memory, "select input, output, cache_read from usage") == [(30, 10, 20)]


def test_copilot_keeps_what_its_built_in_tools_were_given_and_gave(memory):
    shown = {"kind": "toolInvocationSerialized", "invocationMessage": "Working"}
    terminal = {"commandLine": {"original": "make"}, "terminalCommandState": {"exitCode": 2}}
    response = [
        shown | {"toolId": "copilot_readFile", "toolCallId": "1"},
        {
            "kind": "textEditGroup",
            "uri": {"path": "/p/a.py"},
            "edits": [[{"text": "a"}], [{"text": "\nb"}]],
        },
        shown | {"toolId": "run_in_terminal", "toolCallId": "2", "toolSpecificData": terminal},
    ]
    given = {
        "read_file": {"filePath": "/p/a.py"},
        "get_errors": {},
        "run_in_terminal": {"command": "make"},
    }
    calls = [
        {"id": name, "name": name, "arguments": json.dumps(each)} for name, each in given.items()
    ]
    tree = {"node": {"children": [{"text": "x = 1"}, {"text": "y = 2", "lineBreakBefore": True}]}}
    gave = {"read_file": tree, "get_errors": "None found", "run_in_terminal": "no rule"}
    metadata = {"toolCallRounds": [{"toolCalls": calls}], "promptTokens": 9, "outputTokens": 4}
    metadata["toolCallResults"] = {name: {"content": [{"value": x}]} for name, x in gave.items()}
    request = {"message": "Go", "timestamp": 1784628000000, "response": response}
    chat = {"sessionId": "c", "requests": [request | {"result": {"metadata": metadata}}]}
    memory.import_paths(write("chat.json", json.dumps(chat)))
    assert query(memory, PAIRED) == [
        (None, "x = 1\ny = 2", None, None),
        (None, None, None, None),
        (None, "None found", None, None),
        ("make", "no rule", 1, 2),
    ]
    assert query(memory, "select path, action from call_files") == [
        ("/p/a.py", "read"),
        ("/p/a.py", "edit"),
    ]
    assert ids_of(memory, "content: a\nb")
    assert query(memory, "select input, output from usage") == [(9, 4)]


@pytest.mark.parametrize(
    "name", ["chatgpt-conversations.json", "claude-ai-conversations.json", "codex.jsonl"]
)
def test_the_samples_calls_have_results(memory, name):
    memory.import_paths(DATA / "transcripts" / name)
    ((calls, results),) = query(memory, "select count(*), count(result_id) from calls")
    assert calls >= results > 0


def test_a_home_of_format_2_claims_nothing_until_a_new_import_mends_it(home):
    memory = lossless.Memory(shutil.copytree(DATA / "home-v2", home))
    before = {line.id: line for line in memory.lines()}
    assert memory.verify().ok
    assert len(before) == len(logged(memory))
    assert query(memory, "select count(*) > 5, count(result_id), count(failed) from calls") == [
        (1, 0, 0)
    ]

    names = (
        "claude-code.jsonl",
        "codex.jsonl",
        "gemini-session.jsonl",
        "chatgpt-conversations.json",
    )
    sources = [DATA / "reported", *(DATA / "transcripts" / name for name in names)]
    afresh = lossless.Memory("afresh")
    for each in (memory, afresh):
        each.import_paths(sources)
    after = {line.id: line for line in memory.lines()}
    assert all(after[i][:8] == line[:8] for i, line in before.items())

    def spoken(memory):
        lines = (x for x in memory.lines(type="text") if not x.withdrawn and x.session != "pic1")
        return Counter(
            (x.ts, x.role, x.text.replace("How wet should", "[forgotten]")) for x in lines
        )

    # A side question's answer was stored as an action, and no record changes.
    assert [text for *_, text in spoken(afresh) - spoken(memory)] == ["A quarter of an old penny."]
    assert not spoken(memory) - spoken(afresh)
    kept = (
        "select tool, failed, result_id is null from calls"
        " where session not in ('pic1', 'chan1') order by ts, id"
    )
    assert query(memory, kept) == query(afresh, kept)
    for forgotten in ("striped kiln", "How wet should", "Moved it"):
        assert files_containing(home, forgotten) == []
    stored = logged(memory, companions=True)
    memory.import_paths(sources)
    assert logged(memory, companions=True) == stored
    assert agrees_with_a_rebuild(memory)
