"""The questions that programmers and companions' users really ask."""

import subprocess
import sys
from datetime import UTC, datetime, timedelta

import pytest
from helpers import NOW, claude_line, configure, run, texts, write

import lossless

ERROR = "error: could not apply 4f2a9c1... Round the tide table"
LISTING = "\n".join(f"src/{n}/disk_cache_space_free_postgres_choose.py" for n in range(400))


class History:
    """Claude Code sessions, a day each, written as its transcripts are."""

    def __init__(self):
        self.lines = []
        self.day = 0

    def next_day(self):
        self.day += 1

    def add(self, role, content):
        number = len(self.lines)
        time = datetime(2026, 7, 1, 10, tzinfo=UTC) + timedelta(self.day, seconds=number)
        line = claude_line(number, content, f"day{self.day}", role, timestamp=time.isoformat())
        self.lines.append(line)

    def call(self, tool, output, **arguments):
        call = f"call{len(self.lines)}"
        self.add("assistant", [{"type": "tool_use", "id": call, "name": tool, "input": arguments}])
        self.add("user", [{"type": "tool_result", "tool_use_id": call, "content": output}])


@pytest.fixture(scope="module")
def coding(tmp_path_factory):
    history = History()
    history.add("user", "We chose Postgres because it has real transactions.")
    history.call("Bash", LISTING, command="find src", description="List the sources")
    history.call("Write", "written", file_path="/p/src/tides.py", content="first = 1")
    history.call("Bash", "ok", command="docker compose up", description="Start the stack")
    history.next_day()
    history.add("user", "The disk is full. Can you free some space?")
    history.call("Bash", "Reclaimed 9 GB", command="docker system prune -af")
    history.add("assistant", "Done.")
    history.add("user", "Now bring the branch up to date.")
    coloured = ERROR.replace("error", "\x1b[1;31merror\x1b[0m")
    history.call("Bash", f"{LISTING}\nRebasing (4/22) {coloured}\n{LISTING}", command="git pull -r")
    history.call("Edit", "edited", file_path="/p/src/tides.py", old_string="1", new_string="2")
    history.next_day()
    history.call("Read", "first = 2", file_path="/p/src/tides.py")
    history.call("Edit", "edited", file_path="/p/lib/tides.py.md", old_string="a", new_string="b")
    for number in range(30):
        history.add("user", f"Note {number}: an error in the table could not be free of tides.")
    history.add("assistant", "Let's stop here, and test the harbour tomorrow.")
    folder = tmp_path_factory.mktemp("coding")
    memory = lossless.Memory(folder / "home", timezone="UTC")
    memory.import_paths([write(folder / "s.jsonl", history.lines)])
    return memory


def ask(memory, query, limit=5, now=NOW, **options):
    return memory.recall(query, limit, now, "off", **options)


@pytest.mark.parametrize(
    "query",
    [
        ERROR,
        f"Rebasing (4/22) {ERROR}",
        f'It broke again, "as usual". Why?\n$ git pull\n{ERROR}\nhint: resolve the conflicts',
        "\n".join([*(f"compiling module {n} of the harbour" for n in range(90)), ERROR]),
    ],
)
def test_a_pasted_error_finds_its_output_first(coding, query):
    result = ask(coding, query, 1)
    assert (result.range, "4f2a9c1" in result.hits[0].text) == (None, True)
    excerpt = "".join(piece for piece, _ in result.excerpt(result.hits[0], 120))
    assert ERROR in excerpt


@pytest.mark.parametrize("wording", ["{}", "I got {} again", "why am I seeing {}?"])
@pytest.mark.parametrize(
    "message",
    ["No space left on device", "The token expired 3 days ago", 'relation "users" does not exist'],
)
def test_a_message_in_plain_words_is_told_by_the_output_that_holds_it(memory, wording, message):
    memory.append(f"step 1\n{message}\ndone", type="action", ts="2026-05-01T10:00Z")
    memory.append(" ".join(sorted(f"I got {message} again".split())), ts="2026-07-20T10:00Z")
    result = ask(memory, wording.format(message), 1)
    assert (result.range, result.hits[0].type) == (None, "action")


def test_an_error_that_was_pasted_before_brings_the_reply_to_it(memory):
    lines = ["an error of taste", "So be it", "Lunch", "Soup", "Yes", "No", ERROR, "Pull first"]
    say(memory, *lines, session="one")
    found = texts(ask(memory, ERROR, 20))
    assert (found[0], "Pull first" in found, "So be it" in found) == (ERROR, True, False)


def test_a_long_paragraph_is_pasted_and_its_dates_are_its_own(memory):
    paragraph = "We met last week. " + " ".join(f"Point {n} was agreed." for n in range(60))
    say(memory, paragraph, day="2026-03-01")
    result = ask(memory, paragraph)
    assert (result.range, texts(result)) == (None, [paragraph])


def test_a_quotation_stays_one_whatever_stands_around_it(memory):
    memory.append("No space left on device", type="action")
    memory.append("the device has no space")
    assert len(ask(memory, 'have we seen "No space left on device" before?').hits) == 1


@pytest.mark.parametrize(
    ("query", "held"),
    [
        ("what command did we use to start the stack?", "docker compose up"),
        ("what command did we use to free disk space?", "docker system prune"),
        ("remind me what we ran to bring the branch up to date", "git pull -r"),
        ("show the shell line to start the stack", "docker compose up"),
        ("the snippet we used to start the stack", "docker compose up"),
        ("free disk space command", "docker system prune"),
        ("I need to start the stack, what did we run last time?", "docker compose up"),
        ("how did we start the stack last time?", "docker compose up"),
        ("latest edit to src/tides.py", "new_string: 2"),
        ("tides.py last modified", "new_string: 2"),
        ("tides.pyの最新の変更", "new_string: 2"),
        ("why did we choose Postgres?", "real transactions"),
        ("when did we last edit tides.py?", "new_string: 2"),
        ("when did we last edit src/tides.py", "new_string: 2"),
        ("tides.pyを最後に編集したのはいつ？", "new_string: 2"),
        ("上次修改 tides.py 是什么时候", "new_string: 2"),
        ("the first time we changed tides.py", "first = 1"),
        ("the last time we used docker", "docker system prune"),
        ("when did we first use docker?", "docker compose up"),
        ("what was the first thing we talked about?", "We chose Postgres"),
        ("what was the last thing I said on July 2?", "bring the branch"),
        ("最後に話したのはいつ？", "Let's stop here"),
        ("what commands did we run on July 2?", "git pull"),
        ("which files did we edit on July 2?", "new_string: 2"),
        ("where did we leave off?", "Let's stop here"),
        ("how far did we get?", "Let's stop here"),
        ("what were we in the middle of?", "Let's stop here"),
        ("how did our last session end?", "Let's stop here"),
        ("前回どこで終わった？", "Let's stop here"),
        ("when did we start using docker?", "docker compose up"),
        ("first mention of docker", "docker compose up"),
        ("where did we leave off on July 2?", "bring the branch"),
    ],
)
def test_the_first_hit_answers(coding, query, held):
    assert held in ask(coding, query, 1).hits[0].text


def test_a_session_that_ends_may_be_the_subject(memory):
    say(memory, "a session ends after an hour", "good night")
    assert texts(ask(memory, "when does the session end?", 1)) == ["a session ends after an hour"]


def test_a_files_name_finds_the_calls_on_it_and_edits_lead_for_a_change(coding):
    def tools(query):
        return [hit.text.split("\n")[0] for hit in ask(coding, query, 3)]

    assert sorted(tools("tides.py")) == ["Edit", "Read", "Write"]
    assert tools("what did we change in src/tides.py?")[:2] == ["Edit", "Write"]


def say(memory, *lines, day="2026-07-22", **fields):
    """Each line in a session of its own, so that none is another's context."""
    for line in lines:
        memory.append(line, ts=f"{day}T10:00Z", **{"session": line} | fields)


SPOKEN = [
    "はさみをなくした",
    "りんごを三つ買った",
    "駅前でうどんを食べた",
    "ネコが膝に乗ってきた",
    "きなこは元気だよ",
    "新しい予算を決めました",
    "前の席に座った",
    "我對花生過敏",
    "明天去图书馆",
]


@pytest.mark.parametrize(
    ("query", "line", "marked"),
    [
        ("はさみの話したっけ", 0, "はさみ"),
        ("この前りんごについて話したよね", 1, "りんご"),
        ("前に話したリンゴ、覚えてる？", 1, "りんご"),
        ("今月食べたうどん", 2, "うどん"),
        ("食べる", 2, "食べ"),
        ("猫", 3, "ネコ"),
        ("ねこのこと要約して", 3, "ネコ"),
        ("キナコ", 4, "きなこ"),
        ("「予算を決める」って言った？", 5, "予算"),
        ("你还记得我对什么过敏吗？", 7, "過敏"),
        ("圖書館", 8, "图书馆"),
    ],
)
def test_spoken_japanese_and_chinese(memory, query, line, marked):
    say(memory, *SPOKEN)
    result = ask(memory, query)
    assert texts(result) == [SPOKEN[line]]
    assert marked in "".join(
        piece for piece, is_match in result.excerpt(result.hits[0]) if is_match
    )


def test_a_loose_quotation_is_noted_and_a_held_one_is_kept(memory):
    say(memory, "新しい予算を決めました", "予算は来月")
    assert "its words were searched" in " ".join(ask(memory, "「予算を決める」").notes)
    assert texts(ask(memory, "「予算は来月」")) == ["予算は来月"]


def test_the_japanese_dictionary_loads_only_for_japanese(memory):
    script = (
        "import sys, lossless; memory = lossless.Memory(sys.argv[1]); memory.append(sys.argv[2]);"
        "memory.recall(sys.argv[2], semantic='off'); print('sudachipy' in sys.modules)"
    )
    for text, loads in (("café", "False"), ("图书馆", "False"), ("はさみ", "True")):
        command = [sys.executable, "-c", script, str(memory.home), text]
        assert subprocess.check_output(command, text=True).strip() == loads


@pytest.mark.parametrize(
    ("query", "line"),
    [
        ("what did we say about Go yesterday?", "Go compiles fast"),
        ("what did we say about the logs yesterday?", "the logs are too loud"),
        ("what did I say about Claude?", "Claude is patient"),
        ("what did we say about the chat history yesterday?", "the chat history is gone"),
    ],
)
def test_a_subject_is_never_filler(memory, query, line):
    say(memory, "Go compiles fast", "the logs are too loud", "Claude is patient", "we went home")
    say(memory, "the chat history is gone")
    say(memory, "Thank you", actor="Claude", role="assistant")
    assert texts(ask(memory, query)) == [line]


def test_a_capital_that_opens_a_sentence_makes_no_name(memory):
    say(memory, "the kiln is hot", "the show was good")
    assert texts(ask(memory, "I am lost. Show the kiln")) == ["the kiln is hot"]


@pytest.mark.parametrize(
    "query", ["what did we do on the last working day?", "what did we finish yesterday?"]
)
def test_a_stand_up_question_gives_the_whole_day(memory, query):
    say(memory, "the kiln is hot", "the glaze ran")
    say(memory, "my last working day is in May", day="2026-07-20")
    assert texts(ask(memory, query)) == ["the kiln is hot", "the glaze ran"]


def test_matches_take_the_page_and_are_not_padded(memory):
    for minute in range(40):
        text = f"the kiln, step {minute}" if minute % 10 == 5 else f"chatter {minute}"
        memory.append(text, ts=f"2026-07-22T10:{minute:02}Z", session="s")
    result = ask(memory, "kiln yesterday", 4)
    assert texts(result) == [f"the kiln, step {minute}" for minute in (5, 15, 25, 35)]
    assert result.matched == 4
    assert "range" not in {hit.match for hit in ask(memory, "kiln glaze yesterday", None)}


def test_words_that_no_line_holds_are_named_with_a_next_step(memory):
    say(memory, "the submarine sandwich")
    say(memory, "a zeppelin", day="2026-07-01")
    result = ask(memory, "periscope yesterday")
    assert (result.matched, texts(result, "exact")) == (0, [])
    assert 'No line contains "periscope". Try another word' in result.notes[0]
    assert 'Did you mean "submarine"?' in ask(memory, "submraine").notes[0]
    assert ask(memory, "zeppelin yesterday").notes[0] == 'No line in the range contains "zeppelin".'


def test_a_weak_match_in_the_range_hides_no_exact_one_outside(memory):
    say(memory, *(f"upload number {n} went well" for n in range(15)))
    say(memory, "upload died with ECONNRESET", day="2026-07-10")
    first = ask(memory, "upload ECONNRESET yesterday", 1).hits[0]
    assert (first.text, first.in_range) == ("upload died with ECONNRESET", False)


def test_synonyms_widen_a_term_with_a_note(home):
    configure(home, '[synonyms]\nk8s = "kubernetes"\n"きなこ" = ["うちの猫"]\n')
    memory = lossless.Memory(home)
    say(memory, "Kubernetes is down", "k8s is up", "きなこが寝てる")
    for query in ("k8s", "kubernetes"):
        result = ask(memory, query)
        assert sorted(texts(result)) == ["Kubernetes is down", "k8s is up"]
        assert "[synonyms]" in result.notes[0]
    assert texts(ask(memory, "うちの猫")) == ["きなこが寝てる"]
    configure(home, "[synonyms]\nk8s = 8\n")
    assert "k8s" in run("recall", "k8s", status=1).output


def test_just_after_midnight_today_is_the_evening_in_progress(memory):
    memory.append("lunch", ts="2026-07-22T12:00Z")
    memory.append("a long evening", ts="2026-07-22T23:30Z")
    result = ask(
        memory, "what did we talk about today?", now=datetime(2026, 7, 23, 0, 20, tzinfo=UTC)
    )
    assert (texts(result), "evening in progress" in result.notes[0]) == (["a long evening"], True)
    assert texts(ask(memory, "today")) == []


@pytest.mark.parametrize("order", [(0, 1), (1, 0)])
def test_neighbours_link_across_utc_midnight(memory, order):
    lines = [("Which glaze?", "2026-07-21T23:59:50Z"), ("Celadon.", "2026-07-22T00:00:10Z")]
    for number in order:
        memory.append(lines[number][0], ts=lines[number][1], session="s")
        memory.index()
    assert texts(ask(memory, "glaze")) == ["Which glaze?", "Celadon."]


def test_an_excerpt_is_cut_around_any_form_of_the_match(memory):
    say(memory, "\x1b[32mok\x1b[0m " * 300 + "capped at 4,700 a month" + " ok" * 300)
    result = ask(memory, "4700")
    pieces = result.excerpt(result.hits[0], 60)
    assert [piece for piece, is_match in pieces if is_match] == ["4,700"]
    assert "\x1b" not in "".join(piece for piece, _ in pieces)


def test_in_a_range_with_few_matches_a_light_verb_finds_its_line(memory):
    memory.append("I can make coconut ice cream now", session="a", ts="2026-07-21T09:00Z")
    memory.append("any favourite desserts?", session="b", ts="2026-07-21T10:00Z")
    result = memory.recall("What dessert did I make on Tuesday?", now=NOW, semantic="off")
    assert "I can make coconut ice cream now" in texts(result, "exact")
    assert len(memory.recall("What dessert did I make?", semantic="off")) == 2


@pytest.mark.parametrize(
    ("query", "line"),
    [
        ("checkout", "call getBasketTotalForCheckout first"),
        ("4.7.1", "we pinned v4.7.1"),
        ("お菓子", "お菓子を買った"),
    ],
)
def test_parts_of_identifiers_are_words_and_parts_of_words_are_not(memory, query, line):
    for session, text in enumerate([line, "恥ずかしい", "version 4.7.2 is out"]):
        memory.append(text, session=str(session))
    assert texts(memory.recall(query), "exact") == [line]


def test_the_current_fact_comes_before_the_outdated_one(memory):
    for day, text in [
        ("03-02", "The doctor gave me cetirizine as my hay fever medicine"),
        ("04-10", "The bus was late again"),
        ("06-20", "I stopped the cetirizine, and take loratadine instead"),
    ]:
        memory.append(text, session=day, ts=f"2026-{day}T10:00Z")
    found = memory.recall("what hay fever medicine am I on now?", now=NOW)
    assert "loratadine" in found.hits[0].text


def test_a_note_does_not_deny_what_a_filter_hides(memory):
    memory.append("the dose is done", role="assistant")
    memory.append("good morning")
    notes = " ".join(memory.recall("dose", role="user").notes)
    assert "filters" in notes
    assert "done" not in notes
