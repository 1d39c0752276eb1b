"""Short ways to call a unit map."""

from unitledger.operators.slots import Slot
from unitledger.operators.units import UNIT_MAPS


def slot(**options):
    return Slot(**{"ask": "What is it?", **options})


def read(unit_map, reply, *, cut_off=False, **options):
    """Read a reply to one slot, named "thing"."""
    return UNIT_MAPS[unit_map](reply, {"thing": slot(**options)}, cut_off=cut_off)


def values(unit_map, reply, **options):
    return [unit.value for unit in read(unit_map, reply, **options)]


def entries(unit_map, reply, **options):
    return [(unit.entity, unit.value) for unit in read(unit_map, reply, keyed=True, **options)]
