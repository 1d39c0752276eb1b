"""The rules of the design, as properties of whole jobs."""

import itertools
import os
import subprocess
import sys
from collections import Counter
from pathlib import Path

import anyio
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from msgspec.structs import replace

from unitledger.events.decisions import Decision, ItemStopped, RoundOpened, ValueAdmitted
from unitledger.events.facts import CallDispatched, CallReturned, Charge
from unitledger.events.job_events import JobHalted
from unitledger.runtime.scheduling.scribe import Scribe
from unitledger.runtime.views.table import row_of

from helpers.jobs import assert_sound, bodies, copy_job, decisions, job, read_marks, values

marks = st.lists(
    st.tuples(st.sampled_from(["law", "party"]), st.sampled_from(["Ash", "ash", "Elm", "Oak"])), max_size=3
)
documents = st.lists(
    marks.map(lambda pairs: "Text. " + " ".join(f"{s}={v};" for s, v in pairs)), min_size=1, max_size=7
)


@settings(max_examples=25)
@given(
    documents, st.permutations(range(3)), st.sampled_from(["independent", "debate", "dynamic"]), st.sampled_from([0, 1])
)
def test_any_order_of_replies_gives_the_same_table_and_decisions(ledger, tmp_path, texts, order, topology, margin):
    def run(delays):
        async def model(request):
            await anyio.sleep(0.003 * delays[request.worker])
            return read_marks(request)

        tables = {"run": {"topology": topology}, "roles": {"reader": {"count": 3, "window": 1}}}
        return ledger.run(job(tmp_path, model, items={"a": texts}, merge={"margin": margin}, **tables))

    first, second = run([0, 0, 0]), run(order)

    assert first.table() == second.table()
    assert decisions(first) == decisions(second)


def test_decisions_do_not_depend_on_the_hash_seed(ledger, tmp_path):
    texts = [f"party=P{n % 5}; party=Q{n % 3}; law=L{n % 2};" for n in range(12)]
    ledger.run(job(tmp_path, items={"a": texts}, roles={"reader": {"count": 3, "window": 1}}), name="seeded")

    for seed in "12":
        command = [sys.executable, "-m", "unitledger", "replay", "seeded"]
        subprocess.run(command, cwd=Path(ledger.location).parent, env=os.environ | {"PYTHONHASHSEED": seed}, check=True)


def test_live_state_equals_the_fold_at_every_position(ledger, tmp_path, monkeypatch):
    def snapshot(item):
        return row_of(item), item.phase, sorted(item.pending), dict(item.read), repr(item.gaps), list(item.texts)

    live, record = {}, Scribe.record

    def record_and_look(self, event):
        record(self, event)
        live[id(event)] = event, self.item.opened.id, snapshot(self.item)

    monkeypatch.setattr(Scribe, "record", record_and_look)
    done = ledger.run(job(tmp_path))

    header = done.log.header()
    for name in ("north", "south"):
        seen = [(event, state) for event, item, state in live.values() if item == name]
        logged = [e for e in done.events(item=name) if e.kind not in ("item.opened", "call.dispatched")]
        assert [entry.body for entry in logged] == [event for event, _ in seen]
        for entry, (_, state) in zip(logged, seen, strict=True):
            assert snapshot(done.log.item(header, entry.item, entry.position)) == state


@pytest.mark.parametrize("topology", ["independent", "dynamic"])
def test_a_stop_at_any_event_then_resume_gives_the_same_table(ledger, tmp_path, topology):
    asked = Counter()

    async def model(request):
        asked["calls"] += 1
        return read_marks(request)

    tables = job(tmp_path, model, run={"topology": topology, "rounds": 2}, roles={"reader": {"count": 2}})
    whole = ledger.run(tables)
    status = whole.status()

    for position in range(1, status.position, 1 if topology == "independent" else 3):
        cut = copy_job(whole, ledger, f"cut-{position}", until=position)
        kept, asked["calls"] = len(bodies(cut, "call.returned")), 0

        assert cut.resume(tables).state == "finished"

        assert asked["calls"] == status.calls - kept, "a reply in the log was bought again"
        assert cut.table() == whole.table()
        assert decisions(cut) == decisions(whole)
        assert cut.replay().ok


@pytest.mark.parametrize(
    ("kind", "forge"),
    [
        (ValueAdmitted, lambda event: replace(event, value="Forged")),
        (ValueAdmitted, lambda event: replace(event, score=event.score + 1)),
        (ValueAdmitted, lambda event: None),
        (ItemStopped, lambda event: replace(event, reason="complete")),
        (RoundOpened, lambda event: replace(event, tasks=event.tasks[::-1])),
    ],
)
def test_replay_names_a_decision_that_was_forged_with_a_valid_chain(ledger, tmp_path, kind, forge):
    honest = ledger.run(job(tmp_path))
    target = next(entry.position for entry in honest.events() if isinstance(entry.body, kind))

    forged = copy_job(honest, ledger, "forged", edit=lambda at, event: forge(event) if at == target else event)

    assert forged.verify().ok
    result = forged.replay()
    assert (result.ok, result.position) == (False, target)
    assert result.expected.startswith(kind.kind)


def test_replay_counts_every_decision(ledger, tmp_path):
    done = ledger.run(job(tmp_path))

    assert done.replay().decisions == sum(isinstance(body, Decision) for body in bodies(done))


def test_replay_refuses_a_call_after_a_halt(ledger, tmp_path):
    honest = ledger.run(job(tmp_path))

    forged = copy_job(honest, ledger, "forged", edit=lambda at, event: JobHalted("x", "y") if at == 2 else event)

    assert forged.replay().expected == "no call, as the job was halted"


def test_replay_refuses_a_call_past_a_limit(ledger, tmp_path):
    honest = ledger.run(job(tmp_path, limits={"calls": 100}))
    third = next(itertools.islice(honest.events(kinds=[CallDispatched.kind]), 2, None)).position

    def lower(position, event):
        limits = position == 1 and replace(event.settings.limits, calls=2)
        return replace(event, settings=replace(event.settings, limits=limits)) if limits else event

    assert copy_job(honest, ledger, "forged", edit=lower).replay().position == third


def test_a_log_is_read_with_no_input_and_no_code(ledger, tmp_path):
    done = ledger.run(job(tmp_path))
    before = values(done)
    (tmp_path / "items.jsonl").unlink()

    reopened = ledger.job(done.name)

    assert values(reopened) == before
    assert "Between Alder Ltd" in reopened.why("north", "party").calls[0].prompt
    assert_sound(reopened)


def test_replay_refuses_a_charge_that_was_forged(ledger, tmp_path):
    honest = ledger.run(job(tmp_path))

    def waive(_, event):
        return replace(event, charge=Charge()) if isinstance(event, CallReturned) else event

    assert copy_job(honest, ledger, "forged", edit=waive).replay().expected.startswith("a charge")
