"""`merge`: one item's replies go through the events and the decider of a live job, with no log."""

import json
from collections import Counter
from collections.abc import Callable, Iterable, Mapping, Sequence
from functools import lru_cache
from pathlib import Path
from typing import Any, TypeAlias

from unitledger import __version__
from unitledger.errors import InputError, did_you_mean
from unitledger.events.decisions import CheckRequested, RoundOpened, Task
from unitledger.events.evidence import Document
from unitledger.events.facts import CallDispatched, CallReturned, Charge, CheckReturned, ItemOpened
from unitledger.events.fold import evolve
from unitledger.events.header import Header
from unitledger.events.item import Item, Work
from unitledger.events.job_events import JobStarted
from unitledger.operators.pool import PassageId
from unitledger.operators.slots import Json
from unitledger.operators.units.base import UnitMap
from unitledger.runtime.deciding.decider import RULES, decide
from unitledger.runtime.drop_in.tables import infer_slots, refuse_checker, slot_tables, worker_tables
from unitledger.runtime.inputs.documents import Source, UnreadableDocumentError, read_document
from unitledger.runtime.jobfile.loading import JobFile, load_job
from unitledger.runtime.jobfile.tables import Table
from unitledger.runtime.models.recordings import Recording, Seat, name_seats
from unitledger.runtime.replies import read_reply, unit_map
from unitledger.runtime.views.provenance import Explanation, explain
from unitledger.runtime.views.table import Cell, row_of

Replies: TypeAlias = Iterable[str | Mapping[str, Json] | None] | Mapping[str, Json]
Documents: TypeAlias = str | Path | Sequence[str | Path] | Mapping[str, str | Path]


class Merged:
    """One row of a table, and why each of its cells holds what it holds."""

    def __init__(self, item: Item) -> None:
        self._item = item
        self.row = row_of(item)

    def __repr__(self) -> str:
        return f"Merged({self.values!r})"

    def __getitem__(self, slot: str) -> Cell:
        return self.row[self._known(slot)]

    @property
    def values(self) -> dict[str, Json]:
        """As a JSON reply would give them: a value or None, a list with the best first, or an object by entity."""
        values: dict[str, Json] = {}
        for name, slot in self._item.settings.slots.items():
            entries = sorted(self.row[name].entries, key=lambda entry: -(entry.score or 0))
            if slot.keyed:
                values[name] = {entry.entity: entry.value for entry in entries}
            else:
                values[name] = [entry.value for entry in entries] if slot.many else self.row[name].value
        return values

    @property
    def unreadable(self) -> dict[str, str]:
        """The workers whose replies cast no vote, each with the reason."""
        return {work.worker: work.read.unreadable for work in self._item.work if work.read and work.read.unreadable}

    def why(self, slot: str) -> Explanation:
        return explain(self._item, self._known(slot))

    def _known(self, slot: str) -> str:
        if slot not in self.row.cells:
            raise InputError(f"there is no slot {slot!r}. {did_you_mean(slot, self.row.cells)}")
        return slot


def merge(
    replies: Replies,
    slots: Mapping[str, Mapping[str, Any]] | Sequence[str] | None = None,
    *,
    units: str | Callable[[str], Json] = "auto",
    documents: Documents = (),
    rules: Mapping[str, Any] | None = None,
    constraints: Sequence[Mapping[str, Any]] = (),
) -> Merged:
    """Merge the replies to one question: texts, texts by worker, or records with `text`.

    A record may also have `worker`, `model`, and the `passages` that it was shown in place of `documents`.
    `slots`, `rules` and `constraints` are a job file's `[slots]`, `[merge]` and `[[constraints]]`.
    """
    seats, recordings = _seated(replies)
    job = _load(
        worker_tables(seats, "(given)", units)
        | {
            "folder": str(Path.cwd()),
            "input": {"path": "(given)"},
            "slots": slot_tables(infer_slots(r.text for r in recordings) if slots is None else slots),
            "merge": rules or {},
            "constraints": constraints,
        }
    )
    refuse_checker(job.settings)
    item = _open(job, seats, recordings, documents)
    read_units = unit_map(job.settings.roles[next(iter(seats))].units, job.code)
    for work, recording in zip(item.work, recordings, strict=True):
        _hear(item, work, recording, read_units)
    while item.stop is None:
        for event in [_check(job, item, item.check)] if item.check else decide(item):
            evolve(item, event)
    return Merged(item)


def _seated(replies: Replies) -> tuple[dict[str, Seat], list[Recording]]:
    if isinstance(replies, str | bytes | Path):
        raise InputError("merge() takes a list of replies. For a file of them, run `unitledger merge`")
    if isinstance(replies, Mapping):
        replies = [{"worker": worker, "text": text} for worker, text in replies.items()]
    recordings, seats = [], []
    taken: Counter[tuple[str, str]] = Counter()
    for number, reply in enumerate(replies, 1):
        try:
            recordings.append(recording := Recording.of(reply if isinstance(reply, Mapping) else {"text": reply}))
        except ValueError as error:
            raise InputError(f"reply {number}: {error}") from None
        source = recording.worker, recording.model
        seats.append(Seat(*source, taken[source]))
        taken[source] += 1
    if not recordings:
        raise InputError("there are no replies to merge")
    if len(items := {recording.item for recording in recordings}) > 1:
        raise InputError(f"the replies are about {len(items)} items: call merge() for each")
    return name_seats(seats), recordings


def _load(tables: Table) -> JobFile:
    """Checking the tables takes longer than a small merge, and a pipeline passes the same ones each time."""
    try:
        text = json.dumps(tables)
    except TypeError:  # they hold a function, a path or a date
        return load_job(tables)
    return load_job(tables) if "calibration" in tables["merge"] else _load_text(text)  # its file may have changed


@lru_cache(maxsize=64)
def _load_text(tables: str) -> JobFile:
    return load_job(json.loads(tables))


def _open(job: JobFile, workers: Iterable[str], recordings: Sequence[Recording], given: Documents) -> Item:
    """The item, with the round that the other system ran: who read what is given, not planned."""
    settings = job.settings
    documents = _read(given, settings.input.passage_words)
    everything = tuple((n, index) for n, each in enumerate(documents, 1) for index in range(len(each.passages)))
    shown: dict[str, PassageId] = {}
    tasks: list[Task] = []
    for worker, recording in zip(workers, recordings, strict=True):
        texts = [recording.passages] if isinstance(recording.passages, str) else recording.passages
        for text in texts or ():
            if text not in shown:
                documents.append(Document(f"passage {len(shown) + 1}", text, ((0, len(text)),)))
                shown[text] = len(documents), 0
        passages = everything if texts is None else tuple(sorted({shown[text] for text in texts}))
        tasks.append(Task(number=len(tasks), role=worker, slots=tuple(settings.slots), passages=passages))
    if shown and not everything and (blind := [r for r in recordings if r.passages is None and r.text]):
        raise InputError(f"{len(blind)} of the replies have no `passages`. Give them to all, or pass `documents`")
    started = JobStarted(
        name="merge", by="", settings=settings, rules=RULES, texts=(), items=1, corpus=(), release=__version__
    )
    item = Item(Header(started), ItemOpened(id=recordings[0].item, documents=tuple(documents)))
    evolve(item, RoundOpened(1, tuple(tasks)))
    return item


def _read(given: Documents, passage_words: int) -> list[Document]:
    """A string is a document's text, and a Path its file."""
    if isinstance(given, Mapping):
        sources = [Source(name, content) for name, content in given.items()]
    else:
        listed = enumerate([given] if isinstance(given, str | Path) else given, 1)
        sources = [Source(each.name if isinstance(each, Path) else f"document {n}", each) for n, each in listed]
    try:
        return [read_document(source, passage_words) for source in sources]
    except UnreadableDocumentError as error:
        raise InputError(str(error)) from None


def _hear(item: Item, work: Work, recording: Recording, read_units: UnitMap) -> None:
    task, reply, nothing = work.task, recording.reply, Charge()
    model, charge = item.settings.roles[task.role].model, Charge(recording.input_tokens, recording.output_tokens)
    evolve(item, CallDispatched(task=task.number, model=model, request="", fill={"passages": ()}, reserved=nothing))
    evolve(item, CallReturned(task=task.number, model=model, released=nothing, charge=charge, reply=reply))
    for event in read_reply(item, work, reply, read_units):
        evolve(item, event)


def _check(job: JobFile, item: Item, check: CheckRequested) -> CheckReturned:
    """Checks are asynchronous, and the caller may be inside an event loop, so they get a thread of their own."""
    from anyio.from_thread import start_blocking_portal

    from unitledger.runtime.checks import Checks

    with start_blocking_portal() as portal:
        return CheckReturned(objection=portal.call(Checks(job.settings, job.code).run, check, item.opened))
