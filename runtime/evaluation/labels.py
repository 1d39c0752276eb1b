"""One cell's gold, in the forms that people write, as targets in the slot's own normal form."""

import re
from contextlib import suppress

from msgspec.structs import replace

from unitledger.operators.slots import Json, Slot
from unitledger.operators.targets import Target
from unitledger.operators.values import InvalidValueError, entity_key, magnitude, normalize
from unitledger.runtime.inputs.records import parse_json


def from_cell(slot: Slot, cell: str) -> Json:
    """A CSV cell holds JSON, or values parted by semicolons or lines, with `|` between a value's aliases."""
    if cell.startswith(("[", "{")):
        with suppress(ValueError):  # text may start with a bracket too
            return parse_json(cell)
    if not cell or slot.type in ("code", "json"):
        return cell
    values = [value for value in (re.split(r"[;\n]", cell) if slot.is_set else [cell]) if value.strip()]
    if not slot.keyed:
        return [value.split("|") for value in values]
    pairs = [value.partition(":") for value in values]
    return {entity.strip(): value.split("|") for entity, _, value in pairs}


def targets(slot: Slot, label: Json, *, lists_accepted: bool) -> tuple[Target, ...]:
    """Raises InvalidValueError. With `lists_accepted`, each argument of a call lists its accepted values."""
    # A right value that the slot's bounds would refuse is still one that the job missed.
    slot = replace(slot, minimum=None, maximum=None, pattern=None)
    if label in (None, "", []):
        return ()
    if slot.keyed:
        if not isinstance(label, dict):
            raise InvalidValueError("a keyed slot takes an object from each entity to its value")
        found = [
            replace(_target(slot, value, lists_accepted), entity=entity_key(slot, entity))
            for entity, value in label.items()
        ]
    else:
        found = [_target(slot, value, lists_accepted) for value in _values(slot, label)]
    return tuple(found)


def lists_accepted_values(label: Json) -> bool:
    """Whether every argument of every call here is a list."""
    if isinstance(label, dict) and isinstance(arguments := label.get("arguments"), dict):
        return all(isinstance(accepted, list) for accepted in arguments.values())
    members = label.values() if isinstance(label, dict) else label if isinstance(label, list) else ()
    return all(map(lists_accepted_values, members))


def _values(slot: Slot, label: Json) -> list[Json]:
    """A flat list is a set's members. In a slot of one value, it is that value's aliases."""
    if not isinstance(label, list):
        return [label]
    is_nested = slot.type != "json" and any(isinstance(value, list) for value in label)
    return label if slot.many or is_nested else [label]


def _target(slot: Slot, value: Json, lists_accepted: bool) -> Target:
    aliases = value if isinstance(value, list) and value and slot.type != "json" else [value]
    forms, faults = [], []
    for alias in aliases:
        try:
            forms.append(normalize(slot, alias))
        except InvalidValueError as error:  # no admitted value could match this alias
            faults.append(f"{str(alias).strip()[:80]!r}: {error}")
    if not forms:
        raise InvalidValueError(faults[0])
    if slot.type == "call" and lists_accepted and len(forms) == 1:
        return Target(call=forms[0][1])
    sizes = (magnitude(slot, typed) for _, typed in forms if slot.tolerance)
    return Target(frozenset(key for key, _ in forms), tuple(size for size in sizes if size is not None))
