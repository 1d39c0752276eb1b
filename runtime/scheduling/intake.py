"""The items of a job's input that are not in its log yet, opened one at a time."""

from collections.abc import Iterator
from itertools import islice
from pathlib import Path
from typing import Protocol

import anyio

from unitledger.events.facts import ItemOpened
from unitledger.events.header import Header
from unitledger.events.store.job_log import JobLog
from unitledger.runtime.audit.lineage import erased_ids
from unitledger.runtime.inputs import Entry, scan
from unitledger.runtime.notices import warn
from unitledger.runtime.opening import Opener

_ENTRIES_AT_ONCE = 32


class Source(Protocol):
    """Where a runner's items come from: the input files, or a search."""

    ended: bool

    @property
    def waits(self) -> bool:
        """Whether it has nothing to open until all items have stopped."""

    async def open_next(self) -> ItemOpened | None: ...


class Intake:
    waits = ended = False

    def __init__(self, log: JobLog, header: Header, opener: Opener, *, resumed: bool) -> None:
        self._log, self._header, self._opener = log, header, opener
        self._unopened = self._scan(resumed=resumed)
        self._entries: list[Entry] = []

    async def open_next(self) -> ItemOpened | None:
        if not self._entries:
            batch = islice(self._unopened, _ENTRIES_AT_ONCE)
            self._entries = (await anyio.to_thread.run_sync(list, batch, abandon_on_cancel=True))[::-1]
        if not self._entries:
            self.ended = True
            return None
        entry = self._entries.pop()
        if entry.has_documents or self._header.passages:
            opened = await anyio.to_thread.run_sync(self._opener.open, entry, abandon_on_cancel=True)
        else:
            opened = self._opener.open(entry)
        if opened.unreadable:
            warn("an item cannot be read", item=opened.id, cause=opened.unreadable)
        return opened

    def _scan(self, *, resumed: bool) -> Iterator[Entry]:
        """Items are told by id, so the input may have been reordered since the last runner read it."""
        erased = erased_ids(self._log)
        for entry in scan(Path(self._header.settings.folder, self._header.settings.input.path)):
            if not (resumed and self._log.items.number(entry.id)) and entry.id not in erased:
                yield entry
