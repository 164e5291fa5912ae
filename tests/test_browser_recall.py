"""The recall page and the LLL page, in real Chromium."""

import re

import pytest
from helpers import configure, run
from playwright.sync_api import expect

import lossless


def matches(page):
    return int(page.locator(".found").inner_text().split()[0])


def test_the_figures_agree_and_the_controls_survive_one_another(page):
    page.goto("/-/recall?q=kiln")
    labels = [bar.get_attribute("title") for bar in page.locator(".histogram a").all()]
    counts = [int(label.rpartition(": ")[2]) for label in labels]
    assert sum(counts) == matches(page)
    page.locator(".histogram a").first.click()
    assert matches(page) == counts[0]
    since = page.get_by_label("Since").input_value()
    page.get_by_label("Role").select_option("user")
    page.get_by_role("button", name="Recall").click()
    expect(page.get_by_label("Since")).to_have_value(re.compile(f"^{since}$"))
    expect(page.locator(".active-filters li")).to_have_count(3)
    page.get_by_role("link", name="Role: user").click()
    assert matches(page) == counts[0]


def test_open_as_sql_gives_the_pages_rows(page):
    page.goto("/-/recall?since=2020-01-01&role=user&limit=3&offset=1")
    links = page.locator(".permalink").evaluate_all("links => links.map(link => link.href)")
    page.get_by_role("link", name="Open as SQL").click()
    expect(page.locator("td.col-id")).to_have_text([link.rpartition("/")[2] for link in links])
    assert len(links) == 3


def test_overlapping_conversations_keep_to_time_and_a_whole_hit_opens(page, sample):
    for time, session in (("21:00", "a"), ("21:30", "b"), ("22:00", "a")):
        sample.append(f"zinc at {time}", session=session, ts=f"2020-03-03T{time}Z")
    sample.append("zinc, long after", session="c", ts="2020-04-04T10:00Z")
    page.goto("/-/recall?q=zinc on 2020-03-03")
    expect(page.locator(".permalink")).to_have_text(["21:00", "21:30", "22:00"])
    page.get_by_text("at 21:30").last.click()
    expect(page.locator(":target")).to_contain_text("zinc at 21:30")
    page.goto("/-/recall?q=zinc on 2020-03-20")
    page.locator(".histogram a").last.click()
    expect(page.locator(".hit:not(.outside)")).to_contain_text("long after")


def test_an_empty_answer_offers_a_next_step(page):
    page.goto("/-/recall?q=kiln&until=2001-01-01")
    expect(page.locator(".empty h2")).to_have_text("No line matches")
    page.get_by_role("link", name="Clear the filters").click()
    expect(page.locator(".hit.exact").first).to_be_visible()
    expect(page.locator(".reading")).not_to_contain_text("offset")


def test_a_stale_page_reverts_nothing_and_keeps_other_edits(page, sample):
    page.goto("/-/lll")
    first, second = (sample.lll.list()[n].id for n in (0, 1))
    run("lll", "edit", first, "changed elsewhere")
    page.locator(f"#M{second} [name=text]").fill("not yet saved")
    page.locator(f"#M{first}").get_by_role("button", name="Done").click()
    expect(page.locator(f"#M{first}.finished [name=text]")).to_have_value("changed elsewhere")
    expect(page.locator(f"#M{second} [name=text]")).to_have_value("not yet saved")
    page.locator(f"#M{second}").get_by_role("button", name="Save").click()
    expect(page.locator("#block")).to_contain_text("not yet saved")


def test_a_double_click_adds_one_marker_and_it_can_be_removed(page, sample):
    page.goto("/-/lll")
    page.get_by_label("New marker", exact=True).fill("only once")
    page.get_by_role("button", name="Add").dblclick()
    expect(page.locator("#M6")).to_be_visible()
    assert [marker.text for marker in sample.lll.list()].count("only once") == 1
    page.locator("#M6").get_by_role("button", name="Remove").click()
    expect(page.locator("#M6")).to_have_count(0)


def test_a_tab_left_open_across_a_restart(browser, sample, serve):
    server, context = serve(), browser.new_context()
    page = context.new_page()
    page.goto(server.launch_url)
    page.goto(f"{server.url}/-/lll")
    server.stop()
    server = serve(port=server.url.rpartition(":")[2])
    page.get_by_label("New marker", exact=True).fill("after the restart")
    page.get_by_role("button", name="Add").click()
    expect(page.get_by_role("alert")).to_contain_text("Open the address that")
    context.new_page().goto(server.launch_url)
    page.get_by_role("button", name="Add").click()
    expect(page.locator("#block")).to_contain_text("after the restart")
    context.close()


def bars(page):
    found = page.locator(".histogram a").all()
    return [(bar, int(bar.get_attribute("title").rpartition(": ")[2])) for bar in found]


@pytest.mark.parametrize("query", ["what's coming up?", "budget in the past month", "last week"])
def test_a_bar_keeps_the_question_and_leads_to_the_lines_that_it_counts(page, query):
    page.goto(f"/-/recall?q={query}")
    assert bars(page)
    for bar, count in bars(page):
        bar.click()
        expect(page.get_by_label("Question", exact=True)).to_have_value(query)
        assert matches(page) == count
        page.go_back()


def test_all_of_history_is_searched_for_the_words_alone(page):
    page.goto("/-/recall?q=yesterday’s zeppelin")
    page.get_by_role("link", name="Search all of history").click()
    expect(page.get_by_label("Question", exact=True)).to_have_value("zeppelin")


def test_dates_that_exclude_the_questions_time_are_dropped_with_one_click(page):
    page.goto("/-/recall?q=yesterday&since=2020-01-01&until=2020-01-02")
    expect(page.locator("main")).not_to_contain_text("Nothing was said")
    page.get_by_role("link", name="Drop the dates").click()
    expect(page.locator(".hit").first).to_contain_text("S-shaped cracks")


def test_near_and_exact_plans_come_first_and_lead_to_their_lines(page, sample):
    sample.append("The next quarter I took the class again, and I will next month too")
    sample.append("the vet is the day after tomorrow")
    page.goto("/")
    page.locator(".mentions .said").first.click()
    expect(page.locator(":target")).to_contain_text("the vet")


def test_on_a_phone_the_first_line_shows_and_bars_can_be_tapped(page):
    page.set_viewport_size({"width": 390, "height": 844})
    page.goto("/-/recall?q=kiln")
    expect(page.locator(".hit").first).to_be_in_viewport()
    assert min(bar.bounding_box()["width"] for bar, _ in bars(page)) >= 12
    page.get_by_text("Filters").click()
    expect(page.get_by_label("Since")).to_be_visible()


def test_back_from_a_day_keeps_the_place(page, either_width):
    page.set_viewport_size(page.viewport_size | {"height": 400})
    page.reload()
    day = page.locator(".heat a.day").first
    day.scroll_into_view_if_needed()
    day.click()
    expect(page.locator(".turn").first).to_be_visible()
    page.go_back()
    expect(day).to_be_in_viewport()


def test_a_wrong_year_keeps_the_search(page):
    page.expected_statuses.add(400)
    page.goto("/-/recall?q=kiln&role=user&since=0026-07-01")
    expect(page.get_by_role("alert")).to_contain_text("the year 26")
    page.get_by_label("Since").fill("2020-07-01")
    page.get_by_role("button", name="Recall").click()
    expect(page.locator(".hit.exact").first).to_contain_text(re.compile("user.*kiln", re.S))


def test_a_suggestion_is_a_link_and_the_opened_line_marks_the_words(page):
    page.goto("/-/recall?q=thermocuple&semantic=off")
    expect(page.locator(".reading")).not_to_contain_text("`")
    page.get_by_role("link", name="Search for “thermocouple”").click()
    page.locator(".hit.exact .permalink").click()
    expect(page.locator(":target mark")).to_have_text("thermocouple")
    page.goto("/-/recall?q=kiln&limit=2")
    expect(page.locator(".found")).to_contain_text("The best are on the first page")


def test_a_double_click_finishes_one_marker(page, sample):
    page.goto("/-/lll")
    before = len(sample.lll.list())
    page.get_by_role("button", name="Done").first.dblclick(delay=150)
    expect(page.get_by_role("button", name="Done")).to_have_count(before - 1)
    assert len(sample.lll.list()) == before - 1


def test_what_was_said_about_a_parked_marker(page):
    page.goto("/-/lll")
    page.locator("form.parked").get_by_role("link", name="What was said").click()
    expect(page.locator(".hit").first).to_contain_text("景德镇")


def test_the_page_searches_by_meaning_where_there_are_vectors(real_model, page, sample):
    sample.embed()
    page.goto("/-/recall?q=marriage ceremony dishes")
    expect(page.locator(".reading")).to_contain_text("meaning", timeout=60_000)
    expect(page.locator(".hit.semantic", has_text="wedding").first).to_be_visible()
    assert sum(count for _, count in bars(page)) == matches(page)


def test_a_day_on_which_the_clocks_change(browser, home, serve):
    configure(home, 'timezone = "America/New_York"')
    memory = lossless.Memory(home)
    for time in ("02T03:30", "02T05:30", "02T06:30", "03T04:30", "03T05:30"):
        memory.append(f"zinc at {time}", session="s", ts=f"2025-11-{time}Z")
    server, page = serve(), browser.new_page()
    page.goto(server.launch_url)
    page.goto(f"{server.url}/-/day/2025-11-02")
    expect(page.locator(".turn .permalink")).to_have_text(["01:30", "01:30", "23:30"])
    page.goto(f"{server.url}/-/recall?q=2025-11-02")
    assert [count for _, count in bars(page)] == [1, 1, 1]
    assert "02 Nov" in bars(page)[1][0].get_attribute("title")
    bars(page)[1][0].click()
    expect(page.locator(".hit .verbatim")).to_have_text(["zinc at 02T06:30"])
    page.close()
