"""Events about a whole job. They hold no item's id or text, and so are never erased."""

from typing import Literal

from msgspec import Struct
from msgspec.structs import replace

from unitledger.events.codec import Event, event
from unitledger.events.evidence import Document
from unitledger.events.model_settings import Model
from unitledger.events.search_settings import Plan
from unitledger.events.settings import Limits, Settings

JOB = 0  # the item number of these events

HaltCause = Literal["person", "signal", "budget", "endpoint", "error"]


class Parent(Struct, frozen=True):
    """The job that a fork was made from, and how far it had come."""

    name: str
    uid: str
    position: int
    head: str


@event("job.started")
class JobStarted(Struct, Event, frozen=True, kw_only=True):
    name: str
    by: str
    settings: Settings
    rules: dict[str, int]  # the version of each decision rule
    texts: tuple[str, ...]  # parts of prompts that all items share
    items: int
    corpus: tuple[int, ...]  # how many passages each shared document has
    release: str  # of unitledger
    parent: Parent | None = None
    search: Plan | None = None  # if the job is a search over its own settings


@event("document.shared")
class DocumentShared(Struct, Event, frozen=True):
    """A document of the corpus. Each has a negative item number, and so a salt of its own."""

    document: Document


@event("runner.started")
class RunnerStarted(Struct, Event, frozen=True):
    """Only the runner with the latest epoch may append."""

    epoch: int
    by: str
    pid: int


@event("runner.stopped")
class RunnerStopped(Struct, Event, frozen=True):
    pass


@event("input.ended")
class InputEnded(Struct, Event, frozen=True):
    """Every item is in the log, so the input files are no longer needed."""


@event("job.halted")
class JobHalted(Struct, Event, frozen=True):
    by: str
    reason: str
    cause: HaltCause = "person"
    drain: bool = False  # calls in flight may finish


@event("job.resumed")
class JobResumed(Struct, Event, frozen=True):
    by: str


@event("job.amended")
class JobAmended(Struct, Event, frozen=True):
    """New limits or endpoints. Nothing that a decision depends on can change."""

    by: str
    limits: Limits
    models: dict[str, Model]
    items_in_flight: int

    def applied_to(self, settings: Settings) -> Settings:
        run = replace(settings.run, items_in_flight=self.items_in_flight)
        return replace(settings, limits=self.limits, models=self.models, run=run)


@event("job.finished")
class JobFinished(Struct, Event, frozen=True):
    pass


@event("item.erased")
class ItemErased(Struct, Event, frozen=True):
    items: tuple[int, ...]  # none, if only a related job held the item
    by: str
    reason: str
    fingerprints: tuple[str, ...] = ()  # keyed hashes of the ids, so that no runner reads them in again


@event("relative.deleted")
class RelativeDeleted(Struct, Event, frozen=True):
    """A job that was linked to this one is gone. Its links stay here, for erasure to follow."""

    uid: str
    by: str
    links: tuple[str, ...]  # the uids of the jobs that it was linked to
