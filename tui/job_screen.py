"""One job: its status, its tabs, and the replay that moves them all."""

from typing import Any

from textual.app import ComposeResult
from textual.screen import Screen
from textual.widgets import Footer

from unitledger import Ledger, Status
from unitledger.events.job_events import ItemErased
from unitledger.runtime.views.timeline import Moment, Timeline
from unitledger.tui.checking import CheckDialog
from unitledger.tui.events_pane import EventsPane
from unitledger.tui.keys import key
from unitledger.tui.pane import Pane
from unitledger.tui.provenance_pane import ProvenancePane
from unitledger.tui.reading import Loader, Reading
from unitledger.tui.replay import ReplayBanner, Replayer, Travel
from unitledger.tui.requests_pane import RequestsPane
from unitledger.tui.rounds_pane import RoundsPane
from unitledger.tui.search_pane import SearchPane
from unitledger.tui.session import View
from unitledger.tui.status_bar import Strap, figures_line, present_line, runner_line, tabs_line
from unitledger.tui.table_pane import TablePane
from unitledger.tui.words import BAD, BLANK, FAINT, say

PANES: list[type[Pane[Any]]] = [TablePane, ProvenancePane, RoundsPane, EventsPane, RequestsPane, SearchPane]
POLL_S = 0.25
_NEAR = 20_000  # events. The last moment stays on the screen while so short a way is folded


class JobScreen(Screen[None]):
    TITLE = "A job"
    HELP = ""
    BINDINGS = [
        *(key(str(index + 1), f"tab({index})", f"Show the tab {pane.TITLE}") for index, pane in enumerate(PANES)),
        key("v", "verify", "Verify the hash chain, and make every decision again", footer="Verify"),
        key("escape", "back", "Go back: from a filter, a tab, the past or the job"),
    ]

    def __init__(self, view: View, panes: list[type[Pane[Any]]]) -> None:
        super().__init__()
        self.view, self._panes, self._active = view, [pane(view) for pane in panes], 0
        self._figures, self._runner, self._tabs = Strap("figures"), Strap("runner"), Strap("tabs")
        self.replayer = Replayer(view, *self._panes)
        self._banner = ReplayBanner(view, self.replayer)
        self._timeline = Timeline()
        self._erasures: int | None = None
        self._status = Loader(self, view.session.quick, lambda: self._read_status, self._show_status, self._show_fault)
        self._moment = Loader(self, view.session.slow, self._plan_moment, self._show_moment)

    def compose(self) -> ComposeResult:
        yield from (self._figures, self._banner, self._runner, self._tabs, self.replayer)
        yield Footer(compact=True, show_command_palette=False)

    def on_mount(self) -> None:
        self.action_tab(0)
        self.set_interval(POLL_S, self.poll)

    def on_screen_resume(self) -> None:
        self.poll()

    @property
    def pane(self) -> Pane[Any]:
        return self._panes[self._active]

    def poll(self) -> None:
        self._status.request()

    def _read_status(self, ledger: Ledger) -> tuple[Status, int]:
        job = ledger.job(self.view.name)
        return job.status(), job.log.tally().count(ItemErased.kind)

    def _show_status(self, result: tuple[Status, int]) -> None:
        (status, erasures), before = result, self.view.status
        self.view.status = status
        if self._erasures not in (None, erasures):
            self.replayer.travel(None)  # the past on the screen may hold what has just been erased
        self._erasures = erasures
        if status.position != before.position and not self.view.past:
            self._reload()
        self._draw()

    def _show_fault(self, error: str) -> None:
        self._runner.show(say(f"Out of date: {error}", f"bold {BAD}"))

    def _plan_moment(self) -> Reading[tuple[int, Moment]]:
        position = self.view.position

        def read(ledger: Ledger) -> tuple[int, Moment]:
            return position, self._timeline.approach(ledger.job(self.view.name).log, position)

        return read

    def _show_moment(self, result: tuple[int, Moment]) -> None:
        (wanted, moment), view = result, self.view
        if not (view.past or self.pane.NEEDS_MOMENT):
            return  # it was overtaken, and would later pass for the present
        before, view.folded = view.folded, round(moment.position / wanted, 1)
        if moment.position < wanted:
            self._fold()
            if wanted - moment.position < _NEAR or (view.moment is None and view.folded == before):
                return
        view.moment = moment if moment.position == wanted else None
        self._draw()
        if self.pane.NEEDS_MOMENT:
            self.pane.reload()

    def _fold(self) -> None:
        if self.view.past or self.pane.NEEDS_MOMENT:
            self._moment.request()
        else:
            self.view.moment = None

    def _reload(self) -> None:
        self._fold()
        self.pane.reload()

    def _draw(self) -> None:
        view = self.view
        self._figures.show(figures_line(view))
        self._tabs.show(tabs_line([pane.TITLE for pane in self._panes], self._active), present_line(view))
        if not self._status.error:
            resumable = view.status.state in ("halted", "dead") and view.session.offers("resume", past=view.past)
            self._runner.show(BLANK if view.past else runner_line(view.status), say("r resumes" * resumable, FAINT))
        self._banner.refresh()

    def on_travel(self, message: Travel) -> None:
        self.replayer.travel(message.position)

    def on_replayer_arrived(self) -> None:
        if self.view.past != self._figures.has_class("-past"):
            self._figures.set_class(self.view.past, "-past")
            self._banner.display = self.view.past
            self.refresh_bindings()
        self.pane.travelled()
        self._reload()
        self._draw()

    def on_table_pane_opened(self) -> None:
        self.action_tab([type(pane) for pane in self._panes].index(ProvenancePane))

    def action_tab(self, index: int) -> None:
        if index >= len(self._panes):
            return
        self._active = index
        for pane in self._panes:
            pane.display = pane is self.pane
        self.pane.dim_if_outdated()
        self.set_focus(next(child for child in self.pane.query("*") if child.can_focus))
        self._reload()
        self._draw()

    async def action_verify(self) -> None:
        await self.app.push_screen(CheckDialog(self.view.session.connect(), self.view.name))

    def action_back(self) -> None:
        if self.pane.back():
            return
        if self._active:
            self.action_tab(0)
        elif self.view.past:
            self.replayer.travel(None)
        else:
            self.app.pop_screen()
