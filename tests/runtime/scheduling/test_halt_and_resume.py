import signal
import threading

import anyio
import pytest

from unitledger import InputError, JobBusyError, Ledger, LogError
from unitledger.errors import LogUnavailableError
from unitledger.events.job_events import RunnerStarted
from unitledger.events.store.sqlite import Sqlite

from helpers.jobs import assert_sound, bodies, job, questions, spawn, values, wait_for, write_jsonl


def kinds_after_halt(job):
    kinds = [entry.kind for entry in job.events()]
    return kinds[kinds.index("job.halted") + 1 :]


class Gate:
    """A fake model whose calls wait until they are let through."""

    def __init__(self):
        self.open, self.calls = False, []

    async def __call__(self, request):
        self.calls.append(request.item)
        while not self.open:  # noqa: ASYNC110 (it is opened from other threads)
            await anyio.sleep(0.005)
        return {"answer": "A"}


def running(job, **how):
    thread = threading.Thread(target=job.resume, kwargs=how, daemon=True)
    thread.start()
    return thread


def test_a_halt_cancels_calls_in_flight_and_resume_sends_them_again(any_ledger, tmp_path):
    gate = Gate()
    created = any_ledger.create(questions(tmp_path, {"function": gate, "concurrency": 3}, 10))
    runner = running(created)
    wait_for(lambda: len(gate.calls) == 3)
    assert created.status().oldest_call.item == "q0"

    created.halt("too dear", by="ops")
    runner.join()

    status = created.status()
    assert (status.state, status.halt.by, status.halt.reason, status.calls_in_flight) == (
        "halted",
        "ops",
        "too dear",
        0,
    )
    assert kinds_after_halt(created) == ["call.cancelled"] * 3 + ["runner.stopped"]
    assert created.row("q0")["answer"].reason == "halted"

    gate.open = True
    assert created.resume().state == "finished"
    assert len(values(created)) == 10
    assert_sound(created)


def test_a_drain_lets_calls_in_flight_finish_and_starts_no_more(ledger, tmp_path):
    gate = Gate()
    created = ledger.create(questions(tmp_path, {"function": gate, "concurrency": 3}, 10))
    runner = running(created)
    wait_for(lambda: len(gate.calls) == 3)

    created.halt(drain=True)
    assert created.status().state == "halting"
    gate.open = True
    runner.join()

    assert (len(gate.calls), len(values(created)), created.status().state) == (3, 3, "halted")


def test_a_synchronous_function_is_abandoned_and_logged_as_such(ledger, tmp_path):
    entered, release = threading.Event(), threading.Event()
    created = ledger.create(questions(tmp_path, lambda _: entered.set() or release.wait()))
    runner = running(created)
    entered.wait()

    created.halt()
    runner.join()
    release.set()

    assert kinds_after_halt(created) == ["call.abandoned", "runner.stopped"]


def test_of_two_runners_one_is_refused(any_ledger, tmp_path):
    gate = Gate()
    created = any_ledger.create(questions(tmp_path, gate))
    runner = running(created)
    wait_for(lambda: gate.calls)

    with pytest.raises(JobBusyError):
        created.resume()

    gate.open = True
    runner.join()
    assert (created.status().state, gate.calls) == ("finished", ["q0"])


def test_a_runner_whose_epoch_has_passed_writes_nothing_more(ledger, tmp_path):
    async def usurped(_):
        ledger.job("job").log.append(RunnerStarted(2, "another", 1))
        return {"answer": "A"}

    with pytest.raises(JobBusyError, match="taken this job over"):
        ledger.run(questions(tmp_path, usurped))

    assert list(ledger.job("job").events())[-1].body.by == "another"


@pytest.mark.anyio
async def test_cancelling_an_async_run_halts_the_job(ledger, tmp_path):
    gate = Gate()
    async with anyio.create_task_group() as tasks:
        tasks.start_soon(ledger.arun, questions(tmp_path, gate))
        await anyio.to_thread.run_sync(wait_for, lambda: gate.calls)
        tasks.cancel_scope.cancel()

    halted = await ledger.ajob("job")
    assert ((await halted.astatus()).state, (await halted.astatus()).calls_in_flight) == ("halted", 0)
    gate.open = True
    assert (await halted.aresume(questions(tmp_path, gate))).state == "finished"
    assert [entry.position async for entry in halted.afollow()] == [entry.position for entry in halted.events()]


def test_replies_are_held_while_the_disk_is_full(ledger, tmp_path, monkeypatch):
    refusals, insert = [], Sqlite.insert_events

    def flaky(self, job, records):
        if any(record.kind == "call.returned" for record in records) and len(refusals) < 2:
            refusals.append(1)
            raise LogUnavailableError("database or disk is full")
        insert(self, job, records)

    monkeypatch.setattr(Sqlite, "insert_events", flaky)
    done = ledger.run(questions(tmp_path, lambda _: {"answer": "A"}))

    assert (len(refusals), done.status().calls, values(done)) == (2, 1, {("q0", "answer"): ["A"]})
    assert_sound(done)


def test_a_log_that_breaks_ends_the_run_with_its_error(ledger, tmp_path, monkeypatch):
    def broken(*_):
        raise LogError("it is damaged")

    def model(_):
        monkeypatch.setattr(Sqlite, "insert_events", broken)

    with pytest.raises(LogError, match="damaged"):
        ledger.run(questions(tmp_path, model, 50))


def test_resume_changes_nothing_that_a_decision_depends_on(ledger, tmp_path):
    halted = ledger.run(job(tmp_path, limits={"calls": 1}))

    with pytest.raises(InputError, match=r"\[merge\] differs"):
        halted.resume(changes={"merge.margin": 1})


def test_resume_reads_the_items_that_are_not_in_the_log_whatever_their_new_order(ledger, tmp_path):
    tables = questions(tmp_path, lambda _: {"answer": "A"}, 6, limits={"calls": 2}, run={"items_in_flight": 1})
    halted = ledger.run(tables)
    write_jsonl(tmp_path / "items.jsonl", [{"id": f"q{n}", "question": "?"} for n in (5, 4, 3, 1, 0)])

    status = halted.resume(changes={"limits.calls": 100})

    assert (sorted(halted.table()), status.calls, status.items) == ([f"q{n}" for n in range(6)], 6, 6)


def test_no_more_items_are_open_than_the_job_allows(ledger, tmp_path):
    done = ledger.run(questions(tmp_path, lambda _: {"answer": "A"}, 40, run={"items_in_flight": 4}))

    level, peak = 0, 0
    for entry in done.events(kinds=["item.opened", "item.stopped"]):
        level += 1 if entry.kind == "item.opened" else -1
        peak = max(peak, level)
    assert peak == 4


MODEL = """
import os, time

def answer(request):
    with open("asked", "a") as asked:
        print(request.item, file=asked)
    while request.item >= "q3" and not os.path.exists("go"):
        time.sleep(0.01)
    return {"answer": request.item}
"""
JOB = """
input.path = "items.jsonl"
slots.answer.ask = "{question}"
models.fake = { function = "model.py:answer", concurrency = 2, price = { input = 1, output = 1 } }
"""


@pytest.mark.parametrize("ending", ["halt", signal.SIGINT, signal.SIGTERM, signal.SIGKILL])
def test_a_real_process_is_stopped_and_no_logged_reply_is_bought_again(ledger, tmp_path, cli, ending):
    questions(tmp_path, None, 8)
    (tmp_path / "model.py").write_text(MODEL)
    (tmp_path / "job.toml").write_text(JOB)
    asked = tmp_path / "asked"
    process = spawn(tmp_path, "run", "job.toml", "--name", "real")
    wait_for(lambda: asked.exists() and len(asked.read_text().split()) == 5)

    cli("halt", "real", "--reason", "by hand") if ending == "halt" else process.send_signal(ending)
    process.communicate()

    real = ledger.job("real")
    if ending == signal.SIGKILL:
        assert real.status().state == "dead"
    else:
        assert process.returncode == 3
        assert ("by hand" if ending == "halt" else ending.name) in real.status().halt.reason
    (tmp_path / "go").touch()
    assert cli("resume", "real").status == 0
    assert sorted(asked.read_text().split()) == sorted([f"q{n}" for n in range(8)] + ["q3", "q4"])
    lost = bodies(real, "call.lost")
    assert len(lost) == 2 * (ending == signal.SIGKILL)
    assert all(call.charge == call.released and call.charge.cost_nano_usd for call in lost)
    assert_sound(real)


def test_a_halt_that_comes_before_the_first_runner_holds(ledger, tmp_path, monkeypatch):
    create = Ledger.create
    monkeypatch.setattr(Ledger, "create", lambda *given, **named: (made := create(*given, **named)).halt() and made)

    status = ledger.run(job(tmp_path)).status()

    assert (status.state, status.calls) == ("halted", 0)


def test_input_that_goes_bad_in_mid_run_costs_no_call_in_flight(ledger, tmp_path):
    async def slow(_):
        await anyio.sleep(0.05)
        return {"answer": "A"}

    created = ledger.create(questions(tmp_path, {"function": slow, "concurrency": 50}, 40, run={"items_in_flight": 30}))
    with (tmp_path / "items.jsonl").open("a") as items:
        items.write('{"id": "half')

    with pytest.raises(InputError, match="line 41"):
        created.resume()

    assert len(bodies(created, "call.returned")) == created.status().calls > 0


def test_a_concurrency_that_is_raised_on_resume_is_reached(ledger, tmp_path):
    all_at_once = threading.Barrier(8, timeout=20)

    def model(request):
        return {"answer": "first" if request.item == "q0" else f"place {all_at_once.wait()}"}

    halted = ledger.run(questions(tmp_path, {"function": model, "concurrency": 1}, 9, limits={"calls": 1}))
    halted.resume(changes={"limits.calls": 9, "models.fake.concurrency": 8})

    assert (len(values(halted)), halted.settings.run.items_in_flight) == (9, 16)
