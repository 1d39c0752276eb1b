"""Every job in the log: its state, progress and spend, and what waits for a person."""

from typing import NamedTuple

from textual.app import ComposeResult
from textual.content import Content
from textual.message import Message
from textual.screen import Screen
from textual.widgets import Footer

from unitledger import Job, Ledger, Status
from unitledger.errors import LogError, LogUnavailableError
from unitledger.runtime.views.text import count, duration, out_of
from unitledger.tui.keys import key
from unitledger.tui.lines import Lines, Page
from unitledger.tui.reading import Loader
from unitledger.tui.session import Session
from unitledger.tui.status_bar import Strap, runner_line
from unitledger.tui.words import (
    BAD,
    DOUBT,
    FAINT,
    TITLE,
    bar,
    fit,
    line,
    quote,
    say,
    spend_text,
    state_text,
    waiting_text,
)

_POLL_S = 0.5


class _Listed(NamedTuple):
    name: str
    status: Status | None
    problem: str = ""


class JobsScreen(Screen[None]):
    TITLE = "Jobs"
    HELP = "The newest job is first. Closing this window stops no job."
    BINDINGS = [  # the app's own keys, for which this screen's footer has room
        key("H", "app.halt_all", footer="Halt all"),
        key("D", "app.drain", footer="Drain"),
        key("r", "app.resume", footer="Resume"),
    ]

    class Opened(Message):
        def __init__(self, name: str) -> None:
            super().__init__()
            self.name = name

    def __init__(self, session: Session) -> None:
        super().__init__()
        self._session, self._jobs = session, list[_Listed]()
        self._top, self._list, self._detail = Strap("figures"), Lines(self._heading, self._line), Page()
        self._loader = Loader(self, session.quick, lambda: _read, self._show, self._show_fault)

    def compose(self) -> ComposeResult:
        yield from (self._top, self._list, self._detail)
        yield Footer(compact=True, show_command_palette=False)

    def on_mount(self) -> None:
        self._top.show(say("unitledger", TITLE))
        self._list.border_subtitle = "Enter opens"
        self.set_interval(_POLL_S, self.poll)

    def on_screen_resume(self) -> None:
        self.poll()

    def poll(self) -> None:
        if self.is_current:
            self._loader.request()

    @property
    def selected(self) -> _Listed | None:
        return self._jobs[self._list.cursor] if self._jobs else None

    def _show(self, jobs: list[_Listed]) -> None:
        names, selected = [job.name for job in jobs], self.selected
        self._jobs, self._list.when_empty = jobs, "There are no jobs yet. `unitledger init` writes one to start from."
        self._list.update(len(jobs), names.index(selected.name) if selected and selected.name in names else None)
        live = sum(job.status is not None and job.status.has_runner for job in jobs)
        mode = say("read-only" * self._session.read_only, FAINT)
        self._top.show(
            line(say("unitledger", TITLE), count(len(jobs), "job"), f"{count(live, 'runner')} at work"), mode
        )
        self.on_lines_moved()

    def _show_fault(self, error: str) -> None:
        self._top.show(say(f"Out of date: {error}", f"bold {BAD}"))

    def on_lines_moved(self) -> None:
        job = self.selected
        self._detail.border_title = say(job.name if job else "")
        self._detail.show(lambda _: _detail(job) if job else [], job and job.name)

    def on_lines_chosen(self) -> None:
        if self.selected:
            self.post_message(self.Opened(self.selected.name))

    def _columns(self, name: Content, state: Content, items: Content, spend: Content, waiting: Content) -> Content:
        width = min(max((say(job.name).cell_length for job in self._jobs), default=4), self._list.width - 61, 40)
        return quote(" ") + line(fit(name, max(width, 4)), fit(state, 10), fit(items, 20), fit(spend, 18), waiting)

    def _heading(self) -> Content:
        return self._columns(*map(say, ("job", "state", "items", "spend", "waiting")))

    def _line(self, index: int) -> Content:
        name, status, problem = self._jobs[index]
        if status is None:
            return quote(" ") + line(say(name), say(f"✗ {problem}", BAD))
        done = f"{status.items_done:,}/{status.items:,}"
        progress = line(bar(status.items_done / max(status.items, 1), 8 if len(done) < 12 else 4), done, gap=" ")
        waiting = waiting_text(status)[: -len(" waiting")]
        return self._columns(say(name, "bold"), state_text(status.state), progress, say(spend_text(status)), waiting)


def _read(ledger: Ledger) -> list[_Listed]:
    return [_listed(job) for job in reversed(ledger.jobs())]


def _listed(job: Job) -> _Listed:
    try:
        return _Listed(job.name, job.status())
    except LogUnavailableError:
        raise
    except LogError as error:
        return _Listed(job.name, None, str(error))


def _detail(job: _Listed) -> list[Content]:
    if (status := job.status) is None:
        return [say(job.problem, BAD)]
    calls, oldest = out_of(status.calls, status.limits.calls), status.oldest_call
    facts = [
        runner_line(status),
        say(f"Calls: {calls}, with {status.calls_in_flight:,} in flight and {status.calls_failed:,} failed"),
        say(f"Tokens: {status.input_tokens:,} in, {status.output_tokens:,} out"),
        say(f"Time left: about {duration(status.time_left_s)}" if status.time_left_s else ""),
        say(f"Oldest call: {duration(oldest.age_s)}, to {oldest.model} for {oldest.item}" if oldest else ""),
        *(say(f"⚑ {request.item or 'The whole job'}: {request.question}", DOUBT) for request in status.waiting),
    ]
    return [fact for fact in facts if fact]
