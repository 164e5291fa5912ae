"""What comes first and what is shown of it, and phrases that can be read in two ways."""

import pytest
from helpers import NOW, Transcript, call_tools, claude_line, texts, write

WEDNESDAY = "2026-07-22T10:00Z"


def ask(memory, query, **options):
    return memory.recall(query, now=NOW, semantic="off", **options)


def say_each(memory, *lines, **fields):
    for day, text in enumerate(lines, 1):
        memory.append(text, session=f"{text[:20]} {day}", ts=f"2026-06-{day:02}T10:00Z", **fields)


@pytest.mark.parametrize(
    ("word", "typed", "by_stem"),
    [
        ("wedding", "The wedding is at the old mill.", "Date: Wed {} June"),
        ("university", "She got into university.", "A universal remote, model {}"),
    ],
)
def test_the_typed_word_beats_its_stem(memory, word, typed, by_stem):
    say_each(memory, typed)
    for number in range(60):
        memory.append(by_stem.format(number), session=str(number), ts=WEDNESDAY)
    assert texts(ask(memory, word))[0] == typed


def test_an_identifier_that_was_never_said_does_not_match_by_its_parts(memory):
    say_each(memory, *(f"What type of error is number {n}?" for n in range(12)))
    assert ask(memory, "TypeError").matched == 0


def test_a_stock_ending_counts_for_little(memory):
    ending = "If you need details from before, read the full transcript of the migration planning."
    say_each(memory, "We put the migration off, as the details of the lock were unclear.")
    for number in range(6):
        memory.append(ending, session=str(number), ts=WEDNESDAY)
    assert "put the migration off" in texts(ask(memory, "what were the migration details?"))[0]


def test_results_do_not_repeat_each_other(memory):
    others = ["Ginger is a remedy that I tried.", "The remedy I tried next was a cold compress."]
    say_each(memory, *others)
    for number in range(6):
        text = f"I tried one more remedy, and that remedy was camomile tea, cup {number}"
        memory.append(text, session=str(number), ts=WEDNESDAY)
    assert set(others) < set(texts(ask(memory, "which remedies have I tried?", limit=4)))


def test_a_line_travels_with_its_correction(memory):
    turns = ["Nadia's baby is due in May.", "How lovely!", "no, sorry, June"]
    for number, text in enumerate(turns):
        role = "assistant" if number == 1 else "user"
        memory.append(text, role, "s", ts=f"2026-06-01T10:0{number}Z")
    say_each(memory, "The baby monitor is due back.", "Nadia rang about a baby shower.")
    found = texts(ask(memory, "When is Nadia's baby due?"))
    assert found[found.index(turns[0]) + 1] == turns[2]


def test_an_excerpt_is_the_whole_passage_that_matched(memory):
    passage = "We keep tsc because bun cannot write declarations. " + "That has not changed. " * 12
    filler = "\n\n".join(f"Step {n}: " + "tidy the imports and " * 20 + "stop." for n in range(8))
    memory.append(f"{filler}\n\n{passage}\n\n{filler}", "assistant")
    result = memory.recall("why do we keep tsc?", semantic="off")
    excerpt = "".join(piece for piece, _ in result.excerpt(result.hits[0], 600))
    assert excerpt == f"…{passage.strip()}…"
    assert passage.strip() in call_tools(("recall", {"query": "why do we keep tsc?"}))[0]


@pytest.mark.parametrize("width", range(30, 90, 7))
def test_an_excerpt_is_not_cut_in_a_word(memory, width):
    memory.append("porcelain stoneware " * 9 + "celadon " + "earthenware terracotta " * 9)
    result = memory.recall("celadon", semantic="off")
    excerpt = "".join(piece for piece, _ in result.excerpt(result.hits[0], width))
    assert set(excerpt.strip("…").split()) <= set(result.hits[0].text.split())


def test_the_last_train_is_a_thing_and_the_last_error_is_the_latest(memory):
    errors = ["The last error was a typo.", *(f"An error in step {n}." for n in range(8))]
    say_each(memory, "The last train is at 23:10.", "The train was late.", *errors)
    assert texts(ask(memory, "When is the last train?"))[0] == "The last train is at 23:10."
    assert texts(ask(memory, "What was the last error?"))[0] == errors[-1]


def test_a_projects_name_may_be_a_word(memory):
    answer = "To sort a dict in python, use sorted."
    say_each(memory, "Rename the package.", project="/srv/python")
    say_each(memory, answer, "Rename the table.", project="/srv/shop")
    assert texts(ask(memory, "How do I sort a dict in python")) == [answer]
    assert texts(ask(memory, "what did we rename in python?")) == ["Rename the package."]


def test_to_leave_it_is_not_to_leave_off(memory):
    say_each(memory, "Let us leave the fence as it is.", "Good night.")
    assert texts(ask(memory, "Can we just leave it?")) == ["Let us leave the fence as it is."]
    assert texts(ask(memory, "Where did we leave it?")) == ["Good night."]


@pytest.mark.parametrize(
    ("said", "day"),
    [
        ("Flight to Oslo in 3 days", "2026-07-25"),
        ("come back in a week", "2026-07-29"),
        ("I ordered a sofa and it arrives Thursday", "2026-07-23"),
        ("I called the plumber, he comes Monday", "2026-07-27"),
        ("I went to the dentist and the gym on Monday", "2026-07-20"),
        ("We built the shed in a week", None),
        ("You can learn it in 3 days", None),
    ],
)
def test_a_plan_gets_its_day(memory, said, day):
    memory.append(said, ts=WEDNESDAY)
    (hit,) = ask(memory, f"when was {said.split()[1]} {said.split()[2]} {said.split()[3]}?").hits
    assert hit.about.start < f"{day}T12" < hit.about.end if day else not hit.about


@pytest.mark.parametrize(
    ("query", "options"),
    [
        ("Anything on this weekend?", {}),
        ("what have I got on Saturday?", {}),
        ("週末なにかある？", {}),
        ("这周末有什么事吗", {}),
        ("coming up", {}),
        ("what's coming up?", {"since": "2026-07-01", "until": "2026-07-22"}),
    ],
)
def test_plans_are_listed_in_any_wording(memory, query, options):
    memory.append("Barbecue at Tom's on Saturday", ts=WEDNESDAY)
    memory.append("It rained.", ts="2026-07-18T10:00Z")
    result = ask(memory, query, **options)
    assert texts(result) == ["Barbecue at Tom's on Saturday"]
    assert result.range.start < "2026-07-25T12" < result.range.end
    assert "conflict" not in [note.kind for note in result.notes]


@pytest.mark.parametrize("query", ["今日の予定", "今天的安排"])
def test_todays_plans_are_listed_once(memory, query):
    plans = ["明日は歯医者に行く", "明天下午去看牙医"]
    for text in plans:
        memory.append(text, ts=WEDNESDAY)
    result = ask(memory, query)
    assert (texts(result), [x for x in result.notes if x.kind != "time"]) == (plans, [])


def test_what_was_said_about_a_weekday_may_lie_ahead(memory):
    memory.append("we moved the meeting to Tuesday", ts=WEDNESDAY)
    assert ask(memory, "What did I say about Tuesday?").total == 1


def test_a_filter_that_hides_a_word_is_blamed(memory):
    memory.append("The sofa came.")
    assert all("filters" in note for note in ask(memory, "sofa", role="assistant").notes)


def test_sessions_come_in_the_order_of_their_best_lines(memory):
    memory.append("The kiln budget is 4,700.", session="together", ts="2026-06-01T10:00Z")
    for minute, text in enumerate(["The kiln is hot.", *["Yes."] * 6, "My budget for shoes."]):
        memory.append(text, session="apart", ts=f"2026-06-02T10:0{minute}Z")
    found = memory.sessions("what is the kiln budget?", semantic="off")
    assert [each.session for each in found] == ["together", "apart"]


@pytest.mark.parametrize("query", ["7f3a9c21", "feature/glaze", "branch feature/glaze"])
def test_sessions_finds_an_id_or_a_branch(memory, query):
    own = "7f3a9c21-0000-4000-8000-000000000000"
    memory.import_paths(write("a.jsonl", [claude_line(0, "Hello", own, gitBranch="feature/glaze")]))
    other = Transcript("b.jsonl")
    other.user("A glaze is a feature of a pot.")
    memory.import_paths(other.path)
    assert memory.sessions(query, semantic="off").sessions[0].session == own


def test_sessions_finds_by_meaning(real_model, memory):
    say_each(memory, "My cat is ill, so we saw the vet today.", "The invoice is overdue.")
    (found,) = memory.sessions("我的猫生病了").sessions
    assert found.opening.startswith("My cat")
