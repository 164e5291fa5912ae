"""Reading conversations, in real Chromium."""

import re

import pytest
from helpers import claude_line, result, turns, use, write
from playwright.sync_api import expect


@pytest.fixture
def coding(page, sample):
    path = "/home/someone/a/very/long/way/down/" * 4 + "tides.py"
    lines = [
        claude_line(0, "Mend the tides"),
        use(1, "Edit", file_path=path, old_string="a = 1\nb = 2", new_string="a = 1\nb = 3"),
        use(2, "Bash", command="pytest -q"),
        use(3, "Bash", command="git status"),
        result(4, 3, "nothing to commit\nerror: is only a word here"),
        result(5, 1, "Updated"),
        result(6, 2, "Exit code 1\n1 failed", is_error=True),
        claude_line(7, "Try:\n```python\ndef tide(): return 2\n```", role="assistant"),
    ]
    sample.import_paths(write("s.jsonl", lines))
    page.goto("/-/conversation?session=s")
    return page


def test_folds_stay_as_they_were_left(coding):
    page, output = coding, coding.get_by_text("1 failed").last
    page.get_by_text("6 folded").click()
    page.locator(".step summary", has_text="pytest").click()
    expect(output).to_be_visible()
    output.dblclick()
    page.locator("h1").click()
    page.locator(".step summary", has_text="git status").click()
    expect(output).to_be_visible()
    page.get_by_role("link", name="Search this conversation").click()
    page.go_back()
    expect(output).to_be_visible()
    expect(page.get_by_text("Updated")).to_be_hidden()


def test_results_that_came_out_of_order_sit_with_their_calls_and_an_edit_is_a_diff(coding):
    coding.get_by_text("6 folded").click()
    edit, tests, status = coding.locator(".step").all()
    expect(edit.locator("summary")).to_have_text("Edit tides.py")
    edit.locator("summary").click()
    expect(edit.locator(".removed, .added")).to_have_text(["-b = 2", "+b = 3"])
    expect(tests.locator(".failed")).to_be_visible()
    expect(tests).to_contain_text("exit 1")
    expect(tests).to_contain_text("1 failed")
    expect(status).to_contain_text("nothing to commit")
    expect(status.locator(".failed")).to_have_count(0)
    colour = "element => getComputedStyle(element).color"
    code = coding.locator(".markdown pre")
    assert code.get_by_text("def").evaluate(colour) != code.evaluate(colour)


def test_a_call_and_its_result_stay_together_across_pages_and_withdrawn_lines_show(page, sample):
    lines = [claude_line(n, f"line {n}", parentUuid=f"u{n - 1}") for n in range(148)]
    lines += [use(148, "Bash", command="make kiln"), result(149, 148, "no rule", is_error=True)]
    lines.append(claude_line(150, "once more", parentUuid="u146"))
    sample.import_paths(write("s.jsonl", lines))
    for offset in (0, 150):
        page.goto(f"/-/conversation?session=s&offset={offset}")
        expect(page.locator(".step")).to_contain_text(
            re.compile("failed.*make kiln.*no rule", re.S)
        )
    page.goto("/-/conversation?session=s")
    expect(page.locator(".turn.withdrawn")).to_contain_text(re.compile("withdrawn.*line 147", re.S))


AS_SAID = [
    "- old line\n+ new line",
    "see pkg/__init__.py and _private_",
    "1. one\n3. three\n7. seven",
    "| a | b |\n|---|---|\n| `x|y` | kept |",
    r"C:\Users\_me &amp; 2*3*4 src/**/*.py lib/**/*.js handlers[0](event)",
    ">>> print(1)",
]


def test_markdown_changes_nothing_that_was_said(page, sample):
    for text in AS_SAID:
        sample.append(text, role="assistant", session="m")
    typed = "**not bold**\n  - indented"
    sample.append(typed, session="m")
    reply = "**Bold** and [docs](https://example.org/a)"
    sample.append(reply, role="assistant", session="m")
    page.goto("/-/conversation?session=m")
    shown = page.locator(".markdown").all_inner_texts()[:-1]
    assert [text.split() for text in shown] == [text.split() for text in AS_SAID]
    assert page.locator(".turn.user .verbatim").inner_text() == typed
    turn = page.locator(".turn").last
    expect(turn.locator(".markdown")).to_have_text("Bold and docs (https://example.org/a)")
    turn.get_by_role("button", name="Source").click()
    expect(turn.get_by_text(reply)).to_be_visible()
    turn.get_by_role("button", name="Copy").click()
    expect(turn.get_by_role("button", name="Copied")).to_be_visible()
    assert page.evaluate("navigator.clipboard.readText()") == reply


def test_conversations_are_filtered_resumed_and_exported(coding):
    page = coding
    page.get_by_role("link", name="Conversations").click()
    page.get_by_label("Project").select_option("/p")
    page.get_by_role("button", name="Find").click()
    expect(page.locator(".conversation")).to_have_count(1)
    expect(page.locator(".resume code")).to_have_text("cd /p && claude --resume s")
    with page.expect_download() as download:
        page.locator(".conversation").get_by_role("link", name="Markdown").click()
    assert "Mend the tides" in download.value.path().read_text()


def test_the_end_of_a_day_and_a_page_past_it_lead_on(coding):
    coding.goto("/-/day/2026-07-01?offset=900")
    coding.get_by_role("link", name="the first page").click()
    coding.get_by_role("link", name=re.compile("Next day")).click()
    expect(coding.locator(".turn").first).to_be_visible()


def test_a_citation_opens_from_another_site(browser, sample, serve):
    server, line = serve(), sample.append("the cited line")
    page = browser.new_page()
    page.goto(server.launch_url)
    link = f'<a href="{server.url}/-/line/{line}">cited</a>'
    page.route(
        "http://notes.test/", lambda route: route.fulfill(body=link, content_type="text/html")
    )
    page.goto("http://notes.test/")
    page.get_by_text("cited").click()
    expect(page.locator(":target")).to_contain_text("the cited line")
    page.close()


def test_the_calendar_is_one_tab_stop_with_arrow_keys(page):
    stop = page.locator(".heat [tabindex='0']")
    expect(stop).to_have_count(1)
    label = stop.get_attribute("aria-label")
    stop.focus()
    page.keyboard.press("ArrowLeft")
    earlier = page.locator(":focus").get_attribute("aria-label")
    assert (earlier[:3], earlier != label) == (label[:3], True)
    page.keyboard.press("ArrowRight")
    page.keyboard.press("Enter")
    expect(page.locator(".turn").first).to_be_visible()
    page.set_viewport_size({"width": 360, "height": 700})
    page.goto("/")
    assert stop.bounding_box()["height"] > 30


def test_a_long_conversation_is_listed_within_the_range_and_with_its_days(page, sample):
    for ts in ("2020-08-03T23:55Z", "2020-08-04T12:00Z", "2020-08-05T08:10Z"):
        sample.append("zinc", session="long", ts=ts)
    page.goto("/-/conversations?since=2020-08-04&until=2020-08-04")
    expect(page.locator("section h2")).to_have_text("Tuesday 04 August 2020")
    expect(page.locator(".conversation")).to_contain_text("Mon 03 Aug 23:55–Wed 05 Aug 08:10")
    expect(page.locator("main")).to_contain_text(
        "unmasked JSON Lines, with only the lines of this time"
    )


def test_a_long_day_says_at_the_top_that_more_follow(page, sample):
    sample.import_paths(write("in.jsonl", turns(200, day="2020-07-20")))
    page.goto("/-/day/2020-07-20")
    expect(page.get_by_text("records 1 to 150 of 200").first).to_be_in_viewport()


def test_a_code_block_in_a_list_keeps_its_language_apart(page, sample):
    sample.append("1. Run:\n   ```sh\n   make kiln\n   ```", role="assistant", session="m")
    page.goto("/-/conversation?session=m")
    assert "shmake" not in page.locator(".markdown").inner_text()
    expect(page.locator(".markdown pre")).to_contain_text("make kiln")


def test_our_styles_leave_datasettes_own_form_alone(page):
    page.goto("/memory/records")
    assert page.locator("#_search").bounding_box()["width"] > 150


def test_the_notes_of_a_canned_query_have_room(page):
    page.goto("/memory/recall?q=kiln yesterday")
    assert page.locator("td.col-notes").first.bounding_box()["width"] > 300


@pytest.mark.parametrize("query", ["selec 1", "select 1; select 2"])
def test_a_query_that_cannot_run_comes_back_in_an_editor(page, query):
    page.expected_statuses.add(400)
    page.goto(f"/memory?sql={query}")
    expect(page.get_by_label("SQL")).to_have_value(query)
    page.get_by_label("SQL").fill("select 41 + 1 as answer")
    page.get_by_role("button", name="Run SQL").click()
    expect(page.locator("td.col-answer")).to_have_text("42")
