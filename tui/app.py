"""The app: its screens, and the keys that work on all of them."""

from collections.abc import Iterator
from dataclasses import replace
from functools import partial
from typing import Any

from rich.traceback import Traceback
from textual.app import App, SystemCommand
from textual.binding import Binding
from textual.screen import Screen
from textual.theme import BUILTIN_THEMES

from unitledger import Ledger
from unitledger.errors import UnitledgerError
from unitledger.events.store.salts import withheld_items
from unitledger.runtime.collector import collecting_seldom
from unitledger.runtime.views.text import harmless
from unitledger.tui import controls
from unitledger.tui.dialogs import Dialog
from unitledger.tui.help import HelpDialog
from unitledger.tui.job_screen import PANES, JobScreen
from unitledger.tui.jobs_screen import JobsScreen
from unitledger.tui.keys import key
from unitledger.tui.pane import WIDE, Pane
from unitledger.tui.replay import Replayer
from unitledger.tui.session import Session, View

# Textual's own light theme is grey, and its amber text is hard to read on it.
_LIGHT = replace(
    BUILTIN_THEMES["textual-light"],
    background="#fcfcfa",
    surface="#f0f0ee",
    panel="#e2e5e9",
    variables={"text-warning": "#8a5000", "text-success": "#17702f", "footer-key-foreground": "#005fa8"},
)


class LedgerApp(App[None]):
    TITLE = "unitledger"
    HELP = "The arrows, j, k, PageUp, PageDown, Home, End, Tab and the mouse move about. Enter or a double click opens."
    CSS_PATH = "app.tcss"
    HORIZONTAL_BREAKPOINTS = [(0, "-narrow"), (WIDE, "-wide")]
    ALLOW_SELECT = False
    BINDINGS = [
        key("h", "halt", "Halt the job, and cancel its calls in flight", footer="Halt"),
        key("H", "halt_all", "Halt every job in the log"),
        key("D", "drain", "Drain the job: halt it, but let its calls finish"),
        key("r", "resume", "Resume the job in the background"),
        key("t", "toggle_dark", "Switch between light and dark"),
        Binding("ctrl+p", "command_palette", "Commands", show=False, priority=True, tooltip="Find any command by name"),
        key("question_mark", "help", "List the keys", footer="Keys"),
        Binding("q,ctrl+c", "quit", "Quit", tooltip="Quit, which stops no job"),
    ]

    def __init__(self, ledger: Ledger, name: str | None = None, *, read_only: bool = False) -> None:
        super().__init__()
        self.session, self._first_job = Session(ledger, read_only=read_only), name
        self._jobs = JobsScreen(self.session)
        self.register_theme(_LIGHT)
        self.animation_level = "none"

    @collecting_seldom()  # a full collection holds up a key for 50 ms or more
    def run(self, **how: Any) -> Any:
        return super().run(**how)

    def get_default_screen(self) -> Screen[None]:
        return self._jobs

    async def on_mount(self) -> None:
        if self._first_job:
            await self._open(self._first_job)

    def _fatal_error(self) -> None:
        """Textual's own report prints every local variable: documents, and a URL with its password."""
        self.panic(Traceback())

    def on_unmount(self) -> None:
        self.session.close()

    def on_jobs_screen_opened(self, message: JobsScreen.Opened) -> None:
        self.run_worker(self._open(message.name), group="opening", exclusive=True)

    async def _open(self, name: str) -> None:
        def read(ledger: Ledger) -> tuple[View, list[type[Pane[Any]]]]:
            job = ledger.job(name)
            view = View(self.session, job.status(), job.settings, partial=bool(withheld_items(job.log)))
            return view, [pane for pane in PANES if pane.suits(job)]

        try:
            view, panes = await self.session.quick.run(read)
        except UnitledgerError as error:
            self.notify(harmless(str(error)), severity="error", markup=False)
        else:
            if self.screen is self._jobs:  # never over a halt's form
                self.push_screen(JobScreen(view, panes))

    @property
    def _job_screen(self) -> JobScreen | None:
        return next((screen for screen in self.screen_stack if isinstance(screen, JobScreen)), None)

    def check_action(self, action: str, parameters: tuple[object, ...]) -> bool:
        if action in ("help", "resume", "toggle_dark") and isinstance(self.screen, Dialog):
            return False
        return self.session.offers(action, past=self._job_screen is not None and self._job_screen.view.past)

    async def action_halt(self, drain: bool = False) -> None:
        if job := self._job_screen.view if self._job_screen else self._jobs.selected:
            await self._ask_to_halt(controls.halt(self.session, job.name, drain=drain))

    async def action_drain(self) -> None:
        await self.action_halt(drain=True)

    async def action_halt_all(self) -> None:
        await self._ask_to_halt(controls.halt_all(self.session))

    async def _ask_to_halt(self, form: Dialog) -> None:
        if self._job_screen:
            self._job_screen.replayer.travel(None)  # so that the stop is seen
        await self.push_screen(form)

    async def action_resume(self) -> None:
        job = self._job_screen.view if self._job_screen else self._jobs.selected
        if job is None or job.status is None:
            return
        if job.status.has_runner:
            self.notify("The job already has a runner.")
        else:
            await self.push_screen(controls.resume(self.session, job.status))

    async def action_help(self) -> None:
        here = [type(self._job_screen.pane)] if self._job_screen else []
        regions = dict.fromkeys([LedgerApp, *here, JobScreen, Replayer, *PANES, JobsScreen])
        await self.push_screen(HelpDialog(self.session, list(regions)))

    def get_system_commands(self, screen: Screen[Any]) -> Iterator[SystemCommand]:
        seen = {"command_palette"}
        for node, binding, enabled, tooltip in screen.active_bindings.values():
            if enabled and tooltip and not binding.system and binding.action not in seen:
                seen.add(binding.action)
                run = partial(self.run_action, binding.action, node)
                yield SystemCommand(tooltip, f"Key: {self.get_key_display(Binding(binding.key, binding.action))}", run)
        yield SystemCommand("Choose a theme", "", self.action_change_theme)
