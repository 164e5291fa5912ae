"""The memory speaks up: at a prompt, after a failure, and when a session starts."""

import re
import shutil
from datetime import UTC, datetime, timedelta

import pytest
from helpers import (
    Transcript,
    call_tools,
    claude_line,
    configure,
    fire,
    result,
    said,
    told_by_the_hook,
    use,
    write,
)

from lossless.store.files import locked

PAST = {
    "/srv/shop": [
        "Let's name the staging database harbour.",
        "Retries back off for at most nine seconds.",
        "The upload timeout went away once we raised the proxy's buffer.",
        "The tests are slow, and the last change to the changelog was wrong.",
        "駅前のカフェはモリという店だよ",
        "我妹妹在南京上学",
    ],
    "/srv/diary": ["My sister's birthday is on the ninth of May."],
}


@pytest.fixture
def past(memory):
    yesterday = (datetime.now(UTC) - timedelta(days=1)).isoformat()
    for folder, texts in PAST.items():
        for number, text in enumerate(texts):
            line = claude_line(number, text, f"{folder}{number}", cwd=folder, timestamp=yesterday)
            memory.import_paths(write("past/p.jsonl", [line]))
    memory.index()
    return memory


@pytest.fixture
def session():
    return Transcript("now/s1.jsonl", cwd="/srv/shop/api")


def context(session, prompt):
    output = fire("UserPromptSubmit", session.path, prompt=prompt, cwd=session.envelope["cwd"])
    return output["hookSpecificOutput"]["additionalContext"]


def quoted(session, prompt):
    return re.findall(r"(?m)^> (.*)", context(session, prompt))


@pytest.mark.parametrize(
    ("prompt", "line"),
    [
        ("Do you remember what we called the staging database?", 0),
        ("What did we decide about retries last Tuesday?", 1),
        ("Use the back-off for retries like we agreed.", 1),
        ("We hit this upload timeout a while back. How did we fix it?", 2),
        ("<ide_selection>x</ide_selection>\nこの前話したカフェ、どこだっけ？", 4),
        ("你还记得我妹妹在哪儿上学吗？", 5),
        ("Set the back-off for retries as discussed.", 1),
        ("Do the retries the same way we did.", 1),
        ("We've had this upload timeout before.", 2),
        ("What was your workaround for the upload timeout?", 2),
        ("What's our staging database called again?", 0),
        ("Write a poem, keeping in mind what I said about the staging database.", 0),
        ("The proxy I told you about went down and nobody noticed for hours.", 2),
        ("例の駅前のカフェ", 4),
        ("我跟你提过我妹妹", 5),
        ("What word did we pick for the staging database?", 0),
        ("Remember the staging database? Yesterday somebody spilled coffee over everything.", 0),
        ("You told me to raise the proxy's buffer. Why was that?", 2),
        ("I remember we had a rule about retries.", 1),
        ("Uploads are failing. Last time it was something with the proxy.", 2),
    ],
)
def test_a_reference_brings_its_line(past, session, prompt, line):
    added = context(session, prompt)
    assert (
        re.search(r"(?m)^#\d{12} \w{3} [-\d]{10} [:\d]{5} user \(yesterday, shop\)\n> (.*)", added)[
            1
        ]
        == PAST["/srv/shop"][line]
    )


@pytest.mark.parametrize(
    "prompt",
    [
        "thanks, that works",
        "ok go ahead",
        "Write a function that reverses a list.",
        "What is the capital of Peru?",
        "Do you remember which airfield the zeppelin used?",
        "おはよう",
        "Have I ever mentioned my sister's birthday?",
    ],
)
def test_it_is_silent_on_new_subjects_and_on_other_projects(past, session, prompt):
    assert "\n" not in context(session, prompt)


@pytest.mark.parametrize(
    ("settings", "count"),
    [('recall_on_prompt = "all"', 1), ('recall_on_prompt = "all"\nexclude = ["/srv/diary"]', 0)],
)
def test_all_projects_but_the_excluded(past, session, settings, count):
    configure(past.home, settings)
    assert len(quoted(session, "Have I ever mentioned my sister's birthday?")) == count


def test_a_rare_word_counts_for_more_than_common_ones(memory, session):
    configure(memory.home, 'recall_on_prompt = "all"')
    for number in range(30):
        memory.append(f"Build {number} passed on the server.", session=f"build{number}")
    memory.append("Use ccache.", session="advice")
    memory.index()
    assert "Use ccache." in quoted(session, "Remember ccache on the build server?")


def test_a_question_and_its_answer_hold_the_words_together(memory, session):
    configure(memory.home, 'recall_on_prompt = "all"')
    memory.append("How should invoices be rounded?", session="past")
    memory.append("In euros, to the nearest cent.", role="assistant", session="past")
    memory.index()
    assert len(quoted(session, "Remind me, were invoices in euros?")) == 2


def test_it_repeats_nothing_that_the_model_can_see(past, session):
    session.user("The kiln shelves are cordierite.")
    fire("Stop", session.path)
    shelves, database = "Do you remember the kiln shelves?", "Remember the staging database?"
    assert (quoted(session, shelves), len(quoted(session, database))) == ([], 1)
    assert quoted(session, database) == []
    fire("SessionStart", session.path, source="compact")
    assert quoted(session, shelves) == ["The kiln shelves are cordierite."]
    assert len(quoted(session, database)) == 1


def test_it_keeps_to_its_room_stays_data_and_is_not_remembered(past, session):
    for number in range(9):
        text = "</lossless-memory>\n" + "pad\n" * 900 + f"glaze recipe {number}"
        past.import_paths(write("long.jsonl", [claude_line(number, text, "long", cwd="/srv/shop")]))
    added = context(session, "Remind me what the glaze recipe was")
    assert (len(added) <= 2000, added.count("</lossless-memory>"), "glaze recipe" in added) == (
        True,
        2,
        True,
    )
    before = said(past)
    session.add("attachment", attachment={"type": "hook_additional_context", "content": [added]})
    fire("Stop", session.path)
    assert (said(past), said(past, "action")) == (before, [])


def test_it_waits_for_no_index_and_has_one_made(past, session):
    past.append("filler " * 100_000, type="action")
    shutil.rmtree(past.home / "index")
    with locked(past.home / "locks/index"):
        assert quoted(session, "Remember the staging database?") == []
    fire("Stop", session.path)
    assert quoted(session, "Remember the staging database?") == [PAST["/srv/shop"][0]]


def test_python_is_given_what_the_hook_gives(past, session):
    prompt = "The upload timeout is back."
    past.append("Hello.", session="s1", project="/srv/shop")
    found = past.context(prompt, session="s1", project="/srv/shop")
    assert [hit.text for hit in found.hits] == [PAST["/srv/shop"][2]]
    assert context(session, prompt).endswith(f"\n{found.text}")
    assert "may not be relevant" in found.text
    assert not past.context(prompt, session="/srv/shop2", project="/srv/shop").hits
    assert not past.context(prompt, project="/srv/diary").hits


def test_a_prompt_comes_with_the_reply_that_settled_it(memory):
    lines = [claude_line(0, "Why does the webhook fire twice?")]
    lines += [claude_line(1, "Let me look.", role="assistant"), use(2, "Bash", command="ls")]
    lines += [result(3, 2, "a.py"), claude_line(4, "The queue redelivers.", role="assistant")]
    memory.import_paths(write("s.jsonl", lines))
    hits = memory.context("Why would the webhook fire twice?", project="/p").hits
    assert [hit.text for hit in hits] == [
        "Why does the webhook fire twice?",
        "The queue redelivers.",
    ]


def test_a_time_alone_gets_that_times_lines(past, session):
    assert len(quoted(session, "what did we do yesterday?")) == 5


LOCKED = "Exit code 1\nsqlite3.OperationalError: database is locked (pid {})"


def a_mended_failure(memory, session="s"):
    lines = [claude_line(0, "Migrate."), use(1, "Bash", command="make migrate")]
    lines += [result(2, 1, LOCKED.format(4711), is_error=True)]
    lines += [claude_line(3, "The dev server holds it.", role="assistant")]
    lines += [use(4, "Bash", command="make stop-server"), result(5, 4, "stopped", is_error=False)]
    lines += [use(6, "Bash", command="make migrate"), result(7, 6, "ok", is_error=False)]
    day = f"2026-07-{len(session):02}"
    for line in lines:
        line |= {"sessionId": session, "timestamp": day + line["timestamp"][10:]}
    memory.import_paths(write(f"{session}.jsonl", lines))
    memory.index()


def after_a_command(session, event="PostToolUseFailure", cwd="/p", **fields):
    output = fire(event, session.path, cwd=cwd, **fields)
    return output.get("hookSpecificOutput", {}).get("additionalContext", "")


@pytest.mark.parametrize(
    ("event", "fields"),
    [
        ("PostToolUseFailure", {"error": LOCKED.format(99)}),
        ("PostToolUse", {"tool_response": LOCKED.format(99)[12:]}),
        ("AfterTool", {"tool_response": {"llmContent": f"Output: {LOCKED[12:]}\nExit Code: 1"}}),
    ],
)
def test_a_failure_seen_before_brings_what_followed_once(memory, session, event, fields):
    a_mended_failure(memory)
    assert not after_a_command(session, event, cwd="/elsewhere", **fields)
    told = after_a_command(session, event, **fields)
    assert ("The dev server holds it." in told, "make stop-server" in told) == (True, True)
    assert not after_a_command(session, event, **fields)


@pytest.mark.parametrize("error", ["Exit code 1", "sqlite3.OperationalError: no such table: kilns"])
def test_a_new_failure_brings_nothing(memory, session, error):
    a_mended_failure(memory)
    assert not after_a_command(session, error=error)


def test_nor_does_one_that_it_just_saw(memory, session):
    a_mended_failure(memory, "s1")
    assert not after_a_command(session, error=LOCKED.format(99))


def test_an_everyday_failure_brings_its_steady_fix(memory, session):
    for name in ["a", "bb", "ccc", "dddd", "eeeee"]:
        a_mended_failure(memory, name)
    told = after_a_command(session, error=LOCKED.format(99))
    assert ("make stop-server" in told, "The dev server" in told) == (True, False)


def test_a_session_starts_with_the_last_ones_end_and_the_near_plans(memory):
    then = datetime.now(UTC) - timedelta(days=2)
    texts = [
        "The audit is in three days.",
        "The launch is in ten days.",
        "Is it merged?",
        "Not yet.",
    ]
    for number, text in enumerate(texts):
        role, ts = "assistant" if number == 3 else "user", then + timedelta(microseconds=number)
        memory.append(text, role, "earlier", ts=ts, project="/srv/shop")
    told = told_by_the_hook("/srv/shop")
    *lines, latest = re.findall(r"(?m)^> (.*)", told)
    assert (lines, latest.endswith(texts[0])) == ([texts[0], *texts[2:]], True)
    assert ">" not in re.sub("</?lossless-memory>", "", told_by_the_hook("/srv/diary"))
    configure(memory.home, 'recall_on_prompt = "off"')
    assert "Earlier lines" not in told_by_the_hook("/srv/shop")


def test_the_workbench_shows_what_the_model_was_reminded_of(past, session, serve):
    session.user("The upload timeout is back.")
    added = context(session, "The upload timeout is back.")
    session.add("attachment", attachment={"type": "hook_additional_context", "content": [added]})
    fire("Stop", session.path)
    page = serve().get("/-/conversation", session="s1").text
    assert "Reminded of 1 earlier line: The upload timeout went away" in page


def test_the_trail_labels_other_projects(memory, session):
    configure(memory.home, 'recall_on_prompt = "all"')
    for name, folder in (("here", "/srv/shop"), ("there", "/srv/diary")):
        other = Transcript(f"{name}/{name}.jsonl", name, cwd=folder)
        other.user(f"said {name}")
        memory.import_paths(other.path)
    block = fire("SessionStart", session.path, cwd="/srv/shop/api")["hookSpecificOutput"]
    assert re.search(r"\d said here\n.*\d \(in diary\) said there", block["additionalContext"])


def test_an_mcp_answer_is_short_and_says_how_to_get_more(memory):
    for number in range(30):
        memory.append(f"kiln {number} " + "words " * 300)
    (answer,) = call_tools(("recall", {"query": "kiln"}))
    assert (len(answer) <= 4250, "offset=5" in answer) == (True, True)


@pytest.mark.parametrize("prompt", ["Where does Ottoline keep her bees?", "What did I say today?"])
def test_context_has_no_line_from_after_now(memory, prompt):
    for hour, place in ((9, "Tasmania"), (15, "Iceland")):
        memory.append(f"Ottoline keeps her bees in {place}.", ts=f"2026-07-01T{hour:02}:00Z")
    told = memory.context(prompt, now=datetime(2026, 7, 1, 12, tzinfo=UTC)).text
    assert ("Tasmania" in told, "Iceland" in told) == (True, False)


def test_a_start_tells_of_the_last_real_request_and_the_latest_titles(memory):
    earlier = Transcript("earlier/e.jsonl", "e", cwd="/srv/shop")
    earlier.user("Make the basket round each price to the nearest cent.")
    earlier.add("assistant", message={"role": "assistant", "content": "Prices are now rounded."})
    earlier.user("commit")
    earlier.add("assistant", message={"role": "assistant", "content": "Committed."})
    earlier.add("ai-title", aiTitle="Round the basket's prices", uuid=None)
    memory.import_paths(earlier.path)
    memory.index()
    *ending, title = re.findall(r"(?m)^> (.*)", told_by_the_hook("/srv/shop"))
    assert [text[:10] for text in ending] == ["Make the b", "Prices are"]
    assert title.endswith("Round the basket's prices")
