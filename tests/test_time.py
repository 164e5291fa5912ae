"""Time phrases become ranges."""

import re
from datetime import datetime, timedelta
from zoneinfo import ZoneInfo

import pytest
from helpers import DATA, NOW, ROOT, configure, texts
from hypothesis import given, settings
from hypothesis import strategies as st

import lossless


def labelled_phrases():
    for line in (DATA / "time-phrases.txt").read_text("utf-8").splitlines():
        if line.startswith("@"):
            setting = line[1:].split()
        elif line and not line.startswith("#"):
            query, *bounds = (cell.strip() for cell in line.split("|"))
            yield setting, query, bounds


def documented_phrases():
    text = (ROOT / "docs/time.md").read_text("utf-8")
    for phrases, *ends in re.findall(r"(?m)^\| (`.*`) \| (\d{4}-[^|]*) \| (\d{4}-[^|]*) \|$", text):
        for phrase in re.findall("`([^`]*)`", phrases):
            yield phrase, ends


@pytest.fixture(scope="module")
def empty_home(tmp_path_factory):
    return tmp_path_factory.mktemp("empty")


def test_labelled_phrases(empty_home):
    wrong = {}
    for (time, zone, *languages), query, bounds in labelled_phrases():
        now = datetime.fromisoformat(time).replace(tzinfo=ZoneInfo(zone))
        memory = lossless.Memory(empty_home, zone, ["en", "ja", "zh", *languages])
        found = memory.recall(query, now=now).range
        if found and bounds != ["-"]:
            cover, reach = (
                [
                    min(now, datetime.fromisoformat(t).replace(tzinfo=now.tzinfo))
                    for t in pair.split()
                ]
                for pair in (bounds[0], bounds[-1])
            )
            start, end = map(datetime.fromisoformat, found[1:])
            if not (reach[0] <= start <= cover[0] and cover[1] <= end <= reach[1]):
                wrong[query] = found
        elif found or bounds != ["-"]:
            wrong[query] = found
    assert wrong == {}


def test_documented_phrases(empty_home):
    memory, cases = lossless.Memory(empty_home), list(documented_phrases())
    ranges = {phrase: memory.recall(phrase, now=NOW).range for phrase, _ in cases}
    shown = {
        p: r and [t[:16].replace("T", " ").removesuffix(" 00:00") for t in r[1:]]
        for p, r in ranges.items()
    }
    assert shown == dict(cases)
    assert len(cases) > 80


PIECES = """last next this the of on in at since before after until between and to from ago may
    march 30 31 0 99 9999 2026 1970 13 1st twenty ninety second half a few day weeks month year
    hour weekend quarter night morning noon midnight early late friday session time "x" topic:
    3pm 25:61 7/19 2026-02-30 .. - q4 summer 先週 の 夜 から まで 年 月 日 時 前 十 千 〇 令和 元
    上 周 天 点 半 到 以前 次 末 ayer vor 3 Tagen fifth weekends fridays summers christmas today
    same 2026-w53 2026-07-19t99:99+14:00 第 最後の 最后 週 年度 今頃 翌日 那周 几 ~"""
QUERIES = st.lists(st.sampled_from(PIECES.split()), max_size=7).flatmap(
    lambda words: st.sampled_from([" ".join(words), "".join(words)])
)
ZONES = st.sampled_from(["UTC", "America/New_York", "Pacific/Apia", "Australia/Lord_Howe"])


@settings(max_examples=1200)
@given(
    QUERIES | st.text(st.characters(exclude_categories=())),
    st.datetimes(datetime(1971, 1, 1), datetime(2998, 1, 1)),
    ZONES,
)
def test_any_text_gives_a_valid_range_or_none(empty_home, query, now, zone):
    memory = lossless.Memory(
        empty_home, zone, ["en", "ja", "zh", *["de", "es"] * ("Tagen" in query)]
    )
    if found := memory.recall(query, now=now.replace(tzinfo=ZoneInfo(zone))).range:
        assert datetime.fromisoformat(found.start) <= datetime.fromisoformat(found.end)
        assert (
            found.phrase in query.encode("utf-8", "surrogatepass").decode("utf-8", "replace")
            or "\ufffd" in found.phrase
        )


@pytest.mark.parametrize(
    ("query", "note"),
    [
        ("kiln on 2026-02-30", '"2026-02-30" is not a possible date'),
        ("kiln on April 31", "not a possible date"),
        ("2月30日の予算", "not a possible date"),
        ("kiln on 3/4", "month/day"),
        ("last Friday, as I said on July 4", '"July 4" was read as the time, not "last Friday"'),
        ("yesterday at 3", "read as 3 pm"),
        ("Tuesday July 20", "weekday does not fit"),
        ("the third week after June 3", 'and not "week" beside it'),
        ("6月3日の翌週", 'and not "翌週" beside it'),
        ("plans for next week", "lies in the future"),
    ],
)
def test_a_doubtful_reading_is_noted(memory, query, note):
    result = memory.recall(query, now=NOW)
    assert note in " ".join(result.notes)
    assert not {"30", "31", "2026-02-30"} & set(result.terms)


def test_week_start_and_date_order_are_settings(home):
    configure(home, 'week_start = "sunday"\ndate_order = "dmy"')
    starts = [
        lossless.Memory(home).recall(q, now=NOW).range.start[:10] for q in ("last week", "on 3/4")
    ]
    assert starts == ["2026-07-12", "2026-04-03"]


def test_nothing_after_now_answers_a_relative_phrase(memory):
    memory.append("kiln, later", ts=NOW + timedelta(hours=1))
    assert [memory.recall(q, now=NOW).total for q in ("today", "kiln today", "kiln yesterday")] == [
        0,
        0,
        0,
    ]
    assert memory.recall("2026-07-23", now=NOW).total == 1


@pytest.fixture
def four_sessions(memory):
    """The second and third overlap, and one holds no speech."""
    lines = [("a", 1), ("b", 2), ("c", 3), ("b", 4), ("c", 5), ("d", 7)]
    for session, hour in lines:
        memory.append(f"{session}{hour}", session=session, ts=f"2026-07-20T0{hour}:00Z")
    memory.append("tool", session="silent", type="action", ts="2026-07-20T08:00Z")
    return memory


@pytest.mark.parametrize(
    ("query", "expected"),
    [
        ("what did we talk about last time?", "d7"),
        ("what did we talk one session ago?", "d7"),
        ("our first session", "a1"),
        ("3 sessions ago", "b2 b4"),
        ("the one before last", "c3 c5"),
        ("sessions 2 through 3", "b2 c3 b4 c5"),
        ("from the first to the second conversation", "a1 b2 b4"),
        ("the last two chats", "c3 c5 d7"),
        ("before the second session", "a1"),
        ("前回の話", "d7"),
        ("前々回", "c3 c5"),
        ("上次我们聊了什么", "d7"),
        ("第二次对话", "b2 b4"),
        ("session 9", ""),
        ("session 404 d7", "d7"),
        ('after "c3"', "b4 c5 d7"),
        ('before "c3"', "a1 b2"),
        ('between "b2" and "b4"', "b2 c3 b4"),
        ("「c5」の後", "d7"),
        ('after "never said"', ""),
    ],
)
def test_conversations_and_events_as_time(four_sessions, query, expected):
    assert texts(four_sessions.recall(query, now=NOW)) == expected.split()


def test_an_events_line_is_named(four_sessions):
    line = four_sessions.recall("c3").hits[0]
    assert f"line {line.id}" in four_sessions.recall('after "c3"').notes[0]


def test_a_part_of_a_day_has_soft_edges_but_a_day_has_not(memory):
    memory.append("just past noon", ts="2026-07-23T12:10Z")
    memory.append("just past midnight", ts="2026-07-21T00:01Z")
    assert [(h.text, h.in_range) for h in memory.recall("this morning", now=NOW)] == [
        ("just past noon", False)
    ]
    assert memory.recall("on Monday", now=NOW).total == 0
    assert "Tue 2026-07-21 00:01" in memory.recall("yesterday", now=NOW).notes[-1]
