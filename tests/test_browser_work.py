"""The digest, a session as work, and a file's history, in real Chromium."""

import re

import pytest
from helpers import claude_line, write
from playwright.sync_api import expect

pytestmark = pytest.mark.usefixtures("either_width")


def fits(page):
    return page.evaluate("document.documentElement.scrollWidth <= innerWidth")


def test_a_digest_leads_to_its_lines_and_can_be_copied(page):
    page.get_by_role("link", name="Digest").click()
    expect(page.locator(".conversation").first).to_be_visible()
    page.get_by_label("A time").fill("9 days ago")
    page.get_by_role("button", name="Show").click()
    work = page.locator(".conversation", has_text="Postage by weight")
    expect(work).to_contain_text(re.compile("9be02d4.*postage.py.*Unresolved.*make deploy", re.S))
    assert fits(page)
    page.get_by_role("button", name="Copy").click()
    expect(page.get_by_role("button", name="Copied")).to_be_visible()
    assert "Charge postage by weight (9be02d4" in page.evaluate("navigator.clipboard.readText()")
    work.get_by_role("link", name="9be02d4").click()
    expect(page.locator(":target")).to_contain_text("git commit")


def test_a_conversation_opens_with_its_work_and_a_failure_leads_to_its_mending(page, sample):
    page.goto(f"/-/conversation?session={sample.sessions('9be02d4').sessions[0].session}")
    digest = page.get_by_label("Digest")
    digest.get_by_text("1 prompt").click()
    expect(digest.locator(".outline")).to_contain_text("The shop charges one price")
    digest.get_by_text("1 changed file").click()
    digest.get_by_role("link", name="postage.py").click()
    expect(page.locator(".removed").first).to_contain_text("kilos < limit")
    page.go_back()
    assert fits(page)
    page.locator(".folded > summary", has_text="1 failed").first.click()
    page.locator(".step summary", has_text="failed").first.click()
    page.get_by_role("link", name="The next time that it worked").click()
    expect(page.locator(".step[open]")).to_contain_text("4 passed")


def test_a_files_page_shows_its_changes_and_its_text_then(page):
    page.goto("/-/file")
    page.get_by_label("The end of a path").fill("postage.py")
    page.get_by_role("button", name="Show").click()
    expect(page.locator("section h2")).to_contain_text(["one price for postage", "dinner set"])
    assert fits(page)
    page.get_by_role("link", name="after", exact=True).nth(1).click()
    expect(page.locator("#text")).to_contain_text(re.compile(r"14\.00}.*kilos <= limit", re.S))


def test_a_pasted_image_stands_with_its_prompt(page, sample):
    png = "iVBORw0KGgoAAAANSUhEUgAAAAEAAAABCAYAAAAfFcSJAAAADUlEQVR42mNk+M9QDwADhgGAWjR9awAAAABJRU5ErkJggg=="  # noqa: E501
    image = {"type": "image", "source": {"type": "base64", "media_type": "image/png", "data": png}}
    lines = [claude_line(0, [{"type": "text", "text": "what is this?"}, image])]
    sample.import_paths(write("s.jsonl", lines))
    page.goto("/-/conversation?session=s")
    expect(page.locator(".turn.user img")).to_be_visible()
