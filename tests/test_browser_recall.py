"""The recall page and the LLL page, in real Chromium."""

import re

from helpers import run
from playwright.sync_api import expect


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
