"""Rounds and calls: the topology, plots by round, and why the items stopped."""

from collections.abc import Callable, Iterator
from functools import partial

from textual.app import ComposeResult
from textual.content import Content

from unitledger import Job
from unitledger.events.settings import Settings
from unitledger.runtime.views.rounds import RoundSummary
from unitledger.runtime.views.text import STOPS, count, halt_text, spaced
from unitledger.runtime.views.timeline import Moment
from unitledger.tui.lines import Page
from unitledger.tui.pane import Pane
from unitledger.tui.session import View
from unitledger.tui.topology import draw_topology
from unitledger.tui.words import (
    BAD,
    BLANK,
    DOUBT,
    FAINT,
    GOOD,
    NOTE,
    TITLE,
    bar,
    fit,
    line,
    quote,
    rounded_usd,
    say,
)

_LEAD, _FIGURE = 18, 10  # columns before the plots, and after each bar


class RoundsPane(Pane[Settings]):
    TITLE = "Rounds"
    HELP = (
        "Each role with its workers (×n: as many as the passages need), its model and its calls in flight (●). "  # noqa: RUF001
        "The residual is the slots left after a round, and supply is the share of its values that were new."
    )
    NEEDS_MOMENT = True

    def __init__(self, view: View) -> None:
        super().__init__(view)
        self._page = Page()

    def compose(self) -> ComposeResult:
        yield self._page

    def reading(self) -> Callable[[Job], Settings]:
        playhead, position = self.view.playhead, self.view.position
        return lambda job: playhead.context(job.log, position).header.settings

    def show(self, settings: Settings) -> None:
        view = self.view
        if view.moment:
            self._page.show(partial(_report, settings, view.moment))
        else:
            self._page.show(lambda _: [say(f"Reading the log: {view.folded:.0%}", FAINT)])


def _report(settings: Settings, moment: Moment, width: int) -> Iterator[Content]:
    yield line(say("Topology", TITLE), say(f"{count(moment.calls_in_flight, 'call')} in flight", FAINT))
    yield from draw_topology(settings, moment.in_flight, width)
    yield BLANK
    yield from _plots(moment.rounds, width)
    yield BLANK
    run = settings.run
    rule = f"an empty residual, supply of {run.supply:.0%} or less, or {count(run.rounds, 'round')}"
    yield line(say("Stops", TITLE), say(f"at {rule}", FAINT))
    for reason, items in moment.stops.most_common():
        yield line(f"{count(items, 'item'):>12}", say(spaced(reason), "bold"), say(STOPS.get(reason, ""), FAINT))
    if not moment.stops:
        yield say("No item has stopped.", FAINT)
    if moment.halt:
        yield say(halt_text(moment.halt), BAD)


def _plots(rounds: list[RoundSummary], width: int) -> Iterator[Content]:
    length = max((width - _LEAD) // 3 - _FIGURE - 1, 3)
    titles = (fit(say(title, TITLE), length + _FIGURE + 1) for title in ("Residual", "Supply", "Spend"))
    yield Content().join([quote(f"{'Items':>{_LEAD - 2}}  ", TITLE), *titles])
    most_left = max((summary.residual for summary in rounds), default=0) or 1
    most_spent = max((summary.cost_usd for summary in rounds), default=0) or 1
    for summary in rounds:
        plots = [
            (summary.residual / most_left, DOUBT, f"{summary.residual:,}" if summary.merged else "…"),
            (
                summary.supply or 0,
                GOOD,
                f"{summary.supply:.0%}" if summary.supply is not None else "none" if summary.merged else "…",
            ),
            (summary.cost_usd / most_spent, NOTE, rounded_usd(summary.cost_usd)),
        ]
        bars = (bar(share, length, style) + fit(quote(f" {text}"), _FIGURE + 1) for share, style, text in plots)
        yield Content().join([quote(f"round {summary.round:<3}{summary.items:>{_LEAD - 11},}  "), *bars])
    if not rounds:
        yield say("No round has opened.", FAINT)
