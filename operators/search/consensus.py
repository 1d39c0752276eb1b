"""The co-evolver's consensus: from one assignment of models for each role's point of view, a feasible one."""

from collections import Counter
from collections.abc import Collection, Iterable, Mapping, Sequence
from math import fsum, log

Assignment = Mapping[str, str]  # models by role


def support(proposed: Sequence[str], pool: int) -> dict[str, float]:
    """A model's share of the proposals for a role, times one minus their normalized entropy."""
    shares = {model: count / len(proposed) for model, count in Counter(proposed).items()}
    entropy = -fsum(share * log(share) for share in shares.values()) / log(max(pool, 2))
    return {model: round(share * (1 - entropy), 6) for model, share in shares.items()}


def groups(roles: Iterable[str], shared: Collection[Sequence[str]]) -> list[tuple[str, ...]]:
    """The roles that must have one model, together, and each other role alone."""
    return list(dict.fromkeys(next((tuple(g) for g in shared if role in g), (role,)) for role in roles))


def consensus(
    proposals: Collection[Assignment],
    current: Assignment,
    allowed: Mapping[str, Sequence[str]],
    shared: Collection[Sequence[str]],
) -> dict[str, str]:
    """The best-supported assignment of allowed models. A tie leaves a role as it is."""
    pool = len({model for models in allowed.values() for model in models})
    supports = {role: support([p[role] for p in proposals if role in p], pool) for role in current}
    chosen: dict[str, str] = {}
    for group in groups(current, shared):
        feasible = [model for model in allowed[group[0]] if all(model in allowed[role] for role in group)]
        backing = {model: fsum(supports[role].get(model, 0) for role in group) for model in feasible}
        chosen |= dict.fromkeys(group, max(feasible, key=lambda model: (backing[model], model == current[group[0]])))
    return chosen
