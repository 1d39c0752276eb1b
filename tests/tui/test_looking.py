"""Watching and auditing."""

import pytest

from unitledger import Ledger
from unitledger.runtime.audit.erasure import erase_item

from helpers.jobs import job, questions, tamper
from helpers.screens import operating

pytestmark = pytest.mark.anyio


async def test_a_job_opens_from_the_list_and_a_cell_leads_to_its_prompt_and_reply(ledger, contracts):
    async with operating(ledger, size=(130, 70)) as user:
        await user.sees("contracts", "✓ finished", "2/2")
        await user.press("enter")
        await user.press("right")
        await user.sees("✓ Oregon  score 2", "✗ Texas  score 1  outscored", "· absent")
        await user.press("enter")
        await user.sees("Passage", "Prompt", "Raw reply", '"law":["Oregon"]')


async def test_search_filter_and_events_narrow_what_is_listed(any_ledger, tmp_path):
    await any_ledger.arun(job(tmp_path), name="contracts")
    async with operating(any_ledger, "contracts") as user:
        await user.press("/", ["CEDAR"], "enter")
        await user.sees('1 item · "CEDAR"', "▸south")
        assert "north" not in user.text
        await user.press("escape")
        await user.sees("2 items", "▸south")
        await user.press("f", "end", "enter")
        await user.sees("failed calls", "No item matches.")
        await user.press("4")
        await user.press("/", ["item.stopped item:north"], "enter")
        await user.sees("1 event · item.stopped item:north", "review: true")


async def test_replay_shows_the_past_as_the_past_and_offers_no_override(ledger, contracts):
    admitted = next(e for e in contracts.events(kinds=["value.admitted"], item="south") if e.body.slot == "law")
    async with operating(ledger, "contracts") as user:
        await user.press("g", [str(admitted.position - 1)], "enter")
        await user.sees("PAST", "● running", "now ✓ finished")
        assert "Ohio" not in user.text
        await user.press(".")
        await user.sees("» law · pending → ✓ Ohio", "▸south", "»✓ Ohio")
        await user.press("o", "r")
        assert "Override" not in user.text
        assert "Resume" not in user.text
        await user.press("3")
        await user.sees("No item has stopped.")
        await user.press(">")
        await user.sees("residual.found  south  after round 1")
        await user.press("+", "+", "space")
        await user.sees("PAST   contracts  ✓ finished")
        await user.press("n")
        assert "PAST" not in user.text


async def test_only_the_rows_in_view_are_held_and_the_mouse_selects(ledger, tmp_path):
    slots = {f"slot{n}": {"ask": "{question}"} for n in range(30)}
    await ledger.arun(questions(tmp_path, lambda _: {"slot29": "last"}, 40, slots=slots), name="wide")
    async with operating(ledger, "wide") as user:
        await user.press("s", "end", "enter")
        await user.press("end")
        await user.sees("▸q9", "✓ last", "of 30")
        assert len(user.app.screen.query_one("Grid").rows) < 20
        await user.pilot.click("Grid", offset=(10, 2))
        await user.sees("slot27 ─")
        await user.pilot.click("#tabs", offset=(27, 0))
        await user.sees("Topology")


async def test_markup_and_escapes_stay_text_on_every_tab(ledger, tmp_path):
    hostile = "[red]x[/] \x1b[2J [@click=app.quit]"
    items = {"[b]\x1b[1m": [f"law={hostile}; [/nothing]"]}
    run = await ledger.arun(job(tmp_path, items=items, slots={"law": {"ask": "[i]Law?"}}), name="[/odd]")
    async with operating(ledger, run.name, size=(150, 50)) as user:
        for keys in (["1"], ["2"], ["4"], ["1", "<"], ["n"], ["o"], ["escape"], ["h"]):
            await user.press(*keys)
            await user.sees("[/odd]", "[b]\\x1b[1m", "[red]x[/]")
            assert "\x1b" not in user.text


async def test_a_damaged_row_is_named_and_fails_verification(ledger, contracts):
    async with operating(ledger, "contracts") as user:
        await user.press("v")
        await user.sees("✓ Verified", "came out the same")
    tamper(ledger.location, "UPDATE events SET body = '{' WHERE kind = 'round.merged' AND item = 1")
    async with operating(ledger, "contracts") as user:
        await user.sees("north  ✗ a round.merged event is damaged", "✓ Ohio")
        await user.press("v")
        await user.sees("✗ NOT VERIFIED at position")


def test_the_command_refuses_a_wrong_name_and_a_pipe(cli, contracts):
    wrong, piped = cli("tui", "contract"), cli("tui", "contracts")
    assert (wrong.status, piped.status) == (2, 2)
    assert "Did you mean 'contracts'?" in wrong.err
    assert "needs a terminal" in piped.err


async def test_an_item_that_is_erased_leaves_the_screen_even_in_the_past(ledger, contracts):
    async with operating(ledger, "contracts") as user:
        await user.press(",", "2")
        await user.sees("PAST", "Alder Ltd")
        erase_item(contracts, "north")
        await user.sees("has no item 'north'")
        await user.press("1")
        await user.sees("1 item", "▸south")
        assert "Alder" not in user.text
        await user.press("4", "/", ["item.opened"], "enter")
        await user.sees("(erased or withheld)")


async def test_a_partial_bundle_opens_read_only_and_says_that_it_is_partial(cli, contracts, tmp_path):
    assert cli("export", "contracts", "--item", "south", "--out", "south.jsonl").status == 0
    with Ledger(tmp_path / "south.jsonl") as bundle:
        async with operating(bundle, "contracts") as user:
            await user.sees("partial  read-only", "1 item", "Cedar Inc")
            await user.press("h", "v")
            await user.sees("✓ Verified", "Not checked: those of 1 erased or withheld item")
            await user.press("escape", "3")
            await user.sees("round 2")
