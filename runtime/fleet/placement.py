"""How a user asks for Ray. This module can be imported without it."""

from dataclasses import dataclass
from functools import partial
from importlib.util import find_spec

from unitledger.errors import InputError, missing_extra
from unitledger.events.store.store import is_url
from unitledger.runtime.scheduling.workforce import Placement


@dataclass(frozen=True)
class Ray:
    """Run a job's items on a Ray cluster. With no address, one is started on this machine's loopback."""

    address: str | None = None
    workers: int | None = None  # one for each of the cluster's CPUs
    patience_s: float = 30.0  # a worker that is silent for this long loses its items

    def placement(self, location: str) -> Placement:
        if not is_url(location):
            raise InputError("Ray's workers must share a Postgres log, not a SQLite file: give --db postgresql://…")
        if find_spec("ray") is None:
            raise missing_extra("Ray", "ray")
        from unitledger.runtime.fleet.ray_workforce import on_ray

        return partial(
            on_ray, location=location, address=self.address, workers=self.workers, patience_s=self.patience_s
        )
