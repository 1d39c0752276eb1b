"""Mistakes that show only when settings are read together, or beside the input."""

from unitledger.errors import did_you_mean
from unitledger.events.prompt import PLACEHOLDER
from unitledger.events.settings import MOST_WORKERS, Role, Settings
from unitledger.operators.constraints import Constraint
from unitledger.operators.slots import Slot
from unitledger.operators.spelling import LOOSEST
from unitledger.operators.units import UNIT_MAPS
from unitledger.operators.values import InvalidValueError, check_slot
from unitledger.runtime.inputs import Survey
from unitledger.runtime.jobfile.tables import mistake
from unitledger.runtime.prompts import BUILT_IN
from unitledger.runtime.schemas import CRITIQUE

_ORDERED = ("number", "date", "duration")


def check_settings(settings: Settings) -> None:
    if not settings.slots:
        raise mistake("slots", 'name what to find, such as [slots.party] with ask = "Who are the parties?"')
    for name, slot in settings.slots.items():
        _check_slot(name, slot, f"slots.{name}")
    for name, role in settings.roles.items():
        _check_role(settings, name, role, f"roles.{name}")
    for index, constraint in enumerate(settings.constraints):
        _check_constraint(settings, constraint, f"constraints[{index}]")
    for name, tool in settings.tools.items():
        if sum(map(bool, (tool.function, tool.command, tool.url))) != 1:
            raise mistake(f"tools.{name}", "give one of function, command and url")
    if settings.graph[0].choices and settings.run.steps < 2:
        raise mistake("run.steps", "a selector needs at least 2")
    _check_merge(settings)
    check_models(settings)


def check_models(settings: Settings) -> None:
    for name, model in settings.models.items():
        if model.fallback and model.fallback not in settings.models.keys() - {name}:
            others = did_you_mean(model.fallback, settings.models.keys() - {name})
            raise mistake(f"models.{name}.fallback", f"there is no other model {model.fallback!r}. {others}")
    for role in settings.roles:
        if settings.models[last := settings.models_for(role)[-1]].fallback:
            raise mistake(f"models.{last}.fallback", "the fallbacks form a circle")
    for name, model in settings.models_in_use.items():
        if model.price is None and (settings.limits.cost is not None or settings.gates.spend):
            fix = "Add price = { input = …, output = … }, in USD per million tokens"
            raise mistake(f"models.{name}.price", f"a limit or gate on cost needs a known price. {fix}")


def check_against_input(settings: Settings, survey: Survey) -> None:
    fields = ["id", *sorted(survey.fields)]
    templates = {f"slots.{name}.ask": (slot.ask, fields) for name, slot in settings.slots.items()}
    templates |= {f"roles.{name}.prompt": (r.prompt, [*BUILT_IN, *fields]) for name, r in settings.roles.items()}
    for key, (template, known) in templates.items():
        for name in PLACEHOLDER.findall(template):
            if name not in known and name.lower() not in map(str.lower, survey.fields):
                raise mistake(key, f"{{{name}}} is not a field of every item. {did_you_mean(name, known)}")
    if (calibration := settings.merge.calibration) and calibration.by and calibration.by not in survey.fields:
        raise mistake("merge.calibration", f"it was fitted by {calibration.by!r}, which is not a field of every item")
    has_documents = survey.has_documents or settings.input.corpus
    if has_documents and not any(role.shows("passages") for role in settings.roles.values()):
        raise mistake(f"roles.{next(iter(settings.roles))}.prompt", "no role is shown the documents. Add {passages}")


def _check_slot(name: str, slot: Slot, key: str) -> None:
    if not name.strip() or name == CRITIQUE:
        raise mistake(key, "choose another name for this slot")
    if not slot.ask.strip():
        raise mistake(f"{key}.ask", "write the question that the models are to answer")
    if (slot.type == "choice") != bool(slot.choices):
        raise mistake(f"{key}.choices", 'type = "choice" and choices = ["…", "…"] go together')
    if slot.many and slot.keyed:
        raise mistake(f"{key}.keyed", "a slot is many or keyed, not both")
    if slot.most is not None and (slot.most < 1 or not slot.is_set):
        raise mistake(f"{key}.most", "it bounds a set: it needs many = true, and must be at least 1")
    if slot.tolerance and not (0 < slot.tolerance < 1 and slot.type in ("number", "duration", "text")):
        raise mistake(f"{key}.tolerance", "it is a share of a number or duration, under 1: write 0.05 for 5%")
    if slot.fuzzy is not None and not (LOOSEST <= slot.fuzzy <= 1 and slot.type == "text"):
        raise mistake(f"{key}.fuzzy", f"it is the similarity of two texts, from {LOOSEST} to 1: try 0.9")
    try:
        check_slot(slot)
    except InvalidValueError as error:
        raise mistake(key, str(error)) from None


def _check_merge(settings: Settings) -> None:
    rules, calibration = settings.merge, settings.merge.calibration
    if rules.score == "calibrated" and not (calibration and calibration.is_labelled):
        raise mistake("merge.score", 'it needs calibration = "FILE", written by `unitledger calibrate` with --gold')
    if rules.score not in ("calibrated", "share"):
        if rules.price != "none":
            raise mistake("merge.price", 'it needs chances: use a calibration from labels, or score = "share"')
    elif over := [name for name in ("threshold", "min_score", "near_miss") if (getattr(rules, name) or 0) > 1]:
        raise mistake(f"merge.{over[0]}", f"no value could reach it: the {rules.score} score is at most 1")
    if calibration is None:
        return
    if missing := settings.slots.keys() - calibration.slots.keys():
        raise mistake("merge.calibration", f"it was fitted without the slot {min(missing)!r}. Calibrate again")
    known = {model for fit in calibration.slots.values() for model in fit.trust.models}
    if known and known.isdisjoint(settings.models):
        raise mistake("merge.calibration", f"it was fitted on other models: {', '.join(sorted(known))}")


def _check_role(settings: Settings, name: str, role: Role, key: str) -> None:
    if role.units not in UNIT_MAPS and ":" not in role.units:
        raise mistake(f"{key}.units", f"{role.units!r} is not known. {did_you_mean(role.units, UNIT_MAPS)}")
    if (role.count or 1) > MOST_WORKERS:
        raise mistake(f"{key}.count", f"a role has at most {MOST_WORKERS:,} workers")
    if role.from_round > min(settings.run.rounds, role.to_round or role.from_round):
        raise mistake(f"{key}.from_round", "the role would never work. Raise run.rounds or to_round")
    for tool in set(role.tools) - settings.tools.keys():
        raise mistake(f"{key}.tools", f"there is no [tools.{tool}]. {did_you_mean(tool, settings.tools)}")
    follows = any(step.role == name and (step.after or step.critiques) for step in settings.graph)
    if follows and not role.shows("replies"):
        raise mistake(f"{key}.prompt", "the role follows others, but is not shown their replies. Add {replies}")
    if role.duty == "check" and not role.shows("claim"):
        raise mistake(f"{key}.prompt", "a checker must be shown the value. Add {claim}")


def _check_constraint(settings: Settings, constraint: Constraint, key: str) -> None:
    for name in constraint.coupled_slots:
        if name not in settings.slots:
            raise mistake(f"{key}.slots", f"there is no slot {name!r}. {did_you_mean(name, settings.slots)}")
    needed = {"sum": "equals", "python": "function", "command": "command"}.get(constraint.rule)
    if needed and getattr(constraint, needed) in (None, "", ()):
        raise mistake(f"{key}.{needed}", f"missing: the rule {constraint.rule!r} needs it")
    types = {settings.slots[name].type for name in constraint.coupled_slots}
    if constraint.rule in ("increasing", "nondecreasing", "sum") and (len(types) > 1 or types - {*_ORDERED}):
        raise mistake(f"{key}.slots", "these must all be numbers, all dates or all durations")
