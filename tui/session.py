"""What the screens share: the connections to the log, and which job, moment and cell are being looked at."""

from dataclasses import dataclass
from typing import NamedTuple

from unitledger.events.settings import Settings
from unitledger.runtime.views.status import Status
from unitledger.runtime.views.timeline import Moment, Step
from unitledger.tui.reading import Connection

# Every action that writes to the log.
CONTROLS = frozenset({"halt", "halt_all", "drain", "resume", "override", "approve", "approve_all", "deny"})


class Session:
    def __init__(self, location: str, *, read_only: bool) -> None:
        self.location, self.read_only = location, read_only
        self.quick = Connection(location)
        self.slow = Connection(location, gives_way_to=self.quick)  # for passes over a whole job

    def offers(self, action: str, *, past: bool = False) -> bool:
        """Only a halt is offered in the past: anything else would act on what the screen does not show."""
        if action not in CONTROLS:
            return True
        return not self.read_only and (not past or action in ("halt", "halt_all", "drain"))

    def close(self) -> None:
        self.quick.close()
        self.slow.close()


class Place(NamedTuple):
    item: str
    slot: str


@dataclass
class View:
    session: Session
    status: Status  # always the present's
    settings: Settings
    at: int | None = None  # a position in the past
    step: Step | None = None  # the event there
    moment: Moment | None = None  # None while the log is being folded up to it
    folded: float = 0  # the share of that which is done
    place: Place | None = None  # the selected cell

    @property
    def name(self) -> str:
        return self.status.name

    @property
    def past(self) -> bool:
        return self.at is not None

    @property
    def position(self) -> int:
        return self.at or self.status.position
