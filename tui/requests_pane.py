"""What waits for a person, to approve or deny."""

from collections.abc import Callable
from itertools import islice

from textual.app import ComposeResult
from textual.content import Content

from unitledger import Job
from unitledger.runtime.views.requests import OpenRequest, open_requests, requests_at
from unitledger.runtime.views.text import count
from unitledger.tui import controls
from unitledger.tui.keys import key
from unitledger.tui.lines import Lines, Page
from unitledger.tui.pane import Pane
from unitledger.tui.session import View
from unitledger.tui.words import fit_id, line, quote, say

_MOST = 1000  # listed at once: more come up as these are answered
_ITEM_WIDTH = 24


class RequestsPane(Pane[list[OpenRequest]]):
    TITLE = "Waiting"
    HELP = "Tool calls, rounds and spend that wait for a person."
    SLOW = True
    BINDINGS = [
        key("a", "approve", "Approve the selected request", footer="Approve"),
        key("d", "deny", "Deny the selected request", footer="Deny"),
        key("A", "approve_all", "Approve every request in the list", footer="All"),
    ]

    def __init__(self, view: View) -> None:
        super().__init__(view)
        self._list, self._detail = Lines(lambda: quote(f" {'item':<{_ITEM_WIDTH}}  request"), self._line), Page()
        self._requests: list[OpenRequest] = []

    def compose(self) -> ComposeResult:
        yield self._list
        yield self._detail

    def reading(self) -> Callable[[Job], list[OpenRequest]]:
        at = self.view.at
        return lambda job: list(islice(requests_at(job.log, at) if at else open_requests(job.log), _MOST))

    @property
    def _selected(self) -> list[OpenRequest]:
        return self._requests[self._list.cursor :][:1]

    def show(self, requests: list[OpenRequest]) -> None:
        cursor = next((requests.index(request) for request in self._selected if request in requests), None)
        self._requests, self._list.when_empty = requests, "Nothing waits for a person."
        self._list.border_title = "the first " * (len(requests) == _MOST) + count(len(requests), "request")
        self._list.update(len(requests), cursor)
        self.on_lines_moved()

    def on_lines_moved(self) -> None:
        selected = self._selected
        self._detail.show(lambda _: [quote(request.question) for request in selected], selected)

    def _line(self, index: int) -> Content:
        request = self._requests[index]
        return quote(" ") + line(fit_id(request.item or "the whole job", _ITEM_WIDTH), say(request.question))

    async def action_approve(self) -> None:
        await self._answer(self._selected, approved=True)

    async def action_approve_all(self) -> None:
        await self._answer(self._requests, approved=True)

    async def action_deny(self) -> None:
        await self._answer(self._selected, approved=False)

    async def _answer(self, requests: list[OpenRequest], *, approved: bool) -> None:
        if requests:
            await self.app.push_screen(controls.answer(self.view, requests, approved=approved))
