"""The top of a job's screen: its figures, whether its runner has stopped, and the tabs."""

from collections.abc import Sequence

from textual.content import Content
from textual.style import Style
from textual.widgets import Static

from unitledger import Status
from unitledger.runtime.views.text import count, halt_text
from unitledger.runtime.views.timeline import Moment
from unitledger.tui.session import View
from unitledger.tui.words import (
    BAD,
    BLANK,
    DOUBT,
    FAINT,
    fit,
    line,
    quote,
    say,
    spend_text,
    state_text,
    waiting_text,
)

_PAST = "bold #000000 on $warning"


class Strap(Static):
    """One line, with text at either end. It takes no room when it has none."""

    def __init__(self, id: str) -> None:
        super().__init__(id=id)
        self._left = self._right = BLANK

    def show(self, left: Content, right: Content = BLANK) -> None:
        self._left, self._right, self.display = left, right, bool(left or right)
        self.refresh()

    def render(self) -> Content:
        return fit(self._left, self.size.width - self._right.cell_length - 1) + " " + self._right


def figures_line(view: View) -> Content:
    name = say(view.name, "bold").truncate(24, ellipsis=True)
    if not view.past:
        return line(name, _figures(view.status))
    then = _figures(view.moment) if view.moment else say(f"reading the log: {view.folded:.0%}", FAINT)
    return line(quote(" PAST ", _PAST), name, then)


def _figures(figures: Status | Moment) -> Content:
    calls = f"{figures.calls:,}" + ("" if figures.limits.calls is None else f"/{figures.limits.calls:,}")
    flight = f"{figures.calls_in_flight:,} in flight" * bool(figures.calls_in_flight)
    items = f"{figures.items_done:,}/{figures.items:,} items"
    return line(state_text(figures.state), items, spend_text(figures), f"{calls} calls", flight)


def runner_line(status: Status) -> Content:
    """A halt is logged at once, but the runner stops a little later."""
    halt = say(halt_text(status.halt) if status.halt else "")
    match status.state:
        case "halting":
            calls = count(status.calls_in_flight, "call")
            return line(say(f"The runner has NOT stopped yet: {calls} in flight.", f"bold {DOUBT}"), halt)
        case "halted":
            return line(say("The runner has stopped.", f"bold {BAD}"), halt)
        case "dead":
            return line(
                say("The runner is dead.", f"bold {BAD}"), "Nothing logged is lost, and the job can be resumed."
            )
    return BLANK


def tabs_line(titles: Sequence[str], active: int) -> Content:
    tabs = (
        quote(f" {index + 1} {title} ", "bold $text-primary on $primary 25%" if index == active else FAINT).stylize(
            Style.from_meta({"@click": f"screen.tab({index})"})
        )
        for index, title in enumerate(titles)
    )
    return Content().join(list(tabs))


def present_line(view: View) -> Content:
    """What is true now, whichever time is shown."""
    if view.past:
        return line(say("now", FAINT), state_text(view.status.state), gap=" ")
    return line(
        waiting_text(view.status),
        say("partial" * view.partial, DOUBT),
        say("read-only" * view.session.read_only, FAINT),
    )
