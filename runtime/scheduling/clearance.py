"""The check on each call, made in the very transaction that logs it."""

from typing import Literal

from unitledger.events.facts import CallDispatched, ToolStarted
from unitledger.events.job_events import JobHalted
from unitledger.events.settings import Gates
from unitledger.events.store.transaction import Transaction
from unitledger.events.supervision import ApprovalRequested
from unitledger.events.tally import NANO
from unitledger.runtime import budget

Clearance = Literal["go", "hold", "refuse"]
RUNNER = "unitledger"  # who halts a job when no person does


def clear(transaction: Transaction, call: CallDispatched | ToolStarted, gates: Gates) -> Clearance:
    """A call that does not fit is held while others are in flight: they rarely use all that they reserve."""
    tally = transaction.tally
    if tally.halt:
        return "refuse"
    if isinstance(call, ToolStarted):
        return "go"
    used_up, no_room = (
        budget.out_of_calls(tally) or budget.out_of_time(tally),
        budget.out_of_room(tally, call.reserved),
    )
    if used_up or (no_room and not tally.calls_in_flight):
        transaction.append(JobHalted(RUNNER, used_up or no_room, "budget", drain=True))
        return "refuse"
    if no_room or tally.asking or not tally.loads[call.model].has_room(call, transaction.time_us):
        return "hold"
    for usd in sorted(gates.spend):
        request = f"spend-{usd:g}"
        if request not in tally.approved and budget.committed_nano_usd(tally, call.reserved) > usd * NANO:
            if not tally.calls_in_flight:
                transaction.append(ApprovalRequested(request, f"Go on past a spend of ${usd:g}?"))
            return "hold"
    return "go"
