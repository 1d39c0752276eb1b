"""What lies behind each cell, packed for the page's script, and within a limit on its size."""

from typing import Any

from markupsafe import Markup

from unitledger.events.item import Item
from unitledger.runtime.report.rendering import script_json
from unitledger.runtime.views.provenance import Contender, Evidence, Exchange, Explanation, Source, explain_row
from unitledger.runtime.views.table import Row
from unitledger.runtime.views.text import (
    charge_text,
    document_text,
    entry_text,
    harmless,
    model_text,
    override_text,
    ruling_text,
    span_text,
    stop_text,
    vote_text,
)

# Characters of detail, after which later items go without.
PROMPTS_UNTIL = 10_000_000
DETAILS_UNTIL = 25_000_000


class Details:
    """A text is packed as the numbers of its lines, so that passages and prompts are held once."""

    def __init__(self) -> None:
        self._lines: dict[str, int] = {}
        self._size = 0
        self.without_prompts = 0  # items
        self.without_details = 0

    @property
    def lines(self) -> Markup:
        return script_json(list(self._lines))

    def of(self, item: Item, row: Row) -> Markup:
        if self._size > DETAILS_UNTIL:
            self.without_details += 1
            return Markup("null")
        prompts = self._size <= PROMPTS_UNTIL
        self.without_prompts += not prompts
        cells: list[dict[str, Any]] = []
        calls: dict[int, Exchange] = {}
        for why in explain_row(item, row):
            cells.append(self._cell(why))
            calls |= why.calls
        stop = self._text(stop_text(item.stop.reason if item.stop else None))
        packed_calls = {task: self._call(call, prompts=prompts) for task, call in calls.items()}
        packed = script_json({"stop": stop, "cells": cells, "calls": packed_calls})
        self._size += len(packed)
        return packed

    def _text(self, text: str) -> list[int]:
        lines = harmless(text).split("\n") if text else []
        for line in lines:
            if line not in self._lines:
                self._lines[line] = len(self._lines)
                self._size += len(line)
        return [self._lines[line] for line in lines]

    def _cell(self, why: Explanation) -> dict[str, Any]:
        return _filled(
            ask=self._text(why.ask),
            detail=self._text(why.cell.detail),
            overrides=self._text("\n".join(map(override_text, why.overrides))),
            values=[self._contender(contender) for contender in why.contenders],
            tasks=list(why.calls),
        )

    def _contender(self, contender: Contender) -> dict[str, Any]:
        return _filled(
            value=self._text(entry_text(contender)),
            admitted=contender.admitted,
            verdict=self._text(ruling_text(contender)),
            sources=[self._source(source) for source in contender.sources],
        )

    def _source(self, source: Source) -> list[Any]:
        evidence = self._evidence(source.evidence) if source.evidence else ()
        return [source.task, self._text(vote_text(source)), *evidence]

    def _evidence(self, found: Evidence) -> list[Any]:
        """Where it is, its passage, and the span in that, in characters."""
        before, text, after = map(harmless, (found.before, found.text, found.after))
        document, passage = self._text(document_text(found)), self._text(before + text + after)
        return [document, span_text(found), passage, len(before), len(before + text)]

    def _call(self, call: Exchange, *, prompts: bool) -> dict[str, Any]:
        texts = {"Failures": "\n".join(call.failures)}
        if prompts:
            texts |= {"Prompt": call.prompt, "Tools": "\n".join(call.tools)}
            texts |= {"Reasoning": call.reasoning, "Reply": call.reply or ""}
        return _filled(
            who=self._text(f"Round {call.round}, {call.worker}, {model_text(call)}"),
            outcome=harmless(f"{call.outcome}, {charge_text(call)}"),
            texts={name: self._text(text) for name, text in texts.items() if text},
            brief=not prompts,
        )


def _filled(**fields: Any) -> dict[str, Any]:
    return {name: value for name, value in fields.items() if value}
