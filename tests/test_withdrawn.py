"""Lines that were rewound, rolled back, regenerated, swiped away, edited or deleted."""

import json
from datetime import UTC, datetime, timedelta

import pytest
from helpers import (
    Rollout,
    call_tools,
    claude_line,
    grown,
    logged,
    result,
    run,
    standing,
    told_by_the_hook,
    use,
    write,
)

import lossless

TEN = 1784628000


def withdrawn(memory):
    return standing(memory, withdrawn=True)


def after(parent, line):
    return line | {"parentUuid": None if parent is None else f"u{parent}"}


def exchange(number, parent, prompt):
    answer = claude_line(number + 1, f"Agreed: {prompt}", role="assistant")
    return [after(parent, claude_line(number, prompt)), after(number, answer)]


QUEUES = [*exchange(0, None, "a queue"), *exchange(2, 1, "RabbitMQ"), *exchange(4, 1, "Postgres")]


@pytest.mark.parametrize("line_by_line", [False, True])
def test_a_rewind_is_learnt_later_and_can_be_undone(memory, line_by_line):
    def save(lines):
        if line_by_line:
            return grown(memory, f"{len(lines)}/s.jsonl", lines)
        return memory.import_paths(write("s.jsonl", lines))

    save(QUEUES[:4])
    assert withdrawn(memory) == []
    save(QUEUES)
    assert withdrawn(memory) == ["RabbitMQ", "Agreed: RabbitMQ"]
    save([*QUEUES, *exchange(6, 3, "durable")])
    stored = logged(memory, companions=True)
    memory.import_paths(write("backup/s.jsonl", QUEUES))
    assert logged(memory, companions=True) == stored
    assert withdrawn(memory) == ["Postgres", "Agreed: Postgres"]
    memory.index(rebuild=True)
    assert withdrawn(memory) == ["Postgres", "Agreed: Postgres"]
    other = lossless.Memory("other")
    other.import_paths(memory.home)
    assert withdrawn(other) == withdrawn(memory)


def test_what_else_branches_the_chain_is_no_rewind(memory):
    leaving = "<command-name>/exit</command-name>"
    lines = [
        *exchange(0, None, "one"),
        after(1, use(2, "Read", file_path="a")),
        after(2, use(3, "Read", file_path="b")),
        after(2, result(4, 2, "a")),
        after(3, result(5, 3, "b")),
        *exchange(6, 4, "two"),
        after(7, claude_line(8, leaving)),
        after(7, claude_line(9, leaving)),
        after(None, claude_line(10, "", role="system", subtype="compact_boundary")),
        after(10, claude_line(11, "A summary", isCompactSummary=True)),
        *exchange(12, 11, "three"),
        *exchange(14, 999, "four"),
    ]
    memory.import_paths(write("s.jsonl", lines))
    assert not any(line.withdrawn for line in memory.lines())


def test_a_fork_cannot_withdraw_what_stands_in_its_original(memory):
    memory.import_paths(write("s.jsonl", QUEUES[:4]))
    memory.import_paths(write("f.jsonl", [line | {"sessionId": "f"} for line in QUEUES]))
    assert withdrawn(memory) == []


def test_people_find_it_marked_and_last_and_no_model_is_given_it_unasked(memory):
    start = datetime.now(UTC) - timedelta(minutes=5)
    lines = [
        *exchange(0, None, "zeppelin queue by RabbitMQ"),
        *exchange(2, None, "zeppelin in Postgres"),
    ]
    times = ({"timestamp": (start + timedelta(seconds=n)).isoformat()} for n in range(4))
    memory.import_paths(write("s.jsonl", map(dict.__or__, lines, times)))
    for query in ("zeppelin queue RabbitMQ", "zeppelin queue RabbitMQ in the past hour"):
        assert [hit.withdrawn for hit in memory.recall(query)] == [False, False, True, True]
    assert not memory.recall("zeppelin queue RabbitMQ", 1).hits[0].withdrawn
    assert memory.sessions().sessions[0].opening == "zeppelin in Postgres"
    (answer,) = call_tools(("recall", {"query": "RabbitMQ"}), project="/p")
    for shown in (answer, run("recall", "RabbitMQ").output, "".join(memory.export())):
        assert "withdrawn" in shown
    told = told_by_the_hook("/p") + told_by_the_hook("/p", "Do you remember the zeppelin queue?")
    assert ("Postgres" in told, "RabbitMQ" in told) == (True, False)
    other = lossless.Memory("other")
    other.import_paths(write("export.jsonl", "".join(memory.export("jsonl"))))
    assert withdrawn(other) == withdrawn(memory)


@pytest.mark.parametrize("line_by_line", [False, True])
def test_codex_rolls_back_whole_turns(memory, line_by_line):
    rollout = Rollout("10:00:00").turn("10:01:00", "a", "A").turn("10:02:00", "b", "B")
    rollout.add("10:03:00", "event_msg", {"type": "thread_rolled_back", "num_turns": 1})
    rollout.turn("10:04:00", "c", "C").turn("10:05:00", "d", "D")
    rollout.add("10:06:00", "event_msg", {"type": "thread_rolled_back", "num_turns": 2})
    rollout.turn("10:07:00", "e", "E")
    grown(memory, "rollout-a.jsonl", rollout.entries) if line_by_line else memory.import_paths(
        rollout.path
    )
    assert (standing(memory), withdrawn(memory)) == (list("aAeE"), list("bBcCdD"))


def test_gemini_rewinds_to_a_message(memory):
    def message(number, text):
        kind = "gemini" if text.isupper() else "user"
        return {
            "id": text,
            "type": kind,
            "content": text,
            "timestamp": f"2026-07-01T10:00:0{number}Z",
        }

    header = {"sessionId": "g", "projectHash": "h", "startTime": "2026-07-01T10:00:00Z"}
    lines = [header, *map(message, range(4), "aAbB"), {"$rewindTo": "b"}, message(5, "c")]
    grown(memory, "session.jsonl", lines)
    assert (standing(memory), withdrawn(memory)) == (list("aAc"), list("bB"))


TREE = {"q": None, "A": "q", "r": "A", "B": "q"}


def chatgpt(current, tree=TREE, name="c", created=TEN):
    def node(number, key):
        message = {"author": {"role": "assistant" if key.isupper() else "user"}}
        message |= {
            "create_time": TEN + number,
            "content": {"content_type": "text", "parts": [key]},
        }
        return {"parent": tree[key], "message": message}

    mapping = {key: node(number, key) for number, key in enumerate(tree)}
    return {"id": name, "create_time": created, "current_node": current, "mapping": mapping}


def claude_ai(current, tree=TREE):
    messages = [
        {"uuid": key, "sender": "assistant" if key.isupper() else "human", "text": key}
        | {"created_at": TEN + number, "parent_message_uuid": tree[key]}
        for number, key in enumerate(tree)
    ]
    return {"uuid": "c", "chat_messages": messages, "current_leaf_message_uuid": current}


def open_webui(current, tree=TREE, name="c", created=TEN, **fields):
    messages = {
        key: {"role": "assistant" if key.isupper() else "user", "content": key}
        | {"timestamp": TEN + number, "parentId": tree[key]}
        | fields.get(key, {})
        for number, key in enumerate(tree)
    }
    return {
        "id": name,
        "created_at": created,
        "chat": {"history": {"currentId": current, "messages": messages}},
    }


def export(memory, *conversations, name="export.json"):
    assert memory.import_paths(write(name, json.dumps(conversations))).problems == []


@pytest.mark.parametrize("tree", [chatgpt, claude_ai, open_webui])
def test_the_branch_that_is_shown_stands(memory, tree):
    export(memory, tree("r", dict(list(TREE.items())[:3])))
    assert withdrawn(memory) == []
    for current, others in (("B", ["A", "r"]), ("r", ["B"]), (None, ["A", "r"])):
        export(memory, tree(current))
        assert withdrawn(memory) == others
    export(memory, tree("s", TREE | {"s": "B"}))
    export(memory, tree("r"), name="older.json")
    assert withdrawn(memory) == ["A", "r"]


def test_open_webui_edits_in_place_and_answers_side_by_side(memory):
    export(memory, open_webui("r", B={"modelIdx": 1}))
    assert withdrawn(memory) == []
    export(memory, open_webui("r", B={"modelIdx": 1}, A={"content": "Edited"}))
    assert (withdrawn(memory), "Edited" in standing(memory)) == (["A"], True)


@pytest.mark.parametrize("tree", [chatgpt, open_webui])
def test_history_that_a_branch_shares_is_stored_once_under_its_original(memory, tree):
    original = {"q": None, "A": "q"}
    branch = tree("z", original | {"z": "A"}, name="branch", created=TEN + 3600)
    for _ in range(2):
        export(memory, branch, tree("A", original))
    lines = [(x.text, x.session, x.withdrawn) for x in memory.lines(type="text")]
    assert lines == [("q", "c", False), ("A", "c", False), ("z", "branch", False)]


def test_sillytavern_swipes_edits_and_deletions(memory):
    def chat(*messages, path="Wren - 1.jsonl", name="Wren"):
        lines = [
            {"name": name, "is_user": number % 2 == 0, "send_date": (TEN + number) * 1000, "mes": x}
            | more
            for number, (x, more) in enumerate(
                (x, {}) if isinstance(x, str) else x for x in messages
            )
        ]
        memory.import_paths(write(path, [{"character_name": name, "chat_metadata": {}}, *lines]))
        return withdrawn(memory)

    def swiped(chosen):
        return "AB"[chosen], {"swipes": ["A", "B"], "swipe_id": chosen}

    assert chat("q", "A") == []
    assert chat("q", swiped(1)) == ["A"]
    assert chat("q", swiped(0), "r", "C") == ["B"]
    assert chat("q", swiped(1), path="backup/Wren - 1.jsonl") == ["B"]
    assert chat("q", swiped(0), "r, edited", "C") == ["B", "r"]
    assert chat("q", swiped(0), "r") == ["B", "r, edited", "C"]
    assert chat(*"vwxyz", path="other/Wren - 1.jsonl", name="Mira") == ["B", "r, edited", "C"]
