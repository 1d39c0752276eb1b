"""A cell's whole provenance: every value, source and call, and for each the passage, prompt, reply and cost."""

from collections.abc import Callable
from functools import partial
from typing import NamedTuple

from textual.app import ComposeResult
from textual.content import Content

from unitledger import Job
from unitledger.runtime.views.provenance import Contender, Exchange, Explanation, Source
from unitledger.runtime.views.text import totals_text
from unitledger.tui import controls
from unitledger.tui.explaining import (
    Explained,
    Explainer,
    Text,
    call_line,
    contender_line,
    exchange,
    passage,
    source_line,
    verdict,
)
from unitledger.tui.keys import key
from unitledger.tui.lines import Lines, Page
from unitledger.tui.pane import Pane
from unitledger.tui.session import View
from unitledger.tui.words import BLANK, FAINT, cell_text, line, quote, say

Node = Contender | Source | Exchange


class _Outline(NamedTuple):
    explained: Explained
    nodes: list[Node]


class ProvenancePane(Pane[_Outline]):
    TITLE = "Provenance"
    HELP = "The values proposed for the selected cell, each with its sources, and then every call (→) that was asked."
    BINDINGS = [
        key("tab", "app.focus_next", "Move between the list and the text", footer="Text"),
        key("o", "override", "Override the cell: set, clear or reject", footer="Override"),
    ]

    def __init__(self, view: View) -> None:
        super().__init__(view)
        self._list, self._detail = Lines(self._heading, self._line), Page()
        self._explainer, self._outline = Explainer(view.playhead), _Outline(Explained(None, None), [])
        self._detailed: Node | None = None

    def compose(self) -> ComposeResult:
        yield self._list
        yield self._detail

    def reading(self) -> Callable[[Job], _Outline]:
        place, position, last = self.view.place, self.view.position, self._outline

        def read(job: Job) -> _Outline:
            explained = self._explainer.explain(job, place, position)
            return last if explained is last.explained else _Outline(explained, _nodes(explained.why))

        return read

    def show(self, outline: _Outline) -> None:
        if outline is self._outline:
            return
        start = None if outline.explained.place == self._outline.explained.place else 0
        self._outline, self._list.border_title = outline, outline.explained.title
        self._list.when_empty = "No worker has been asked." if outline.explained.why else ""
        self._list.update(len(outline.nodes), start, start)
        self._show_detail()

    def on_lines_moved(self) -> None:
        if self._node is not self._detailed:
            self._show_detail()

    def on_lines_chosen(self) -> None:
        self._detail.focus()

    @property
    def _node(self) -> Node | None:
        return self._outline.nodes[self._list.cursor] if self._outline.nodes else None

    def _show_detail(self) -> None:
        explained, self._detailed = self._outline.explained, self._node
        self._detail.show(partial(_detail, explained, self._node), (explained.place, self._list.cursor))

    def _heading(self) -> Content:
        why = self._outline.explained.why
        return quote(" ") + line(say(why.cell.state), cell_text(why.cell), gap=": ") if why else BLANK

    def _line(self, index: int) -> Content:
        match self._outline.nodes[index], self._outline.explained.why:
            case Contender() as contender, _:
                return quote(" ") + contender_line(contender)
            case Source() as source, Explanation() as why:
                return quote("     ") + source_line(source, why)
            case Exchange() as call, _:
                return quote(" → ", FAINT) + call_line(call)
        return BLANK

    async def action_override(self) -> None:
        place, why, *_ = self._outline.explained
        if place and why:
            await self.app.push_screen(controls.override(self.view, place, why.cell))


def _nodes(why: Explanation | None) -> list[Node]:
    if why is None:
        return []
    nodes: list[Node] = []
    for contender in why.contenders:
        nodes += [contender, *contender.sources]
    return [*nodes, *why.calls.values()]


def _detail(explained: Explained, node: Node | None, _width: int) -> Text:
    if (why := explained.why) is None:
        yield say(explained.problem, FAINT)
        return
    yield from (*verdict(why), say(totals_text(why), FAINT), BLANK)
    if isinstance(node, Contender):
        yield contender_line(node)
        node = node.sources[0] if node.sources else None
    if isinstance(node, Source):
        yield from passage(node.evidence) if node.evidence else ()
        node = why.calls[node.task]
    if node:
        yield from exchange(node)
