"""A gold label's right values."""

from msgspec import Struct

from unitledger.operators.slots import Json


class Target(Struct, frozen=True):
    """One right value, in each of its accepted spellings."""

    keys: frozenset[str] = frozenset()
    sizes: tuple[float, ...] = ()  # in a slot with a tolerance
    entity: str = ""  # normalized, in a keyed slot
    call: Json = None  # a call that lists the accepted values of each argument
