"""What both kinds of check take and give."""

from collections.abc import Awaitable, Callable, Mapping

from unitledger.operators.constraints import Constraint
from unitledger.operators.slots import Json

LONGEST_OBJECTION = 1500  # characters

Table = Mapping[str, Json]
Check = Callable[[Table, Table], Awaitable[str]]  # from values and fields to an objection


def too_slow(constraint: Constraint) -> str:
    return f"the check did not finish within {constraint.timeout_s:g} s"
