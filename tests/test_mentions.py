"""When a line was said, and when it speaks of."""

import re
from datetime import UTC, datetime, timedelta

import pytest
from helpers import NOW, call_tools, configure, rows, run, run_json, texts
from playwright.sync_api import expect

import lossless

FRIDAY_17 = "2026-07-17T11:00:00Z"
INTERVIEW = "the interview is next Friday at ten"


def days_mentioned(memory):
    memory.index()
    query = "select substr(start, 1, 10), substr(end, 1, 10) from mentions order by start"
    return rows(memory, query)


@pytest.mark.parametrize(
    ("text", "start", "end"),
    [
        (INTERVIEW, "2026-07-24", "2026-07-25"),
        ("I'll go on Monday", "2026-07-20", "2026-07-21"),
        ("we went on Monday", "2026-07-13", "2026-07-14"),
        ("Last Fri I took a walk", "2026-07-10", "2026-07-11"),
        ("two weekends ago", "2026-07-04", "2026-07-06"),
        ("the essay is due 7/24", "2026-07-24", "2026-07-25"),
        ("The release is on 2026-08-03.", "2026-08-03", "2026-08-04"),
        ("I met April in June", "2026-06-01", "2026-07-01"),
        ("in two weeks I'm moving", "2026-07-28", "2026-08-04"),
        ("in 2019 we moved", "2019-01-01", "2020-01-01"),
        ("we'll fly on Christmas Eve", "2026-12-24", "2026-12-25"),
        ("vacation from August 3 to August 10", "2026-08-03", "2026-08-11"),
        ("3日後に出発する", "2026-07-20", "2026-07-21"),
        ("月曜に行った", "2026-07-13", "2026-07-14"),
        ("月曜に行く", "2026-07-20", "2026-07-21"),
        ("来週の火曜に歯医者", "2026-07-21", "2026-07-22"),
        ("周一我去了医院", "2026-07-13", "2026-07-14"),
        ("周一我要去医院", "2026-07-20", "2026-07-21"),
        ("三天后出发", "2026-07-20", "2026-07-21"),
        ("my appointment is on the 23rd", "2026-07-23", "2026-07-24"),
        ("we met on the 3rd and had lunch", "2026-07-03", "2026-07-04"),
        ("it is on Friday, the 31st", "2026-07-31", "2026-08-01"),
        ("the trip is on Monday, August 3", "2026-08-03", "2026-08-04"),
        ("the wedding is Sept. 12", "2026-09-12", "2026-09-13"),
        ("the wedding is on 12.09.2026", "2026-09-12", "2026-09-13"),
        ("the exam is a week from Monday", "2026-07-27", "2026-07-28"),
        ("I saw her over the weekend", "2026-07-11", "2026-07-13"),
        ("we will ship by the end of the month", "2026-07-21", "2026-08-01"),
        ("I took the kids today", "2026-07-17", "2026-07-18"),
        ("I always forget things, but the vet is on Monday", "2026-07-20", "2026-07-21"),
        ("dentist Tue at 3", "2026-07-21", "2026-07-22"),
        ("my flight is Wed morning", "2026-07-22", "2026-07-22"),
        ("surgery scheduled for 8/12", "2026-08-12", "2026-08-13"),
        ("the deadline got pushed to the 30th", "2026-07-30", "2026-07-31"),
        ("I'm away Monday through Thursday", "2026-07-20", "2026-07-24"),
        ("Deadline: Tomorrow", "2026-07-18", "2026-07-19"),
        ("しあさって会おう", "2026-07-20", "2026-07-21"),
        ("お盆に帰省する予定", "2026-08-13", "2026-08-17"),
        ("月末に締め切りがある", "2026-07-21", "2026-08-01"),
        ("大后天考试", "2026-07-20", "2026-07-21"),
        ("我23号要去看牙医", "2026-07-23", "2026-07-24"),
        ("周末去爬山了", "2026-07-11", "2026-07-13"),
        ("Her birthday's Jan 8th", "2027-01-08", "2027-01-09"),
        ("大晦日に帰る", "2026-12-31", "2027-01-01"),
        ("クリスマスイブに会う", "2026-12-24", "2026-12-25"),
        ("元旦坐高铁", "2027-01-01", "2027-01-02"),
    ],
)
def test_a_phrase_is_resolved_from_when_it_was_said(memory, text, start, end):
    memory.append(text, ts=FRIDAY_17)
    assert days_mentioned(memory) == [(start, end)]


def test_what_only_looks_like_a_time_is_no_mention(memory):
    for text in [
        "upgrade to 3.12.1 on port 8080 or 2024",
        "add 1/2 cup, 3/4 done, 24/7, tests 10/12",
        "on 3/4 of the runs",
        "look:\n2026-07-01 12:00:01 INFO started on Monday",
        "run `date -d tomorrow`",
        "```\nwait until next Friday\n```",
        "see logs/2026-07-01.jsonl and gpt-4o-2024-08-06",
        "API version 2023-06-01",
        "from 2000 to 2048 bytes",
        "def today(): return date.today()",
        "I may go. May said hi. We sat in the sun, and march on",
        "good morning! every Monday I run",
        "I finished it in two weeks, and it takes 30 days",
        "Friday the 13th is a film",
        "明日香と会った。一日中寝てた。毎週金曜はジム。3日間かかった。1/2カップ",
        "说明天气。3号线很挤。周杰伦。每周三跑步。以前天天跑步",
        "I read USA Today, and we watched Saturday Night Live",
        "We had a Sunday roast after Sunday school",
        "I usually swim on Monday. We run every Tuesday and Thursday, or every other Friday",
        "I hike on the weekend. Rent is due on the 1st of every month",
        "Kids today are spoilt. In today's world it feels like just yesterday",
        "She came 3rd. I live on the 23rd floor. We were down 10 in the 4th",
        "I work Monday to Friday. The shop is open Monday through Saturday",
        "We sat at 7 and ate. I moved to the 3rd floor. It is scheduled for 1/2 hour",
        'Handle "last week" in the parser',
        "週末はいつも散歩します。3日休んだ。1日に3回飲みます",
        "5号球员要上场。中秋月饼很好吃，我买了",
    ]:
        memory.append(text, ts=FRIDAY_17)
    memory.append("deploy next Friday", type="action", ts=FRIDAY_17)
    assert days_mentioned(memory) == []


def test_a_change_of_zone_or_languages_resolves_them_again(memory, home):
    memory.append("see you tomorrow", ts="2026-07-17T20:00:00Z")
    memory.append("来週の火曜に歯医者", ts="2026-07-17T20:00:00Z")
    assert days_mentioned(memory) == [("2026-07-18", "2026-07-19"), ("2026-07-21", "2026-07-22")]
    configure(home, 'timezone = "Asia/Tokyo"\nlanguages = ["en"]')
    lossless.Memory(home).recall("tomorrow")
    assert rows(memory, "select start from mentions") == [("2026-07-18T15:00:00.000000Z",)]


def test_mentions_follow_the_log_as_it_grows_and_forgets(memory):
    secret = memory.append("the clinic is on August 3", ts=FRIDAY_17)
    memory.index()
    memory.append(INTERVIEW, ts=FRIDAY_17)
    assert len(days_mentioned(memory)) == 2
    memory.forget([secret])
    assert days_mentioned(memory) == [("2026-07-24", "2026-07-25")]
    memory.index(rebuild=True)
    assert days_mentioned(memory) == [("2026-07-24", "2026-07-25")]


@pytest.fixture
def diary(memory):
    for ts, text in [
        ("2026-06-10T09:00:00Z", "it will rain tomorrow"),
        ("2026-06-11T09:00:00Z", "I want a new job this year"),
        ("2026-06-12T09:00:00Z", "the wedding will be lovely, and what a wedding cake"),
        ("2026-06-13T09:00:00Z", "Mia's wedding is on September 12"),
        ("2026-07-01T09:00:00Z", "10月3号要去杭州"),
        (FRIDAY_17, INTERVIEW),
        ("2026-07-18T09:00:00Z", "the glaze needs more ash"),
        ("2026-07-20T09:00:00Z", "we hiked up the ridge on Saturday"),
    ]:
        memory.append(text, session=ts, ts=ts)
    return memory


@pytest.mark.parametrize(
    "query",
    ["what's on tomorrow?", "what's on in one day?", "明日の予定", "the interview on July 24"],
)
def test_a_question_about_plans_finds_the_line_that_speaks_of_the_day(diary, query):
    result = diary.recall(query, now=NOW)
    assert result.hits[0].text == INTERVIEW and "it will rain tomorrow" not in texts(result)
    assert result.to_dict()["hits"][0]["about"] == {
        "phrase": "next Friday at ten",
        "start": "2026-07-24T00:00:00.000000Z",
        "end": "2026-07-25T00:00:00.000000Z",
    }
    assert "that mention this one" in " ".join(result.notes)


def test_days_to_come_are_a_range_that_lies_ahead(diary):
    result = diary.recall("what's coming up in the next ten days?", now=NOW)
    assert (result.range.start[:10], result.range.end[:10]) == ("2026-07-23", "2026-08-03")
    assert texts(result) == [INTERVIEW]


def test_events_use_both_clocks_and_talk_only_the_first(diary):
    did = diary.recall("what did I do last Saturday?", now=NOW)
    assert set(texts(did)) == {"the glaze needs more ash", "we hiked up the ridge on Saturday"}
    discussed = diary.recall("what did we discuss last Saturday?", now=NOW)
    assert texts(discussed) == ["the glaze needs more ash"]


@pytest.fixture
def agenda(memory):
    for day, text in [
        (14, "the audit is on Thursday next week"),
        (20, "I saw my sister over the weekend"),
        (21, "the vet is on Friday"),
        (22, "we are sailing on Saturday"),
        (22, "the concert is on August 1"),
    ]:
        memory.append(text, ts=f"2026-07-{day}T09:00:00Z")
    return memory


@pytest.mark.parametrize(
    ("query", "subjects"),
    [
        ("what's on this weekend?", "sailing"),
        ("am I free on Saturday?", "sailing"),
        ("週末の予定は？", "sailing"),
        ("周六我有空吗", "sailing"),
        ("what did I do over the weekend?", "sister"),
        ("what's on Thursday?", "audit"),
        ("what's due by Saturday?", "audit vet sailing"),
        ("土曜までにやることは？", "audit vet sailing"),
        ("what do I need to do before Saturday?", "audit vet"),
        ("what's coming up?", "audit vet sailing concert"),
        ("any upcoming events?", "audit vet sailing concert"),
        ("今後の予定は？", "audit vet sailing concert"),
        ("接下来有什么安排", "audit vet sailing concert"),
    ],
)
def test_a_question_looks_the_way_that_it_asks(agenda, query, subjects):
    said = " ".join(texts(agenda.recall(query, now=NOW)))
    assert re.findall("audit|sister|vet|sailing|concert", said) == subjects.split()


def test_a_question_about_this_weeks_plans_lists_every_one_first(agenda):
    for pet in ("cat", "dog", "hen", "owl"):
        agenda.append(f"the {pet} is due on Sunday", ts="2026-07-22T10:00Z")
    agenda.append("what a warm day", ts="2026-07-22T11:00Z")
    found = texts(agenda.recall("What's coming up this week?", now=NOW))
    assert re.findall("audit|vet|sailing|cat|dog|hen|owl", " ".join(found[:7])) == [
        *["audit", "vet", "sailing", "cat", "dog", "hen", "owl"]
    ]


def test_talk_about_a_day_is_found_whenever_it_was_said(agenda):
    found = agenda.recall("What did we say about August 1?", now=NOW)
    assert found.hits[0].text == "the concert is on August 1"


def test_words_for_what_lies_ahead_are_searched_if_nothing_does(memory):
    memory.append("the page lists upcoming events", ts=FRIDAY_17)
    result = memory.recall("upcoming events", now=NOW)
    assert (texts(result), result.range) == (["the page lists upcoming events"], None)


def test_a_date_without_a_year_finds_its_next_occurrence(diary):
    result = diary.recall("10月3号有什么事？", now=NOW)
    assert result.range.start[:10] == "2026-10-03"
    assert [(hit.text, hit.about.start[:10]) for hit in result] == [
        ("10月3号要去杭州", "2026-10-03")
    ]


def test_a_question_that_asks_when_prefers_a_line_with_a_date(diary):
    first = diary.recall("When is the wedding?", now=NOW).hits[0]
    assert (first.about.phrase, first.about.start[:10]) == ("September 12", "2026-09-12")


def test_every_front_end_says_why(diary, serve):
    why, query = '"next Friday at ten" = Fri 24 July 2026', "what's on on 24 July 2026?"
    assert why in run("recall", query).stdout
    assert why in call_tools(("recall", {"query": query}))[0]
    assert run_json("recall", query)["hits"][0]["about"]["phrase"] == "next Friday at ten"
    server = serve()
    assert "Fri 24 July 2026" in server.get("/-/recall", q=query).text
    phrases = "select value->>'$.about.phrase' from json_each(recall(:q))"
    assert server.sql(phrases, q=query) == [["next Friday at ten"]]
    assert [hit.text for hit in diary.mentions("2026-07-24", "2026-07-24")] == [INTERVIEW]


def test_the_block_that_the_model_sees_holds_no_mention(diary):
    diary.lll.add("job search")
    assert "24 July" not in diary.lll.render(now=NOW)


def test_the_pages_show_what_is_coming_up(page, sample):
    day = datetime.now(UTC) + timedelta(days=2)
    sample.append(f"the <b>glaze</b> fair is on {day:%Y-%m-%d}")
    page.goto("/")
    coming = page.locator(".mentions", has_text="Coming up")
    coming.locator("article", has_text="<b>glaze</b> fair").locator(".tag").click()
    expect(page).to_have_url(re.compile(f"/-/day/{day:%Y-%m-%d}"))
    about = page.locator(".mentions", has_text="Said about this day")
    about.locator("article", has_text="fair").get_by_role("link", name="said").click()
    expect(page).to_have_url(re.compile("/-/conversation"))
    expect(page.get_by_text("<b>glaze</b> fair").first).to_be_visible()
