"""Each check of the simulation can fail: a fault planted in the product makes it complain."""

from itertools import count, islice

import anyio
import pytest
from msgspec.structs import replace
from simulation.checks import CHECKS, simulate
from simulation.scenario import draw

from unitledger.events.decisions import ValueRejected
from unitledger.events.facts import CallLost, Charge
from unitledger.events.load import Load
from unitledger.events.settings import Gates
from unitledger.events.store.job_log import JobLog
from unitledger.events.store.transaction import Transaction
from unitledger.runtime.scheduling import clearance, item_run, writer
from unitledger.runtime.scheduling.endpoint import Endpoint
from unitledger.runtime.scheduling.journal import Journal
from unitledger.runtime.scheduling.runner import Runner
from unitledger.runtime.scheduling.tool_steps import ToolSteps
from unitledger.runtime.scheduling.workforce import Shift
from unitledger.runtime.scheduling.writer import Ticket, Writer

MOST_SEEDS = 60
PLANTS = []


def plant(owner, name, caught_by, saying="", *, given=()):
    """Replace `owner.name` by the function, which is passed the real one first.

    To save time, only those seeds are tried whose scenario has each of the words `given`.
    """

    def register(fault):
        PLANTS.append(pytest.param(owner, name, fault, caught_by, saying, given, id=fault.__name__))
        return fault

    return register


@plant(Writer, "_landed", "nothing_committed_is_lost", given=["disk_full"])
def a_failed_commit_is_taken_to_have_landed(_, self):
    return self._in_doubt


@plant(Writer, "_landed", "every_call_is_accounted_for", "pair up", given=["lost_acknowledgement"])
def a_commit_in_doubt_is_written_again(_, self):
    return None


@plant(Journal, "_persist", "no_reply_is_dropped", given=["disk_full"])
async def replies_are_not_held_for_a_full_disk(_, self, *batch):
    return await anyio.to_thread.run_sync(self._writer.write, *batch)


@plant(Shift, "load", "no_reply_is_bought_again", given=["crash_after_commit"])
async def a_resume_forgets_unread_replies(load, *arguments):
    item = await load(*arguments)
    for number in item.pending:
        item.work[number].calls.clear()
    return item


@plant(writer, "clear", "no_call_follows_a_halt", "follows", given=["halt", "drain"])
def the_commit_does_not_look_for_a_halt(clear, transaction, *arguments):
    return "go" if transaction.tally.halt else clear(transaction, *arguments)


@plant(Endpoint, "complete", "no_call_follows_a_halt", "arrived", given=["drain"])
async def a_logged_call_waits_before_it_is_sent(complete, *arguments):
    await anyio.sleep(2)
    return await complete(*arguments)


@plant(Journal, "dispatch", "every_call_is_logged_first")
async def a_call_does_not_wait_for_its_commit(_, self, item, call):
    self.record(item, Ticket(call))
    return True


@plant(Transaction, "append", "every_call_is_accounted_for", "less than", given=["kill"])
def a_lost_call_is_free(append, self, event, *arguments):
    append(self, replace(event, charge=Charge()) if isinstance(event, CallLost) else event, *arguments)


@plant(clearance, "obstacle", "no_budget_is_passed", "calls", given=["calls"])
def calls_are_not_counted(obstacle, tally, *others):
    return obstacle(replace(tally, limits=replace(tally.limits, calls=None)), *others)


@plant(clearance, "obstacle", "no_budget_is_passed", "tokens", given=["tokens"])
def calls_in_flight_reserve_no_tokens(obstacle, tally, *others):
    return obstacle(replace(tally, reserved_tokens=0), *others)


@plant(clearance, "obstacle", "no_budget_is_passed", "cost", given=["cost"])
def only_what_has_been_spent_counts(obstacle, tally, *others):
    return obstacle(replace(tally, reserved_nano_usd=-(10**15)), *others)


@plant(writer, "clear", "no_gate_is_passed", given=["spend"])
def spend_gates_are_ignored(clear, transaction, call, _):
    return clear(transaction, call, Gates())


@plant(Endpoint, "__init__", "no_model_is_overloaded", "concurrency")
def each_model_gets_a_place_too_many(create, self, name, model, client):
    create(self, name, replace(model, concurrency=model.concurrency + 1), client)


@plant(Load, "has_room", "no_model_is_overloaded", "requests_per_minute", given=["requests_per_minute"])
def a_minute_is_too_short_for_requests(has_room, self, call, now_us):
    return has_room(self, call, now_us + 10_000_000)


@plant(Load, "has_room", "no_model_is_overloaded", "tokens_per_minute", given=["tokens_per_minute"])
def ended_calls_use_no_tokens(has_room, self, *arguments):
    return has_room(replace(self, recent=[]), *arguments)


@plant(Load, "has_room", "no_model_is_overloaded", "did not wait", given=["retry_after"])
def the_endpoints_wait_is_ignored(has_room, self, *arguments):
    return has_room(replace(self, closed_until_us=0), *arguments)


@plant(ToolSteps, "_is_approved", "no_tool_runs_unasked", given=["notify", "kill"])
def one_approval_covers_every_run(is_approved, self, start, _, question):
    return is_approved(self, start, 0, question)


@plant(Runner, "_hear", "the_job_finishes", "stuck", given=["notify"])
def mail_wakes_nobody(hear, self, tally, _):
    hear(self, tally, [])


@plant(Runner, "_unfinished_items", "the_job_finishes", "is empty", given=["kill"])
def a_resume_leaves_open_items_behind(_, self):
    return []


@plant(JobLog, "add_salt", "the_log_verifies")
def another_salt_is_stored_than_is_used(add_salt, self, item, salt):
    add_salt(self, item, salt[::-1])
    return salt


@plant(item_run, "decide", "the_log_replays")
def rejections_are_not_logged(decide, item):
    return [decision for decision in decide(item) if not isinstance(decision, ValueRejected)]


@plant(Endpoint, "next_step", "the_table_is_unchanged", given=["retry"])
def nothing_is_retried(*_, **__):
    return "give_up"


@pytest.mark.parametrize(("owner", "name", "fault", "caught_by", "saying", "given"), PLANTS)
def test_the_simulation_catches(owner, name, fault, caught_by, saying, given, monkeypatch, tmp_path, empty_log):
    real = getattr(owner, name)
    monkeypatch.setattr(owner, name, lambda *arguments: fault(real, *arguments))
    if saying == "concurrency":  # which the log guards as well
        monkeypatch.setattr(Load, "has_room", lambda *_: True)
    scenarios = (s for s in map(draw, count()) if all(repr(word) in repr(s) for word in given))

    verdicts = (simulate(scenario, tmp_path, empty_log) for scenario in islice(scenarios, MOST_SEEDS))

    assert any(caught_by in v.complaints and saying in v.complaints[caught_by] for v in verdicts)


def test_every_check_has_a_fault_planted_for_it():
    checks = {check.__name__ for check in CHECKS} | {"the_table_is_unchanged"}

    assert {planted.values[3] for planted in PLANTS} == checks
