"""`optimize`: check what a search is asked to do, log it, and run it."""

import os
import re
from collections import Counter
from collections.abc import Collection, Mapping, Sequence
from math import isfinite
from pathlib import Path
from typing import TYPE_CHECKING, TypedDict, Unpack, cast, get_args

from msgspec.structs import replace

from unitledger.errors import InputError, did_you_mean
from unitledger.events.search_settings import MOST_CANDIDATES, Goal, Ingredient, Plan
from unitledger.events.settings import Limits, Reuse, Settings
from unitledger.operators.measures import DEFAULT_MEASURE
from unitledger.runtime import creation
from unitledger.runtime.api import Job, Ledger
from unitledger.runtime.evaluation.gold import measure_named, read_gold
from unitledger.runtime.jobfile.consistency import check_models
from unitledger.runtime.jobfile.loading import JobFile, load_job
from unitledger.runtime.scheduling.services import check_services
from unitledger.runtime.search.history import History
from unitledger.runtime.search.lab import usable
from unitledger.runtime.search.method import HELD_BACK
from unitledger.runtime.search.running import with_every_model

if TYPE_CHECKING:
    from unitledger.runtime.jobfile.loading import Changes, JobSource

ITEMS, CANDIDATES, DEPTHS = 200, 300, (3, 2, 2)
_TRIAL = re.compile(r"(.*)@[1-9][0-9]*", re.DOTALL)


class Options(TypedDict, total=False):
    gold: str | Path | None
    measure: str
    optimizer: str  # a model of the job. Default: the dearest
    judge: str  # without gold. Default: the optimizer
    models: Collection[str]  # those that any role may have. Default: all of the job's
    allowed: Mapping[str, Collection[str]]  # by role
    shared: Collection[Sequence[str]]  # groups of roles that must have one model
    without: Collection[str]
    goal: Goal
    items: int
    candidates: int
    depths: Sequence[int]
    seed: int
    reuse: Collection[str]  # jobs in the log whose replies answer unchanged requests
    learn_from: Collection[str]  # other searches in the log
    name: str | None
    changes: "Changes | None"


def optimize(ledger: Ledger, job: "JobSource", *, budget: float, **options: Unpack[Options]) -> Job:
    """Search until done or halted, for at most `budget` USD. `search_report` and `write_best` read the result."""
    search = create_search(ledger, job, budget=budget, **options)
    search.resume(keep_halt=True)
    return search


def create_search(ledger: Ledger, job: "JobSource", *, budget: float, **options: Unpack[Options]) -> Job:
    """Log a search without starting it: `resume` does that."""
    if not (isfinite(budget) and 0 < budget <= 1e9):
        raise InputError("the budget is a sum in USD, above 0")
    given = load_job(job, options.get("changes"))
    plan = _plan(given.settings, options)
    if plan.reuse != Reuse(jobs=plan.reuse.jobs):
        raise InputError("a search makes calls and leaves nothing out, so of [reuse] it takes only jobs")
    for teacher in plan.teachers:
        History.of(ledger.job(teacher).log)
    settings = replace(
        given.settings,
        limits=Limits(cost=budget),
        gates=replace(given.settings.gates, rounds=()),
        reuse=Reuse(jobs=tuple(dict.fromkeys((*plan.reuse.jobs, *options.get("reuse", ()), *plan.teachers)))),
    )
    check_models(whole := with_every_model(settings, plan))
    check_services(whole, given.code)
    loaded = JobFile(settings, options.get("name") or f"{given.name[:180]}-search", given.functions)
    started, corpus = creation.prepare(loaded, loaded.name)
    _check_items(settings, plan)
    started = replace(started, search=plan, items=0)
    log = creation.create(ledger.store, creation.Prepared(started, corpus), numbered=not options.get("name"))
    return Job(ledger, log, loaded)


def _plan(settings: Settings, options: Options) -> Plan:
    gold, measure, without = options.get("gold"), options.get("measure", DEFAULT_MEASURE), options.get("without", ())
    measure_named(measure)
    _require(without, get_args(Ingredient), "part of the search")
    items, candidates = options.get("items", ITEMS), options.get("candidates", CANDIDATES)
    if items < HELD_BACK or not 0 <= candidates <= MOST_CANDIDATES:
        raise InputError(f"a search takes at least {HELD_BACK} items, and from 0 to {MOST_CANDIDATES:,} candidates")
    if min(depths := options.get("depths", DEPTHS), default=0) < 1:
        raise InputError("each round needs a depth of at least 1")
    allowed = _allowed(settings, options)
    optimizer, judge = _helpers(settings, options, {model for models in allowed.values() for model in models})
    return Plan(
        measure=measure if gold else "",
        gold=os.path.relpath(Path(gold).resolve(), settings.folder) if gold else "",
        optimizer=optimizer,
        judge=judge,
        allowed=allowed,
        shared=_shared(settings, allowed, options.get("shared", ())),
        without=cast(tuple[Ingredient, ...], tuple(sorted(set(without)))),
        goal=options.get("goal", Goal()),
        items=items,
        candidates=candidates,
        depths=tuple(depths),
        seed=options.get("seed", 0),
        teachers=tuple(options.get("learn_from", ())),
        limits=settings.limits,
        gates=settings.gates,
        reuse=settings.reuse,
    )


def _helpers(settings: Settings, options: Options, pool: Collection[str]) -> tuple[str, str]:
    """The optimizer and the judge. A recording can be neither, and cannot answer a new prompt."""
    optimizer, judge, models = options.get("optimizer", ""), options.get("judge", ""), settings.models
    prices = {name: model.price for name, model in models.items() if model.provider != "recorded"}
    _require({optimizer, judge} - {""}, prices, "model, but for recorded ones,")
    dearest = max(prices, key=lambda name: price.input + price.output if (price := prices[name]) else 0, default="")
    rewrites = "prompts" not in options.get("without", ()) and all(name in prices for name in pool)
    if optimizer and not rewrites:
        raise InputError(
            "--optimizer goes neither with --without prompts, nor with roles that may have recorded replies"
        )
    if options.get("gold") and judge:
        raise InputError("with gold the real measure is used, so there is no judge: leave out --judge or --gold")
    if not options.get("gold") and not dearest:
        raise InputError("recorded replies cannot judge each other: give --gold FILE, or add a model for --judge")
    return (optimizer or dearest) * rewrites, "" if options.get("gold") else judge or optimizer or dearest


def _require(names: Collection[str], known: Collection[str], noun: str) -> None:
    for name in names:
        if name not in known:
            raise InputError(f"there is no {noun} {name!r}. {did_you_mean(name, known)}")


def _allowed(settings: Settings, options: Options) -> dict[str, tuple[str, ...]]:
    """The job as given is a candidate too, so it must keep to the constraints."""
    named, allowed = options.get("allowed", {}), {}
    _require(named, settings.roles, "role")
    for name, role in settings.roles.items():
        if role.duty == "select" and name in named:
            raise InputError(f"{name} is a selector, which keeps its model: change it in the job file")
        models = [role.model] if role.duty == "select" else named.get(name) or options.get("models") or settings.models
        _require(models, settings.models, "model")
        if role.model not in models:
            raise InputError(f"the role {name} starts with {role.model}, which it may not have: set roles.{name}.model")
        allowed[name] = tuple(model for model in settings.models if model in models)
    return allowed


def _shared(
    settings: Settings, allowed: Mapping[str, Sequence[str]], groups: Collection[Sequence[str]]
) -> tuple[tuple[str, ...], ...]:
    uses = Counter(role for group in groups for role in group)
    _require(uses, [name for name in allowed if settings.roles[name].duty != "select"], "role, but for a selector,")
    if twice := [role for role, count in uses.items() if count > 1]:
        raise InputError(f"the role {twice[0]} is shared twice: put all that share its model in one group")
    for group in groups:
        if len({settings.roles[role].model for role in group}) != 1:
            raise InputError(f"{' and '.join(group)} are to share a model, so they must start with the same one")
    return tuple(map(tuple, groups))


def _check_items(settings: Settings, plan: Plan) -> None:
    gold = read_gold(Path(settings.folder, plan.gold), settings.slots) if plan.gold else None
    ids = {entry.id for entry in usable(Path(settings.folder, settings.input.path), gold)}
    if len(ids) < HELD_BACK:
        kind = "items with gold" if gold else "items"
        raise InputError(f"a search holds some items back, so it needs {HELD_BACK} {kind}, and found {len(ids)}")
    if clashes := [id for id in ids if (trial := _TRIAL.fullmatch(id)) and trial[1] in ids]:
        raise InputError(f"the item {min(clashes)!r} has the name that a search gives another item's trial: rename it")
