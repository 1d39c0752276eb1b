"""Which of a cell's values are right. Each right value can be given once, so repeats earn nothing."""

from collections.abc import Sequence

from unitledger.operators.folding import fold
from unitledger.operators.pool import Value
from unitledger.operators.slots import Json, Slot
from unitledger.operators.targets import Target
from unitledger.operators.values import magnitude


def _matches(slot: Slot, value: Value, target: Target) -> bool:
    if value.entity != target.entity:
        return False
    if target.call is not None:
        return _call_fits(value.value, target.call)
    if value.key in target.keys:
        return True
    size = magnitude(slot, value.value) if target.sizes else None
    return size is not None and any(abs(size - right) <= slot.tolerance * abs(right) for right in target.sizes)


def fitting(slot: Slot, values: Sequence[Value], targets: Sequence[Target]) -> list[list[int]]:
    """The targets that each value matches. Only those with a tolerance or a call are tried one by one."""
    by_key: dict[tuple[str, str], list[int]] = {}
    loose = []
    for number, target in enumerate(targets):
        if target.sizes or target.call is not None:
            loose.append(number)
        else:
            for key in target.keys:
                by_key.setdefault((target.entity, key), []).append(number)
    return [by_key.get(value.id, []) + [n for n in loose if _matches(slot, value, targets[n])] for value in values]


def matched(slot: Slot, values: Sequence[Value], targets: Sequence[Target]) -> list[bool]:
    """Mark the values of a largest one-to-one matching. Of two that could take a target, the earlier does."""
    fits = fitting(slot, values, targets)
    holders: dict[int, int] = {}

    def seat(value: int, visited: set[int]) -> bool:
        for target in sorted(fits[value], key=holders.__contains__):
            if target not in visited:
                visited.add(target)
                if target not in holders or seat(holders[target], visited):
                    holders[target] = value
                    return True
        return False

    return [seat(value, set()) for value in range(len(values))]


def _call_fits(call: Json, right: Json) -> bool:
    names = {each["name"].strip().replace(".", "_") for each in (call, right)}
    return len(names) == 1 and _is_accepted(call["arguments"], right["arguments"])


def _is_accepted(given: Json, right: Json) -> bool:
    """An object lists the accepted values of each field, with "" if it may be left out."""
    match given, right:
        case dict(), dict():
            accepted = {name: each if isinstance(each, list) else [each] for name, each in right.items()}
            return all("" in accepted[name] for name in accepted.keys() - given.keys()) and all(
                any(_is_accepted(value, each) for each in accepted.get(name, ())) for name, value in given.items()
            )
        case list(), list():
            return len(given) == len(right) and all(map(_is_accepted, given, right))
        case str(), str():
            return fold(given) == fold(right)
    return bool(given == right) and isinstance(given, bool) == isinstance(right, bool)  # True is not 1
