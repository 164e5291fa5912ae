"""The pages, in real Chromium."""

from helpers import run
from playwright.sync_api import expect


def test_ask_by_keyboard_and_follow_a_hit_to_its_context(page):
    page.goto("/-/recall")
    expect(page.get_by_label("Question")).to_be_focused()
    page.keyboard.type("capped budget last Tuesday night")
    page.keyboard.press("Enter")
    expect(page.locator(".reading")).to_contain_text("“last Tuesday night” is Tue")
    hit = page.locator(".hit", has_text="it's settled")
    expect(hit.locator("mark")).to_have_text(["budget", "capped"])
    expect(page.locator(".hit.context .tag").first).to_have_text("context")
    hit.locator(".permalink").click()
    expect(page.locator("h1")).to_have_text("Choosing the kiln")
    expect(page.locator(":target")).to_contain_text("it's settled")
    expect(page.locator(":target")).to_be_in_viewport()


def test_add_prioritise_and_complete_a_marker(page):
    page.get_by_role("link", name="LLL").click()
    page.get_by_label("New marker", exact=True).fill("glaze tests 釉薬")
    page.keyboard.press("Enter")
    marker = page.locator("#M6")
    marker.locator("select").select_option("critical")
    marker.get_by_role("button", name="Save").click()
    expect(page.locator("#block")).to_contain_text("[critical] glaze tests 釉薬")
    assert "[critical] glaze tests 釉薬" in run("lll", "render").output
    marker.get_by_role("button", name="Done").click()
    expect(marker.get_by_role("button", name="Reopen")).to_be_visible()
    assert "glaze tests" not in run("lll", "render").output
    page.locator("#M2").get_by_role("link", name="What was said").click()
    expect(page.locator(".hit").first).to_contain_text("I have three quotes")
    expect(page.locator(".reading")).to_contain_text("kiln budget")


def test_the_histogram_narrows_and_the_query_opens_as_sql(page):
    page.goto("/-/recall?q=kiln")
    page.locator(".histogram a").first.click()
    expect(page.locator(".hits")).to_have_count(1)
    page.get_by_role("link", name="Widen again").click()
    page.get_by_role("link", name="Open as SQL").click()
    page.locator("td.col-id a").first.click()
    expect(page.locator(":target")).to_contain_text("kiln")


def test_the_heat_map_leads_to_days_with_their_markers(page):
    page.locator(".heat a").first.click()
    expect(page.locator(".marker-flag")).to_contain_text("underfires")
    page.get_by_role("link", name="→").click()
    expect(page.locator(".turn", has_text="gift_card").first).to_be_visible()
    expect(page.get_by_text("sqlite3.IntegrityError").last).to_be_hidden()


HOSTILE = (
    "<script>alert(1)</script><img src=x onerror=alert(2)> ![x](http://127.0.0.1:9/x.png) "
    "[click](javascript:alert(3)) \"'><svg onload=alert(4)> {{ 7 * 7 }} hostile"
)


def test_remembered_text_stays_text(page, sample):
    line = sample.append(HOSTILE, actor=HOSTILE, session=HOSTILE)
    sample.append(HOSTILE, type="action", session=HOSTILE)
    sample.lll.add(HOSTILE)
    sample.append(HOSTILE, role="assistant", session=HOSTILE)
    paths = [
        "/",
        "/-/conversations",
        "/-/recall?q=hostile",
        f"/-/line/{line}",
        "/-/lll",
        "/memory/records",
    ]
    for path in [*paths, "/memory?sql=select recall('hostile')"]:
        page.goto(path)
        expect(page.locator("body")).to_contain_text("<script>alert(1)</script>")
        expect(page.locator(".content img, .content [onload], a[href^=javascript]")).to_have_count(
            0
        )


def test_phone_width_in_light_and_dark(page):
    page.set_viewport_size({"width": 360, "height": 700})
    backgrounds = set()
    for scheme in ("light", "dark"):
        page.emulate_media(color_scheme=scheme)
        for path in (
            "/",
            "/-/recall?q=kiln",
            "/-/conversation?session=demo-04",
            "/-/lll",
            "/-/conversations",
        ):
            page.goto(path)
            assert page.evaluate("document.documentElement.scrollWidth") <= 360, path
        backgrounds.add(page.evaluate("getComputedStyle(document.body).backgroundColor"))
    assert len(backgrounds) == 2


def test_the_page_says_whom_a_marker_is_for(page, sample):
    project = next(session.project for session in sample.sessions() if session.project)
    page.goto("/-/lll")
    expect(page.locator("#M1")).to_contain_text("for all projects")
    page.get_by_label("New marker", exact=True).fill("shipping rates")
    page.get_by_label("Project of the new marker").select_option(project)
    page.get_by_role("button", name="Add").click()
    added = page.locator("form.marker:has([name=was_text][value='shipping rates'])")
    expect(added).to_contain_text(f"in {project.rpartition('/')[2]}")
    expect(added).to_contain_text("current topic")
    assert "shipping rates" not in sample.lll.render(asked_in="/srv/elsewhere")
