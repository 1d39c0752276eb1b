"""What a person can do to a job, each as a form."""

import csv
import shlex

from unitledger import Cell, Job, Ledger, Status
from unitledger.errors import InputError, UnitledgerError
from unitledger.runtime.control import Action
from unitledger.runtime.detach import detach
from unitledger.runtime.views.requests import OpenRequest
from unitledger.runtime.views.text import count, halt_text
from unitledger.tui.dialogs import Answers, Form
from unitledger.tui.session import Place, Session, View
from unitledger.tui.words import cell_text, line, quote, say, spend_text

_REASON = "Reason (optional)"
_OVERRIDES: dict[str, tuple[Action, bool]] = {
    "Set it to the value": ("set", False),
    "Clear it": ("clear", False),
    "Reject the value (if none is given, all that it holds)": ("reject", False),
    "Reject, and ask the models again": ("reject", True),
}


def halt(session: Session, name: str, *, drain: bool) -> Form:
    def act(ledger: Ledger, answers: Answers) -> str:
        logged = ledger.job(name).halt(answers.texts[0], drain=drain)
        return f"The halt of {name} is logged." if logged else f"{name} had already finished."

    note = "No call starts after this, and those in flight " + ("may finish." if drain else "are cancelled.")
    return Form(f"{'Drain' if drain else 'Halt'} {name}", quote(note), [_REASON], session.location, act)


def halt_all(session: Session) -> Form:
    def act(ledger: Ledger, answers: Answers) -> str:
        halted, problems = 0, []
        for job in ledger.jobs():
            try:  # one damaged job must not keep the others running
                halted += not _is_at_rest(job) and job.halt(answers.texts[0])
            except UnitledgerError as error:
                problems.append(f"{job.name} is not halted: {error}")
        if problems:
            raise UnitledgerError("\n".join([f"{count(halted, 'job')} halted.", *problems]))
        return f"A halt is logged for {count(halted, 'job')}."

    note = quote("Every unfinished job in this log is halted, and its calls in flight are cancelled.")
    return Form("Halt every job", note, [_REASON], session.location, act)


def _is_at_rest(job: Job) -> bool:
    tally = job.log.tally()
    return tally.finished or (tally.halt is not None and tally.runner is None)


def resume(session: Session, status: Status) -> Form:
    def act(ledger: Ledger, answers: Answers) -> str:
        try:
            changes = shlex.split(answers.texts[0])
        except ValueError:
            raise InputError("a quote is not closed") from None
        notices = detach(ledger.location, ledger.job(status.name).log, [f"--set={change}" for change in changes])
        return f"{status.name} was resumed in the background, with its warnings in {notices}."

    facts = say(halt_text(status.halt) if status.halt else ""), f"It has spent {spend_text(status)}."
    note = line(*facts, "Its runner goes on when this window closes.", gap="\n")
    return Form(f"Resume {status.name}", note, ["Changes, such as limits.cost=5 (optional)"], session.location, act)


def answer(view: View, requests: list[OpenRequest], *, approved: bool) -> Form:
    def act(ledger: Ledger, answers: Answers) -> str:
        job = ledger.job(view.name)
        (job.approve if approved else job.deny)(*(request.id for request in requests), reason=answers.texts[0])
        return _with_runner(job, f"{'Approved' if approved else 'Denied'} {what}.")

    what, first = count(len(requests), "request"), requests[0]
    more = f"and {len(requests) - 1:,} more" * (len(requests) > 1)
    note = line(say(f"{first.item or 'The whole job'}: {first.question}"), more, gap="\n")
    return Form(f"{'Approve' if approved else 'Deny'} {what}", note, [_REASON], view.session.location, act)


def override(view: View, place: Place, cell: Cell) -> Form:
    slot = view.settings.slots[place.slot]

    def act(ledger: Ledger, answers: Answers) -> str:
        (text, reason), (action, reopen), job = answers.texts, _OVERRIDES[answers.choice], ledger.job(view.name)
        values = next(csv.reader([text], delimiter=";", skipinitialspace=True)) if slot.is_set else [text]
        values = [] if action == "clear" else [value.strip() for value in values if value.strip()]
        job.override(*place, action, *values, reason=reason, reopen=reopen)
        return _with_runner(job, "The slot is back in the residual.") if reopen else "The override is logged."

    value = "ENTITY=VALUE" if slot.keyed else "Value"
    fields = [f'{value}; {value}; … (quote one that holds a ";")' if slot.is_set else value, "Reason (Tab comes here)"]
    title = f"Override {place.slot} of {place.item}"
    return Form(title, line("Now", cell_text(cell)), fields, view.session.location, act, list(_OVERRIDES))


def _with_runner(job: Job, said: str) -> str:
    return said if job.status().goes_on else f"{said} No runner is at work: r resumes the job."
