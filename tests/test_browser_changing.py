"""Pinning, forgetting and moving on the pages, and what they say of the memory's state."""

from datetime import UTC, datetime, timedelta

import pytest
from coding import Session
from helpers import configure, files_containing
from playwright.sync_api import expect

pytestmark = pytest.mark.usefixtures("either_width")
ALLERGY = "I am allergic to <b>celeriac</b>."


@pytest.fixture
def line(sample):
    return sample.append(ALLERGY, session="lunch", project="Mira")


def fits(page):
    return page.evaluate("document.documentElement.scrollWidth <= innerWidth")


def test_a_result_is_pinned_and_its_character_is_told(page, sample, line):
    page.goto("/-/recall?q=celeriac")
    page.locator(f"#L{line}").get_by_role("button", name="Pin").click()
    expect(page.locator(f"#L{line}").get_by_role("button", name="Unpin")).to_be_visible()
    assert fits(page)
    page.get_by_role("link", name="Projects").click()
    page.get_by_role("link", name="Mira").click()
    expect(page.locator("#told")).to_contain_text(ALLERGY)
    assert fits(page)
    page.get_by_role("button", name="Unpin").click()
    expect(page.get_by_text("None yet")).to_be_visible()
    assert sample.pins() == []


def test_a_line_is_forgotten_only_after_it_was_shown(page, sample, line):
    page.goto("/-/conversation?session=lunch")
    page.locator(f"#L{line}").get_by_role("link", name="Forget").click()
    expect(page.locator(".card")).to_contain_text(ALLERGY)
    assert sample.show(line)[0].text == ALLERGY
    page.get_by_role("button", name="Forget for good").click()
    expect(page.get_by_role("heading")).to_have_text("Forgot 1 record")
    assert files_containing(sample.home, "celeriac") == []


def test_a_conversation_that_grew_meanwhile_is_shown_again(page, sample, line):
    page.goto("/-/conversation?session=lunch")
    page.get_by_role("link", name="Forget this conversation").click()
    expect(page.locator(".card")).to_contain_text(ALLERGY)
    sample.append("And to walnuts.", session="lunch", project="Mira")
    page.get_by_role("button", name="Forget for good").click()
    expect(page.get_by_role("alert")).to_contain_text("has changed since you looked")
    page.get_by_role("button", name="Forget for good").click()
    expect(page.get_by_role("heading")).to_contain_text("Forgot")
    assert sample.recall("celeriac walnuts", semantic="off").total == 0


def test_a_conversation_is_moved_and_put_back(page, sample, line):
    for button, project in (("Move", "Sam"), ("Put it back where it began", "Mira")):
        page.goto("/-/conversation?session=lunch")
        page.get_by_role("link", name="Move").click()
        page.get_by_label("Or to a new one").fill("Sam")
        assert fits(page)
        page.get_by_role("button", name=button).click()
        expect(page.locator(".turn")).to_be_visible()
        assert sample.sessions(session="lunch").sessions[0].project == project


def test_another_site_can_change_nothing(sample, server, line):
    for path in ("/-/pin", f"/-/forget?id={line}", "/-/move?session=lunch"):
        form, origin = {"id": line, "to": "Sam"}, {"origin": "http://127.0.0.1:1"}
        assert server.client.post(path, data=form, headers=origin).status_code == 403
    form, origin = {"id": line, "back": "//example.com/-/x"}, {"origin": server.url}
    assert server.client.post("/-/pin", data=form, headers=origin).headers["location"][:3] == "/-/"


def test_a_repeat_is_pinned_and_copied(page, sample):
    for day in (1, 2):
        Session(sample, f"r{day}", day=day).say("Always update the almanac first.").save()
    page.goto("/-/repeats?project=/p")
    page.get_by_role("button", name="Pin").click()
    page.get_by_role("button", name="Copy").click()
    expect(page.get_by_role("button", name="Copied")).to_be_visible()
    assert page.evaluate("navigator.clipboard.readText()") == "- Always update the almanac first."
    assert ([x.text for x in sample.pins()], fits(page)) == (
        ["Always update the almanac first."],
        True,
    )


def test_the_home_page_says_what_is_not_working(page, sample, serve):
    expect(page.locator("#health")).to_contain_text("No assistant or chat app is connected")
    configure(sample.home, 'upstream = "http://127.0.0.1:1/v1"')
    assert "your chat app gets no answer" in serve().get("/-/home").text


def test_coming_up_leads_to_all_plans_and_has_no_story(page, sample):
    for days in range(3, 13):
        sample.append(f"The recital is on {datetime.now(UTC) + timedelta(days=days):%B %d}.")
    sample.append("I failed, and the next month I took the class again.")
    page.reload()
    page.locator(".mentions").get_by_role("link", name="See them all").click()
    expect(page.locator(".hit", has_text="recital")).to_have_count(10)
    expect(page.locator("main")).not_to_contain_text("took the class")
    page.goto("/-/recall?q=coming up")
    expect(page.locator(".hit", has_text="recital").first).to_be_visible()


def test_after_back_the_form_shows_its_own_question(page):
    page.goto("/-/recall?q=kiln")
    assert page.locator(".histogram").evaluate("bars => bars.scrollWidth <= bars.clientWidth")
    expect(page.locator(".reading")).not_to_contain_text("added nothing")
    page.get_by_role("searchbox").fill("postage")
    page.get_by_role("button", name="Recall").click()
    page.wait_for_url("**postage**")
    page.go_back()
    expect(page.get_by_role("searchbox")).to_have_value("kiln")


def test_a_tool_as_the_speaker_lists_its_output(page):
    page.goto("/-/recall?actor=tool")
    expect(page.locator(".hit.action").first).to_be_visible()


def test_a_parked_topic_keeps_all_its_days(page, sample):
    marker = sample.lll.add("glaze trials", ts=datetime(2020, 5, 1, tzinfo=UTC))
    for day in (1, 2, 3):
        sample.append(f"Trial {day}", ts=f"2020-05-0{day}T12:00Z")
    sample.lll.priority(marker.id, "parked")
    page.goto("/-/lll")
    page.locator(f"#M{marker.id}").get_by_role("link", name="What was said").click()
    expect(page.locator(".hit", has_text="Trial ")).to_have_count(3)


def test_thinking_and_a_call_across_midnight_are_labelled(page, sample):
    session = Session(sample, "late", hour=23).say("Build it")
    session.say([{"type": "thinking", "thinking": "Where to begin?"}], "assistant").run("make")
    session.lines[-1]["timestamp"] = "2026-07-02T00:00:05.000Z"
    session.save()
    page.goto("/-/day/2026-07-01?utc=1")
    page.locator(".folded > summary").click()
    expect(page.locator(".step summary").first).to_have_text("thinking Where to begin?")
    expect(page.locator(".step").last).to_contain_text("also on the next page or day")


def test_namesakes_are_told_apart_and_a_long_history_is_paged(page, sample):
    for hour, name in enumerate("ab"):
        session = Session(sample, name, f"/{name}/dev", hour=hour).say("Bump the version")
        session.write(f"/{name}/dev/web/package.json", "{}")
        for number in range(35):
            session.edit(f"/{name}/dev/package.json", f"v{number}", f"v{number + 1}")
        session.save()
    page.goto("/-/digest?q=2026-07-01")
    expect(page.locator("section h2")).to_have_text(["a/dev", "b/dev"])
    page.get_by_role("link", name="package.json", exact=True).first.click()
    expect(page.locator(":target")).to_contain_text("v35")
    page.get_by_role("link", name="Previous page").click()
    expect(page.locator("pre")).to_have_count(30)


def test_a_wrong_option_is_explained_even_in_a_join(page, server):
    page.expected_statuses.add(400)
    query = """select text from json_each(recall('kiln', 5, '{"semantic": "of"}'))
        join records on records.id = value->>'id'"""
    page.goto(f"/memory?sql={query}")
    expect(page.locator(".message-error")).to_contain_text("semantic must")
    assert "semantic" in server.get("/memory.json", 400, sql=query).json()["error"]
