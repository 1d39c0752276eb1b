"""The report, in a real browser."""

import json
import shutil
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import pytest
from markupsafe import Markup

from unitledger.runtime.report import details, page
from unitledger.runtime.report.page import write_report
from unitledger.runtime.report.rendering import Section

from helpers.jobs import job, tamper
from helpers.postgres import require

HOSTILE = "</script><!--<script>window.hit=1</script><img src=x onerror=window.hit=1>\"'&amp;{{7*7}}"


@pytest.fixture(scope="module")
def browser():
    from playwright.sync_api import sync_playwright

    program = require("Chromium", shutil.which("chromium"))
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=program)


@pytest.fixture
def run(ledger):
    """Playwright keeps an event loop in this thread, so jobs run in another."""
    with ThreadPoolExecutor(1) as thread:
        yield lambda tables, **options: thread.submit(ledger.run, tables, **options).result()


@pytest.fixture
def visit(browser, tmp_path):
    """Open a job's report. It must ask for nothing else, and raise no error."""
    tab, path = browser.new_page(offline=True), tmp_path / "report.html"
    noise = []
    tab.on("pageerror", lambda error: noise.append(error))
    tab.on("console", lambda message: noise.append(message.text))
    tab.on("request", lambda request: request.url == path.as_uri() or noise.append(request.url))
    tab.set_default_timeout(10_000)

    def visit(job, *sections):
        write_report(job, path, sections)
        tab.goto(path.as_uri())
        return tab

    yield visit
    tab.close()
    assert not noise


def test_a_reader_finds_a_cell_and_its_source_by_keyboard(run, tmp_path, visit):
    done = run(job(tmp_path))
    done.override("south", "fee", "set", 12, reason="by phone", by="clerk")
    tab = visit(done, Section("search-results", "Search", Markup("<p>More</p>")))
    assert tab.locator(".checks .good").count() == 2
    assert tab.locator("#rounds svg").count() == 3
    assert "clerk\tsouth\tset fee to 12\tby phone" in tab.inner_text("#people")
    assert tab.inner_text("#search-results p") == "More"

    rows = tab.locator("#cells tbody tr:visible th")
    tab.select_option("#filter", ".overridden")
    assert rows.all_inner_texts() == ["south"]
    tab.select_option("#filter", "")
    tab.fill("#search", "ÖREGON alder")
    assert rows.all_inner_texts() == ["north"]

    for key in ("Tab", "Tab", "ArrowRight", "ArrowDown", "Enter"):
        tab.keyboard.press(key)
    assert tab.inner_text("#why-title") == "north · law"
    assert tab.locator("dialog mark").all_inner_texts() == ["Oregon", "Oregon", "Texas"]
    assert tab.locator("dialog pre").first.text_content() == done.why("north", "law").calls[0].prompt
    tab.emulate_media(media="print")
    assert tab.is_visible("dialog")
    assert not tab.is_visible("#cells")
    tab.emulate_media(media="screen")
    tab.keyboard.press("Escape")
    assert tab.evaluate("document.activeElement.textContent") == "Oregon"

    def paper(**media):
        tab.emulate_media(**media)
        return tab.evaluate("getComputedStyle(document.body).backgroundColor")

    assert paper(color_scheme="light") != paper(color_scheme="dark") != paper(media="print") == "rgb(255, 255, 255)"


def test_hostile_text_stays_text(run, tmp_path, visit):
    async def model(_):
        return json.dumps({HOSTILE: HOSTILE})

    items = {HOSTILE: [f"😀 Before {HOSTILE} after."]}
    done = run(job(tmp_path, model, items=items, slots={HOSTILE: {"ask": HOSTILE}}), name=HOSTILE)
    why = done.why(HOSTILE, HOSTILE)
    done.override(HOSTILE, HOSTILE, "set", HOSTILE, reason=f"{HOSTILE}\u202e", by=HOSTILE)
    tab = visit(done)
    tab.click("#cells td")
    assert tab.locator("h1, #cells th").all_text_contents() == [HOSTILE, "item", HOSTILE, HOSTILE]
    assert tab.text_content("dialog mark") == why.contenders[0].sources[0].evidence.text
    assert tab.locator("dialog pre").all_text_contents() == [why.calls[0].prompt, why.calls[0].reply]
    assert f"{HOSTILE}\\u202e" in tab.text_content("#people")
    assert (tab.locator("img").count(), tab.locator("script").count(), tab.evaluate("window.hit")) == (0, 3, None)


def test_past_a_limit_the_page_says_what_it_lacks(run, tmp_path, visit, monkeypatch):
    monkeypatch.setattr(details, "PROMPTS_UNTIL", -1)
    monkeypatch.setattr(details, "DETAILS_UNTIL", 0)
    monkeypatch.setattr(page, "MOST_CELLS", 8)
    tab = visit(run(job(tmp_path, items={id: ["law=Ohio;"] for id in "abc"})))
    assert [text.split(" only")[0] for text in tab.locator("#table > .notice").all_inner_texts()] == [
        "Rows are here for the first 2 items",
        "Provenance and sources are here for the first 1 item",
        "Prompts and replies are here for the first 0 items",
    ]
    tab.click("#cells tbody tr:last-child td")
    assert "Left out" in tab.inner_text("dialog")


def test_a_passage_is_held_once_however_often_it_was_sent(run, tmp_path):
    write_report(run(job(tmp_path)), tmp_path / "report.html")
    assert (tmp_path / "report.html").read_text().count("Notices go to the office") == 1


def test_a_changed_log_is_reported_as_such(ledger, run, tmp_path, cli):
    run(job(tmp_path), name="a/b")
    tamper(ledger.location, "UPDATE events SET body = replace(body, 'Ohio', 'Iowa') WHERE kind = 'value.admitted'")
    tamper(ledger.location, "UPDATE events SET body = replace(body, 'Ohio', 'Iowa') WHERE kind = 'value.proposed'")
    outcome = cli("report", "a/b")
    assert (outcome.status, outcome.out) == (1, "a_b.html\n")
    assert "NOT VERIFIED" in outcome.err
    assert "NOT VERIFIED" in Path("a_b.html").read_text()


def test_a_partial_bundle_is_reported_as_partial(run, tmp_path, cli):
    run(job(tmp_path), name="j")
    cli("export", "j", "--item", "south", "--out", "j.bundle")
    assert cli("report", "j.bundle").status == 0
    text = Path("j.html").read_text()
    assert ("1 item withheld" in text, "Cedar" in text, "Alder" in text) == (True, True, False)
