"""A search in the terminal UI and the HTML report."""

import pytest
from lxml import html

from unitledger import search_report
from unitledger.runtime.report.page import write_report

from helpers.screens import operating

MARKUP = "Go step by step. [bold]<img src=x>"


@pytest.fixture
def done(search):
    job = {"items": 8, "coach": lambda _: f"ANALYSIS: It guesses.\nMODEL: small\nPROMPT: {MARKUP}"}
    return search(job, optimizer="coach", depths=[1], candidates=0)


@pytest.mark.anyio
async def test_the_search_tab_shows_the_front_and_each_change_of_a_prompt(ledger, done):
    async with operating(ledger, done.name, size=(130, 50)) as user:
        await user.sees("ticket-0@1")
        await user.press("6")
        await user.sees("#2 chosen", "#0 baseline", "pays back after", "It guesses.", f"+{MARKUP}")


def test_the_report_shows_the_front_and_each_change_of_a_prompt(done, tmp_path):
    write_report(done, tmp_path / "report.html")
    section = html.parse(tmp_path / "report.html").find(".//section[@id='front']")
    assert len(section.findall(".//circle")) == len(section.findall(".//tbody/tr")) == 3
    assert [added.text for added in section.findall(".//ins")] == [f"+{MARKUP}"]


def test_the_front_can_be_read_at_every_step_of_the_search(done):
    positions = [entry.position for entry in done.events() if entry.item == 0]
    sizes = [len(search_report(done, at=position).contenders) for position in positions]
    assert (sizes[0], sizes[-1]) == (0, 3)
