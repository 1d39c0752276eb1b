"""Faults that the simulation found, each reduced to the least that shows it."""

import anyio
import pytest

from unitledger.errors import LogUnavailableError
from unitledger.events.store.database import Database

from helpers.jobs import assert_sound, bodies, questions


def test_a_call_is_not_sent_if_a_halt_came_while_its_commit_was_in_doubt(ledger, tmp_path, monkeypatch):
    sent, end = [], Database.end
    job = ledger.create(questions(tmp_path, sent.append))

    def lose_the_acknowledgement(database, *, commit):
        end(database, commit=commit)
        if bodies(job, "call.dispatched"):
            monkeypatch.undo()
            job.halt()
            raise LogUnavailableError("disk I/O error")

    monkeypatch.setattr(Database, "end", lose_the_acknowledgement)

    assert (job.resume().state, sent) == ("halted", [])
    assert [ending.charge.tokens for ending in bodies(job, "call.cancelled")] == [0]
    assert (job.resume().state, len(sent)) == ("finished", 1)
    assert_sound(job)


@pytest.mark.parametrize(("pace", "dispatched"), [({}, 1), ({"requests_per_minute": 9}, 2)])
def test_a_paced_call_is_logged_anew_if_its_commit_was_in_doubt(ledger, tmp_path, monkeypatch, pace, dispatched):
    sent, end = [], Database.end
    tables = questions(tmp_path, lambda request: sent.append(request) or {"answer": "yes"})
    job = ledger.create(
        tables, changes={f"models.{name}.{key}": pace[key] for name in tables["models"] for key in pace}
    )

    def lose_the_acknowledgement(database, *, commit):
        end(database, commit=commit)
        if bodies(job, "call.dispatched"):
            monkeypatch.undo()
            raise LogUnavailableError("disk I/O error")

    monkeypatch.setattr(Database, "end", lose_the_acknowledgement)

    assert (job.resume().state, len(sent), len(bodies(job, "call.dispatched"))) == ("finished", 1, dispatched)
    assert_sound(job)


@pytest.mark.anyio
async def test_an_item_that_is_settled_at_a_gate_and_reopened_can_still_be_approved(ledger, tmp_path):
    job = ledger.create(questions(tmp_path, lambda _: {"answer": "theirs"}, gates={"rounds": [1]}))

    async def run_until(kind):
        with anyio.CancelScope() as scope:
            await job.aresume(on_progress=lambda tally: tally.count(kind) and scope.cancel())

    await run_until("gate.reached")
    job.override("q0", "answer", "set", "mine", reason="I know")
    await job.aresume()
    job.override("q0", "answer", "reject", reason="I did not", reopen=True)
    await run_until("item.reopened")

    (request,) = job.requests()
    job.approve(request.id)
    assert ((await job.aresume()).state, job.row("q0")["answer"].value) == ("finished", "theirs")
