"""The `[roles]` and `[[graph]]` tables: a topology's defaults, with the user's keys over them."""

from collections.abc import Mapping, Sequence
from difflib import get_close_matches
from graphlib import CycleError, TopologicalSorter
from itertools import cycle

from unitledger.errors import did_you_mean
from unitledger.events.model_settings import Model
from unitledger.events.settings import Role, Step
from unitledger.runtime.jobfile.tables import Table, convert, mistake
from unitledger.runtime.jobfile.topologies import CHECK, DEBATE, READ, TOPOLOGIES, RoleDefaults

# A prompt with none of these gives only instructions, and a body is added to it.
_OF_A_WHOLE_PROMPT = ("{slots}", "{ask}", "{passages}", "{bare_passages}")
_BODY = "\n\n{fields}{passages}{replies}{known}Questions:\n{slots}\n{format}"
# A small model follows examples, where it would ignore a description of the reply.
_EMBEDDED_READ = "Answer each question from its text. Copy names in full. If the text does not say, answer null."
_EMBEDDED_BODY = """

Text: The survey was run by Oakfield Marine Labs, Inc., a Maine company ("Oakfield"), with help from \
Mary J. Holt (the "Diver").
Question: Who ran the survey?
{"surveyor": ["Oakfield Marine Labs, Inc.", "Mary J. Holt"]}

Text: The museum shows maps and old coins. Tickets are kept for one year.
Question: How long does a tour take?
{"tour_length": null}

Text: The bridge in the Province of Ontario will stay closed until the third anniversary of the flood.
Question: How long is the bridge closed?
{"closure": "3 years"}

{replies}Text: {fields}{bare_passages}
Question: {ask}"""
# It is slow, and does best on one slot and little text at a time.
_EMBEDDED_READING: RoleDefaults = {"slots_per_call": 1, "window": 1, "count": 2}
_CHECKER: RoleDefaults = {"prompt": CHECK, "duty": "check", "count": 1, "window": 3}


def resolve_roles(
    given: dict[str, Table], graph: Sequence[Table], topology: str, checker: str, models: Mapping[str, Model]
) -> tuple[dict[str, Role], tuple[Step, ...]]:
    named = {str(keys.get("model")) for keys in given.values()} | {model.fallback for model in models.values()}
    spare = [name for name in models if name not in named] or [next(iter(models))]
    workers = {name: keys for name, keys in given.items() if name != checker}
    if graph:
        steps = _own_graph(graph, workers)
        defaults = {step.role: {"prompt": DEBATE if step.after else READ} for step in reversed(steps)}
        defaults |= {name: {"prompt": READ} for step in steps for name in step.choices}
    else:
        defaults, steps = _topology(topology, workers, spare)
    if checker:
        defaults[checker] = _CHECKER
    in_turn = cycle(spare)
    roles = {}
    for name, default in defaults.items():
        keys = given.get(name, {})
        model = keys.get("model") or default.get("model") or next(in_turn)
        if not isinstance(model, str) or model not in models:
            raise mistake(f"roles.{name}.model", f"there is no [models.{model}]. {did_you_mean(str(model), models)}")
        roles[name] = _role(name, default | {"model": model}, keys, embedded=models[model].provider == "embedded")
    if unused := given.keys() - roles.keys():
        raise mistake(f"roles.{min(unused)}", "no [[graph]] step uses this role. Add one, or remove the role")
    return roles, steps


def _role(name: str, defaults: RoleDefaults, keys: Table, *, embedded: bool) -> Role:
    reading = _EMBEDDED_READING | ({"count": 1} if "team" in defaults else {}) if embedded else {}
    keys = {"team": name} | reading | defaults | keys
    prompt = keys["prompt"]
    if isinstance(prompt, str) and not any(placeholder in prompt for placeholder in _OF_A_WHOLE_PROMPT):
        if embedded and keys.get("duty", "propose") == "propose" and keys.get("units", "auto") in ("auto", "json"):
            keys["prompt"] = (_EMBEDDED_READ if prompt == READ else prompt.rstrip()) + _EMBEDDED_BODY
        else:
            keys["prompt"] = prompt.rstrip() + _BODY
    return convert(keys, Role, f"roles.{name}")


def _topology(
    name: str, given: dict[str, Table], models: Sequence[str]
) -> tuple[dict[str, RoleDefaults], tuple[Step, ...]]:
    if name not in TOPOLOGIES:
        raise mistake("run.topology", f"{name!r} is not known. {did_you_mean(name, TOPOLOGIES)}")
    graph, members, others = TOPOLOGIES[name]
    usual = next(iter(members.values()))
    added = [role for role in given if role not in members and role not in others]
    for role in added:
        if close := get_close_matches(role, others.keys() - given.keys(), 1, cutoff=0.88):
            raise mistake(f"roles.{role}", f"the {name} topology has no such role. Did you mean {close[0]!r}?")
    if any(given[role].get("from_round", 1) == 1 for role in added):
        members = {role: members.get(role, {"prompt": usual["prompt"]}) for role in given if role not in others}
    elif name == "independent" and len(models) > 1 and "reader" not in given:
        members = {model: usual | {"model": model} for model in models}
    members = members | {role: {"prompt": usual["prompt"]} for role in added}
    return members | others, tuple(graph(list(members)))


def _own_graph(given: Sequence[Table], roles: Mapping[str, Table]) -> tuple[Step, ...]:
    steps: dict[str, Step] = {}
    for index, keys in enumerate(given):
        step = convert({"name": keys.get("role", "")} | keys, Step, f"graph[{index}]")
        for role in (step.role, *step.choices):
            if role not in roles:
                raise mistake(f"graph[{index}].role", f"there is no [roles.{role}]. {did_you_mean(role, roles)}")
        if step.name in steps:
            raise mistake(f"graph[{index}].name", f"two steps are named {step.name!r}. Give this one a name")
        if step.choices and len(given) > 1:
            raise mistake(f"graph[{index}].choices", "a selector must be the graph's only step")
        steps[step.name] = step
    inputs = {name: (*step.after, *step.critiques) for name, step in steps.items()}
    for name, needed in inputs.items():
        if missing := set(needed) - steps.keys():
            raise mistake("graph", f"{name!r} waits for no step {min(missing)!r}. {did_you_mean(min(missing), steps)}")
    try:
        return tuple(steps[name] for name in TopologicalSorter(inputs).static_order())
    except CycleError as error:
        raise mistake("graph", f"these steps wait for each other: {' -> '.join(error.args[1])}") from None
