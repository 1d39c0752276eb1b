"""What must hold after any faults. Each check yields its complaints.

They go by the rows that the witness read and by the provider's own records, never by the product's tally.
"""

import math
import traceback
from collections import Counter
from typing import NamedTuple

from simulation.scenario import PRICE
from simulation.witness import OUTCOMES
from simulation.world import World


def nothing_committed_is_lost(world):
    events = world.witness.read()
    if events != world.witness.events or [event.position for event in events] != list(range(1, len(events) + 1)):
        yield "the log is not what it was when it was committed"
    hashes = {event.position: event.hash for event in events}
    for position, head in world.acknowledged.items():
        if hashes.get(position) != head:
            yield f"position {position} was reported, and is not in the log"
    said = [event.body["reason"] for event in events if event.body.get("by") == "someone"]
    if [reason for reason in said if reason.startswith("word")] != world.person.words:
        yield "the person's commands are not each in the log once"


def no_reply_is_dropped(world):
    """Unless its runner died, or had to give the disk up."""
    for arrival in world.provider.arrivals:
        if arrival.delivered and arrival.logged and not (arrival.process.dead or arrival.process.gave_up):
            outcome = world.witness.outcomes.get(arrival.logged.position)
            if not outcome or outcome.kind != "call.returned":
                yield f"the reply to the call at {arrival.logged.position} arrived, and was not logged"


def no_reply_is_bought_again(world):
    replies = world.witness.of("call.returned")
    for arrival in world.provider.arrivals:
        if call := arrival.logged:
            same_task = [r for r in replies if (r.item, r.body["task"]) == (call.item, call.body["task"])]
            if sum(reply.position < call.position for reply in same_task) > arrival.turns:
                yield f"the call at {call.position} asks for a reply that the log had"
    if len(set(world.witness.ids.values())) < len(world.witness.ids):
        yield "an item was opened twice"


def no_call_follows_a_halt(world):
    halts, halt = {}, None  # the first that is in force, by position
    for event in world.witness.events:
        halt = None if event.kind == "job.resumed" else halt or (event if event.kind == "job.halted" else None)
        halts[event.position] = halt
        if halt and event.kind in ("call.dispatched", "tool.started"):
            yield f"{event.kind} at {event.position} follows the halt at {halt.position}"
    # A call that was logged just before a halt is already on its way. One that shares its commit used the budget up.
    on_its_way_s = 2 * world.scenario.thread_s + 0.001
    for arrival in world.provider.arrivals:
        halt = halts.get(arrival.heard)
        is_last = halt and halt.body["cause"] == "budget" and arrival.logged and arrival.logged.time_s == halt.time_s
        if halt and not is_last and arrival.start_s > halt.time_s + on_its_way_s:
            yield f"a call arrived {arrival.start_s - halt.time_s:.2f} s after the halt at {halt.position}"


def every_call_is_logged_first(world):
    for arrival in world.provider.arrivals:
        if not arrival.logged:
            yield f"a call arrived at {arrival.start_s:.2f} s that the log did not have"
    if len(world.provider.tool_runs) > len(world.witness.of("tool.started")):
        yield "a tool ran that the log did not have"


def every_call_is_accounted_for(world):
    witness = world.witness
    paired = len(witness.calls) == len(witness.of(*OUTCOMES)) == len(witness.outcomes.keys() - {None})
    if not paired and not world.failure:
        yield "the calls and their outcomes do not pair up"
    for arrival in world.provider.arrivals:
        outcome = arrival.logged and witness.outcomes.get(arrival.logged.position)
        if outcome and outcome.body["charge"].get("cost_nano_usd", 0) < _nano_usd(arrival.usage):
            yield f"the call at {arrival.logged.position} is charged less than it was billed"
    status = world.person.job.status()
    charged = sum(outcome.body["charge"].get("cost_nano_usd", 0) for outcome in witness.of(*OUTCOMES))
    if (status.calls, round(status.cost_usd * 1e9)) != (len(witness.calls), charged):
        yield "status does not agree with the events"


def no_budget_is_passed(world):
    spent = Counter()
    for arrival in world.provider.arrivals:
        spent.update(calls=1, tokens=_tokens(arrival), cost=_nano_usd(arrival.usage) / 1e9)
        for name, limit in arrival.process.limits.items():
            if spent[name] > limit + 1e-12:
                yield f"limits.{name} = {limit} was passed: {spent[name]}"


def no_gate_is_passed(world):
    gates, cost = world.scenario.tables["gates"], 0
    approvals = [event for event in world.witness.of("approval.answered") if event.body["approved"]]
    for arrival in world.provider.arrivals:
        cost += _nano_usd(arrival.usage)
        needed = {(0, f"spend-{usd:g}") for usd in gates.get("spend", ()) if cost > usd * 1e9}
        if arrival.logged and arrival.round in gates.get("rounds", ()):
            needed.add((arrival.logged.item, f"round-{arrival.round}"))
        if missing := needed - {(e.item, e.body["request"]) for e in approvals if e.position <= arrival.heard}:
            yield f"a call went through {min(missing)} unapproved"


def no_model_is_overloaded(world):
    for name, model in world.scenario.tables["models"].items():
        arrivals = [arrival for arrival in world.provider.arrivals if arrival.model == name]
        for index, arrival in enumerate(arrivals):
            before, now = arrivals[:index], arrival.start_s
            if sum(other.end_s > now and other.process is arrival.process for other in before) >= model["concurrency"]:
                yield f"{name}: concurrency was passed at {now:.2f} s"
            minute = [other for other in before if other.start_s > now - 60]
            if len(minute) >= model.get("requests_per_minute", math.inf):
                yield f"{name}: requests_per_minute was passed at {now:.2f} s"
            tokens = sum(map(_tokens, minute))
            if tokens and tokens + _tokens(arrival) > model.get("tokens_per_minute", math.inf):
                yield f"{name}: tokens_per_minute was passed at {now:.2f} s"
        closed_until = 0
        for event in world.witness.of("call.dispatched", "call.failed", "job.amended"):
            if event.kind == "job.amended":  # it may be another endpoint now
                closed_until = 0
            elif event.body["model"] == name and event.kind == "call.dispatched" and event.time_s < closed_until:
                yield f"{name}: the call at {event.position} did not wait as the endpoint had asked"
            elif event.body["model"] == name and event.body.get("reason") == "retry_after":
                closed_until = event.time_s + 3 - 0.001


def no_tool_runs_unasked(world):
    runs = Counter()
    for subject, approvals in world.provider.tool_runs:
        runs[subject] += 1
        if runs[subject] > approvals + world.scenario.tables["tools"]["notify"]["safe"]:
            yield f"the tool ran {runs[subject]} times for {subject}, with {approvals} approvals"


def the_job_finishes(world):
    if world.failure:
        yield "".join(traceback.format_exception(world.failure))
        return
    rows = world.person.job.table()
    if list(rows) != [record["id"] for record in world.scenario.records]:
        yield f"the table has the rows {list(rows)}"
    for row in rows.values():
        for slot, cell in row.cells.items():
            if not cell.values and cell.reason in (None, "halted", "over_budget", "waiting", "pending"):
                yield f"{row.item} has finished, and {slot} is empty for the reason {cell.reason}"


def the_log_verifies(world):
    if not (verified := world.person.job.verify()).ok:
        yield str(verified)


def the_log_replays(world):
    if not (replayed := world.person.job.replay()).ok:
        yield str(replayed)


CHECKS = (
    nothing_committed_is_lost,
    no_reply_is_dropped,
    no_reply_is_bought_again,
    no_call_follows_a_halt,
    every_call_is_logged_first,
    every_call_is_accounted_for,
    no_budget_is_passed,
    no_gate_is_passed,
    no_model_is_overloaded,
    no_tool_runs_unasked,
    the_job_finishes,
    the_log_verifies,
    the_log_replays,
)


class Verdict(NamedTuple):
    complaints: dict  # the first of each check, by its name
    faults: Counter
    kinds: Counter  # of the log's events
    compared: bool  # with the same job under no fault
    head: bytes


def simulate(scenario, folder, empty_log):
    with World(scenario, folder).played(empty_log) as world:
        complaints = {check.__name__: complaint for check in CHECKS if (complaint := _first(check(world)))}
        compared = scenario.harmless and not complaints
        result = compared and _result(world)
    if compared:
        with World(scenario.without_faults(), folder).played(empty_log) as calm:
            if calm.failure or result != _result(calm):
                complaints["the_table_is_unchanged"] = f"{result} should be {calm.failure or _result(calm)}"
    events = world.witness.events
    return Verdict(complaints, world.struck, Counter(event.kind for event in events), compared, events[-1].hash)


def _first(complaints):
    try:
        return next(complaints, None)
    except Exception:  # a log that the product cannot read
        return traceback.format_exc()


def _result(world):
    """The table with its scores, and how many replies it took."""
    return {row.item: row.cells for row in world.person.job.rows()}, len(world.witness.of("call.returned"))


def _tokens(arrival):
    return arrival.usage.input_tokens + arrival.usage.output_tokens


def _nano_usd(usage):
    return (usage.input_tokens * PRICE["input"] + usage.output_tokens * PRICE["output"]) * 1000
