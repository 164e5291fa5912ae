"""Filters, projects, the list of conversations, `show` with actions, and export."""

import json
import os
import shlex
import subprocess
from datetime import UTC, date, datetime

import pytest
from helpers import (
    LOSSLESS,
    NOW,
    TRANSCRIPTS,
    call_tools,
    claude_line,
    configure,
    logged,
    run,
    run_json,
    texts,
    write,
)

import lossless
from lossless.studies.frames import sql

BILLING, SHOP = "aaaa1111-0000-4000-8000-000000000001", "bbbb2222-0000-4000-8000-000000000002"


@pytest.fixture(autouse=True)
def open_to_every_project(home):
    configure(home, 'recall_on_request = "all"')


def converse(memory, session, folder, when, *lines, branch="main"):
    """A Claude Code session whose lines are a minute apart, from the hour `when`."""
    entries = []
    for minute, content in enumerate(lines):
        fields = {"timestamp": f"2026-07-{when}:{minute:02}:00Z", "cwd": str(folder)}
        role = "assistant" if minute % 2 else "user"
        entries.append(claude_line(minute, content, session, role, gitBranch=branch, **fields))
    memory.import_paths(write(f"{session}.jsonl", entries))


@pytest.fixture
def work(memory):
    converse(memory, BILLING, "/work/billing", "23T09", "round the invoice", "Rounded half even.")
    converse(memory, SHOP, "/work/shop", "23T10", "link to billing", "Invoice linked.", branch="x")
    converse(memory, "s1", "/work/billing/api", "21T10", "the invoice route", "Added.")
    for session, actor, day in [("s10", "Ana Lima", 14), ("s11", "Bo", 15)]:
        memory.append(f"{actor} sent an invoice", session=session, actor=actor, ts=f"2026-07-{day}")
    return memory


BY_FILTER = [
    ({"actor": "ana"}, ["Ana Lima sent an invoice"]),
    ({"actor": "ANA LIMA"}, ["Ana Lima sent an invoice"]),
    ({"role": "assistant", "project": "shop"}, ["Invoice linked."]),
    ({"session": "s1", "role": "user"}, ["the invoice route"]),
    ({"session": "aaaa", "role": "user"}, ["round the invoice"]),
    ({"project": "Billing", "role": "user"}, ["the invoice route", "round the invoice"]),
    ({"project": "/work/billing/api", "role": "user"}, ["the invoice route"]),
    ({"source": "claude-code", "until": "2026-07-21", "role": "user"}, ["the invoice route"]),
    ({"since": "2026-07-15", "until": "July 15 2026"}, ["Bo sent an invoice"]),
    ({"until": "2026-07-14"}, ["Ana Lima sent an invoice"]),
    ({"since": "2026-07-23T10:01"}, ["Invoice linked."]),
]


def test_the_filters_work_alike_in_every_front_end(work, serve):
    server = serve()
    cases = [(query, *case) for query in ("", "invoice") for case in BY_FILTER]
    by_mcp = call_tools(*(("recall", {"query": query} | filters) for query, filters, _ in cases))
    for (query, filters, expected), quoted in zip(cases, by_mcp, strict=True):
        result = work.recall(query, **filters)
        assert sorted(texts(result)) == sorted(expected), filters
        flags = [word for name, value in filters.items() for word in (f"--{name}", value)]
        assert run_json("recall", query, *flags) == result.to_dict()
        assert server.get("/-/recall.json", q=query, **filters).json() == result.to_dict()
        ((by_sql,),) = server.sql("select recall(:q, 20, :o)", q=query, o=json.dumps(filters))
        assert json.loads(by_sql) == result.to_dict()["hits"]
        assert [line[2:] for line in quoted.splitlines() if line[:2] == "> "] == texts(result)


@pytest.mark.parametrize(("filters", "expected"), BY_FILTER, ids=str)
def test_lines_and_sessions_take_the_same_filters(work, filters, expected):
    lines = list(work.lines(type="text", **filters))
    assert texts(lines) == expected
    assert {each.session for each in work.sessions(**filters)} == {x.session for x in lines}


def test_lines_streams_every_record_in_order(work):
    assert [line.ts for line in work.lines()] == sorted(record["ts"] for record in logged(work))
    assert next(work.lines(since=date(2026, 7, 15))).actor == "Bo"
    assert work.lines(until=datetime(2026, 7, 15, tzinfo=UTC)).count() == 1


@pytest.mark.parametrize(
    ("filters", "note"),
    [
        ({"project": "biling"}, 'No project matches "biling". The nearest: "/work/billing".'),
        ({"actor": "Boo"}, 'No speaker matches "Boo". The nearest: "Bo".'),
        ({"source": "claude"}, 'The nearest: "claude-code".'),
        ({"session": "aaaa1112"}, BILLING),
        ({"session": "s"}, 'Several sessions start with "s": "s1", "s10", "s11".'),
        ({"since": "2026-07-22", "until": "2026-07-01"}, "later than"),
    ],
)
def test_a_filter_that_matches_nothing_is_named(work, filters, note):
    for found in (work.recall("invoice", **filters), work.sessions(**filters)):
        assert found.total == 0
        assert note in found.notes[0]
    with pytest.raises(lossless.BadInput):
        work.export(**filters)


@pytest.mark.parametrize(
    "filters",
    [
        {"since": "soonish"},
        {"until": "kiln yesterday"},
        {"since": datetime(2026, 1, 1)},
        {"projct": "x"},
        {"actor": 3},
    ],
)
def test_a_bad_filter_is_an_error(work, filters):
    with pytest.raises(lossless.BadInput, match=next(iter(filters))):
        work.sessions(**filters)


def test_filters_bind_anchors_and_the_search_outside_a_range(work):
    assert texts(work.recall("last time", now=NOW, actor="Ana")) == ["Ana Lima sent an invoice"]
    assert work.recall("last time", now=NOW, project="billing").hits[0].session == BILLING
    assert texts(work.recall('after "invoice"', now=NOW, project="shop")) == []
    outside = work.recall("invoice yesterday", now=NOW, actor="Bo")
    assert texts(outside) == ["Bo sent an invoice"]


@pytest.mark.parametrize(
    "query",
    [
        "what did I do today in billing?",
        "today in the billing repo",
        "what did I do on billing today?",
        "今日billingで何した？",
        "今天在billing里做了什么",
    ],
)
def test_a_known_project_scopes_the_question(work, query):
    result = work.recall(query, now=NOW)
    assert texts(result) == ["round the invoice", "Rounded half even."]
    assert result.notes == ['Only the project "billing" was searched.']
    assert result.hits[0].project == "/work/billing"


@pytest.mark.parametrize("query", ["billing", "link in billing.py", 'link "in billing"'])
def test_a_projects_name_elsewhere_is_a_word(work, query):
    assert "project" not in " ".join(work.recall(query).notes)


@pytest.mark.parametrize(
    ("folders", "projects"),
    [
        ({"/w/app": "main", "/w/app/src/ui": "main"}, ["/w/app", "/w/app"]),
        ({"/w/app": "", "/w/app/src": ""}, ["/w/app", "/w/app"]),
        ({"/w/app/.claude/worktrees/fix": "fix"}, ["/w/app"]),
        ({"C:\\w\\app": "main", "C:\\w\\app\\src": "main"}, ["C:\\w\\app", "C:\\w\\app"]),
        ({"/home/ana": "main", "/home/ana/app": "main"}, ["/home/ana", "/home/ana/app"]),
        ({"/Users/ana": "", "/Users/ana/app": ""}, ["/Users/ana", "/Users/ana/app"]),
        ({"/w/clients": "HEAD", "/w/clients/app": "main"}, ["/w/clients", "/w/clients/app"]),
        ({"/w/app": "main", "/w/app-two": "main"}, ["/w/app", "/w/app-two"]),
    ],
)
def test_which_project_a_folder_belongs_to(memory, folders, projects):
    for number, (folder, branch) in reversed(list(enumerate(folders.items()))):
        converse(memory, f"s{number}", folder, f"1{number}T10", "hi", branch=branch)
        memory.index()
    assert [session.project for session in memory.sessions()][::-1] == projects
    assert memory.sessions(project=projects[0]).total == projects.count(projects[0])


def test_a_worktree_on_disk_belongs_to_its_repository(memory, tmp_path):
    (tmp_path / "billing/.git/worktrees/fix").mkdir(parents=True)
    write("elsewhere/.git", f"gitdir: {tmp_path}/billing/.git/worktrees/fix\n")
    converse(memory, BILLING, tmp_path / "elsewhere", "23T09", "hi", branch="fix/rounding")
    (session,) = memory.sessions(project="billing")
    assert (session.project, session.branch) == (str(tmp_path / "billing"), "fix/rounding")
    assert session.resume == f"cd {tmp_path / 'elsewhere'} && claude --resume {BILLING}"


def test_a_sessions_fields(work):
    assert run_json("sessions", "rounded")["sessions"] == [
        {
            "session": BILLING,
            "title": None,
            "source": "claude-code",
            "project": "/work/billing",
            "branch": "main",
            "first_ts": "2026-07-23T09:00:00.000000Z",
            "last_ts": "2026-07-23T09:01:00.000000Z",
            "speech": 2,
            "opening": "round the invoice",
            "closing": "Rounded half even.",
            "resume": f"cd /work/billing && claude --resume {BILLING}",
            "short_id": "aaaa1111",
        }
    ]


def test_sessions_by_time_by_words_and_by_title(work):
    work.import_paths(TRANSCRIPTS)

    def found(query, **options):
        return [each.title or each.session for each in work.sessions(query, now=NOW, **options)]

    assert found("this week") == [SHOP, BILLING, "s1"]
    assert found("this week", limit=1, offset=1) == [BILLING]
    assert found("route this week") == found('"invoice route"') == ["s1"]
    assert found("breezy") == ["Choosing a kite for a breezy day"]
    assert found("hydration")[0] == "Rye hydration"
    assert found("zebra") == []


def test_a_conversation_that_only_spans_a_range_is_not_in_it(memory):
    for hour in ("08", "20"):
        memory.append("hi", session="long", ts=f"2026-07-22T{hour}:00Z")
    assert memory.sessions("yesterday afternoon", now=NOW).total == 0
    assert memory.sessions("yesterday evening", now=NOW).total == 1


def test_the_stand_up_report(work):
    assert run("sessions", "this week", "--now", "2026-07-23T15:00").output.splitlines()[1:9] == [
        "Thu 2026-07-23  shop",
        "  10:01  bbbb2222  link to billing  (x, 2 lines)",
        "         → Invoice linked.",
        f"         cd /work/shop && claude --resume {SHOP}",
        "Thu 2026-07-23  billing",
        "  09:01  aaaa1111  round the invoice  (main, 2 lines)",
        "         → Rounded half even.",
        f"         cd /work/billing && claude --resume {BILLING}",
    ]


def test_a_resume_command_runs_nothing_else(memory):
    converse(memory, "ok", "/a b; rm -rf $HOME", "23T09", "hi")
    converse(memory, "--dangerously-skip-permissions", "/p", "23T10", "ho")
    hostile, quoted = (session.resume for session in memory.sessions())
    assert hostile is None
    assert shlex.split(quoted) == ["cd", "/a b; rm -rf $HOME", "&&", "claude", "--resume", "ok"]


def test_each_hit_shows_a_project_and_a_session_that_the_filters_accept(work):
    converse(work, "aaaa1111-0001-4000-8000-000000000003", "/work/shop", "23T11", "twin")
    (quoted,) = call_tools(("recall", {"query": "rounded"}))
    for output in (run("recall", "rounded").output, quoted):
        assert "billing, session aaaa1111-0000" in output
    assert work.recall(session="aaaa1111-0000", project="billing").total == 2


@pytest.mark.slow
def test_an_mcp_client_finds_a_conversation_and_its_resume_command(memory):
    memory.import_paths(TRANSCRIPTS)
    (answer,) = call_tools(("sessions", {"query": "seed packets that expire"}))
    assert "Resume: cd /home/demo/seed-library && codex resume 01a09f25-0a80" in answer


@pytest.fixture
def pushed(memory):
    call = {"type": "tool_use", "id": "t", "name": "Bash", "input": {"command": "git push -f"}}
    result = [{"type": "tool_result", "tool_use_id": "t", "content": "forced\nupdate"}]
    step = [{"type": "text", "text": "Step 7: force push"}, call]
    converse(memory, BILLING, "/work/billing", "23T09", "ship it", step, result)
    return memory.recall("step 7", 1).hits[0].id


def test_show_reaches_the_command_that_follows_a_line(memory, pushed):
    assert texts(memory.show(pushed, 1)) == ["ship it", "Step 7: force push"]
    assert len(run_json("show", pushed, "--around", 1, "--no-actions")) == 2
    with_actions = memory.show(pushed, 1, actions=True)
    assert texts(with_actions)[2:] == ["Bash\ncommand: git push -f", "forced\nupdate"]
    assert run_json("show", pushed, "--around", 1) == [x.to_dict() for x in with_actions]
    (quoted,) = call_tools(("show", {"id": pushed}))
    for output in (run("show", pushed, "--around", 1).output, quoted):
        assert f"#{pushed + 1}" in output
        assert "Bash command: git push -f\n" in output
        assert "Bash → forced update\n" in output


def test_json_is_utf_8_in_any_pipe_and_obeys_no_text(memory):
    memory.append("予算 \x9b \u202e \udc80")
    env = os.environ | {"PYTHONIOENCODING": "cp1252"}
    output = subprocess.check_output([*LOSSLESS, "recall", "today", "--json"], env=env)
    assert "予算 \\u009b \\u202e \\udc80".encode() in output


@pytest.mark.parametrize(
    ("options", "error"),
    [("[1]", "JSON object"), ('{"projct": 1}', "Did you mean"), ('{"now": "x"}', "now must")],
)
def test_a_wrong_option_is_an_sql_error_that_recall_explain_words(work, options, error):
    joined = "select text from json_each(recall('invoice', 5, :o)) join records"
    joined += " on records.id = value->>'id'"
    with pytest.raises(Exception, match="function raised exception"):
        sql(work, joined, o=options)
    assert error in sql(work, "select recall_explain('invoice', 5, :o) as why", o=options)["why"][0]


class Synonyms:
    """Knows one thing: that a kitten is a cat."""

    name = "synonyms"

    def encode(self, texts):
        places = [0 if "cat" in text or "kitten" in text else len(text) for text in texts]
        return [[float(place == at) for at in range(99)] for place in places]


def test_an_embedder_can_be_passed_in(home):
    memory = lossless.Memory(home, embedder=Synonyms())
    for text in ("my cat is ill", "the invoice is overdue"):
        memory.append(text, session=text)
    assert memory.embed().embedded == 2
    assert [(hit.text, hit.match) for hit in memory.recall("kitten")] == [
        ("my cat is ill", "semantic")
    ]
