"""What `unitledger calibrate` learns from a pilot run. A job that uses it records all of it."""

import json
from collections.abc import Mapping
from hashlib import sha256
from typing import Annotated

from msgspec import Meta, Struct

from unitledger.operators.slots import Json
from unitledger.operators.trust import Trust

Coefficient = Annotated[float, Meta(ge=-1e6, le=1e6)]


class Curves(Struct, frozen=True, forbid_unknown_fields=True):
    """Each is a constant, and then a coefficient for each signal."""

    right: Annotated[tuple[Coefficient, ...], Meta(min_length=8, max_length=8)]  # log-odds that a value is right
    empty: tuple[Coefficient, Coefficient]  # log-odds that none is, from the share of votes for none
    size: tuple[Coefficient, Coefficient]  # how many are right, if any is, from the sum of the chances


class Fit(Struct, frozen=True, forbid_unknown_fields=True):
    items: int = 0  # that it was learned from
    trust: Trust = Trust()
    curves: Curves | None = None  # learned only from labels


class Calibration(Struct, frozen=True, kw_only=True, forbid_unknown_fields=True):
    slots: dict[str, Fit]
    by: str = ""  # the item field whose values are groups
    groups: dict[str, dict[str, Fit]] = {}  # by slot, then by `group_of`

    @property
    def is_labelled(self) -> bool:
        return all(fit.curves for fit in self.slots.values())

    def fit_for(self, slot: str, fields: Mapping[str, Json]) -> Fit:
        return self.groups.get(slot, {}).get(group_of(fields, self.by), self.slots[slot])


def group_of(fields: Mapping[str, Json], by: str) -> str:
    """A digest, because a job's settings outlive the erasure of its items and so may quote none of them."""
    value = fields.get(by)
    text = value if isinstance(value, str) else json.dumps(value, sort_keys=True)
    return sha256(text.encode(errors="surrogatepass")).hexdigest()[:12]
