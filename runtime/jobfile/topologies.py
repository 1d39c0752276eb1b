"""Topologies are data: default roles, and the graph of steps that joins them.

A topology's members are its interchangeable workers. Roles that a job file adds take their place.
"""

from collections import Counter
from collections.abc import Callable, Sequence
from typing import Any, NamedTuple

from unitledger.events.settings import Step

RoleDefaults = dict[str, Any]  # a role's keys; `prompt` holds only its instructions


class Topology(NamedTuple):
    graph: Callable[[Sequence[str]], list[Step]]  # from the members' names
    members: dict[str, RoleDefaults]
    others: dict[str, RoleDefaults] = {}


def layers(*roles_by_layer: Sequence[str]) -> list[Step]:
    """Each layer sees every reply of the one before it."""
    steps: list[Step] = []
    uses: Counter[str] = Counter()
    before: tuple[str, ...] = ()
    for roles in roles_by_layer:
        uses.update(roles)
        names = tuple(role if uses[role] == 1 else f"{role}.{uses[role]}" for role in roles)
        steps += [Step(name=name, role=role, after=before) for name, role in zip(names, roles, strict=True)]
        before = names
    return steps


def _refined(authors: Sequence[str]) -> list[Step]:
    again = [Step(name=f"{author}.2", role=author, after=(author,), critiques=("critic",)) for author in authors]
    return [*layers(authors, ["critic"]), *again]


def _selected(members: Sequence[str]) -> list[Step]:
    return [Step(name="selector", role="selector", choices=(*members, "answerer"))]


def _role(prompt: str, **keys: Any) -> RoleDefaults:
    return {"prompt": prompt, **keys}


def _follower(prompt: str, **keys: Any) -> RoleDefaults:
    return _role(prompt, evidence="inherited", window=30, count=1, **keys)


def _team(name: str, size: int, role: RoleDefaults) -> dict[str, RoleDefaults]:
    return {f"{name}_{number}": role | {"team": name} for number in range(1, size + 1)}


READ = "Answer the questions below. Where passages are given, answer from them alone."
DEBATE = f"{READ} If replies are shown, weigh them against your own reading, and give your best answer."
REFLECT = "Check the replies below for mistakes and omissions, and give the corrected answer."
COMBINE = "Combine the replies below into one final answer. Keep what is right, and add what they missed."
CRITICIZE = "Say what is wrong or missing in the replies below, without giving the answer yourself."
COORDINATE = "Split the work on the questions below into aspects, and give one to each of these roles:\n{roles}"
SELECT = "Given the questions and the replies so far, choose who works next:\n{roles}"
CHECK = "Is this a right answer to the question below?\n{claim}"

TOPOLOGIES = {
    "independent": Topology(layers, {"reader": _role(READ)}),
    "centralized": Topology(
        lambda members: layers(members, ["summarizer"]),
        _team("specialist", 3, _role(READ)),
        {"summarizer": _follower(COMBINE)},
    ),
    "sequential": Topology(
        lambda members: layers(members, ["reflector"], ["predictor_2"], ["reflector_2"]),
        {"predictor": _role(READ)},
        {"reflector": _follower(REFLECT), "predictor_2": _follower(DEBATE), "reflector_2": _follower(REFLECT)},
    ),
    "decentralized": Topology(lambda members: layers(members, members), _team("agent", 3, _role(DEBATE))),
    "dynamic": Topology(
        _selected,
        {
            "reader": _role(READ, description="reads the evidence and makes a first answer"),
            "reviewer": _follower(REFLECT, description="checks the answers so far for mistakes"),
        },
        {
            "selector": _role(SELECT, duty="select", count=1),
            "answerer": _follower(COMBINE, description="gives the final answer, which ends the work"),
        },
    ),
    "mixture": Topology(
        lambda members: layers(members, [f"aggregator_{number}" for number in (1, 2, 3)]),
        _team("proposer", 3, _role(READ)),
        _team("aggregator", 3, _follower(COMBINE)),
    ),
    "debate": Topology(lambda members: layers(members, members, members), _team("debater", 5, _role(DEBATE))),
    "critic": Topology(_refined, {"author": _role(DEBATE)}, {"critic": _follower(CRITICIZE, duty="comment")}),
    "chain": Topology(lambda members: layers(*([name] for name in members)), _team("link", 5, _role(DEBATE))),
    "authored": Topology(
        lambda members: layers(["coordinator"], members),
        _team("specialist", 5, _role(f"You are {{worker}}: work on the aspect that you are given. {READ}")),
        {"coordinator": _role(COORDINATE, duty="comment", evidence="shared", count=1)},
    ),
}
