"""What the screens share: the connections to the log, and which job, moment and cell are being looked at."""

from dataclasses import dataclass, field
from pathlib import Path
from typing import NamedTuple

from unitledger import Ledger, Status
from unitledger.events.settings import Settings
from unitledger.events.store.scratch import Scratch
from unitledger.runtime.views.playhead import Playhead
from unitledger.runtime.views.timeline import Moment, Step
from unitledger.tui.reading import Connection

# Every action that writes to the log.
CONTROLS = frozenset({"halt", "halt_all", "drain", "resume", "override", "approve", "approve_all", "deny"})


class Session:
    def __init__(self, ledger: Ledger, *, read_only: bool) -> None:
        is_bundle = Path(ledger.location).is_file() and isinstance(ledger.store.database, Scratch)
        self._bundle = ledger if is_bundle else None
        self.location, self.read_only = ledger.location, read_only or is_bundle
        self.quick = self.connect()
        self.slow = self.connect(gives_way_to=self.quick)  # for passes over a whole job

    def connect(self, gives_way_to: Connection | None = None) -> Connection:
        """A bundle is read whole each time that it is opened, so all share the one that is open."""
        return Connection(self._bundle or Ledger(self.location), gives_way_to, shared=self._bundle is not None)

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
    partial: bool  # it came from a bundle that withholds some of it
    at: int | None = None  # a position in the past
    step: Step | None = None  # the event there
    moment: Moment | None = None  # None while the log is being folded up to it
    folded: float = 0  # the share of that which is done
    place: Place | None = None  # the selected cell
    playhead: Playhead = field(default_factory=Playhead)

    @property
    def name(self) -> str:
        return self.status.name

    @property
    def past(self) -> bool:
        return self.at is not None

    @property
    def position(self) -> int:
        return self.at or self.status.position
