"""What every item of a job has in common: its settings and its shared documents."""

from collections.abc import Iterable
from copy import copy

from unitledger.errors import LogError
from unitledger.events.codec import Event
from unitledger.events.evidence import Document
from unitledger.events.job_events import DocumentShared, JobAmended, JobStarted
from unitledger.events.search_events import VariantDefined
from unitledger.operators.pool import PassageId


class Header:
    def __init__(self, started: JobStarted) -> None:
        self.started = started
        self.settings = started.settings
        # A missing document keeps its passages, empty, so that decisions about the others still replay.
        sizes = dict(enumerate(started.corpus, 1))
        self.corpus = {-n: Document("(erased or withheld)", "", ((0, 0),) * size) for n, size in sizes.items()}
        self.passages: list[PassageId] = [(-n, index) for n, size in sizes.items() for index in range(size)]
        self.variants: dict[int, VariantDefined] = {}

    @classmethod
    def of(cls, events: Iterable[tuple[int, Event | None]]) -> "Header":
        """Fold the job's own events and its corpus, each with its item number."""
        events = iter(events)
        _, started = next(events, (0, None))
        if not isinstance(started, JobStarted):
            raise LogError("the job's first event is missing or damaged: run `unitledger verify`")
        header = cls(started)
        for item, event in events:
            header.evolve(item, event)
        return header

    def variant(self, number: int) -> "Header":
        """The header of the items that a search opens under other settings."""
        if (defined := self.variants.get(number)) is None:
            raise LogError(f"the settings of variant {number} are erased or withheld, so its items cannot be read")
        other = copy(self)
        other.settings = defined.applied_to(self.settings)
        return other

    def evolve(self, item: int, event: Event | None) -> None:
        match event:
            case DocumentShared(document):
                self.corpus[item] = document
            case VariantDefined():
                self.variants[event.number] = event
            case JobAmended():
                self.settings = event.applied_to(self.settings)
