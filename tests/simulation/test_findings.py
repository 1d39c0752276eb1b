"""Faults that the simulation found, each reduced to the least that shows it."""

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
