"""Replay: the keys that move through a job's past, and the banner that says where and what changed."""

from collections.abc import Iterator
from itertools import islice

from textual import events
from textual.containers import Vertical
from textual.content import Content
from textual.geometry import clamp
from textual.message import Message
from textual.widget import Widget

from unitledger import Ledger
from unitledger.errors import InputError
from unitledger.runtime.views.gist import gist
from unitledger.runtime.views.timeline import Step, round_end, step_at
from unitledger.tui.dialogs import Prompt
from unitledger.tui.keys import key
from unitledger.tui.reading import Loader, Reading
from unitledger.tui.session import View
from unitledger.tui.words import DOUBT, FAINT, bar, cell_text, fit, kind_text, line, quote, say

_TICK_S = 0.25
_SPEEDS = (1, 4, 16, 64, 256, 1024, 4096)  # events a tick


class Travel(Message):
    """Show the job as it was at a position, or with None as it is."""

    def __init__(self, position: int | None) -> None:
        super().__init__()
        self.position = position


class Replayer(Vertical):
    """Holds the tabs, so that its keys work in all of them."""

    TITLE = "Replay"
    HELP = "In the past the top of the screen changes colour and says so, and only halting is offered."
    BINDINGS = [
        key("comma", "step(-1)", "Step back one event", footer="Step", shown_as=",."),
        key("full_stop", "step(1)", "Step on one event"),
        key("less_than_sign", "round(-1)", "Step back one round of the item", footer="Round", shown_as="<>"),
        key("greater_than_sign", "round(1)", "Step on one round of the item"),
        key("g", "jump", "Go to a position in the log"),
        key("space", "play", "Play or pause; from the present, play from the start"),
        key("plus,equals_sign", "speed(1)", "Play faster"),
        key("minus", "speed(-1)", "Play slower"),
        key("n", "now", "Return to the present", footer="Now"),
    ]

    class Arrived(Message):
        """`view.at` and `view.step` have changed."""

    def __init__(self, view: View, *children: Widget) -> None:
        super().__init__(*children)
        self._view = view
        self._loader = Loader(self, view.session.quick, self._plan, self._arrive)
        self._target: int | None = None
        self._rounds: list[int] = []  # steps by round that are still to be taken from the target
        self.playing, self.speed = False, 0

    def on_mount(self) -> None:
        self.set_interval(_TICK_S, self._tick)

    def travel(self, position: int | None) -> None:
        self._target, self._rounds = None if position is None else clamp(position, 1, self._view.status.position), []
        self.playing &= position is not None
        self._loader.request()

    def _plan(self) -> Reading[tuple[int | None, int | None, Step | None]]:
        view, target, rounds, self._rounds = self._view, self._target, self._rounds, []
        item, head = view.place and view.place.item, view.status.position

        def read(ledger: Ledger) -> tuple[int | None, int | None, Step | None]:
            log, at = ledger.job(view.name).log, target
            for direction in rounds:
                end = round_end(log, at or head + 1, item, forward=direction > 0)
                at = min(end, head) if end else 1 if direction < 0 else at and head
            if at is None:
                return target, None, None
            return target, at, step_at(log, view.playhead, at)

        return read

    def _arrive(self, result: tuple[int | None, int | None, Step | None]) -> None:
        asked, self._view.at, self._view.step = result
        if asked == self._target:
            self._target = self._view.at
        self.post_message(self.Arrived())

    def _tick(self) -> None:
        if self.playing and self._target is not None and self._target == self._view.at:
            self.playing = self._target + _SPEEDS[self.speed] < self._view.status.position
            self.travel(self._target + _SPEEDS[self.speed])

    def action_step(self, events: int) -> None:
        self.playing = False
        if self._target is not None or events < 0:
            self.travel((self._target or self._view.status.position + 1) + events)

    def action_round(self, direction: int) -> None:
        self.playing = False
        self._rounds.append(direction)
        self._loader.request()

    async def action_jump(self) -> None:
        hint = f"A position from 1 to {self._view.status.position:,}"
        await self.app.push_screen(Prompt("Go to a position", hint, self._jump))

    def _jump(self, text: str) -> None:
        digits, head = text.replace(",", ""), self._view.status.position
        if not (digits.isdecimal() and len(digits) < 20 and 1 <= int(digits) <= head):
            raise InputError(f"give a position from 1 to {head:,}")
        self.travel(int(digits))

    def action_play(self) -> None:
        self.playing = not self.playing
        self.travel(1 if self._target in (None, self._view.status.position) else self._target)

    def action_speed(self, change: int) -> None:
        self.speed = clamp(self.speed + change, 0, len(_SPEEDS) - 1)
        self.post_message(self.Arrived())

    def action_now(self) -> None:
        self.travel(None)

    def check_action(self, action: str, parameters: tuple[object, ...]) -> bool:
        return action != "now" or self._view.past or self._target is not None


class ReplayBanner(Widget):
    """Shown only in the past. A click on its track goes there."""

    def __init__(self, view: View, replayer: Replayer) -> None:
        super().__init__()
        self._view, self._replayer = view, replayer
        self._track = range(0)

    def render(self) -> Content:
        return Content("\n").join([fit(text, self.size.width) for text in self._lines()])

    def _lines(self) -> Iterator[Content]:
        view, step, head = self._view, self._view.step, self._view.status.position
        pace = f"▶ {_SPEEDS[self._replayer.speed] / _TICK_S:,.0f}/s" if self._replayer.playing else "Space plays"
        when = f"{step.entry.time:%F %T} UTC" if step else ""
        start = line(quote(f"{view.position:>{len(f'{head:,}')},} of {head:,}", "bold"), say(when, FAINT), " ", gap=" ")
        self._track = range(start.cell_length, max(self.size.width - 12, start.cell_length + 1))
        yield start + bar(view.position / head, len(self._track), DOUBT) + quote(f"{pace:>12}", FAINT)
        if step is None:
            yield say("The log has no event at this position: v verifies it.")
            return
        yield line(kind_text(step.entry.kind), say(step.item or "", "bold"), say(gist(step.entry)))
        changes = (
            line(say(f"» {slot}", f"bold {DOUBT}"), cell_text(before), "→", cell_text(after), gap=" ")
            for slot, (before, after) in islice(step.changes.items(), 10)
        )
        yield line(*changes, gap="   ") or say("No cell changed.", FAINT)

    def on_click(self, event: events.Click) -> None:
        if (spot := event.get_content_offset(self)) and spot.y == 0 and spot.x in self._track:
            share = (spot.x - self._track.start) / max(len(self._track) - 1, 1)
            self._replayer.travel(round(share * self._view.status.position))
