"""The report: one HTML file that needs no network, and explains every cell."""

from base64 import b64encode
from collections.abc import Iterable, Iterator
from hashlib import sha256
from importlib.resources import files
from itertools import islice
from pathlib import Path
from typing import NamedTuple

from markupsafe import Markup

from unitledger import __version__
from unitledger.errors import LogError
from unitledger.events.store.salts import withheld_items
from unitledger.runtime.api import Job
from unitledger.runtime.collector import collecting_seldom
from unitledger.runtime.report.details import Details
from unitledger.runtime.report.files import replacing
from unitledger.runtime.report.rendering import Section, templates
from unitledger.runtime.report.sections import SECTIONS
from unitledger.runtime.views.table import Row, halt_at, row_of
from unitledger.runtime.views.text import count

MOST_CELLS = 50_000  # a browser is slow to lay out more


class Written(NamedTuple):
    left_out: list[str]  # what the page says that it lacks
    problems: list[str]  # with verify or replay


class _Check(NamedTuple):
    ok: bool
    title: str
    text: str


@collecting_seldom()
def write_report(job: Job, path: str | Path, sections: Iterable[Section] = ()) -> Written:
    """`sections` stand between the table and the usual ones."""
    with replacing(Path(path), job) as draft:
        status = job.status()
        header = job.log.header(status.position)
        table, checks = _Table(job, status.position), [_verified(job), _replayed(job)]
        style, script = (files(__package__).joinpath(name).read_text("utf-8") for name in ("page.css", "page.js"))
        page = (
            templates()
            .get_template("page.html")
            .stream(
                status=status,
                started=header.started,
                release=__version__,
                checks=checks,
                table=table,
                sections=[*sections, *filter(None, (section(job, status.position) for section in SECTIONS))],
                style=Markup(style),
                script=Markup(script),
                policy=f"default-src 'none'; style-src {_hash(style)}; script-src {_hash(script)}; "
                "base-uri 'none'; form-action 'none'",
            )
        )
        page.dump(str(draft), encoding="utf-8")
    return Written(table.left_out, [f"{check.title}: {check.text}" for check in checks if not check.ok])


def _hash(source: str) -> str:
    return f"'sha256-{b64encode(sha256(source.encode()).digest()).decode()}'"


def _verified(job: Job) -> _Check:
    result = job.verify()
    if not result.ok:
        return _Check(False, "NOT VERIFIED", f"At position {result.position}, {result.problem}.")
    erased = f", {result.erased:,} of them erased or withheld" * bool(result.erased)
    return _Check(True, "Verified", f"The hash chain holds over {count(result.events, 'event')}{erased}.")


def _replayed(job: Job) -> _Check:
    try:
        result = job.replay()
    except LogError as error:
        return _Check(False, "NOT REPLAYED", str(error))
    if not result.ok:
        found = f"expected {result.expected[:300]}, but the log has {result.recorded[:300]}"
        return _Check(False, "REPLAY DIFFERS", f"At position {result.position}: {found}")
    text = f"All {count(result.decisions, 'decision')} came out the same."
    if result.unchecked_items:
        text += f" Not checked: {count(result.unchecked_items, 'erased or withheld item')}."
    return _Check(True, "Replayed", text)


class _Table:
    """The page reads its rows once, as it is written, and only then asks what was left out."""

    def __init__(self, job: Job, at: int) -> None:
        self._log, self._at, self._header = job.log, at, job.log.header(at)
        self.slots = list(self._header.settings.slots)
        self.details = Details()
        self._shown = self._omitted = 0

    def rows(self) -> Iterator[tuple[Row, Markup]]:
        halt, entries = halt_at(self._log, self._at), self._log.items.entries()
        for entry in islice(entries, max(1, MOST_CELLS // len(self.slots))):
            if item := self._log.item(self._header, entry.number, self._at):
                self._shown += 1
                row = row_of(item, halt)
                yield row, self.details.of(item, row)
        self._omitted = sum(1 for _ in entries)

    @property
    def left_out(self) -> list[str]:
        shown, details = self._shown, self.details
        with_details = shown - details.without_details
        with_prompts = with_details - details.without_prompts
        limits = (
            (self._omitted, shown, "Rows", "table"),
            (details.without_details, with_details, "Provenance and sources", "why"),
            (details.without_prompts, with_prompts, "Prompts and replies", "why --prompts"),
        )
        hidden = sum(number > 0 for number in withheld_items(self._log))
        remarks = [f"This is a partial copy of the job: {count(hidden, 'item')} withheld."] if hidden else []
        return remarks + [
            f"{what} are here for the first {count(kept, 'item')} only, to keep the page small. "
            f"`unitledger {command}` has the rest."
            for lacking, kept, what, command in limits
            if lacking
        ]
