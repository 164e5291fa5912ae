"""The hook recalls when a prompt refers to the past, and only then."""

import re
import shutil
import time
from datetime import UTC, datetime, timedelta

import pytest
from helpers import Transcript, call_tools, claude_line, configure, fire, said, write

from lossless.files import locked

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
        re.search(r"(?m)^#\d{12} \w{3} [-\d]{10} [:\d]{5} user \(shop\)\n> (.*)", added)[1]
        == PAST["/srv/shop"][line]
    )


@pytest.mark.parametrize(
    "prompt",
    [
        "run the tests",
        "Revert that last change.",
        "Apply the change to the changelog that you suggested.",
        "Check that the tests we added pass.",
        "As discussed in the RFC, retries back off.",
        "Run the slow tests before the upload.",
        "Remember to update the changelog.",
        "Show me the staging database changes from yesterday.",
        "It fails:\n```\n# what did we decide about retries?\n2026-03-04 10:12:07 ERROR\n```",
        "Do you remember which database the zeppelin used?",
        "Remember, we never touch the staging database.",
        "Check whether we covered that upload timeout in the tests.",
        "Last time it was run, the upload timeout was hit.",
        "Have I ever mentioned my sister's birthday?",
    ],
)
def test_it_is_silent_on_work_on_weak_matches_and_on_other_projects(past, session, prompt):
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
    assert quoted(session, "Remember ccache on the build server?") == ["Use ccache."]
    assert quoted(session, "Remember distcc on the build server?") == []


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
    assert (len(added) <= 1500, added.count("</lossless-memory>"), "glaze recipe" in added) == (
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
    for _ in range(100):
        if quoted(session, "Remember the staging database?"):
            break
        time.sleep(0.2)
    assert past.index().days == 0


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
    assert (len(answer) <= 3000, "offset=10" in answer) == (True, True)
