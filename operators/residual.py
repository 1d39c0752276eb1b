"""The residual: the slots that are unfilled, infeasible or doubtful, which is the next round's work."""

from collections.abc import Mapping
from typing import Literal

from msgspec import Struct

from unitledger.operators.slots import Slot
from unitledger.operators.table import Column, Standing, best_first


class Gap(Struct, frozen=True, omit_defaults=True):
    """Why a slot is in the residual. A set is `open` while it might have more members."""

    reason: Literal["unfilled", "infeasible", "doubtful", "open", "reopened"]
    detail: str = ""  # what the workers are told went wrong


def residual(slots: Mapping[str, Slot], table: Mapping[str, Column]) -> dict[str, Gap]:
    return {name: gap for name, slot in slots.items() if (gap := _gap(slot, table[name]))}


def _gap(slot: Slot, column: Column) -> Gap | None:
    if failed := _failed_units(slot, column):
        return Gap("infeasible", "; ".join(map(_complaint, sorted(failed, key=best_first)[:3])))
    if not column.admitted:
        return Gap("unfilled")
    if column.doubtful:
        return Gap("doubtful")
    if slot.is_set and slot.exhaustive and (slot.most is None or len(column.admitted) < slot.most):
        return Gap("open")
    return None


def _failed_units(slot: Slot, column: Column) -> list[Standing]:
    """Refused values that no admitted value has replaced."""
    if not column.admitted:
        refusals = ("infeasible", "invalid", "unsupported", "vetoed")
        return [standing for standing in column.rejected.values() if standing.verdict in refusals]
    filled = {entity for entity, _ in column.admitted} if column.infeasible and not slot.many else ()
    return [column.rejected[value] for value in column.infeasible if value[0] not in filled]


def _complaint(standing: Standing) -> str:
    return f'"{(standing.label or str(standing.value))[:80]}": {standing.detail or standing.verdict}'
