"""The check on each call, made in the very transaction that logs it."""

from typing import Literal

from unitledger.events.facts import CallDispatched, ToolStarted
from unitledger.events.job_events import JobHalted
from unitledger.events.settings import Gates
from unitledger.events.store.transaction import Transaction
from unitledger.events.supervision import ApprovalRequested
from unitledger.runtime.budget import obstacle

Clearance = Literal["go", "hold", "refuse"]
RUNNER = "unitledger"  # who halts a job when no person does


def clear(transaction: Transaction, call: CallDispatched | ToolStarted, gates: Gates) -> Clearance:
    """A call that does not fit is held while others are in flight: they rarely use all that they reserve."""
    tally = transaction.tally
    if (found := obstacle(tally, call, gates, transaction.time_us)) is None:
        return "go"
    match found.kind:
        case "halt":
            return "refuse"
        case "used_up" | "no_room" if found.kind == "used_up" or not tally.calls_in_flight:
            transaction.append(JobHalted(RUNNER, found.reason, "budget", drain=True))
            return "refuse"
        case "gate" if not tally.asking and not tally.calls_in_flight:
            transaction.append(ApprovalRequested(found.request, found.reason))
    return "hold"
