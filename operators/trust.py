"""Trust: how much each model's and each worker's vote weighs."""

from typing import Annotated

from msgspec import Meta, Struct

from unitledger.operators.pool import Ballot

Weight = Annotated[float, Meta(ge=0, le=1000)]


class Trust(Struct, frozen=True, forbid_unknown_fields=True):
    """A model or worker that is not listed weighs 1."""

    models: dict[str, Weight] = {}
    workers: dict[str, Weight] = {}  # beside the other workers of its model

    def of(self, ballot: Ballot) -> float:
        return self.models.get(ballot.model, 1.0) * self.workers.get(ballot.worker, 1.0)
