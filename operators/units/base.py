"""What a unit map takes and gives."""

from collections.abc import Mapping
from typing import Protocol

from msgspec import Struct

from unitledger.operators.slots import Json, Slot


class Unit(Struct, frozen=True, gc=False):
    """One value as a reply wrote it, before it is typed or checked."""

    slot: str
    value: Json
    entity: str = ""  # the open key, in a `keyed` slot
    quote: str = ""
    aliases: tuple[str, ...] = ()


class UnreadableReplyError(ValueError):
    """The reply is not in the form that the unit map reads."""


class UnitMap(Protocol):
    def __call__(self, reply: str, slots: Mapping[str, Slot], *, cut_off: bool) -> list[Unit]:
        """List the reply's units for the slots asked, in its own order.

        An empty list means that the worker answered "not here". From a reply that was cut off,
        only units that closed are kept.
        """
