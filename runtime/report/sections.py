"""The sections that follow the table. Each is a function of a job and a position, listed in `SECTIONS`."""

from collections.abc import Callable
from itertools import islice

import msgspec

from unitledger.events.codec import Event, encode
from unitledger.events.job_events import JOB, ItemErased, JobAmended, JobHalted, JobResumed
from unitledger.events.prompt import as_text
from unitledger.events.store.job_log import JobLog
from unitledger.events.supervision import ApprovalAnswered, CellOverridden, RetryRequested
from unitledger.events.tally import MAIL, NANO, OUTCOMES
from unitledger.runtime.api import Job
from unitledger.runtime.report.plots import Plot, bar_plot, line_plot
from unitledger.runtime.report.rendering import Section, render
from unitledger.runtime.report.search import search
from unitledger.runtime.views.rounds import rounds_of
from unitledger.runtime.views.status import as_time
from unitledger.runtime.views.text import duration, items_and_documents, usd

MOST_ACTIONS = 2000
_POINTS = 200
_ACTIONS = (*MAIL, "job.halted", "job.resumed", "job.amended", "item.erased")


def rounds_and_spend(job: Job, at: int) -> Section:
    rounds = rounds_of(job.log, at)
    names = [str(summary.round) for summary in rounds]
    plots = [
        bar_plot("Slots left open, by round", names, [r.residual for r in rounds], _whole),
        bar_plot("Share of new values, by round", names, [r.supply or 0.0 for r in rounds], "{:.0%}".format),
        _spend_plot(job.log),
    ]
    return Section("rounds", "Rounds and spend", render("rounds.html", rounds=rounds, figures=plots))


def _whole(number: float) -> str:
    return f"{number / 1e6:g}M" if number >= 1e6 else f"{number:,.0f}"


def _spend_plot(log: JobLog) -> Plot:
    """In money, or in tokens where the models have no price."""
    tally = log.tally()
    priced, span_us = tally.cost_nano_usd > 0, tally.runner_seen_us - tally.started_us
    totals: dict[int, tuple[float, float]] = {-1: (0, 0)}  # the last of each stretch of time
    spent = 0
    for record in log.records(until=tally.position, kinds=OUTCOMES):
        spent += record.cost_nano_usd if priced else record.input_tokens + record.output_tokens
        after_us = record.time_us - tally.started_us
        totals[after_us * _POINTS // (span_us or 1)] = after_us / 1e6, spent / NANO if priced else spent
    title, label = ("Spend", usd) if priced else ("Tokens", _whole)
    return line_plot(f"{title} since the start", list(totals.values()), duration, label)


def human_actions(job: Job, at: int) -> Section:
    records = job.log.records(until=at, kinds=_ACTIONS)
    actions = [
        (
            r.position,
            as_time(r.time_us),
            "" if r.item == JOB else job.log.items.id(r.item) or "(erased)",
            *_action(r.event()),
        )
        for r in islice(records, MOST_ACTIONS)
    ]
    return Section("people", "Human actions", render("people.html", actions=actions, more=sum(1 for _ in records)))


def _action(event: Event | None) -> tuple[str, str, str]:
    """Who did what, and why."""
    match event:
        case CellOverridden():
            values = "; ".join(as_text(value.value) for value in event.values)
            done = {"set": f"set {event.slot} to {values}", "reject": f"rejected {values} for {event.slot}"}
            return (
                event.by,
                done.get(event.action, f"cleared {event.slot}") + ", and reopened it" * event.reopen,
                event.reason,
            )
        case ApprovalAnswered():
            return event.by, f"{'approved' if event.approved else 'denied'} {event.request}", event.reason
        case RetryRequested():
            return event.by, "asked again for failed calls", event.reason
        case JobHalted():
            return event.by, "halted the job" + f" ({event.cause})" * (event.cause != "person"), event.reason
        case JobResumed():
            return event.by, "resumed the job", ""
        case JobAmended():
            return event.by, f"changed limits or models. The limits are now {encode(event.limits).decode()}", ""
        case ItemErased():
            return event.by, f"erased {items_and_documents(event.items)}", event.reason
    return "", "(erased or withheld)", ""


def settings(job: Job, at: int) -> Section:
    text = msgspec.json.format(encode(job.log.header(at).settings)).decode()
    return Section("settings", "Settings", render("settings.html", text=text))


# One that does not apply to a job returns None.
SECTIONS: list[Callable[[Job, int], Section | None]] = [search, rounds_and_spend, human_actions, settings]
