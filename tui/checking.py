"""Verify the hash chain and decide the job again, and show what came of each."""

from collections.abc import Callable, Iterator

from textual.app import ComposeResult
from textual.content import Content
from textual.widgets import Static

from unitledger import Job
from unitledger.errors import UnitledgerError
from unitledger.runtime.views.text import count
from unitledger.tui.dialogs import Dialog
from unitledger.tui.reading import Connection
from unitledger.tui.words import BAD, FAINT, GOOD, line, say


class CheckDialog(Dialog):
    """Closing it ends the checks."""

    def __init__(self, connection: Connection, name: str) -> None:
        super().__init__(f"Check {name}")
        self._connection, self._job = connection, name
        self._chain = Static(say("… Verifying the hash chain", FAINT), id="note")
        self._decisions = Static(say("… Making every decision again", FAINT))

    def body(self) -> ComposeResult:
        yield self._chain
        yield self._decisions

    def on_mount(self) -> None:
        self.run_worker(self._check())

    def on_unmount(self) -> None:
        self._connection.close()

    async def _check(self) -> None:
        self._chain.update(await self._outcome(_verified))
        self._decisions.update(await self._outcome(_replayed))

    async def _outcome(self, check: Callable[[Job], Iterator[Content]]) -> Content:
        try:
            return await self._connection.run(lambda ledger: line(*check(ledger.job(self._job)), gap="\n"))
        except UnitledgerError as error:
            return say(f"✗ Not checked: {error}", f"bold {BAD}")


def _verified(job: Job) -> Iterator[Content]:
    if (result := job.verify()).ok:
        erased = f", {result.erased:,} of them erased or withheld" * bool(result.erased)
        yield say(f"✓ Verified {count(result.events, 'event')}{erased}", f"bold {GOOD}")
        yield say(f"head {result.head}", FAINT)
    else:
        yield say(f"✗ NOT VERIFIED at position {result.position}", f"bold {BAD}")
        yield say(result.problem)


def _replayed(job: Job) -> Iterator[Content]:
    if (result := job.replay()).ok:
        yield say(f"✓ All {count(result.decisions, 'decision')} came out the same", f"bold {GOOD}")
        if result.unchecked_items:
            yield say(f"Not checked: those of {count(result.unchecked_items, 'erased or withheld item')}", FAINT)
    else:
        yield say(
            f"✗ DIFFERS at position {result.position}" + f", item {result.item}" * bool(result.item), f"bold {BAD}"
        )
        yield say(f"expected: {result.expected[:250]}")
        yield say(f"recorded: {result.recorded[:250]}")
