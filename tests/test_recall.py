"""Words, ranking, fallbacks and paging."""

import copy
import json

import pytest
from helpers import NOW, run, run_json, texts, turns, write
from hypothesis import given, settings
from hypothesis import strategies as st

import lossless

LINES = [
    "We were running late",
    "I bought a CAFÉ crème",
    "ｆｕｌｌ ｗｉｄｔｈ",
    "明日は北京开会の予算を決める",
    "うどんが食べたい",
    "我养了一只猫，它叫咪咪",
    "내일 서울에서 만나요",
    "C++ is not C",
    "plain C only",
    "it's in src/tide_table.py",
    "column must be NOT NULL",
    "a => b 🌊",
    "to be or not to be",
    "a roadtrip north",
    "capped at 4,700",
    "it sold 125000 copies",
]


@pytest.fixture(scope="module")
def words(tmp_path_factory):
    memory = lossless.Memory(tmp_path_factory.mktemp("words"))
    for number, text in enumerate(LINES):
        memory.append(text, session=str(number), ts="2026-07-20T10:00Z")
    return memory


@pytest.mark.parametrize(
    ("query", "line"),
    [
        *[("runs", 0), ("buy", 1), ("cafe CREME", 1), ("full width", 2), ("ＲＵＮ", 0)],
        *[("北京", 3), ("北京开会", 3), ("予算について教えて", 3), ("京", 3), ("うどんの話", 4)],
        *[
            ("我的猫叫什么名字", 5),
            ("猫", 5),
            ("서울", 6),
            ("서울은", 6),
            ('"C++"', 7),
            ('"plain c"', 8),
        ],
        *[("src/tide_table.py", 9), ("tide_table", 9), ("NOT NULL", 10), ('"=>"', 11), ("🌊", 11)],
        *[("to be or not to be", 12), ("road trip", 13), ("「北京开会」", 3)],
        *[("4700", 14), ("125,000", 15)],
    ],
)
def test_words_find_their_line_alone(words, query, line):
    assert texts(words.recall(query)) == [LINES[line]]


@pytest.mark.parametrize(
    "query", ["zebra", '"run late"', '"C#"', "火星探测", "", "   ", "what did we talk about?"]
)
def test_nothing_relevant_gives_no_hits_and_says_so(words, query):
    result = words.recall(query)
    assert (result.hits, result.total, bool(result.notes)) == ([], 0, True)


@settings(max_examples=300)
@given(st.text("\"'*^:(){}-+ \0\\%_.=aNOTRD予のー\udc80c", max_size=12) | st.text(max_size=20))
def test_no_query_is_a_syntax_error(words, query):
    assert set(texts(words.recall(query))) <= set(LINES)


def talk(memory, day, *lines, **fields):
    for minute, line in enumerate(lines):
        role = "assistant" if minute % 2 else "user"
        memory.append(
            line,
            role,
            fields.get("session", day),
            ts=f"{day}T10:{minute:02}Z",
            type=fields.get("type", "text"),
        )


def test_the_shape_of_a_result(home):
    memory = lossless.Memory(home, "Asia/Tokyo")
    record_id = memory.append("the budget", session="s", ts="2026-07-21T21:00+09:00")
    assert memory.recall("budget last Tuesday night", now=NOW).to_dict() == {
        "query": "budget last Tuesday night",
        "range": {
            "phrase": "last Tuesday night",
            "start": "2026-07-21T09:00:00.000000Z",
            "end": "2026-07-21T19:00:00.000000Z",
        },
        "terms": ["budget"],
        "notes": [],
        "total": 1,
        "matched": 1,
        "hits": [
            {"id": record_id, "ts": "2026-07-21T12:00:00.000000Z", "actor": "user", "role": "user"}
            | {"type": "text", "text": "the budget", "model": None, "session": "s"}
            | {"match": "exact", "in_range": True, "project": None, "withdrawn": False}
        ],
    }


def test_time_alone_lists_speech_in_order_of_time(memory):
    for hour in (12, 9, 23):
        memory.append(f"at {hour}", ts=f"2026-07-22T{hour:02}:00Z")
    memory.append("tool", type="action", ts="2026-07-22T10:00Z")
    memory.append("next day", ts="2026-07-23T00:00Z")
    for query in ("what did we decide yesterday?", "昨日は何を話したっけ", "我们昨天都聊了些什么"):
        assert texts(memory.recall(query, now=NOW), "range") == ["at 9", "at 12", "at 23"]


def test_the_answer_beside_a_match_is_context(memory):
    talk(memory, "2026-07-20", "Hello", "Hi", "Ready", "Which kiln did you pick?", "The big one")
    assert [(hit.text, hit.match) for hit in memory.recall("kiln", limit=2)] == [
        ("Which kiln did you pick?", "exact"),
        ("The big one", "context"),
    ]


def test_a_broad_word_does_not_make_an_answer_too_thin(memory):
    talk(memory, "2026-07-22", "The budget is capped")
    assert memory.recall("what did we decide about the budget yesterday?", now=NOW).notes == []


@pytest.mark.parametrize(
    "query",
    [
        "where did we leave off yesterday?",
        "pull up yesterday's conversation",
        "what’s new since Wednesday",
        "I'd like to see everything from yesterday",
        "all day yesterday",
        "hey, what did we actually figure out yesterday? thanks",
        "give me the key points from yesterday",
        "display the chat history for yesterday",
        "昨日の出来事を知りたい",
        "能不能总结一下昨天发生了什么呀",
        "昨日のログ",
        "总结一下昨天的聊天记录",
    ],
)
def test_ways_of_asking_for_all_of_a_time(memory, query):
    talk(memory, "2026-07-10", "Leave it, and pull the new log")
    talk(memory, "2026-07-22", "I see", "The budget is capped")
    result = memory.recall(query, now=NOW)
    assert (result.terms, texts(result)) == ([], ["I see", "The budget is capped"])


def test_a_named_speaker_is_not_a_term(memory):
    for actor in ("Ana", "Bo"):
        memory.append(
            f"I like tea, said {actor[0]}", actor=actor, session=actor, ts="2026-07-22T10:00Z"
        )
    result = memory.recall("What tea does Ana like?")
    assert (result.terms, result.hits[0].actor) == (["tea"], "Ana")
    assert [hit.actor for hit in memory.recall("what did Bo say yesterday", now=NOW)] == ["Bo"]


def test_a_literal_message_comes_first_even_from_a_tool(memory):
    talk(
        memory,
        "2026-07-20",
        *["the connection is slow, and the port was refused"] * 6,
        *["save the user id"] * 6,
    )
    talk(memory, "2026-07-01", "call save_user_id here")
    talk(memory, "2026-07-02", "OSError: connection refused by peer 7", type="action")
    assert memory.recall("save_user_id").hits[0].text == "call save_user_id here"
    assert memory.recall("connection refused by peer").hits[0].type == "action"


def test_the_order_of_fallbacks(memory):
    talk(memory, "2026-07-22", "lunch", "soup")
    talk(memory, "2026-07-22", "ran pytest", type="action")
    talk(memory, "2026-07-22", "pondering", type="meta")
    talk(memory, "2026-07-20", "kiln, near")
    talk(memory, "2026-01-20", "kiln, far")

    def ask(query, **options):
        result = memory.recall(query, now=NOW, semantic="off", **options)
        return [(hit.text, hit.match, hit.in_range) for hit in result], " ".join(result.notes)

    assert ask("pytest yesterday") == ([("ran pytest", "exact", True)], "")
    hits, notes = ask("zebra yesterday")
    assert (hits, "what was said then" in notes) == (
        [("lunch", "range", True), ("soup", "range", True)],
        True,
    )
    hits, notes = ask("kiln on Tuesday", limit=1)
    assert (hits, "outside" in notes) == ([("kiln, near", "exact", False)], True)
    assert ask("zebra on Tuesday")[0] == ask("pondering")[0] == ask('"zebra" yesterday')[0] == []
    assert ask("pondering", type="meta")[0] == [("pondering", "exact", True)]


@pytest.mark.parametrize(
    "query", ["kiln", "kiln glaze", "kiln in July 2026", "July 2026", "zebra oak July 2026"]
)
def test_pages_make_up_the_whole_answer(memory, query):
    lines = turns(150, "2026-07-20") + turns(150, "2026-07-21")
    for number, line in enumerate(lines):
        line["text"] += (
            " kiln" * (number % 3 == 0) + " glaze" * (number % 7 == 0) + f" kiln{number}"
        )
    memory.import_paths(write("in.jsonl", lines))
    whole = memory.recall(query, None, semantic="off")
    pages = [
        memory.recall(query, 40, semantic="off", offset=at) for at in range(0, whole.total, 40)
    ]
    assert sorted(hit.id for page in pages for hit in page) == sorted(hit.id for hit in whole)
    assert {page.total for page in pages} == {len(whole)}
    assert "Showing" in pages[0].notes[-1]


def test_filters(memory):
    talk(memory, "2026-07-20", "kiln one", "kiln two", session="a")
    talk(memory, "2026-07-21", "kiln three", session="b")
    for query in ("kiln", "July 2026"):
        assert texts(memory.recall(query, role="assistant")) == ["kiln two"]
        assert texts(memory.recall(query, actor="assistant")) == ["kiln two"]
        assert texts(memory.recall(query, session="b")) == ["kiln three"]


@pytest.mark.parametrize(
    "options",
    [{"limit": -1}, {"semantic": "yes"}, {"role": "x"}, {"now": NOW.replace(tzinfo=None)}],
)
def test_bad_arguments_are_named(memory, options):
    with pytest.raises(lossless.LosslessError, match=next(iter(options))):
        memory.recall("kiln", **options)


def test_the_terminal_shows_the_reading_and_obeys_no_text(memory):
    text = "x " * 900 + "kilns \x1b]0;title\x07 \u202eend"
    record_id = memory.append(text, actor="ev\x1b[2Jil", ts="2026-07-22T10:00Z")
    output = run("recall", "kiln", "yesterday", "--now", "2026-07-23T15:00").output
    assert 'Time: "yesterday" is Wed 2026-07-22 00:00 to Thu 2026-07-23 00:00 (UTC)' in output
    assert "kilns \\x1b]0;title\\x07 \\u202eend" in output
    assert f"`lossless show {record_id}`" in output
    assert "\x1b" not in output + run("show", record_id).output
    assert run_json("show", record_id)[0]["text"] == text


def test_show_gives_neighbours_across_midnight(memory):
    times = ["20T23:58", "20T23:59", "21T00:00", "21T00:01"]
    ids = [memory.append(time, session="s", ts=f"2026-07-{time}Z") for time in times]
    memory.append("elsewhere", session="t", ts="2026-07-20T23:59:30Z")
    assert [line.text for line in memory.show(ids[2], around=1)] == times[1:]
    assert "No record has the id 5" in run("show", 5, status=1).output


def test_a_result_in_a_notebook(memory):
    memory.append("<b>kiln</b>")
    result = memory.recall("kiln")
    assert "&lt;b&gt;kiln" in result._repr_html_()
    assert result.to_dataframe()["text"].tolist() == ["<b>kiln</b>"]
    assert memory.recall("zebra").to_dataframe().empty


@pytest.mark.parametrize(
    ("query", "options", "kind"),
    [
        ("kiln", {"limit": 1}, "page"),
        ("kiln yesterday", {"until": "2020-01-01"}, "conflict"),
        ("kiln", {"project": "nowhere"}, "filters"),
        ("kiln on 3/4", {}, "time"),
        ("thermocuople", {}, "words"),
        ("xylophone", {}, "nothing"),
    ],
)
def test_a_note_is_text_with_a_kind(sample, query, options, kind):
    result = sample.recall(query, semantic="off", **options)
    assert kind in [note.kind for note in copy.deepcopy(result.notes)]
    assert json.loads(json.dumps(result.to_dict()))["notes"] == result.notes
