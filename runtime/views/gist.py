"""An event in a few words."""

from itertools import islice

from unitledger.events import decisions, facts, job_events, supervision
from unitledger.events.codec import Event, encode
from unitledger.events.prompt import as_text
from unitledger.operators.pool import Proposal, Value
from unitledger.operators.rules import ONE
from unitledger.operators.table import Standing
from unitledger.runtime.views.entries import LogEntry
from unitledger.runtime.views.text import count, one_line, spaced, usd, who_and_why

_MOST = 200


def gist(entry: LogEntry) -> str:
    if entry.body is None:
        return "(erased or withheld)"
    return one_line(_words(entry.body, entry)[: 4 * _MOST], _MOST)


def _words(event: Event, entry: LogEntry) -> str:
    match event:
        case Standing():
            return f"{_value(event)}: {spaced(event.verdict)}, score {event.score / ONE:g}"
        case Proposal():
            return f"{_value(event)}, by task {event.task}" + f": {event.fault}" * bool(event.fault)
        case facts.CallMade():
            return f"task {event.task} to {event.model}"
        case facts.CallReturned():
            return f"task {event.task}, {usd(entry.cost_usd)}: {event.reply.text}"
        case facts.CallFailed() | facts.FailureReused() | facts.TaskSkipped():
            return f"task {event.task}: {event.reason}"
        case facts.CallEnded() | facts.ReplyMissing():
            return f"task {event.task}"
        case facts.ReplyRead():
            return f"task {event.task} {event.unreadable or event.critique or event.choice}"
        case facts.ItemOpened():
            return event.unreadable or f"{count(len(event.documents), 'document')}, {count(len(event.fields), 'field')}"
        case facts.TextStored():
            return event.text
        case decisions.RoundOpened():
            return f"round {event.round}, with {count(len(event.tasks), 'task')}"
        case decisions.RoundMerged():
            return f"round {event.round}: {event.supply.new:,} of {count(event.supply.values, 'value')} new"
        case decisions.ResidualFound():
            gaps = ", ".join(f"{slot} ({gap.reason})" for slot, gap in islice(event.gaps.items(), 20))
            return f"after round {event.round}: {gaps or 'nothing is left'}"
        case decisions.ItemStopped():
            return spaced(event.reason) + ", and needs review" * event.review
        case decisions.GateReached() | supervision.ApprovalRequested():
            return event.question
        case job_events.JobStarted():
            return f"{count(event.items, 'item')} and {count(len(event.settings.slots), 'slot')}, by {event.by}"
        case job_events.JobHalted():
            return who_and_why(event)
    return encode(event).decode().removeprefix("{}")


def _value(value: Value) -> str:
    return f"{value.slot} = {f'{value.label}: ' * bool(value.label)}{as_text(value.value)}"
