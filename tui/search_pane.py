"""A search: its quality-cost front beside the baselines, and how each prompt changed."""

from collections.abc import Callable, Iterator, Sequence
from functools import partial
from math import log
from typing import TYPE_CHECKING

from textual.app import ComposeResult
from textual.content import Content

from unitledger.runtime.api import Job
from unitledger.runtime.search import wording
from unitledger.tui.lines import Page
from unitledger.tui.pane import Pane
from unitledger.tui.session import View
from unitledger.tui.words import BAD, BLANK, FAINT, GOOD, NOTE, TITLE, bar, fit, line, quote, say

if TYPE_CHECKING:  # it loads numpy, which no other job needs
    from unitledger.runtime.search.report import Contender, SearchReport

_LEAD, _FIGURE = 14, 11  # columns before the bars, and after each


class SearchPane(Pane["SearchReport"]):
    TITLE = "Search"
    HELP = (
        "Candidates from cheap to dear, with cost on a log scale. Nothing on the front is beaten on both quality and "
        "cost. A baseline is one model alone. Intervals come from the held-back items, once the search has concluded."
    )
    SLOW = True

    def __init__(self, view: View) -> None:
        super().__init__(view)
        self._page = Page()

    @classmethod
    def suits(cls, job: Job) -> bool:
        return job.log.header().started.search is not None

    def compose(self) -> ComposeResult:
        yield self._page

    def reading(self) -> Callable[[Job], "SearchReport"]:
        return partial(_read, at=self.view.position)

    def show(self, report: "SearchReport") -> None:
        self._page.show(partial(_lines, report))


def _read(job: Job, at: int) -> "SearchReport":
    from unitledger.runtime.search.report import search_report

    return search_report(job, at=at)


def _lines(report: "SearchReport", width: int) -> Iterator[Content]:
    yield from map(say, wording.summary(report))
    yield BLANK
    yield from _front(report.contenders, width)
    for change in report.prompts:
        yield BLANK
        yield say(wording.change_title(change), TITLE if change.accepted else FAINT)
        if change.analysis:
            yield say(change.analysis, "italic")
        yield from (quote(text, {"+": GOOD, "-": BAD}.get(text[0], FAINT)) for text in wording.change_lines(change))


def _front(contenders: Sequence["Contender"], width: int) -> Iterator[Content]:
    length = max(min((width - _LEAD) // 2 - _FIGURE, 40), 3)
    costs = [contender.usd_per_item for contender in contenders if contender.usd_per_item] or [1]
    floor = min(costs) / 2
    titles = (fit(say(title, TITLE), length + _FIGURE) for title in ("Quality", "USD per 1,000 items"))
    yield Content().join([quote(" " * _LEAD), *titles])
    for contender in contenders:
        mark, number, design, quality, cost, checked, interval, gain = wording.contender_row(contender)
        style = GOOD if contender.chosen else NOTE if contender.on_front else FAINT
        dearness = log(max(contender.usd_per_item / floor, 1), max(costs) / floor)
        shares = (contender.quality, quality), (dearness, cost)
        bars = (bar(share, length, style) + fit(quote(f" {text}"), _FIGURE) for share, text in shares)
        yield Content().join([fit(say(f"#{number} {mark}", f"bold {style}"), _LEAD), *bars])
        last_check = f"held back {checked} ({interval}), {gain} over the best baseline" * bool(checked)
        yield line(say(design), say(last_check, FAINT))
    if not contenders:
        yield say("The baselines are being measured.", FAINT)
