"""Trying each part of a job, so that its mistakes show together and before the money is spent."""

from collections.abc import Awaitable, Callable
from functools import partial

import anyio
from msgspec import Struct
from msgspec.structs import replace

from unitledger.errors import InputError
from unitledger.events.messages import Message, Reply
from unitledger.events.model_settings import Model
from unitledger.events.tally import NANO
from unitledger.runtime import models
from unitledger.runtime.budget import charge_for
from unitledger.runtime.checks import Checks
from unitledger.runtime.jobfile.loading import Changes, JobFile, JobSource, load_job
from unitledger.runtime.models.base import CallError, Client, Request, ToolSpec
from unitledger.runtime.preflight.rehearsal import Rehearsal
from unitledger.runtime.tools import open_toolbox
from unitledger.runtime.views.text import count, one_line, usd

PATIENCE_S = 90.0  # for an endpoint, or its timeout_s if that is shorter
_ADAPTATIONS = 2  # a client may have to learn the name of the token limit, and that schemas are refused

_PROMPT = (Message("user", 'Reply with the JSON object {"ok": true}, and nothing else.'),)
_SCHEMA = {
    "type": "object",
    "properties": {"ok": {"type": "boolean"}},
    "required": ["ok"],
    "additionalProperties": False,
}
_TOOL = ToolSpec("unused", "Do not call this.", {"type": "object", "properties": {}})


class Finding(Struct, frozen=True):
    subject: str  # the job file, or a key of it
    ok: bool
    detail: str


class Diagnosis(Struct, frozen=True):
    ok: bool
    findings: tuple[Finding, ...]


def doctor(job: JobSource, changes: Changes | None = None) -> Diagnosis:
    """Check the file and input, make one small call to each model, and start each server. It writes no log."""
    return anyio.run(adoctor, job, changes)


async def adoctor(job: JobSource, changes: Changes | None = None) -> Diagnosis:
    try:
        loaded = await anyio.to_thread.run_sync(load_job, job, changes)
    except InputError as error:
        return Diagnosis(False, (Finding("job file", False, str(error)),))
    settings, requests = loaded.settings, list[Request]()
    trials: dict[str, Callable[[], Awaitable[str]]] = {
        "input": partial(anyio.to_thread.run_sync, _try_input, loaded, requests),
    }
    if settings.reuse.live:
        trials |= {f"models.{name}": partial(_try_model, loaded, name, requests) for name in settings.models_in_use}
        trials |= {f"tools.{name}": partial(_try_tool, loaded, name) for name in settings.tools}
    if any(constraint.runs_code for constraint in settings.constraints):
        trials["constraints"] = partial(_try_checks, loaded)
    findings = [
        Finding("job file", True, f"{count(len(settings.slots), 'slot')}, {count(len(settings.roles), 'role')}")
    ]
    for subject, trial in trials.items():  # in turn, since two models may share one small server
        try:
            findings.append(Finding(subject, True, await trial()))
        except (InputError, CallError) as error:
            findings.append(Finding(subject, False, str(error).removeprefix(f"{subject}: ")))
    return Diagnosis(all(finding.ok for finding in findings), tuple(findings))


def _try_input(job: JobFile, requests: list[Request]) -> str:
    """Fills `requests` with those of the first item that has any."""
    rehearsal = Rehearsal(job)
    sampled, unreadable = 0, []
    for opened in rehearsal.sample():
        sampled += 1
        if opened.unreadable:
            unreadable.append(f"{opened.id}: {opened.unreadable}")
        if not requests:
            requests += [request for _, request in rehearsal.calls(opened)]
    if unreadable:
        raise InputError(f"{len(unreadable)} of {sampled} opened cannot be read, and would stay empty. {unreadable[0]}")
    return f"{count(rehearsal.items, 'item')}, {sampled} of them opened"


async def _try_model(job: JobFile, name: str, requests: list[Request]) -> str:
    settings, model = job.settings, job.settings.models[name]
    await anyio.to_thread.run_sync(models.check, model, job.code)
    roles = [role for role in settings.roles if name in settings.models_for(role)]
    if model.provider == "recorded":
        return "its replies can be read"
    if model.provider == "function":  # it may count on the job's own fields and passages
        if (request := next((request for request in requests if request.role in roles), None)) is None:
            return "it loads, but was not called: round one has no request for it"
    elif any(settings.roles[role].tools for role in roles):
        request = Request(messages=_PROMPT, tools=(_TOOL,))
    else:
        request = Request(messages=_PROMPT, schema=_SCHEMA)
    async with models.connect(model, job.code) as client:
        started = anyio.current_time()
        reply, remarks = await _ask(client, model, request)
        seconds = anyio.current_time() - started
    said = f"{reply.model or model.model or model.function} answered in {seconds:.1f} s"
    if reply.usage and model.price:
        said += f", for {usd(charge_for(reply.usage, model.price).cost_nano_usd / NANO)}"
    if reply.cut_off:
        remarks.append("Even this reply was cut off: raise max_tokens")
    if not reply.usage and model.provider != "function":
        remarks.append("It reports no usage, so each call is charged at its worst case")
    return ". ".join([said, *remarks])


async def _ask(client: Client, model: Model, request: Request) -> tuple[Reply, list[str]]:
    timeout_s = model.timeout_s if model.provider == "embedded" else min(model.timeout_s, PATIENCE_S)
    remarks: list[str] = []
    with anyio.move_on_after(timeout_s):
        while True:
            try:
                return await client.complete(request), remarks
            except CallError as error:
                if error.wait_s != 0 or len(remarks) == _ADAPTATIONS:
                    raise InputError(f"{error}{_advice(error)}") from None
                remarks.append(one_line(str(error), 200))
    raise InputError(f"no reply within {timeout_s:g} s. Check that the server has loaded its model, and timeout_s")


def _advice(error: CallError) -> str:
    if error.unreachable:
        return "\nCheck url, and that the server is running."
    return "\nThis may pass: a run would try again." if error.remedy == "retry" else ""


async def _try_tool(job: JobFile, name: str) -> str:
    if (user := next((role for role, given in job.settings.roles.items() if name in given.tools), None)) is None:
        raise InputError(f'no role may call it. Add tools = ["{name}"] to a role, or remove it')
    alone = replace(job.settings, roles={user: replace(job.settings.roles[user], tools=(name,))})
    async with open_toolbox(alone, job.code) as toolbox:
        names = [spec.name for spec in toolbox.specs(user)]
        return ", ".join(f"{name} ({'safe' if toolbox.is_safe(name) else 'needs approval'})" for name in names)


async def _try_checks(job: JobFile) -> str:
    Checks(job.settings, job.code)
    return "each function and program was found, and none was run"
