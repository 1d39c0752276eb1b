"""Halting, resuming, answering and overriding."""

import asyncio
from contextlib import asynccontextmanager

import pytest

from helpers.jobs import bodies, job, questions
from helpers.screens import operating

pytestmark = pytest.mark.anyio


@asynccontextmanager
async def running(ledger, tables, name):
    created = await asyncio.to_thread(ledger.create, tables, name=name)
    runner = asyncio.create_task(created.aresume())
    try:
        yield created
    finally:
        await created.ahalt()
        await runner


def held_until(release):
    async def fake_model(request):
        await release.wait()
        return {"answer": "late"}

    return fake_model


async def test_h_and_enter_halt_from_any_screen_with_the_reason_typed(ledger, tmp_path):
    tables = questions(tmp_path, held_until(asyncio.Event()), 2)
    async with running(ledger, tables, "live") as live, operating(ledger, "live") as user:
        await user.press("3")
        await user.sees("● running", "● 2")
        await user.press("?", "h", ["the wrong prompt"], "enter")
        await user.press("escape")
        await user.sees("■ halted", "The runner has stopped.")
        assert [(halt.reason, halt.drain) for halt in bodies(live, "job.halted")] == [("the wrong prompt", False)]


async def test_a_drain_is_not_shown_as_stopped_until_the_runner_has(ledger, tmp_path):
    tables = questions(tmp_path, held_until(release := asyncio.Event()), 3, run={"rounds": 1, "items_in_flight": 1})
    async with running(ledger, tables, "live"), operating(ledger, "live") as user:
        await user.sees("1 in flight", "· pending")
        await user.press("D")
        await user.press("enter")
        await user.sees("◐ halting", "The runner has NOT stopped yet: 1 call in flight.")
        release.set()
        await user.sees("The runner has stopped.", "✓ late")


async def test_halt_everything_leaves_finished_jobs_alone(ledger, tmp_path, contracts):
    waiting = [ledger.create(job(tmp_path), name=name) for name in ("one", "two")]
    async with operating(ledger) as user:
        await user.press("H", "enter")
    assert [job.status().state for job in (*waiting, contracts)] == ["halted", "halted", "finished"]


async def test_requests_are_approved_and_denied(ledger, tmp_path):
    tables = questions(tmp_path, lambda _: {"answer": "yes"}, 2, gates={"rounds": [1]})
    async with running(ledger, tables, "gated") as gated, operating(ledger, "gated") as user:
        await user.press("5")
        await user.sees("⚑ 2 waiting", "2 requests")
        asked_at = gated.status().position
        await user.press("d")
        await user.press(["too dear"], "enter")
        await user.sees("1 request ─")
        await user.press("a")
        await user.press("enter")
        await user.sees("✓ finished", "Nothing waits")
        assert [(cell.reason, cell.value) for cell in (row["answer"] for row in gated.rows())] == [
            ("denied", None),
            (None, "yes"),
        ]
        await user.press("g", [str(asked_at)], "enter")
        await user.sees("PAST", "2 requests")


async def test_a_refused_override_keeps_what_was_typed(ledger, contracts):
    async with operating(ledger, "contracts") as user:
        await user.press("o")
        await user.press(['Elm; "Fir; Sons"'], "enter")
        await user.sees("an override needs a reason")
        await user.press("tab", ["checked"], "enter")
        await user.sees("✎ Elm")
    assert contracts.row("north")["party"].values == ["Elm", "Fir; Sons"]


async def test_resume_starts_a_runner_in_a_process_of_its_own(ledger, tmp_path):
    (tmp_path / "fake.py").write_text("def answer(request):\n    return {'answer': 'yes'}\n")
    tables = questions(tmp_path, {"function": f"{tmp_path}/fake.py:answer"}, limits={"calls": 0})
    await ledger.arun(tables, name="capped")
    async with operating(ledger, "capped") as user:
        await user.press("r")
        await user.press(["limits.calls=5"], "enter")
        await user.sees("✓ finished", "✓ yes")


async def test_read_only_offers_nothing_that_writes(ledger, tmp_path):
    halted = await ledger.arun(job(tmp_path, limits={"calls": 1}), name="halted")
    before = halted.status().position
    async with operating(ledger, "halted", read_only=True, size=(80, 70)) as user:
        for key in "hHDro5adA":
            await user.press(key)
            assert len(user.app.screen_stack) == 2
        commands = [command.title for command in user.app.get_system_commands(user.app.screen)]
        await user.press("?")
        await user.sees("Step back one event")
        offered = " ".join([user.text, *commands])
        assert "Verify the hash chain" in " ".join(commands)
        assert not [word for word in ("Halt ", "Drain", "Resume", "Override", "Approve", "Deny") if word in offered]
        await user.press("escape", "escape", "escape")
        await user.sees("1 job", "? Keys")
        assert not [word for word in ("Halt ", "Drain", "Resume") if word in user.text]
    assert halted.status().position == before
