"""Mistakes that show only when settings are read together, or beside the input."""

from unitledger.errors import did_you_mean
from unitledger.events.prompt import PLACEHOLDER
from unitledger.events.settings import Role, Settings
from unitledger.operators.constraints import Constraint
from unitledger.operators.slots import Slot
from unitledger.operators.units import UNIT_MAPS
from unitledger.operators.values import InvalidValueError, check_slot
from unitledger.runtime.inputs import Survey
from unitledger.runtime.jobfile.tables import mistake
from unitledger.runtime.prompts import BUILT_IN, CRITIQUE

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
    try:
        check_slot(slot)
    except InvalidValueError as error:
        raise mistake(key, str(error)) from None


def _check_role(settings: Settings, name: str, role: Role, key: str) -> None:
    if role.units not in UNIT_MAPS and ":" not in role.units:
        raise mistake(f"{key}.units", f"{role.units!r} is not known. {did_you_mean(role.units, UNIT_MAPS)}")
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
